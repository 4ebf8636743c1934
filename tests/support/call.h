// Lays a Problem out in the target's memory, and calls the library on it.
#pragma once

#include "support/elements.h"
#include "support/problem.h"

namespace test {

// Before and after the spans of packed logits.
constexpr int kSpareRows = 2;

struct Style {
  enum Layout { kDense, kStrided, kPacked };
  enum Gradient { kOverwrite, kAccumulate, kInPlace, kNone };

  Layout layout = kDense;
  Gradient gradient = kOverwrite;
  bool concatenated = false;
  bool two_calls = false;
  uint64_t seed = 0;  // of strides, alignments and junk
};

// Where the rows of a Problem lie in one array.
struct RowMap {
  std::vector<int64_t> offsets;  // for each row of the Problem; -1 if packing leaves it out
  int64_t strides[3] = {};
  int64_t origin = 0;
  int64_t elements = 0;
};

// Members are public so that a test can spoil one before it calls.
class Call {
 public:
  explicit Call(const Problem& problem, const Style& style = {});

  rnnt_status invoke();
  rnnt_status enqueue(void* workspace, size_t bytes);
  rnnt_status forward(void* saved, size_t saved_bytes);
  rnnt_status backward(const void* saved, size_t saved_bytes);

  // Also checks that nothing was written between the rows.
  Result result() const;
  bool wrote_nothing() const;

  // What gradients hold beforehand when they accumulate.
  static constexpr double kPrior = 0.25;

  const Problem& problem;
  Style style;
  Random random;
  bool guard_start;
  RowMap logit_rows;
  RowMap gradient_rows;
  rnnt_shape shape;
  rnnt_options options;
  Elements logits;
  Elements gradients;
  Elements scales;
  Elements costs;
  Array<int32_t> outcomes;
  Array<int32_t> labels;
  Array<int32_t> input_lengths;
  Array<int32_t> label_lengths;
  Array<int64_t> row_offsets;
  Array<int64_t> label_offsets;
  Array<int32_t> band_starts;
  Array<int32_t> windows;

 private:
  void* gradient_origin() const;
};

// Requires success.
Result run(const Problem& problem, const Style& style = {});

Style random_style(Random& random, const Problem& problem);

}  // namespace test
