// The handle of a search's results.
#include <algorithm>

#include "api/guard.h"
#include "api/text/arguments.h"

using namespace rnnt;
using namespace rnnt::api;

struct rnnt_transcripts {
  std::vector<decode::TimedTexts> utterances;
  std::vector<std::vector<text::Written>> written;  // by utterance and rank
};

rnnt_transcripts* rnnt::api::new_transcripts(std::vector<decode::TimedTexts> utterances,
                                             const text::Vocabulary& vocabulary) {
  std::vector<std::vector<text::Written>> written(utterances.size());
  std::vector<int32_t> tokens;
  for (size_t b = 0; b < utterances.size(); ++b) {
    for (const decode::TimedText& text : utterances[b].texts) {
      tokens.clear();
      for (const decode::TimedToken& timed : text.tokens) tokens.push_back(timed.token);
      written[b].push_back(vocabulary.write(tokens));
    }
  }
  return new rnnt_transcripts{std::move(utterances), std::move(written)};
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

void put_span(const decode::TimedToken& span, size_t index, int32_t* frames, float* confidences) {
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
    const text::Written& written = transcripts->written[utterance][rank];
    write_struct("info",
                 rnnt_transcript_info{
                     0, static_cast<int32_t>(own.tokens.size()), static_cast<int64_t>(written.words.size()),
                     static_cast<int64_t>(written.text.size()), own.acoustic + own.bonus.total(),
                     own.acoustic, own.bonus.language, own.bonus.rewards + own.bonus.partial_bonus},
                 info);
  });
}

RNNT_EXPORT rnnt_status rnnt_transcripts_copy(const rnnt_transcripts* transcripts, int64_t utterance,
                                              int32_t rank, char* text, int32_t* tokens,
                                              int32_t* token_frames, float* token_confidences,
                                              int32_t* word_frames, float* word_confidences) {
  return guarded([&] {
    const std::vector<decode::TimedToken>& timed = text_of(transcripts, utterance, rank).tokens;
    const text::Written& written = transcripts->written[utterance][rank];
    require_array("tokens", tokens, 0);
    require_array("token_frames", token_frames, 0);
    require_array("token_confidences", token_confidences, 0);
    require_array("word_frames", word_frames, 0);
    require_array("word_confidences", word_confidences, 0);

    if (text != nullptr) std::copy_n(written.text.c_str(), written.text.size() + 1, text);
    for (size_t i = 0; i < timed.size(); ++i) {
      if (tokens != nullptr) tokens[i] = timed[i].token;
      put_span(timed[i], i, token_frames, token_confidences);
    }
    for (size_t i = 0; i < written.words.size(); ++i) {
      const auto [first, last] = written.words[i];
      decode::TimedToken word = timed[first];
      for (int place = first; place <= last; ++place) {
        word.end = max(word.end, timed[place].end);
        word.confidence = min(word.confidence, timed[place].confidence);
      }
      put_span(word, i, word_frames, word_confidences);
    }
  });
}

RNNT_EXPORT void rnnt_transcripts_destroy(rnnt_transcripts* transcripts) { delete transcripts; }
