#include "api/transcripts.h"

#include "api/loss_arguments.h"

namespace rnnt::api {
namespace {

constexpr int64_t kOptional = Arrays::kOptional;

// NOLINTBEGIN(clang-analyzer-core.NullDereference): a defect is found only in an array that is there
[[noreturn]] void fail_span(const char* name, const int64_t* offsets, int b, int64_t count, int64_t total) {
  fail(RNNT_INVALID_ARGUMENT,
       "%s gives utterance %d the span [%" PRId64 ", %" PRId64 "); it must hold exactly %" PRId64
       " within the total of %" PRId64,
       name, b, offsets[b], offsets[b + 1], count, total);
}

void report_defect(const Batch& batch, const Transcripts& given, int b, Defect defect) {
  const int frames = given.input_lengths[b];
  const int labels = given.label_lengths[b];
  const int at = defect.position;
  switch (defect.kind) {
    case Defect::kNone: return;
    case Defect::kInputLength:
      fail(RNNT_INVALID_ARGUMENT, "input_lengths[%d] is %d; it must be in [0, %d]", b, frames,
           batch.max_frames);
    case Defect::kLabelLength:
      fail(RNNT_INVALID_ARGUMENT, "label_lengths[%d] is %d; it must be in [0, %d]", b, labels,
           batch.max_labels);
    case Defect::kRowSpan:
      fail_span("row_offsets", given.row_offsets, b, int64_t{frames} * (labels + 1), batch.cells);
    case Defect::kLabelSpan: fail_span("label_offsets", given.label_offsets, b, labels, batch.total_labels);
    case Defect::kLabel:
      fail(RNNT_INVALID_ARGUMENT,
           "labels: utterance %d, position %d is %d; a label must be in [0, %d) and not the blank, %d%s", b,
           at, given_labels(batch, given, b)[at], batch.tokens, batch.blank,
           batch.big_blanks > 0 ? ", or a big blank" : "");
    case Defect::kBandStart:
      fail(RNNT_INVALID_ARGUMENT,
           "band_starts: utterance %d, frame %d is %d; a start must be in [0, %d] and not below the one "
           "before",
           b, at, given.band_starts[int64_t{b} * batch.max_frames + at], labels);
    case Defect::kWindow: {
      const int32_t* window = given.label_windows + (int64_t{b} * batch.max_labels + at) * 2;
      fail(RNNT_INVALID_ARGUMENT,
           "label_windows: utterance %d, position %d is (%d, %d), which ends before it begins", b, at,
           window[0], window[1]);
    }
  }
}

// NOLINTEND(clang-analyzer-core.NullDereference)

Transcripts take_lengths_and_labels(const Batch& batch, Arrays& arrays) {
  return {arrays.take<int32_t>(Array::kLabels, kOptional),
          arrays.take<int32_t>(Array::kInputLengths, batch.size),
          arrays.take<int32_t>(Array::kLabelLengths, batch.size),
          arrays.take<int64_t>(Array::kLabelOffsets, batch.total_labels)};
}

}  // namespace

Transcripts take_transcripts(const Batch& batch, Arrays& arrays) {
  Transcripts given = take_lengths_and_labels(batch, arrays);
  const int64_t labels =
      given.label_offsets != nullptr ? batch.total_labels : int64_t{batch.size} * batch.max_labels;
  given.labels = arrays.take<int32_t>(Array::kLabels, batch.unlabelled ? kOptional : labels);
  given.row_offsets = arrays.take<int64_t>(Array::kRowOffsets, batch.packed ? batch.size + 1 : kOptional);
  given.band_starts = arrays.take<int32_t>(Array::kBandStarts, batch.pruned ? batch.cells : kOptional);
  given.label_windows = arrays.take<int32_t>(Array::kLabelWindows, kOptional);
  if (given.row_offsets != nullptr && !batch.packed && batch.cells > 0) {
    fail(RNNT_INVALID_ARGUMENT,
         "row_offsets is given, but total_rows is 0; with no rows, set max_frames to 0");
  }
  if (given.band_starts != nullptr && !batch.pruned) {
    fail(RNNT_INVALID_ARGUMENT, "band_starts is given, but band_width is 0");
  }
  return given;
}

void check_transcripts(const Batch& batch, const Transcripts& given) {
  for (int b = 0; b < batch.size; ++b) report_defect(batch, given, b, find_defect(batch, given, b, 0, 1));
}

void check_labels_alone(const rnnt_shape& shape, const rnnt_options& options, Arrays arrays) {
  const Batch batch = describe_loss(shape, options, 1).batch;
  check_transcripts(batch, take_lengths_and_labels(batch, arrays));
}

}  // namespace rnnt::api
