// Aligns text that may not match its audio. rnnt_align.h defines the graph and the results.
#pragma once

#include <vector>

#include "decode/search/frames.h"
#include "rnnt_align.h"

namespace rnnt::align {

// The arguments of rnnt_ctc_align_segments, checked.
struct SegmentProblem {
  decode::Frames rows;
  int frames;
  int classes;
  const int32_t* labels;
  const int64_t* word_offsets;
  const int64_t* segment_offsets;
  int segments;
  const double* skip_penalties;
  rnnt_segment_scoring scoring;
  rnnt_options options;

  int words() const { return static_cast<int>(segment_offsets[segments]); }
  bool is_wildcard(int64_t word) const { return word_offsets[word] == word_offsets[word + 1]; }
  double skip_penalty(int segment) const {
    return skip_penalties != nullptr ? skip_penalties[segment] : scoring.skip_penalty;
  }
};

struct Span {
  int start = -1;
  int end = -1;
  double confidence = 0;

  bool is_spoken() const { return start >= 0; }
};

struct SegmentAlignment {
  double score;
  std::vector<Span> words;
  std::vector<Span> segments;
};

// Call it under threads::KernelFloatMode.
SegmentAlignment align_segments(const SegmentProblem& problem);

}  // namespace rnnt::align
