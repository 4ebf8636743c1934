// What the entry points that align segments share.
#pragma once

#include "align/aligner.h"
#include "align/text_graphs.h"
#include "rnnt_align.h"

namespace rnnt::api {

constexpr int64_t kMostSegments = 1 << 24;

// One recording's scores, checked.
struct CtcInput {
  decode::Frames rows;
  int frames;
  decode::RowFormat format;
};

CtcInput read_ctc_input(const void* logits, const rnnt_shape* shape, const rnnt_options* options);

// Checks all of the scoring but its space.
align::SkipPenalty read_skip_penalties(const rnnt_segment_scoring& scoring, const double* skip_penalties,
                                       int64_t segments);

// Both arrays are optional.
void write_spans(const std::vector<align::Span>& spans, int32_t* frames, double* confidences);

}  // namespace rnnt::api
