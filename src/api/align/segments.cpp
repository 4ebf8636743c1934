// The entry point that aligns text which may not match its audio.
#include <cmath>

#include "api/align/arguments.h"
#include "api/decode/arguments.h"
#include "api/decode/ctc_arguments.h"
#include "api/guard.h"
#include "api/loss_arguments.h"
#include "core/loss.h"
#include "threads/float_mode.h"

using namespace rnnt;
using namespace rnnt::api;

namespace {

constexpr int64_t kMostWords = 1 << 24;
constexpr int64_t kMostLabels = 1 << 28;
constexpr int64_t kMostCells = int64_t{1} << 43;

// Returns the last offset.
int64_t check_offsets(const char* name, const int64_t* offsets, int64_t count, int64_t most) {
  require_array(name, offsets, 1);
  for (int64_t i = 0; i <= count; ++i) {
    const int64_t low = i > 0 ? offsets[i - 1] : 0;
    const int64_t high = i > 0 ? most : 0;
    if (offsets[i] < low || offsets[i] > high) {
      fail(RNNT_INVALID_ARGUMENT, "%s[%" PRId64 "] is %" PRId64 "; it must be in [%" PRId64 ", %" PRId64 "]",
           name, i, offsets[i], low, high);
    }
  }
  return offsets[count];
}

void check_scoring(const align::SegmentProblem& problem) {
  const rnnt_segment_scoring& scoring = problem.scoring;
  require_range("space", scoring.space, -1, problem.classes - 1);
  if (scoring.space == problem.options.blank) {
    fail(RNNT_INVALID_ARGUMENT, "space is %d, which is the blank; -1 means no space", scoring.space);
  }
  require_real_range("filler_penalty", scoring.filler_penalty, 0, 1e6);
  require_array("skip_penalties", problem.skip_penalties, 0);
  require_real_range("skip_penalty", scoring.skip_penalty, 0, kInfinity);
  for (int s = 0; s < problem.segments; ++s)
    require_real_range("a skip penalty", problem.skip_penalty(s), 0, kInfinity);
}

void check_text(const align::SegmentProblem& problem) {
  const int64_t words =
      check_offsets("segment_offsets", problem.segment_offsets, problem.segments, kMostWords);
  const int64_t labels = check_offsets("word_offsets", problem.word_offsets, words, kMostLabels);
  if (problem.frames * (labels + words) > kMostCells) {
    fail(RNNT_INVALID_ARGUMENT,
         "there are %d frames and %" PRId64
         " labels, whose product may be at most 2^43; align the recording in parts",
         problem.frames, labels + words);
  }
  require_array("labels", problem.labels, labels);
  for (int64_t i = 0; i < labels; ++i) {
    const int label = problem.labels[i];
    if (!is_within(label, 0, problem.classes) || label == problem.options.blank) {
      fail(RNNT_INVALID_ARGUMENT, "labels[%" PRId64 "] is %d; it must be in [0, %d] and not the blank, %d", i,
           label, problem.classes - 1, problem.options.blank);
    }
  }
}

}  // namespace

align::SegmentProblem rnnt::api::read_recording(const void* logits, const rnnt_shape* shape,
                                                const rnnt_options* options) {
  align::SegmentProblem problem{};
  problem.options = read_options(options);
  if (problem.options.loc != RNNT_CPU) refuse_gpu_alignment();
  const rnnt_shape extents = read_shape(shape);
  require_range("batch", extents.batch, 1, 1);
  problem.rows = read_frames("logits", logits, extents);
  problem.frames = static_cast<int>(extents.max_frames);
  problem.classes = read_row_format(extents.classes, problem.options).classes;
  return problem;
}

CheckedAlignment rnnt::api::check_and_align(const align::SegmentProblem& problem) {
  check_scoring(problem);
  check_text(problem);
  const threads::KernelFloatMode mode;
  align::SegmentAlignment found = align::align_segments(problem);
  const int32_t outcome = outcome_of(found.score, kInfinity);
  if (outcome != RNNT_OUTCOME_OK) {
    found.words.assign(found.words.size(), {});
    found.segments.assign(found.segments.size(), {});
  }
  if (outcome == RNNT_OUTCOME_NOT_FINITE) found.score = kNaN;
  return {std::move(found), outcome};
}

void rnnt::api::write_spans(const std::vector<align::Span>& spans, int32_t* frames, double* confidences) {
  for (size_t i = 0; i < spans.size(); ++i) {
    if (frames != nullptr) {
      frames[2 * i] = spans[i].start;
      frames[2 * i + 1] = spans[i].end;
    }
    if (confidences != nullptr) confidences[i] = spans[i].confidence;
  }
}

RNNT_EXPORT rnnt_status rnnt_ctc_align_segments(
    const void* logits, const int32_t* labels, const int64_t* word_offsets, const int64_t* segment_offsets,
    int64_t segments, const double* skip_penalties, int32_t* word_frames, double* word_confidences,
    int32_t* segment_frames, double* segment_confidences, double* score, int32_t* outcome,
    const rnnt_segment_scoring* scoring, const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    align::SegmentProblem problem = read_recording(logits, shape, options);
    require_range("segments", segments, 0, kMostWords);
    problem.labels = labels;
    problem.word_offsets = word_offsets;
    problem.segment_offsets = segment_offsets;
    problem.segments = static_cast<int>(segments);
    problem.skip_penalties = skip_penalties;
    problem.scoring = read_struct("scoring", scoring);
    require_array("word_frames", word_frames, 0);
    require_array("word_confidences", word_confidences, 0);
    require_array("segment_frames", segment_frames, 0);
    require_array("segment_confidences", segment_confidences, 0);
    require_array("score", score, 0);
    require_array("outcome", outcome, 0);

    const CheckedAlignment result = check_and_align(problem);
    write_spans(result.found.words, word_frames, word_confidences);
    write_spans(result.found.segments, segment_frames, segment_confidences);
    if (score != nullptr) *score = result.found.score;
    if (outcome != nullptr) *outcome = result.outcome;
  });
}
