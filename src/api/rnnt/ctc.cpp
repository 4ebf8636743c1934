// The entry points of the CTC loss.
#include "api/call.h"
#include "api/guard.h"

using namespace rnnt::api;

RNNT_EXPORT rnnt_status rnnt_ctc_sizes(const rnnt_shape* shape, const rnnt_options* options,
                                       size_t* saved_bytes, size_t* scratch_bytes) {
  return guarded([&] { Call(ctc_loss, shape, options).write_sizes(saved_bytes, scratch_bytes); });
}

RNNT_EXPORT rnnt_status rnnt_ctc_costs_workspace_size(const rnnt_shape* shape, const rnnt_options* options,
                                                      size_t* bytes) {
  return guarded([&] { Call(ctc_loss, shape, options).for_costs_alone().write_workspace_size(bytes); });
}

RNNT_EXPORT rnnt_status rnnt_ctc_loss(const void* logits, void* gradients, const void* scales,
                                      const int32_t* labels, const int32_t* input_lengths,
                                      const int32_t* label_lengths, const int64_t* label_offsets, void* costs,
                                      int32_t* outcomes, void* workspace, size_t workspace_bytes,
                                      const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    const Arrays arrays{{Array::kLogits, logits},
                        {Array::kGradients, gradients},
                        {Array::kScales, scales},
                        {Array::kLabels, labels},
                        {Array::kInputLengths, input_lengths},
                        {Array::kLabelLengths, label_lengths},
                        {Array::kLabelOffsets, label_offsets},
                        {Array::kCosts, costs},
                        {Array::kOutcomes, outcomes},
                        {Array::kWorkspace, workspace, workspace_bytes}};
    Call(ctc_loss, shape, options).run(arrays);
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_forward(const void* logits, const int32_t* labels,
                                         const int32_t* input_lengths, const int32_t* label_lengths,
                                         const int64_t* label_offsets, void* costs, int32_t* outcomes,
                                         void* saved, size_t saved_bytes, void* scratch, size_t scratch_bytes,
                                         const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    const Arrays arrays{{Array::kLogits, logits},
                        {Array::kLabels, labels},
                        {Array::kInputLengths, input_lengths},
                        {Array::kLabelLengths, label_lengths},
                        {Array::kLabelOffsets, label_offsets},
                        {Array::kCosts, costs},
                        {Array::kOutcomes, outcomes},
                        {Array::kSaved, saved, saved_bytes},
                        {Array::kScratch, scratch, scratch_bytes}};
    Call(ctc_loss, shape, options).forward(arrays);
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_backward(const void* logits, void* gradients, const void* scales,
                                          const void* saved, size_t saved_bytes, const rnnt_shape* shape,
                                          const rnnt_options* options) {
  return guarded([&] {
    const Arrays arrays{{Array::kLogits, logits},
                        {Array::kGradients, gradients},
                        {Array::kScales, scales},
                        {Array::kSaved, saved, saved_bytes}};
    Call(ctc_loss, shape, options).backward(arrays);
  });
}
