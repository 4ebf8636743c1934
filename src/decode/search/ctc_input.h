// The input of both CTC searches, read a row at a time as float64 log-probabilities.
#pragma once

#include <vector>

#include "cpu/dispatch.h"
#include "decode/search/frames.h"

namespace rnnt::decode {

// What stays the same from one chunk of frames to the next.
struct RowFormat {
  int classes;
  int blank;
  bool from_logits;
  int max_kernels;
};

struct BatchInput {
  RowFormat format;
  Frames frames;
  const int32_t* lengths;
  int size;
  int num_threads;
};

class RowReader {
 public:
  explicit RowReader(const RowFormat& format)
      : format_(format), convert_(cpu::choose_kernels(format.max_kernels).kernels->row_log_probabilities) {}

  // Valid until the next read. Null if the row holds NaN or +inf.
  double* read(const Frames& frames, int utterance, int frame) {
    // Allocated only now: until a frame arrives, `classes` is just a number, and may be huge.
    values_.resize(format_.classes + cpu::kLaneSlack);
    const bool finite = convert_(frames.row(utterance, frame), frames.dtype, format_.classes,
                                 format_.from_logits, values_.data());
    return finite ? values_.data() : nullptr;
  }

 private:
  RowFormat format_;
  cpu::RowLogProbabilities* convert_;
  std::vector<double> values_;
};

}  // namespace rnnt::decode
