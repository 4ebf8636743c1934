// The entry points of the fused joiner and loss.
#include "api/call.h"
#include "api/guard.h"

using namespace rnnt::api;

RNNT_EXPORT rnnt_status rnnt_joint_sizes(const rnnt_joiner* joiner, const rnnt_shape* shape,
                                         const rnnt_options* options, size_t* saved_bytes,
                                         size_t* scratch_bytes) {
  return guarded([&] { Call(joint_loss, shape, options, joiner).write_sizes(saved_bytes, scratch_bytes); });
}

RNNT_EXPORT rnnt_status rnnt_joint_forward(const void* encoder, const void* predictor, const void* weight,
                                           const void* bias, const uint32_t* seed, const int32_t* labels,
                                           const int32_t* input_lengths, const int32_t* label_lengths,
                                           const int64_t* label_offsets, const int32_t* band_starts,
                                           const int32_t* label_windows, void* costs, int32_t* outcomes,
                                           int32_t* kept_cells, void* saved, size_t saved_bytes,
                                           void* scratch, size_t scratch_bytes, const rnnt_joiner* joiner,
                                           const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    const Arrays arrays{{Array::kEncoder, encoder},
                        {Array::kPredictor, predictor},
                        {Array::kWeight, weight},
                        {Array::kBias, bias},
                        {Array::kSeed, seed},
                        {Array::kLabels, labels},
                        {Array::kInputLengths, input_lengths},
                        {Array::kLabelLengths, label_lengths},
                        {Array::kLabelOffsets, label_offsets},
                        {Array::kBandStarts, band_starts},
                        {Array::kLabelWindows, label_windows},
                        {Array::kCosts, costs},
                        {Array::kOutcomes, outcomes},
                        {Array::kKeptCells, kept_cells},
                        {Array::kSaved, saved, saved_bytes},
                        {Array::kScratch, scratch, scratch_bytes}};
    Call(joint_loss, shape, options, joiner).forward(arrays);
  });
}

RNNT_EXPORT rnnt_status rnnt_joint_backward(const void* encoder, const void* predictor, const void* weight,
                                            const void* bias, const uint32_t* seed, void* encoder_gradient,
                                            void* predictor_gradient, void* weight_gradient,
                                            void* bias_gradient, const void* scales, const void* saved,
                                            size_t saved_bytes, void* scratch, size_t scratch_bytes,
                                            const rnnt_joiner* joiner, const rnnt_shape* shape,
                                            const rnnt_options* options) {
  return guarded([&] {
    const Arrays arrays{{Array::kEncoder, encoder},
                        {Array::kPredictor, predictor},
                        {Array::kWeight, weight},
                        {Array::kBias, bias},
                        {Array::kSeed, seed},
                        {Array::kEncoderGradient, encoder_gradient},
                        {Array::kPredictorGradient, predictor_gradient},
                        {Array::kWeightGradient, weight_gradient},
                        {Array::kBiasGradient, bias_gradient},
                        {Array::kScales, scales},
                        {Array::kSaved, saved, saved_bytes},
                        {Array::kScratch, scratch, scratch_bytes}};
    Call(joint_loss, shape, options, joiner).backward(arrays);
  });
}
