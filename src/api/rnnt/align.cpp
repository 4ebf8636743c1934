// The entry points of forced alignment.
#include "api/call.h"
#include "api/guard.h"
#include "rnnt_align.h"

using namespace rnnt::api;

RNNT_EXPORT rnnt_status rnnt_ctc_align_workspace_size(const rnnt_shape* shape, const rnnt_options* options,
                                                      size_t* bytes) {
  return guarded([&] { Call(ctc_alignment, shape, options).write_workspace_size(bytes); });
}

RNNT_EXPORT rnnt_status rnnt_ctc_align(const void* logits, const int32_t* labels,
                                       const int32_t* input_lengths, const int32_t* label_lengths,
                                       const int64_t* label_offsets, int32_t* paths, double* frame_scores,
                                       int32_t* spans, double* confidences, double* scores, int32_t* outcomes,
                                       void* workspace, size_t workspace_bytes, const rnnt_shape* shape,
                                       const rnnt_options* options) {
  return guarded([&] {
    const Arrays arrays{{Array::kLogits, logits},
                        {Array::kLabels, labels},
                        {Array::kInputLengths, input_lengths},
                        {Array::kLabelLengths, label_lengths},
                        {Array::kLabelOffsets, label_offsets},
                        {Array::kPaths, paths},
                        {Array::kFrameScores, frame_scores},
                        {Array::kSpans, spans},
                        {Array::kConfidences, confidences},
                        {Array::kScores, scores},
                        {Array::kOutcomes, outcomes},
                        {Array::kWorkspace, workspace, workspace_bytes}};
    Call(ctc_alignment, shape, options).run(arrays);
  });
}

RNNT_EXPORT rnnt_status rnnt_transducer_align_workspace_size(const rnnt_shape* shape,
                                                             const rnnt_options* options, size_t* bytes) {
  return guarded([&] { Call(transducer_alignment, shape, options).write_workspace_size(bytes); });
}

RNNT_EXPORT rnnt_status rnnt_transducer_align_labels(
    const void* logits, const int32_t* labels, const int32_t* input_lengths, const int32_t* label_lengths,
    const int64_t* label_offsets, const int64_t* row_offsets, const int32_t* band_starts,
    const int32_t* label_windows, int32_t* label_frames, int32_t* label_durations, double* confidences,
    double* scores, int32_t* outcomes, void* workspace, size_t workspace_bytes, const rnnt_shape* shape,
    const rnnt_options* options) {
  return guarded([&] {
    const Arrays arrays{{Array::kLogits, logits},
                        {Array::kLabels, labels},
                        {Array::kInputLengths, input_lengths},
                        {Array::kLabelLengths, label_lengths},
                        {Array::kLabelOffsets, label_offsets},
                        {Array::kRowOffsets, row_offsets},
                        {Array::kBandStarts, band_starts},
                        {Array::kLabelWindows, label_windows},
                        {Array::kLabelFrames, label_frames},
                        {Array::kLabelDurations, label_durations},
                        {Array::kConfidences, confidences},
                        {Array::kScores, scores},
                        {Array::kOutcomes, outcomes},
                        {Array::kWorkspace, workspace, workspace_bytes}};
    Call(transducer_alignment, shape, options).run(arrays);
  });
}

RNNT_EXPORT rnnt_status rnnt_transducer_align(const void* logits, const int32_t* labels,
                                              const int32_t* input_lengths, const int32_t* label_lengths,
                                              const int64_t* label_offsets, const int64_t* row_offsets,
                                              const int32_t* band_starts, const int32_t* label_windows,
                                              int32_t* label_frames, double* scores, int32_t* outcomes,
                                              void* workspace, size_t workspace_bytes,
                                              const rnnt_shape* shape, const rnnt_options* options) {
  return rnnt_transducer_align_labels(logits, labels, input_lengths, label_lengths, label_offsets,
                                      row_offsets, band_starts, label_windows, label_frames, nullptr, nullptr,
                                      scores, outcomes, workspace, workspace_bytes, shape, options);
}

RNNT_EXPORT rnnt_status rnnt_tdt_align(const void* logits, const int32_t* labels,
                                       const int32_t* input_lengths, const int32_t* label_lengths,
                                       const int64_t* label_offsets, const int64_t* row_offsets,
                                       int32_t* label_frames, int32_t* label_durations, double* scores,
                                       int32_t* outcomes, void* workspace, size_t workspace_bytes,
                                       const rnnt_shape* shape, const rnnt_options* options) {
  return rnnt_transducer_align_labels(logits, labels, input_lengths, label_lengths, label_offsets,
                                      row_offsets, nullptr, nullptr, label_frames, label_durations, nullptr,
                                      scores, outcomes, workspace, workspace_bytes, shape, options);
}

RNNT_EXPORT rnnt_status rnnt_joint_align_workspace_size(const rnnt_joiner* joiner, const rnnt_shape* shape,
                                                        const rnnt_options* options, size_t* bytes) {
  return guarded([&] { Call(joint_alignment, shape, options, joiner).write_workspace_size(bytes); });
}

RNNT_EXPORT rnnt_status rnnt_joint_align_labels(
    const void* encoder, const void* predictor, const void* weight, const void* bias, const int32_t* labels,
    const int32_t* input_lengths, const int32_t* label_lengths, const int64_t* label_offsets,
    const int32_t* band_starts, const int32_t* label_windows, int32_t* label_frames, int32_t* label_durations,
    double* confidences, double* scores, int32_t* outcomes, int32_t* full_rows, void* workspace,
    size_t workspace_bytes, const rnnt_joiner* joiner, const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    const Arrays arrays{{Array::kEncoder, encoder},
                        {Array::kPredictor, predictor},
                        {Array::kWeight, weight},
                        {Array::kBias, bias},
                        {Array::kLabels, labels},
                        {Array::kInputLengths, input_lengths},
                        {Array::kLabelLengths, label_lengths},
                        {Array::kLabelOffsets, label_offsets},
                        {Array::kBandStarts, band_starts},
                        {Array::kLabelWindows, label_windows},
                        {Array::kLabelFrames, label_frames},
                        {Array::kLabelDurations, label_durations},
                        {Array::kConfidences, confidences},
                        {Array::kScores, scores},
                        {Array::kOutcomes, outcomes},
                        {Array::kFullRows, full_rows},
                        {Array::kWorkspace, workspace, workspace_bytes}};
    Call(joint_alignment, shape, options, joiner).run(arrays);
  });
}

RNNT_EXPORT rnnt_status rnnt_joint_align(
    const void* encoder, const void* predictor, const void* weight, const void* bias, const int32_t* labels,
    const int32_t* input_lengths, const int32_t* label_lengths, const int64_t* label_offsets,
    const int32_t* band_starts, const int32_t* label_windows, int32_t* label_frames, int32_t* label_durations,
    double* scores, int32_t* outcomes, int32_t* full_rows, void* workspace, size_t workspace_bytes,
    const rnnt_joiner* joiner, const rnnt_shape* shape, const rnnt_options* options) {
  return rnnt_joint_align_labels(encoder, predictor, weight, bias, labels, input_lengths, label_lengths,
                                 label_offsets, band_starts, label_windows, label_frames, label_durations,
                                 nullptr, scores, outcomes, full_rows, workspace, workspace_bytes, joiner,
                                 shape, options);
}
