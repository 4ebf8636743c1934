// What the entry points that align segments share.
#pragma once

#include "align/segments.h"

namespace rnnt::api {

// A problem that has only its recording and options.
align::SegmentProblem read_recording(const void* logits, const rnnt_shape* shape,
                                     const rnnt_options* options);

struct CheckedAlignment {
  align::SegmentAlignment found;  // nothing is spoken unless the outcome is RNNT_OUTCOME_OK
  int32_t outcome;
};

// Checks the problem's text and scoring, and solves it.
CheckedAlignment check_and_align(const align::SegmentProblem& problem);

// Both arrays are optional.
void write_spans(const std::vector<align::Span>& spans, int32_t* frames, double* confidences);

}  // namespace rnnt::api
