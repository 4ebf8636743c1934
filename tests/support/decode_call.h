// Decoding problems, and the calls that solve them.
#pragma once

#include <memory>

#include "rnnt_decode.h"
#include "support/elements.h"
#include "support/problem.h"

namespace test {

using Tokens = std::vector<int32_t>;
using Rows = std::vector<std::vector<double>>;

struct Hotword {
  Tokens tokens;
  double bonus;
};

// Its state is a hash of the whole text, so a state that goes astray changes later scores.
struct HashModel {
  double max_score = 0;
  uint64_t seed = 1;

  static uint64_t after(uint64_t state, int token) { return (state + token + 1) * 0x9e3779b97f4a7c15U >> 7; }
  double score(uint64_t state) const;
  static rnnt_language_model table(double max_score);
};

struct Decoding {
  std::vector<Rows> utterances;
  int classes = 0;
  int dtype = RNNT_FLOAT64;
  rnnt_options options = default_options();
  rnnt_search search{sizeof search, 1, 0, 0, 0, 0};
  std::vector<Hotword> hotwords;
  bool has_model = false;
  HashModel model;
};

struct Text {
  Tokens tokens;
  Tokens frames;
  double score = 0;
  double acoustic = 0;
  double language = 0;
  double hotwords = 0;

  bool operator==(const Text& other) const;
};

std::ostream& operator<<(std::ostream& out, const Text& text);

using Texts = std::vector<Text>;
using ScorerHandle = std::unique_ptr<rnnt_scorer, void (*)(rnnt_scorer*)>;
using StreamHandle = std::unique_ptr<rnnt_ctc_stream, void (*)(rnnt_ctc_stream*)>;

// One utterance given as probabilities, with nbest equal to the width.
Decoding from_probabilities(Rows rows, int beam_width);

// Any blank, with masked classes; half of them draw from so few scores that ties abound.
Decoding random_decoding(Random& random, int most_utterances, int most_frames, int most_classes);
void add_random_scorer(Random& random, Decoding& decoding);

ScorerHandle make_scorer(const std::vector<Hotword>& hotwords, const rnnt_language_model* model,
                         void* context);
ScorerHandle make_scorer(const Decoding& decoding);
StreamHandle make_stream(const Decoding& decoding, const rnnt_scorer* scorer);
rnnt_status feed(rnnt_ctc_stream* stream, const Decoding& decoding, int utterance, int begin, int end);

struct DecodeOutputs {
  DecodeOutputs(size_t batch, size_t nbest, size_t max_tokens);

  // Also checks the padding.
  Texts texts(int utterance) const;
  bool untouched() const;
  rnnt_status read(const rnnt_ctc_stream* stream) const;

  size_t nbest;
  size_t max_tokens;
  Array<int32_t> tokens;
  Array<int32_t> frames;
  Array<int32_t> lengths;
  Array<double> scores;
  Array<double> parts;
  Array<int32_t> counts;
  Array<int32_t> outcomes;
};

// Members are public so that a test can spoil one before it calls. Padding is NaN.
struct DecodeCall {
  enum Layout { kBatchFirst, kTimeFirst, kReversed };

  explicit DecodeCall(const Decoding& decoding, Layout layout = kBatchFirst);

  rnnt_status beam() const;
  rnnt_status greedy() const;

  rnnt_shape shape;
  rnnt_options options;
  rnnt_search search;
  Elements logits;
  const void* origin;
  Array<int32_t> input_lengths;
  ScorerHandle scorer;
  DecodeOutputs out;
};

// These require success.
Texts beam_texts(const Decoding& decoding, int utterance = 0);
Texts stream_texts(const rnnt_ctc_stream* stream, const Decoding& decoding, int max_tokens);

}  // namespace test
