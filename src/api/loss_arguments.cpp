#include "api/loss_arguments.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace rnnt::api {
namespace {

struct Axis {
  int64_t extent;
  int64_t stride;
};

std::array<Axis, 3> axes_of(const Batch& batch, const Strides& strides) {
  if (batch.packed) return {{{1, 0}, {1, 0}, {batch.cells, strides.row}}};
  return {{{batch.size, strides.utterance}, {batch.max_frames, strides.frame}, {batch.width, strides.row}}};
}

Strides read_strides(const char* name, const int64_t (&given)[3], const Batch& batch) {
  if (given[0] == 0 && given[1] == 0 && given[2] == 0) {
    const int64_t frame = checked_product(batch.width, batch.classes);
    return {batch.packed ? 0 : checked_product(batch.max_frames, frame), frame, batch.classes};
  }
  if (batch.packed)
    fail(RNNT_UNSUPPORTED, "%s is set, but packed rows (total_rows) are always in C order", name);
  const Strides strides{given[0], given[1], given[2]};
  for (const Axis& axis : axes_of(batch, strides)) {
    require_range(name, axis.stride, -kMaxSize / 16, kMaxSize / 16);
    checked_product(axis.extent, axis.stride * 8);
  }
  return strides;
}

// Each axis must step over all that the finer ones span.
void require_distinct_rows(const Batch& batch, const Strides& strides) {
  auto axes = axes_of(batch, strides);
  std::sort(axes.begin(), axes.end(), [](Axis a, Axis b) { return std::abs(a.stride) < std::abs(b.stride); });
  int64_t span = batch.classes;
  for (const Axis& axis : axes) {
    if (axis.extent > 1 && std::abs(axis.stride) < span) {
      fail(RNNT_INVALID_ARGUMENT,
           "gradient_strides (%" PRId64 ", %" PRId64 ", %" PRId64 ") make rows overlap", strides.utterance,
           strides.frame, strides.row);
    }
    span += (axis.extent - 1) * std::abs(axis.stride);
  }
}

bool same_rows(const Batch& batch, const Strides& a, const Strides& b) {
  const auto first = axes_of(batch, a);
  const auto second = axes_of(batch, b);
  return std::equal(first.begin(), first.end(), second.begin(),
                    [](Axis x, Axis y) { return x.extent == 1 || x.stride == y.stride; });
}

void check_overlap(const Loss& loss) {
  const Batch& batch = loss.batch;
  const bool alike = same_rows(batch, loss.logit_strides, loss.gradient_strides);
  if (loss.gradients == loss.logits) {
    if (loss.accumulate) fail(RNNT_UNSUPPORTED, "gradients is logits, but gradient_mode is RNNT_ACCUMULATE");
    if (!alike) fail(RNNT_INVALID_ARGUMENT, "gradients is logits, but gradient_strides differs from strides");
    return;
  }
  // Strided views may interleave without touching, so only dense arrays can be judged.
  const auto distance = static_cast<int64_t>(reinterpret_cast<uintptr_t>(loss.gradients) -
                                             reinterpret_cast<uintptr_t>(loss.logits));
  if (alike && same_rows(batch, loss.logit_strides, read_strides("", {0, 0, 0}, batch)) &&
      std::abs(distance) < batch.cells * batch.classes * storage_bytes(loss.dtype)) {
    fail(RNNT_INVALID_ARGUMENT, "gradients overlaps logits, starting %" PRId64 " bytes from it", distance);
  }
}

void require_lengths(const Batch& batch, const Transcripts& given) {
  require_array("labels", given.labels, 0);
  require_array("input_lengths", given.input_lengths, batch.size);
  require_array("label_lengths", given.label_lengths, batch.size);
  require_array("label_offsets", given.label_offsets, batch.total_labels);
}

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

}  // namespace

uint32_t stamp_of(std::initializer_list<int64_t> values) {
  uint64_t hash = 0;
  for (const int64_t value : values) hash = ((hash ^ (hash >> 29)) + value + 1) * 0x9e3779b97f4a7c15U;
  return static_cast<uint32_t>(hash >> 32) | 1U;
}

rnnt_shape read_shape(const rnnt_shape* given) {
  const rnnt_shape shape = read_struct("shape", given);
  require_range("dtype", shape.dtype, RNNT_FLOAT32, RNNT_BFLOAT16);
  require_range("batch", shape.batch, 0, kMaxExtent);
  require_range("max_frames", shape.max_frames, 0, kMaxExtent);
  require_range("max_labels", shape.max_labels, 0, kMaxExtent);
  require_range("classes", shape.classes, 1, kMaxExtent);
  require_range("total_rows", shape.total_rows, 0, kMaxSize);
  require_range("total_labels", shape.total_labels, 0, kMaxSize);
  require_range("band_width", shape.band_width, 0, kMaxExtent);
  return shape;
}

