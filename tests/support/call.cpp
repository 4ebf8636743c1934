#include "support/call.h"

#include <array>
#include <cmath>

#include "support/catch.h"

namespace test {
namespace {

int label_count(const Sample& sample) { return static_cast<int>(sample.labels.size()); }

RowMap map_rows(const Problem& problem, Style::Layout layout, Random& random) {
  RowMap map;
  const int64_t rows = problem.row(problem.batch(), 0, 0);
  if (layout != Style::kStrided || rows == 0) {
    const int64_t spare = layout == Style::kPacked ? kSpareRows : 0;
    int64_t next = spare;
    for (int64_t row = 0; row < rows; ++row) {
      map.offsets.push_back(layout == Style::kPacked && problem.is_padding(row) ? -1
                                                                                : next++ * problem.classes);
    }
    map.elements = (next + spare) * problem.classes;
    return map;
  }
  const std::array<int, 3> extents{problem.batch(), problem.max_frames, problem.width()};
  std::array<int, 3> order{2, 1, 0};
  for (int turns = random.between(0, 5); turns > 0; --turns)
    std::prev_permutation(order.begin(), order.end());
  map.elements = problem.classes;
  for (const int axis : order) {
    const int64_t stride = map.elements + (random.one_in(2) ? 0 : random.between(1, 5));
    const bool reversed = random.one_in(4);
    map.strides[axis] = reversed ? -stride : stride;
    map.origin += reversed ? (extents[axis] - 1) * stride : 0;
    map.elements += (extents[axis] - 1) * stride;
  }
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t frame = row / extents[2];
    map.offsets.push_back(map.origin + frame / extents[1] * map.strides[0] +
                          frame % extents[1] * map.strides[1] + row % extents[2] * map.strides[2]);
  }
  return map;
}

// One field of every sample, each padded with junk to `width` if that is not 0.
std::vector<int32_t> join(const Problem& problem, std::vector<int32_t> Sample::*field, int width) {
  std::vector<int32_t> all;
  for (const Sample& sample : problem.samples) {
    const std::vector<int32_t>& values = sample.*field;
    all.insert(all.end(), values.begin(), values.end());
    if (width > 0) all.insert(all.end(), width - values.size(), -1);
  }
  return all;
}

template <class Measure>
std::vector<int32_t> lengths(const Problem& problem, Measure measure) {
  std::vector<int32_t> all(problem.batch());
  std::transform(problem.samples.begin(), problem.samples.end(), all.begin(), measure);
  return all;
}

template <class Measure>
std::vector<int64_t> offsets(const Problem& problem, bool wanted, int64_t first, Measure measure) {
  if (!wanted) return {};
  std::vector<int64_t> all{first};
  for (const Sample& sample : problem.samples) all.push_back(all.back() + measure(sample));
  return all;
}

}  // namespace

Call::Call(const Problem& problem, const Style& style)
    : problem(problem),
      style(style),
      random(style.seed),
      guard_start(random.one_in(3)),
      logit_rows(map_rows(problem, style.layout, random)),
      gradient_rows(style.gradient == Style::kInPlace ? logit_rows : map_rows(problem, style.layout, random)),
      shape(problem.shape()),
      options(problem.options),
      logits(problem.dtype, logit_rows.elements, guard_start),
      gradients(problem.dtype, style.gradient < Style::kInPlace ? gradient_rows.elements : 0,
                random.one_in(3)),
      scales(real_dtype(problem.dtype), problem.scales, guard_start),
      costs(real_dtype(problem.dtype), problem.batch(), guard_start),
      outcomes(problem.batch(), guard_start),
      labels(join(problem, &Sample::labels, style.concatenated ? 0 : problem.max_labels), guard_start),
      input_lengths(lengths(problem, [](const Sample& sample) { return sample.frames; }), guard_start),
      label_lengths(lengths(problem, label_count), guard_start),
      row_offsets(offsets(problem, style.layout == Style::kPacked, kSpareRows,
                          [](const Sample& sample) { return sample.frames * (label_count(sample) + 1); })),
      label_offsets(offsets(problem, style.concatenated, 0, label_count)),
      band_starts(join(problem, &Sample::band_starts, problem.band_width > 0 ? problem.max_frames : 0),
                  guard_start),
      windows(join(problem, &Sample::windows, problem.restricted ? 2 * problem.max_labels : 0), guard_start) {
  std::copy_n(logit_rows.strides, 3, shape.strides);
  std::copy_n(gradient_rows.strides, 3, shape.gradient_strides);
  if (style.layout == Style::kPacked) shape.total_rows = logit_rows.elements / problem.classes;
  if (style.concatenated) shape.total_labels = static_cast<int64_t>(labels.size());
  const std::vector<double> junk{NAN, HUGE_VAL, -HUGE_VAL, 1e30};
  std::vector<double> laid_out(logits.size(), NAN);
  for (int64_t row = 0; row < static_cast<int64_t>(logit_rows.offsets.size()); ++row) {
    const bool is_padding = problem.is_padding(row);
    for (int v = 0; logit_rows.offsets[row] >= 0 && v < problem.classes; ++v) {
      laid_out[logit_rows.offsets[row] + v] =
          is_padding ? random.pick(junk) : problem.logits[row * problem.classes + v];
    }
  }
  logits.write(0, laid_out);
  if (style.gradient == Style::kAccumulate) {
    options.gradient_mode = RNNT_ACCUMULATE;
    gradients.write(0, std::vector<double>(gradients.size(), kPrior));
  }
}

