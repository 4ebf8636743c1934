// Small random transducers, with their arithmetic from its definition, and the calls that decode them.
#pragma once

#include <map>

#include "rnnt_transducer.h"
#include "support/text_call.h"

namespace test {

struct NamedTensor {
  std::vector<int64_t> extents;
  std::vector<double> values;
};

struct TinyTransducer {
  std::map<std::string, NamedTensor> tensors;
  rnnt_transducer_design design{
      sizeof design, RNNT_ACTIVATION_TANH, 0, 0, RNNT_RESCUE_DEFAULT, 0, nullptr, 0};
  rnnt_options options = cpu_options();
  int tokens = 0;
  int encoder_width = 0;

  bool is_blank(int token) const;

  // The predictor's output after these labels, before its projection.
  std::vector<double> predict(const Tokens& labels) const;
  std::vector<double> logits(const std::vector<double>& frame, const Tokens& labels) const;

  // A word for each token, so that no two sequences write one text.
  Scoring scoring() const;
};

// Of any predictor, activation and blank. Its widths are at most `widest`, and it has at most `most_labels`.
TinyTransducer random_transducer(Random& random, int lattice, int widest, int most_labels);
Rows random_frames(Random& random, const TinyTransducer& model, int frames);

rnnt_status create_model(const TinyTransducer& model, rnnt_transducer_model** made,
                         const rnnt_predictor* predictor = nullptr, void* context = nullptr);

// These require success.
Owned<rnnt_transducer_model> make_model(const TinyTransducer& model);
std::vector<Transcripts> transduce(const std::vector<Rows>& utterances, const rnnt_transducer_model* model,
                                   const rnnt_text_scorer* scorer, const rnnt_search& search,
                                   int max_symbols = 0, const rnnt_options& options = cpu_options());

}  // namespace test
