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

// Rows are distinct if each axis's stride is at least the span of the axes with smaller strides.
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

}  // namespace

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

int64_t token_count(const rnnt_shape& shape, const rnnt_options& options) {
  return shape.classes - (kind_of(options).has_duration_softmax() ? options.duration_count : 0);
}

Loss describe_loss(const rnnt_shape& shape, const rnnt_options& options, int64_t width) {
  const int durations = static_cast<int>(shape.classes - token_count(shape, options));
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
  checked_product(checked_product(batch.cells, batch.classes), storage_bytes(shape.dtype));

  loss.dtype = shape.dtype;
  loss.from_logits = options.input_kind == RNNT_LOGITS;
  loss.zero_infinity = options.zero_infinity != 0;
  loss.accumulate = options.gradient_mode == RNNT_ACCUMULATE;
  loss.wants_posteriors = true;
  loss.clamp = options.clamp;
  loss.floor =
      options.occupancy_floor == 0 ? default_floor(shape.dtype) : std::max(options.occupancy_floor, 0.0);
  loss.logit_strides = read_strides("strides", shape.strides, batch);
  loss.gradient_strides = read_strides("gradient_strides", shape.gradient_strides, batch);
  return loss;
}

void check_gradient_rows(const Loss& loss) {
  if (loss.batch.cells == 0) return;
  require_distinct_rows(loss.batch, loss.gradient_strides);
  check_overlap(loss);
}

void require_two_arcs(const LatticeKind& kind, const char* name) {
  if (kind.has_durations())
    fail(RNNT_UNSUPPORTED, "lattice is %s, which cannot be combined with %s", kind.name, name);
}

}  // namespace rnnt::api
