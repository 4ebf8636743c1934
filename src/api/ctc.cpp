// The entry points of the CTC loss.
#include "api/guard.h"
#include "api/loss_call.h"
#include "api/problems.h"

using namespace rnnt;
using namespace rnnt::api;

Ctc api::describe_ctc(const rnnt_shape& shape, const rnnt_options& options) {
  const auto refuse = [](const char* name, auto value) {
    if (value != 0)
      fail(RNNT_UNSUPPORTED, "%s is %g, but it is only for transducers", name, static_cast<double>(value));
  };
  refuse("total_rows", shape.total_rows);
  refuse("band_width", shape.band_width);
  refuse("fastemit_lambda", options.fastemit_lambda);
  refuse("delay_penalty", options.delay_penalty);
  refuse("lattice", options.lattice);
  refuse("input_kind", options.input_kind == RNNT_ARC_SCORES ? options.input_kind : 0);
  return {describe_loss(shape, options, 1, 'C'), nullptr, nullptr};
}

RNNT_EXPORT rnnt_status rnnt_ctc_sizes(const rnnt_shape* shape, const rnnt_options* options,
                                       size_t* saved_bytes, size_t* scratch_bytes) {
  return guarded([&] { LossCall(shape, options, describe_ctc).sizes(saved_bytes, scratch_bytes); });
}

RNNT_EXPORT rnnt_status rnnt_ctc_loss(const void* logits, void* gradients, const void* scales,
                                      const int32_t* labels, const int32_t* input_lengths,
                                      const int32_t* label_lengths, const int64_t* label_offsets, void* costs,
                                      int32_t* outcomes, void* workspace, size_t workspace_bytes,
                                      const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    LossCall(shape, options, describe_ctc)
        .loss(logits, gradients, scales, {labels, input_lengths, label_lengths, label_offsets}, costs,
              outcomes, workspace, workspace_bytes);
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_forward(const void* logits, const int32_t* labels,
                                         const int32_t* input_lengths, const int32_t* label_lengths,
                                         const int64_t* label_offsets, void* costs, int32_t* outcomes,
                                         void* saved, size_t saved_bytes, void* scratch, size_t scratch_bytes,
                                         const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    LossCall(shape, options, describe_ctc)
        .forward(logits, {labels, input_lengths, label_lengths, label_offsets}, costs, outcomes, saved,
                 saved_bytes, scratch, scratch_bytes);
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_backward(const void* logits, void* gradients, const void* scales,
                                          const void* saved, size_t saved_bytes, const rnnt_shape* shape,
                                          const rnnt_options* options) {
  return guarded([&] {
    LossCall(shape, options, describe_ctc).backward(logits, gradients, scales, saved, saved_bytes);
  });
}
