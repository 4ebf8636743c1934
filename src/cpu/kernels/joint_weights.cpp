// Packs the joiner's output layer for the matrix products: all classes, or the few of one utterance's bound.
#include "core/joint_bound.h"
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/matrix.h"
#include "cpu/kernels/widened.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

template <class V>
RNNT_INLINE V magnitude(V values) {
  return max(values, -values);
}

// One class of the output layer. Null weights are padding.
template <class Storage>
struct ClassRow {
  using Real = RealOf<Storage>;
  const Storage* weights = nullptr;
  Real bias = -kInfinity;

  RNNT_INLINE static ClassRow of(const Joint& problem, int v) {
    if (v >= problem.batch.classes) return {};
    const auto* bias = static_cast<const Storage*>(problem.inputs[kBias]);
    return {static_cast<const Storage*>(problem.inputs[kWeight]) + int64_t{v} * problem.width,
            bias != nullptr ? load_one(bias + v) : 0};
  }

  // Zeros past `width`.
  RNNT_INLINE Vec<Real> load(int d, int width) const {
    return weights != nullptr && d < width ? load_some(weights + d, width - d) : Vec<Real>{};
  }
};

// Packs row_of(column) for the columns [first, end), which are whole vectors. Each step transposes a square
// of units, so that every store is a whole vector.
template <class Storage, class RowOf>
void pack_columns(const Joint& problem, const JointPanels& panels, int first, int end, RowOf row_of) {
  using Real = RealOf<Storage>;
  using Units = UnitsOf<Storage>;
  using Unit = typename Units::Unit;
  constexpr int kWidth = kLanes<Real>;
  const int64_t steps = whole_panels(problem.width) / Units::kDepth;
  for (int column = first; column < end; column += kWidth) {
    ClassRow<Storage> rows[kWidth];
    for (int i = 0; i < kWidth; ++i) {
      rows[i] = row_of(column + i);
      static_cast<Real*>(panels.bias)[column + i] = rows[i].bias;
    }
    const int in_panel = column % kPanel<Real>;
    Unit* to = static_cast<Unit*>(panels.weights) + (column - in_panel) * steps + in_panel;
    for (int d = 0; d < problem.width; d += Units::kDepth * kWidth) {
      Vec<Unit> square[kWidth];
#pragma GCC unroll 16
      for (int i = 0; i < kWidth; ++i)
        square[i] = Units::along([&](int part) { return rows[i].load(d + part * kWidth, problem.width); });
      transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < kWidth; ++i)
        store_as(to + int64_t{d / Units::kDepth + i} * kPanel<Real>, square[i]);
    }
  }
}

// The panels for d hidden: each has some units of every class of the slab.
template <class Storage>
void pack_width_panels(const Joint& problem, const JointSlab& slab, int first) {
  using Real = RealOf<Storage>;
  using Units = UnitsOf<Storage>;
  using Unit = typename Units::Unit;
  constexpr int kColumns = kPanel<Real>;
  const int64_t steps = whole_panels(slab.count) / Units::kDepth;
  for (int column = first; column < first + kJointColumns; column += Units::kDepth) {
    ClassRow<Storage> rows[Units::kDepth];
    for (int i = 0; i < Units::kDepth; ++i) rows[i] = ClassRow<Storage>::of(problem, slab.first + column + i);
    Unit* to = static_cast<Unit*>(slab.width_panels) + int64_t{column / Units::kDepth} * kColumns;
    for (int d = 0; d < whole_panels(problem.width); d += kLanes<Real>) {
      store_as(to + (d - d % kColumns) * steps + d % kColumns,
               Units::across([&](int i) { return rows[i].load(d, problem.width); }));
    }
  }
}

template <class Storage>
RNNT_INLINE bool is_in_mean(const Joint& problem, int v, const ClassRow<Storage>& row) {
  return v < problem.batch.tokens && row.bias > kMaskingBias;
}

// Adds a class to the sums of the mean, or with a sign of -1 takes it out.
template <class Storage>
RNNT_INLINE void add_to_mean(const Joint& problem, const ClassRow<Storage>& row, int sign,
                             JointStatistics& statistics) {
  using Sums = Widened<float>;
  for (int d = 0; d < problem.width; d += kLanes<float>) {
    const Floats weights = row.load(d, problem.width) * static_cast<float>(sign);
    (Sums::load(statistics.weight_sums + d) + Sums::widen(weights)).store(statistics.weight_sums + d);
  }
  statistics.bias_sum += sign * double{row.bias};
  statistics.tokens += sign;
}

template <class Storage>
void gather_statistics(const Joint& problem, int first, JointStatistics& statistics) {
  fill(statistics.weight_sums, whole_panels(problem.width), 0.0);
  statistics = {{}, statistics.weight_sums};
  for (int v = first; v < min(first + kJointColumns, problem.batch.classes); ++v) {
    const auto row = ClassRow<Storage>::of(problem, v);
    if constexpr (sizeof(Storage) < sizeof(double)) {
      if (may_bound(problem) && is_in_mean(problem, v, row)) add_to_mean(problem, row, 1, statistics);
    }
    VecOf<Storage> magnitudes{};
    for (int d = 0; d < problem.width; d += kLanes<RealOf<Storage>>)
      magnitudes += magnitude(row.load(d, problem.width));
    statistics.weight_magnitudes += sum_of_lanes(magnitudes)[0];
    statistics.positive_biases += row.bias <= 0 ? 0 : row.bias;
  }
}

