// The entry points of the transducer loss.
#include <algorithm>

#include "api/guard.h"
#include "api/loss_call.h"
#include "api/problems.h"

using namespace rnnt;
using namespace rnnt::api;

namespace {

void describe_durations(Transducer& problem, const rnnt_options& options) {
  if (problem.batch.pruned || problem.batch.unlabelled || options.delay_penalty != 0) {
    fail(RNNT_UNSUPPORTED, "TDT and multi-blank take no band_width, delay_penalty or arc scores");
  }
  const bool is_tdt = options.lattice == RNNT_LATTICE_TDT;
  const int count = problem.duration_count = options.duration_count;
  for (int i = 0; i < count; ++i) {
    const int duration = options.durations[i];
    require_range("a duration", duration, is_tdt ? 0 : 2, kMaxExtent);
    if (std::count(options.durations, options.durations + i, duration) > 0)
      fail(RNNT_INVALID_ARGUMENT, "durations holds %d twice", duration);
    problem.durations[is_tdt ? i : count - 1 - i] = duration;
  }
  if (is_tdt && count == 1 && problem.durations[0] == 0)
    fail(RNNT_INVALID_ARGUMENT, "durations holds only 0, but a blank needs one above 0");
  problem.sigma = options.sigma;
}

}  // namespace

void api::require_two_arcs(const rnnt_options& options, const char* purpose) {
  if (options.lattice >= RNNT_LATTICE_TDT)
    fail(RNNT_UNSUPPORTED, "lattice is TDT or multi-blank, which %s does not support", purpose);
}

void api::require_plain_layout(const rnnt_shape& shape, const char* arrays) {
  if (shape.total_rows > 0 || std::count(shape.strides, shape.strides + 3, 0) +
                                      std::count(shape.gradient_strides, shape.gradient_strides + 3, 0) <
                                  6) {
    fail(RNNT_UNSUPPORTED, "total_rows or strides is set, but %s must be padded and in C order", arrays);
  }
}

Transducer api::describe_transducer(const rnnt_shape& shape, const rnnt_options& options) {
  if (shape.total_rows > 0 && shape.band_width > 0) {
    fail(RNNT_UNSUPPORTED, "total_rows and band_width are both set, but pruned logits cannot be packed");
  }
  Transducer problem{};
  const int64_t width = shape.band_width > 0 ? shape.band_width : shape.max_labels + 1;
  static_cast<Loss&>(problem) = describe_loss(shape, options, width, 'T');
  problem.lattice = options.lattice;
  problem.label_weight = 1 + options.fastemit_lambda;
  problem.delay_penalty = options.delay_penalty;
  if (options.lattice >= RNNT_LATTICE_TDT) describe_durations(problem, options);
  return problem;
}

namespace {

LossCall<Transducer> transducer_call(const rnnt_shape* shape, const rnnt_options* options,
                                     const int32_t* label_windows = nullptr) {
  LossCall<Transducer> call(shape, options, describe_transducer);
  call.problem().label_windows = label_windows;
  return call;
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_transducer_sizes(const rnnt_shape* shape, const rnnt_options* options,
                                              size_t* saved_bytes, size_t* scratch_bytes) {
  return guarded([&] { transducer_call(shape, options).sizes(saved_bytes, scratch_bytes); });
}

RNNT_EXPORT rnnt_status rnnt_transducer_loss(const void* logits, void* gradients, const void* scales,
                                             const int32_t* labels, const int32_t* input_lengths,
                                             const int32_t* label_lengths, const int64_t* label_offsets,
                                             const int64_t* row_offsets, const int32_t* band_starts,
                                             const int32_t* label_windows, void* costs, int32_t* outcomes,
                                             void* workspace, size_t workspace_bytes, const rnnt_shape* shape,
                                             const rnnt_options* options) {
  return guarded([&] {
    const Transcripts given{labels,      input_lengths, label_lengths, label_offsets,
                            row_offsets, band_starts,   label_windows};
    transducer_call(shape, options, label_windows)
        .loss(logits, gradients, scales, given, costs, outcomes, workspace, workspace_bytes);
  });
}

RNNT_EXPORT rnnt_status rnnt_transducer_forward(const void* logits, const int32_t* labels,
                                                const int32_t* input_lengths, const int32_t* label_lengths,
                                                const int64_t* label_offsets, const int64_t* row_offsets,
                                                const int32_t* band_starts, const int32_t* label_windows,
                                                void* costs, int32_t* outcomes, void* saved,
                                                size_t saved_bytes, void* scratch, size_t scratch_bytes,
                                                const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    const Transcripts given{labels,      input_lengths, label_lengths, label_offsets,
                            row_offsets, band_starts,   label_windows};
    transducer_call(shape, options, label_windows)
        .forward(logits, given, costs, outcomes, saved, saved_bytes, scratch, scratch_bytes);
  });
}

RNNT_EXPORT rnnt_status rnnt_transducer_backward(const void* logits, void* gradients, const void* scales,
                                                 const void* saved, size_t saved_bytes,
                                                 const rnnt_shape* shape, const rnnt_options* options) {
  return guarded(
      [&] { transducer_call(shape, options).backward(logits, gradients, scales, saved, saved_bytes); });
}
