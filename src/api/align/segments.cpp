// The entry point that aligns text which may not match its audio.
#include <numeric>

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

constexpr int64_t kMostLabels = 1 << 26;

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

void check_text(const align::LabelledText& text, const decode::RowFormat& format) {
  const int64_t words = check_offsets("segment_offsets", text.segment_offsets, text.segments, kMostSegments);
  const int64_t labels = check_offsets("word_offsets", text.word_offsets, words, kMostLabels);
  require_array("labels", text.labels, labels);
  for (int64_t i = 0; i < labels; ++i) {
    const int label = text.labels[i];
    if (!is_within(label, 0, format.classes) || label == format.blank) {
      fail(RNNT_INVALID_ARGUMENT, "labels[%" PRId64 "] is %d; it must be in [0, %d] and not the blank, %d", i,
           label, format.classes - 1, format.blank);
    }
  }
}

}  // namespace

CtcInput rnnt::api::read_ctc_input(const void* logits, const rnnt_shape* shape, const rnnt_options* options) {
  const rnnt_options checked = read_options(options);
  if (checked.loc != RNNT_CPU) refuse_gpu_alignment();
  const rnnt_shape extents = read_shape(shape);
  require_range("batch", extents.batch, 1, 1);
  require_range("classes", extents.classes, 1, 1 << 22);
  return {read_frames("logits", logits, extents), static_cast<int>(extents.max_frames),
          read_row_format(extents.classes, checked)};
}

align::SkipPenalty rnnt::api::read_skip_penalties(const rnnt_segment_scoring& scoring,
                                                  const double* skip_penalties, int64_t segments) {
  require_range("segments", segments, 0, kMostSegments);
  require_real_range("filler_penalty", scoring.filler_penalty, 0, 1e6);
  require_real_range("skip_penalty", scoring.skip_penalty, 0, kInfinity);
  require_array("skip_penalties", skip_penalties, 0);
  for (int64_t s = 0; skip_penalties != nullptr && s < segments; ++s)
    require_real_range("a skip penalty", skip_penalties[s], 0, kInfinity);
  return [=, usual = scoring.skip_penalty](int s) {
    return skip_penalties != nullptr ? skip_penalties[s] : usual;
  };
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
    const CtcInput input = read_ctc_input(logits, shape, options);
    const rnnt_segment_scoring penalties = read_struct("scoring", scoring);
    const align::SkipPenalty skip_penalty = read_skip_penalties(penalties, skip_penalties, segments);
    require_range("space", penalties.space, -1, input.format.classes - 1);
    if (penalties.space == input.format.blank)
      fail(RNNT_INVALID_ARGUMENT, "space is %d, which is the blank; -1 means no space", penalties.space);
    const align::LabelledText text{labels, word_offsets, segment_offsets, static_cast<int>(segments)};
    check_text(text, input.format);
    require_array("word_frames", word_frames, 0);
    require_array("word_confidences", word_confidences, 0);
    require_array("segment_frames", segment_frames, 0);
    require_array("segment_confidences", segment_confidences, 0);
    require_array("score", score, 0);
    require_array("outcome", outcome, 0);

    const threads::KernelFloatMode mode;
    const align::Sounds sounds =
        align::sounds_of_labels(input.format.classes, input.format.blank, penalties.space);
    std::vector<int> sound_of_class(sounds.count());
    std::iota(sound_of_class.begin(), sound_of_class.end(), 0);
    align::CtcRecording recording(input.rows, input.frames, input.format, std::move(sound_of_class),
                                  sounds.count());
    const align::Alignment found = align::align(align::graph_of(text, sounds, skip_penalty), sounds,
                                                recording, {penalties.filler_penalty});
    write_spans(found.words, word_frames, word_confidences);
    write_spans(found.segments, segment_frames, segment_confidences);
    if (score != nullptr) *score = found.score;
    if (outcome != nullptr) *outcome = outcome_of(found.score, kInfinity);
  });
}