Loss describe_loss(const rnnt_shape& shape, const rnnt_options& options, int64_t width, uint32_t kind) {
  const int durations = options.lattice == RNNT_LATTICE_TDT ? options.duration_count : 0;
  const int big_blanks = options.duration_count - durations;
  const bool unlabelled = options.input_kind == RNNT_ARC_SCORES;
  require_range("classes", shape.classes, unlabelled ? 2 : options.duration_count + 1,
                unlabelled ? 2 : kMaxExtent);
  require_range("blank", options.blank, big_blanks, unlabelled ? 0 : shape.classes - durations - 1);
  Loss loss{};
  Batch& batch = loss.batch;
  batch.size = static_cast<int>(shape.batch);
  batch.max_frames = static_cast<int>(shape.max_frames);
  batch.max_labels = static_cast<int>(shape.max_labels);
  batch.classes = static_cast<int>(shape.classes);
  batch.tokens = batch.classes - durations;
  batch.blank = options.blank;
  batch.big_blanks = big_blanks;
  batch.unlabelled = unlabelled;
  batch.width = static_cast<int>(width);
  batch.packed = shape.total_rows > 0;
  batch.pruned = shape.band_width > 0;
  batch.cells = batch.packed ? shape.total_rows : checked_product(shape.batch * shape.max_frames, width);
  batch.total_labels = shape.total_labels;
  batch.stamp = stamp_of({kind, shape.dtype, shape.batch, shape.max_frames, shape.max_labels, shape.classes,
                          shape.total_rows, shape.band_width, options.blank, options.input_kind,
                          options.lattice, options.duration_count});
  checked_product(checked_product(batch.cells, batch.classes), storage_bytes(shape.dtype));

  loss.dtype = shape.dtype;
  loss.from_logits = options.input_kind == RNNT_LOGITS;
  loss.zero_infinity = options.zero_infinity != 0;
  loss.accumulate = options.gradient_mode == RNNT_ACCUMULATE;
  loss.wants_posteriors = true;
  loss.clamp = options.clamp;
  const double default_floor = shape.dtype == RNNT_FLOAT64 ? 0 : 0x1p-30;
  loss.floor = options.occupancy_floor == 0 ? default_floor : std::max(options.occupancy_floor, 0.0);
  loss.logit_strides = read_strides("strides", shape.strides, batch);
  loss.gradient_strides = read_strides("gradient_strides", shape.gradient_strides, batch);
  return loss;
}

void attach_logits(Loss& loss, const void* logits) {
  require_array("logits", logits, loss.batch.cells, storage_bytes(loss.dtype));
  loss.logits = logits;
}

void attach_gradients(Loss& loss, void* gradients, const void* scales) {
  require_array("gradients", gradients, loss.batch.cells, storage_bytes(loss.dtype));
  require_array("scales", scales, 0, real_bytes(loss.dtype));
  loss.gradients = gradients;
  loss.scales = scales;
  if (loss.batch.cells == 0) return;
  require_distinct_rows(loss.batch, loss.gradient_strides);
  check_overlap(loss);
}

void attach_results(Loss& loss, void* costs, int32_t* outcomes) {
  require_array("costs", costs, loss.gradients != nullptr ? 0 : loss.batch.size, real_bytes(loss.dtype));
  require_array("outcomes", outcomes, 0);
  loss.costs = costs;
  loss.outcomes = outcomes;
}

void check_labels(const Batch& batch, const Transcripts& given) {
  require_lengths(batch, given);
  for (int b = 0; b < batch.size; ++b) report_defect(batch, given, b, find_defect(batch, given, b, 0, 1));
}

void check_transcripts(const Batch& batch, const Transcripts& given, bool on_host) {
  require_lengths(batch, given);
  const int64_t labels =
      given.label_offsets != nullptr ? batch.total_labels : int64_t{batch.size} * batch.max_labels;
  require_array("labels", given.labels, batch.unlabelled ? 0 : labels);
  if (given.label_windows != nullptr && (batch.big_blanks > 0 || batch.tokens < batch.classes))
    fail(RNNT_UNSUPPORTED, "label_windows is given, but TDT and multi-blank take none");
  require_array("row_offsets", given.row_offsets, batch.packed ? 1 : 0);
  require_array("band_starts", given.band_starts, batch.pruned ? batch.cells : 0);
  require_array("label_windows", given.label_windows, 0);
  if (given.row_offsets != nullptr && !batch.packed && batch.cells > 0) {
    fail(RNNT_INVALID_ARGUMENT,
         "row_offsets is given, but total_rows is 0; with no rows, set max_frames to 0");
  }
  if (given.band_starts != nullptr && !batch.pruned) {
    fail(RNNT_INVALID_ARGUMENT, "band_starts is given, but band_width is 0");
  }
  if (on_host) check_labels(batch, given);
}

void require_reachable(const Engine& engine, const Loss& loss, const Transcripts& given, const void* saved,
                       const void* scratch, const Placement& placement) {
  engine.require_available({{"logits", loss.logits},
                            {"gradients", loss.gradients},
                            {"scales", loss.scales},
                            {"costs", loss.costs},
                            {"outcomes", loss.outcomes},
                            {"labels", given.labels},
                            {"input_lengths", given.input_lengths},
                            {"label_lengths", given.label_lengths},
                            {"row_offsets", given.row_offsets},
                            {"label_offsets", given.label_offsets},
                            {"band_starts", given.band_starts},
                            {"label_windows", given.label_windows},
                            {"the workspace or saved state", saved},
                            {"scratch", scratch}},
                           placement);
}

void check_saved(const Batch& batch) {
  for (int b = 0; b < batch.size; ++b) {
    if (batch.utterances[b].stamp != batch.stamp) {
      fail(RNNT_INVALID_ARGUMENT,
           "saved is not what forward wrote for this dtype, these extents, this blank, input_kind and "
           "lattice");
    }
  }
}

}  // namespace rnnt::api