// NaN unless every element is finite.
template <class Storage>
double largest_magnitude(const void* array, int64_t first, int64_t count) {
  using Real = RealOf<Storage>;
  Vec<Real> largest{};
  Vec<Real> defects{};
  for (int64_t i = 0; i < count; i += kLanes<Real>) {
    const int lanes = static_cast<int>(min<int64_t>(count - i, kLanes<Real>));
    const Vec<Real> values = load_some(static_cast<const Storage*>(array) + first + i, lanes);
    largest = max(largest, magnitude(values));
    defects += values * Real{0};
  }
  return double{max_of_lanes(largest)[0]} + sum_of_lanes(defects)[0];
}

template <class Storage>
double largest_hidden(const Joint& problem, int b) {
  const Utterance& utterance = problem.batch.utterances[b];
  const double inputs = largest_magnitude<Storage>(problem.inputs[kEncoder], problem.encoder_row(b, 0),
                                                   problem.encoder_row(0, utterance.frames)) +
                        largest_magnitude<Storage>(problem.inputs[kPredictor], problem.predictor_row(b, 0),
                                                   problem.predictor_row(0, utterance.labels + 1));
  return problem.largest_hidden(inputs);
}

// Writes the mean of the weights in `rest` as two rows, the second being the rounding error of the first, and
// returns the mean class's bias.
template <class Storage>
float make_mean(const Joint& problem, const JointStatistics& rest, double largest_hidden, Storage* high,
                Storage* low) {
  using Sums = Widened<float>;
  const double share = 1.0 / rnnt::max(rest.tokens, 1.0);
  Floats residuals{};
  for (int d = 0; d < problem.width; d += kLanes<float>) {
    const Sums sums = Sums::load(rest.weight_sums + d);
    const Sums mean = Sums::of([&](int p) { return sums.part[p] * share; });
    store(high + d, mean.narrow());
    const Sums after_high = mean + Sums::widen(-load(high + d));
    store(low + d, after_high.narrow());
    residuals += magnitude((after_high + Sums::widen(-load(low + d))).narrow());
  }
  return rest.mean_bias(problem.batch.classes, __builtin_log(rest.tokens), largest_hidden,
                        sum_of_lanes(residuals)[0]);
}

template <class Storage>
void pack_bound(const Joint& problem, double hidden, const JointStatistics& whole, const int32_t* classes,
                const JointLayer& bound, const JointScratch& scratch) {
  JointStatistics rest = whole;
  rest.weight_sums = static_cast<double*>(scratch.tile);
  for (int d = 0; d < whole_panels(problem.width); ++d) rest.weight_sums[d] = whole.weight_sums[d];
  for (int i = 0; i < bound.columns - kMeanColumns; ++i) {
    const auto row = ClassRow<Storage>::of(problem, classes[i]);
    if (is_in_mean(problem, classes[i], row)) add_to_mean(problem, row, -1, rest);
  }
  auto* high = static_cast<Storage*>(scratch.two_rows);
  Storage* low = high + joint_pitch(problem.width);
  const float bias = make_mean(problem, rest, hidden, high, low);

  const ClassRow<Storage> mean[kMeanColumns] = {{high, bias}, {low, 0}};
  pack_columns<Storage>(problem, bound.panels, 0, bound.columns, [&](int column) {
    if (column < kMeanColumns) return mean[column];
    return column < bound.columns ? ClassRow<Storage>::of(problem, classes[column - kMeanColumns])
                                  : ClassRow<Storage>{};
  });
}

}  // namespace

void joint_pack(const Joint& problem, const JointSlab& slab, int first_column) {
  with_storage(problem.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    pack_columns<Storage>(problem, slab.panels, first_column, first_column + kJointColumns,
                          [&](int column) { return ClassRow<Storage>::of(problem, slab.first + column); });
    if (slab.width_panels != nullptr) pack_width_panels<Storage>(problem, slab, first_column);
  });
}

void joint_statistics(const Joint& problem, int first_class, JointStatistics& statistics) {
  with_storage(problem.dtype,
               [&](auto storage) { gather_statistics<decltype(storage)>(problem, first_class, statistics); });
}

double joint_largest_hidden(const Joint& problem, int b) {
  double largest = 0;
  with_storage(problem.dtype, [&](auto storage) { largest = largest_hidden<decltype(storage)>(problem, b); });
  return largest;
}

void joint_pack_bound(const Joint& problem, double largest_hidden, const JointStatistics& statistics,
                      const int32_t* classes, const JointLayer& bound, const JointScratch& scratch) {
  with_narrow_storage(problem.dtype, [&](auto storage) {
    pack_bound<decltype(storage)>(problem, largest_hidden, statistics, classes, bound, scratch);
  });
}

}  // namespace rnnt::cpu::RNNT_ISA
