// The handle of a search's results.
#include <algorithm>

#include "api/guard.h"
#include "api/text/arguments.h"

using namespace rnnt;
using namespace rnnt::api;

struct rnnt_transcripts {
  std::vector<decode::TimedTexts> utterances;
  std::vector<std::vector<std::vector<decode::TimedWord>>> words;  // by utterance and rank
};

rnnt_transcripts* rnnt::api::new_transcripts(std::vector<decode::TimedTexts> utterances,
                                             const text::Vocabulary& vocabulary) {
  std::vector<std::vector<std::vector<decode::TimedWord>>> words(utterances.size());
  for (size_t b = 0; b < utterances.size(); ++b) {
    for (const decode::TimedText& text : utterances[b].texts)
      words[b].push_back(decode::timed_words(vocabulary, text.tokens, decode::PathEnd::kFinal));
  }
  return new rnnt_transcripts{std::move(utterances), std::move(words)};
}

rnnt_transcripts* rnnt::api::new_transcripts(std::vector<decode::TimedWord> words) {
  auto made = std::make_unique<rnnt_transcripts>();
  made->utterances.emplace_back().texts.emplace_back();
  made->words.emplace_back().push_back(std::move(words));
  return made.release();
}

namespace {

const decode::TimedTexts& utterance_of(const rnnt_transcripts* transcripts, int64_t utterance) {
  const auto& utterances = require_handle("transcripts", transcripts).utterances;
  require_range("utterance", utterance, 0, static_cast<int64_t>(utterances.size()) - 1);
  return utterances[utterance];
}

const decode::TimedText& text_of(const rnnt_transcripts* transcripts, int64_t utterance, int rank) {
  const auto& texts = utterance_of(transcripts, utterance).texts;
  require_range("rank", rank, 0, static_cast<int64_t>(texts.size()) - 1);
  return texts[rank];
}

// Calls visit(word, where it begins in the text), and returns the text's size.
template <class Visit>
int64_t lay_out(const std::vector<decode::TimedWord>& words, const Visit& visit) {
  int64_t place = 0;
  for (const decode::TimedWord& word : words) {
    if (place > 0 && !word.is_joined) ++place;
    visit(word, place);
    place += static_cast<int64_t>(word.text.size());
  }
  return place;
}

int64_t text_bytes(const std::vector<decode::TimedWord>& words) {
  return lay_out(words, [](const decode::TimedWord& /*word*/, int64_t /*place*/) {});
}

void put_text(const std::vector<decode::TimedWord>& words, char* text) {
  *std::fill_n(text, text_bytes(words), ' ') = 0;
  lay_out(words, [&](const decode::TimedWord& word, int64_t place) {
    word.text.copy(text + place, word.text.size());
  });
}

template <class Span>
void put_span(const Span& span, size_t index, int32_t* frames, float* confidences) {
  if (frames != nullptr) {
    frames[2 * index] = span.start;
    frames[2 * index + 1] = span.end;
  }
  if (confidences != nullptr) confidences[index] = span.confidence;
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_transcripts_count(const rnnt_transcripts* transcripts, int64_t utterance,
                                               int32_t* count, int32_t* outcome) {
  return guarded([&] {
    const decode::TimedTexts& own = utterance_of(transcripts, utterance);
    require_array("count", count, 1);
    require_array("outcome", outcome, 0);
    *count = static_cast<int32_t>(own.texts.size());
    if (outcome != nullptr) *outcome = own.outcome;
  });
}

RNNT_EXPORT rnnt_status rnnt_transcripts_get_info(const rnnt_transcripts* transcripts, int64_t utterance,
                                                  int32_t rank, rnnt_transcript_info* info) {
  return guarded([&] {
    const decode::TimedText& own = text_of(transcripts, utterance, rank);
    const std::vector<decode::TimedWord>& words = transcripts->words[utterance][rank];
    write_struct(
        "info",
        rnnt_transcript_info{0, static_cast<int32_t>(own.tokens.size()), static_cast<int64_t>(words.size()),
                             text_bytes(words), own.acoustic + own.bonus.total(), own.acoustic,
                             own.bonus.language, own.bonus.hotwords()},
        info);
  });
}

RNNT_EXPORT rnnt_status rnnt_transcripts_copy(const rnnt_transcripts* transcripts, int64_t utterance,
                                              int32_t rank, char* text, int32_t* tokens,
                                              int32_t* token_frames, float* token_confidences,
                                              int32_t* word_frames, float* word_confidences) {
  return guarded([&] {
    const std::vector<decode::TimedToken>& timed = text_of(transcripts, utterance, rank).tokens;
    const std::vector<decode::TimedWord>& words = transcripts->words[utterance][rank];
    require_array("tokens", tokens, 0);
    require_array("token_frames", token_frames, 0);
    require_array("token_confidences", token_confidences, 0);
    require_array("word_frames", word_frames, 0);
    require_array("word_confidences", word_confidences, 0);

    if (text != nullptr) put_text(words, text);
    for (size_t i = 0; i < timed.size(); ++i) {
      if (tokens != nullptr) tokens[i] = timed[i].token;
      put_span(timed[i], i, token_frames, token_confidences);
    }
    for (size_t i = 0; i < words.size(); ++i) put_span(words[i], i, word_frames, word_confidences);
  });
}

RNNT_EXPORT rnnt_status rnnt_transcripts_copy_word_places(const rnnt_transcripts* transcripts,
                                                          int64_t utterance, int32_t rank,
                                                          int64_t* word_places) {
  return guarded([&] {
    text_of(transcripts, utterance, rank);
    const std::vector<decode::TimedWord>& words = transcripts->words[utterance][rank];
    require_array("word_places", word_places, static_cast<int64_t>(words.size()));
    lay_out(words, [&](const decode::TimedWord& word, int64_t place) {
      *word_places++ = place;
      *word_places++ = place + static_cast<int64_t>(word.text.size());
    });
  });
}

RNNT_EXPORT void rnnt_transcripts_destroy(rnnt_transcripts* transcripts) { delete transcripts; }
