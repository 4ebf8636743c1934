// Vocabularies, text scorers and transcripts, for the fuzzers of the searches that give text.
#pragma once

#include "draw.h"
#include "rnnt_text.h"

namespace fuzz {

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

// From few enough parts that tokens, words and hotwords often match.
inline std::string draw_words(Draw& draw, int most_parts) {
  std::string text;
  for (int parts = draw.below(most_parts + 1); parts > 0; --parts) {
    text += draw.one_in(16) ? std::string(1, static_cast<char>(draw.below(256)))
                            : draw.among({"a", "b", " ", "▁", "ab", "##", "|", ",", "é", "北", "<0xC3>",
                                          "<s>", "A", "'", "\u0301", "「", "ก", "<unk>"});
  }
  return text;
}

struct StringList {
  std::string bytes;
  std::vector<int64_t> offsets{0};

  StringList(Draw& draw, int64_t count, int most_parts) {
    for (int64_t i = 0; i < count; ++i) {
      bytes += draw_words(draw, most_parts);
      offsets.push_back(static_cast<int64_t>(bytes.size()));
    }
    // The last offset is the array's length, which only the caller can know.
    if (count > 0 && draw.one_in(64))
      offsets[draw.below(static_cast<int>(count))] = draw.integer<int64_t>(0, 9);
  }
};

inline Owned<rnnt_vocabulary> draw_vocabulary(Draw& draw, int classes, int blank) {
  const StringList tokens(draw, classes, 2);
  Buffer special = draw.one_in(8) ? draw.integers(classes, 0, RNNT_TOKEN_BY_NAME) : Buffer();
  rnnt_vocabulary* made = nullptr;
  succeeded(rnnt_vocabulary_create(tokens.bytes.data(), tokens.offsets.data(), special.data<int32_t>(),
                                   classes, blank, draw.integer(RNNT_TOKENS_DETECT, RNNT_TOKENS_WORDS),
                                   &made));
  return {made, rnnt_vocabulary_destroy};
}

// Of words, of words without spaces, of characters, or of pieces.
inline const rnnt_ngram_model* tiny_model(Draw& draw) {
  static const std::string kWords[][2] = {{"a", "ab"}, {"北", "北ก"}, {"a", "|"}, {"▁a", "b"}};
  static rnnt_ngram_model* models[4] = {};
  const int kind = draw.below(4);
  const auto& [first, second] = kWords[kind];
  rnnt_ngram_model*& model = models[kind];
  std::string arpa = "\\data\\\nngram 1=5\nngram 2=2\n\\1-grams:\n-2 <unk>\n-99 <s> -1\n-1 </s>\n-1 " +
                     first + " -1\n-2 " + second + " -1\n\\2-grams:\n-1 <s> " + first + "\n-1 " + first +
                     " " + second + "\n\\end\\\n";
  const auto read = [](void* context, void* buffer, int64_t capacity) {
    auto& rest = *static_cast<std::string*>(context);
    const size_t count = rest.copy(static_cast<char*>(buffer), capacity);
    rest.erase(0, count);
    return static_cast<int64_t>(count);
  };
  require(model != nullptr || succeeded(rnnt_ngram_model_read(read, &arpa, &model)), "the model loads");
  return model;
}

// Null if the draw is refused.
inline Owned<rnnt_text_scorer> draw_text_scorer(Draw& draw, const rnnt_vocabulary* vocabulary) {
  auto scoring = draw.sized<rnnt_text_scoring>();
  scoring.closed = draw.one_in(8) ? 1 : 0;
  scoring.model_weight = draw.real();
  scoring.word_bonus = draw.real();
  scoring.unknown_word_score = -draw.real();
  scoring.unknown_byte_score = -draw.real();
  scoring.within_sentence = draw.integer(0, 1);
  scoring.unlisted_words = draw.integer(0, 1);
  const std::string lexicon = draw.one_in(4) ? draw_words(draw, 12) : "";
  rnnt_text_scorer* made = nullptr;
  succeeded(rnnt_text_scorer_create(vocabulary, draw.one_in(2) ? tiny_model(draw) : nullptr, lexicon.data(),
                                    static_cast<int64_t>(lexicon.size()), nullptr, &scoring, &made));
  Owned<rnnt_text_scorer> base(made, rnnt_text_scorer_destroy);
  const int count = draw.below(4);
  if (!base || count == 0) return base;

  const StringList hotwords(draw, count, 4);
  std::vector<double> weights(count);
  for (double& weight : weights) weight = draw.among({1, 5, -1}) + draw.real();
  Buffer unspellable(draw.one_in(8) ? 0 : count * sizeof(int32_t));
  made = nullptr;
  succeeded(rnnt_text_scorer_derive(base.get(), hotwords.bytes.data(), hotwords.offsets.data(),
                                    weights.data(), count, nullptr, unspellable.data<int32_t>(), &made),
            {&unspellable});
  return {made, rnnt_text_scorer_destroy};
}

inline rnnt_search draw_search(Draw& draw) {
  auto search = draw.sized<rnnt_search>();
  search.beam_width = draw.integer(1, 12);
  search.nbest = draw.integer(0, search.beam_width);
  search.max_classes = draw.integer(0, 5);
  search.class_margin = draw.real();
  search.score_margin = draw.real();
  return search;
}

// Every byte of the first utterance's results. Destroys them.
inline std::string take_first(rnnt_transcripts* transcripts) {
  int32_t count = 0;
  int32_t outcome = 0;
  require(succeeded(rnnt_transcripts_count(transcripts, 0, &count, &outcome)), "count");
  require((count > 0) == (outcome == RNNT_OUTCOME_OK), "an outcome says why there is no text");
  std::string all = std::to_string(outcome);
  for (int rank = 0; rank < count; ++rank) {
    rnnt_transcript_info info{};
    info.struct_size = sizeof info;
    require(succeeded(rnnt_transcripts_get_info(transcripts, 0, rank, &info)), "info");
    require(std::isfinite(info.score), "a text has a finite score");
    const size_t tokens = info.tokens;
    Buffer parts[] = {Buffer(info.text_bytes + 1), Buffer(4 * tokens),     Buffer(8 * tokens),
                      Buffer(4 * tokens),          Buffer(8 * info.words), Buffer(4 * info.words)};
    require(succeeded(rnnt_transcripts_copy(transcripts, 0, rank, parts[0].data(), parts[1].data<int32_t>(),
                                            parts[2].data<int32_t>(), parts[3].data<float>(),
                                            parts[4].data<int32_t>(), parts[5].data<float>())),
            "copy");
    Buffer places(16 * info.words);
    require(succeeded(rnnt_transcripts_copy_word_places(transcripts, 0, rank, places.data<int64_t>())),
            "places");
    all.append(reinterpret_cast<const char*>(&info), sizeof info);
    for (Buffer& part : parts) all.append(part.data(), part.data() + part.size());
  }
  rnnt_transcripts_destroy(transcripts);
  return all;
}

// Feeds the first `length` rows of a dense batch in chunks, and gives what take_first does. Destroys the
// stream.
inline std::string stream_first(Draw& draw, rnnt_text_stream* stream, const char* rows, int length,
                                rnnt_shape chunk) {
  chunk.batch = 1;
  for (int64_t t = 0; t < length; t += chunk.max_frames) {
    chunk.max_frames = std::min<int64_t>(length - t, draw.among({1, 0, 2, 9}));
    const char* first = rows + t * chunk.classes * element_bytes(chunk.dtype);
    require(succeeded(rnnt_text_stream_feed(stream, first, &chunk)), "feed");
  }
  rnnt_transcripts* transcripts = nullptr;
  require(
      succeeded(rnnt_text_stream_finish(stream)) && succeeded(rnnt_text_stream_read(stream, &transcripts)),
      "finish and read");
  rnnt_text_stream_destroy(stream);
  return take_first(transcripts);
}

}  // namespace fuzz
