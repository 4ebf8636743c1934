// The entry points of the bare lattice, and of the pruning that its posteriors guide.
#include "api/call.h"
#include "api/guard.h"

using namespace rnnt::api;

RNNT_EXPORT rnnt_status rnnt_lattice(const void* arc_scores, void* posteriors, const int32_t* input_lengths,
                                     const int32_t* label_lengths, const int64_t* row_offsets,
                                     const int32_t* band_starts, const int32_t* label_windows, void* costs,
                                     int32_t* outcomes, void* workspace, size_t workspace_bytes,
                                     const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    const Arrays arrays{
        {Array::kLogits, arc_scores},          {Array::kGradients, posteriors},
        {Array::kInputLengths, input_lengths}, {Array::kLabelLengths, label_lengths},
        {Array::kRowOffsets, row_offsets},     {Array::kBandStarts, band_starts},
        {Array::kLabelWindows, label_windows}, {Array::kCosts, costs},
        {Array::kOutcomes, outcomes},          {Array::kWorkspace, workspace, workspace_bytes}};
    Call(bare_lattice, shape, options).run(arrays);
  });
}

RNNT_EXPORT rnnt_status rnnt_choose_bands(const void* posteriors, const int32_t* input_lengths,
                                          const int32_t* label_lengths, int32_t* band_starts,
                                          const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    const Arrays arrays{{Array::kPosteriors, posteriors},
                        {Array::kInputLengths, input_lengths},
                        {Array::kLabelLengths, label_lengths},
                        {Array::kBandStarts, band_starts}};
    Call(band_choice, shape, options).run(arrays);
  });
}
