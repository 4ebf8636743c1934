// Reads a CTC model's scores in whatever form they come: logits, log-probabilities or probabilities, perhaps
// with masked frames.
#pragma once

#include "decode/search/ctc_input.h"

namespace rnnt::decode {

class ScoreReader {
 public:
  explicit ScoreReader(const RowFormat& format)
      : format_(format),
        convert_(cpu::choose_kernels(format.max_kernels).kernels->row_log_probabilities),
        may_be_probabilities_(format.from_logits) {}

  // Writes a row's log-probabilities, and up to cpu::kLaneSlack more numbers. False if the row holds NaN or
  // +inf. Rows count as probabilities for as long as all have been that, so read them in order while
  // may_be_probabilities().
  bool read(const Frames& frames, int utterance, int frame, double* scores);

  bool may_be_probabilities() const { return may_be_probabilities_; }

 private:
  void write_silence(double* scores) const;

  RowFormat format_;
  cpu::RowLogProbabilities* convert_;
  bool may_be_probabilities_;
};

}  // namespace rnnt::decode
