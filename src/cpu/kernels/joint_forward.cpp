// The fused joiner's first stage: tiles of cells to arc scores, with the softmax folded into the product.
#include "cpu/kernels/arc_scores.h"
#include "cpu/kernels/cell_runs.h"
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/joint_hidden.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

// Lays the classes [first, first + kJointColumns) of the weights out as the products read them.
template <class Storage>
void pack_weights(const Joint& problem, const JointMemory& memory, int first) {
  using Real = RealOf<Storage>;
  using Units = UnitsOf<Storage>;
  using Unit = typename Units::Unit;
  constexpr int kWidth = kLanes<Real>;
  constexpr int kColumns = kPanel<Real>;
  const int classes = problem.batch.classes;
  const auto weights = [&](int v, int d) {
    if (v >= classes || d >= problem.width) return Vec<Real>{};
    return load_some(static_cast<const Storage*>(problem.inputs[kWeight]) + int64_t{v} * problem.width + d,
                     problem.width - d);
  };
  const auto* bias = static_cast<const Storage*>(problem.inputs[kBias]);
  for (int v = first; v < first + kJointColumns; ++v) {
    static_cast<Real*>(memory.bias)[v] = v >= classes ? -kInfinity : bias != nullptr ? load_one(bias + v) : 0;
    Unit* column = static_cast<Unit*>(memory.class_panels) +
                   int64_t{v - v % kColumns} * (memory.padded_width / Units::kDepth) + v % kColumns;
    for (int d = 0; d < memory.padded_width; d += Units::kDepth * kWidth) {
      const Vec<Unit> units = Units::along([&](int part) { return weights(v, d + part * kWidth); });
      for (int i = 0; i < kWidth; ++i) column[int64_t{d / Units::kDepth + i} * kColumns] = units[i];
    }
    for (int d = 0; memory.width_panels != nullptr && v % Units::kDepth == 0 && d < memory.padded_width;
         d += kWidth) {
      Unit* panel = static_cast<Unit*>(memory.width_panels) +
                    int64_t{d - d % kColumns} * (memory.padded_classes / Units::kDepth);
      store_as(panel + int64_t{v / Units::kDepth} * kColumns + d % kColumns,
               Units::across([&](int row) { return weights(v + row, d); }));
    }
  }
}

template <class Storage>
void score_tile(const Joint& problem, const JointMemory& memory, const JointRoom& room,
                const JointCell* cells, int count) {
  using Real = RealOf<Storage>;
  using Unit = typename Hidden<Storage>::Unit;
  using V = Vec<Real>;
  constexpr int kColumns = kPanel<Real>;
  constexpr Real kMasked = -kInfinity;
  // The lowest finite peak, rather than -inf, keeps exp(-inf - peak) from being NaN.
  constexpr Real kLowest = sizeof(Real) == 4 ? -__FLT_MAX__ : -__DBL_MAX__;
  const Batch& batch = problem.batch;
  const Hidden<Storage> layer{problem, memory};
  auto* hidden = static_cast<Unit*>(room.hidden);
  auto* row = static_cast<Real*>(room.two_rows);
  int labels[kJointTile];
  Arcs<Real> arcs[kJointTile];
  V peaks[kJointTile];
  V sums[kJointTile];
  for (int r = 0; r < count; ++r) {
    const JointCell& cell = cells[r];
    layer.template compute<false>(cell, row, nullptr);
    layer.pack_along(row, memory.padded_width, hidden + r * memory.width_pitch);
    labels[r] = cell.u < batch.utterances[cell.b].labels ? batch.labels_of(cell.b)[cell.u] : -1;
    arcs[r].label = kMasked;
    peaks[r] = splat(kLowest);
    sums[r] = V{};
  }

  alignas(kLineBytes) Real logits[kJointTile][kColumns];
  for (int first = 0; first < batch.classes; first += kColumns) {
    layer.logits(hidden, memory.width_pitch, count, first, logits[0], kColumns);
    for (int r = 0; r < count; ++r) {
      V peak = peaks[r];
      for (int j = 0; j < kColumns; j += kLanes<Real>) peak = max(load(logits[r] + j), peak);
      V sum{};
      for (int j = 0; j < kColumns; j += kLanes<Real>) sum += exp(load(logits[r] + j) - peak);
      sums[r] = fma(sums[r], exp(peaks[r] - peak), sum);
      peaks[r] = peak;
      if (is_within(batch.blank, first, kColumns)) arcs[r].blank = logits[r][batch.blank - first];
      if (is_within(labels[r], first, kColumns)) arcs[r].label = logits[r][labels[r] - first];
    }
  }

  Normaliser<Real> normalisers[kJointTile];
  for (int r = 0; r < count; ++r) {
    const V peak = max_of_lanes(peaks[r]);
    const V shares = sums[r] * exp(peaks[r] - peak);
    // A confident row sums to just over 1, where each float32 addition would drop digits of the rest.
    double sum = 0;
    for (int i = 0; i < kLanes<Real>; ++i) sum += shares[i];
    normalisers[r] = {peak[0], static_cast<Real>(sum)};
  }
  normalise_arcs(normalisers, arcs, count);
  for (int r = 0; r < count; ++r) {
    static_cast<Normaliser<Real>*>(problem.normalisers)[cells[r].cell] = normalisers[r];
    static_cast<Arcs<Real>*>(problem.arcs)[cells[r].cell] = arcs[r];
  }
}

}  // namespace

void joint_pack(const Joint& problem, const JointMemory& memory, int first_class) {
  with_storage(problem.dtype,
               [&](auto storage) { pack_weights<decltype(storage)>(problem, memory, first_class); });
}

void joint_scores(const Joint& problem, const JointMemory& memory, const JointRoom& room, int64_t begin,
                  int64_t end) {
  JointCell cells[kJointTile];
  int count = 0;
  const auto flush = [&] {
    with_storage(problem.dtype,
                 [&](auto storage) { score_tile<decltype(storage)>(problem, memory, room, cells, count); });
    count = 0;
  };
  const auto collect = [&](const Run& run) {
    for (int i = 0; i < run.count; ++i) {
      cells[count++] = {run.cell + i, run.b, run.t, run.u + i};
      if (count == kJointTile) flush();
    }
  };
  for_each_run(problem.batch, begin, end, collect, [](const Run& /*padding*/) {});
  if (count > 0) flush();
}

}  // namespace rnnt::cpu::RNNT_ISA