void* Call::gradient_origin() const {
  if (style.gradient == Style::kNone) return nullptr;
  return (style.gradient == Style::kInPlace ? logits : gradients).data(gradient_rows.origin);
}

rnnt_status Call::forward(void* saved, size_t saved_bytes) {
  size_t needed = 0;
  size_t scratch_bytes = 0;
  (problem.is_ctc ? rnnt_ctc_sizes : rnnt_transducer_sizes)(&shape, &options, &needed, &scratch_bytes);
  const Array<char> scratch(scratch_bytes, guard_start);
  const rnnt_status status =
      problem.is_ctc
          ? rnnt_ctc_forward(logits.data(logit_rows.origin), labels.data(), input_lengths.data(),
                             label_lengths.data(), label_offsets.data(), costs.data(), outcomes.data(), saved,
                             saved_bytes, scratch.data(), scratch_bytes, &shape, &options)
          : rnnt_transducer_forward(logits.data(logit_rows.origin), labels.data(), input_lengths.data(),
                                    label_lengths.data(), label_offsets.data(), row_offsets.data(),
                                    band_starts.data(), windows.data(), costs.data(), outcomes.data(), saved,
                                    saved_bytes, scratch.data(), scratch_bytes, &shape, &options);
  target::finish();
  return status;
}

rnnt_status Call::backward(const void* saved, size_t saved_bytes) {
  const rnnt_status status = (problem.is_ctc ? rnnt_ctc_backward : rnnt_transducer_backward)(
      logits.data(logit_rows.origin), gradient_origin(), scales.data(), saved, saved_bytes, &shape, &options);
  target::finish();
  return status;
}

rnnt_status Call::invoke() {
  size_t saved_bytes = 0;
  size_t scratch_bytes = 0;
  if (const rnnt_status status = (problem.is_ctc ? rnnt_ctc_sizes : rnnt_transducer_sizes)(
          &shape, &options, &saved_bytes, &scratch_bytes))
    return status;
  if (style.two_calls) {
    const Array<uint64_t> saved(saved_bytes / 8, guard_start);
    if (const rnnt_status status = forward(saved.data(), saved_bytes)) return status;
    const Array<uint64_t> moved(saved.values(), !guard_start);
    return style.gradient == Style::kNone ? RNNT_SUCCESS : backward(moved.data(), saved_bytes);
  }
  size_t bytes = saved_bytes + scratch_bytes;
  if (problem.is_ctc && style.gradient == Style::kNone)
    REQUIRE(rnnt_ctc_costs_workspace_size(&shape, &options, &bytes) == RNNT_SUCCESS);
  const size_t skew = random.between(0, 9);
  const Array<char> workspace(skew + bytes, guard_start);
  const rnnt_status status = enqueue(workspace.data() + skew, workspace.size() - skew);
  target::finish();
  return status;
}

rnnt_status Call::enqueue(void* workspace, size_t bytes) {
  if (problem.is_ctc) {
    return rnnt_ctc_loss(logits.data(logit_rows.origin), gradient_origin(), scales.data(), labels.data(),
                         input_lengths.data(), label_lengths.data(), label_offsets.data(), costs.data(),
                         outcomes.data(), workspace, bytes, &shape, &options);
  }
  return rnnt_transducer_loss(logits.data(logit_rows.origin), gradient_origin(), scales.data(), labels.data(),
                              input_lengths.data(), label_lengths.data(), label_offsets.data(),
                              row_offsets.data(), band_starts.data(), windows.data(), costs.data(),
                              outcomes.data(), workspace, bytes, &shape, &options);
}

Result Call::result() const {
  Result result{costs.values(), outcomes.values(), {}};
  if (style.gradient == Style::kNone) return result;
  const std::vector<double> written = (style.gradient == Style::kInPlace ? logits : gradients).values();
  const double prior = style.gradient == Style::kAccumulate ? kPrior : 0;
  std::vector<bool> in_a_row(written.size());
  result.gradients.reserve(problem.size());
  for (const int64_t offset : gradient_rows.offsets) {
    for (int v = 0; v < problem.classes; ++v) {
      result.gradients.push_back(offset < 0 ? 0 : written[offset + v] - prior);
      if (offset >= 0) in_a_row[offset + v] = true;
    }
  }
  // Spare packed rows are padding; gaps between strided rows are not the library's.
  const bool keeps_poison = style.layout != Style::kPacked && style.gradient != Style::kAccumulate;
  int64_t strays = 0;
  for (size_t i = 0; i < written.size(); ++i) {
    if (!in_a_row[i] && !(keeps_poison ? std::isnan(written[i]) : written[i] == prior)) ++strays;
  }
  CHECK(strays == 0);
  return result;
}

bool Call::wrote_nothing() const {
  return gradients.untouched() && costs.untouched() && outcomes.untouched();
}

Result run(const Problem& problem, const Style& style) {
  Call call(problem, style);
  const rnnt_status status = call.invoke();
  INFO(rnnt_last_error());
  REQUIRE(status == RNNT_SUCCESS);
  return call.result();
}

Style random_style(Random& random, const Problem& problem) {
  Style style;
  style.layout =
      static_cast<Style::Layout>(random.between(0, problem.band_width > 0 || problem.is_ctc ? 1 : 2));
  style.gradient = random.one_in(8) ? Style::kNone : static_cast<Style::Gradient>(random.between(0, 2));
  style.concatenated = random.one_in(3);
  style.two_calls = random.one_in(2);
  style.seed = random.between(0, 1 << 30);
  return style;
}

}  // namespace test
