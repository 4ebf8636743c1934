// The fused joiner's last stage: kept cells again, from their logits to the sums of four gradients.
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/joint_hidden.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

// Replaces a cell's logits by their gradient.
template <class Real>
RNNT_INLINE void differentiate_row(const Joint& problem, const JointCell& cell, int columns, Real* row) {
  const Batch& batch = problem.batch;
  const Real scale = problem.scale<Real>(cell.b);
  const auto normaliser = static_cast<const Normaliser<Real>*>(problem.normalisers)[cell.cell];
  const CellGradient<Real> gradient(static_cast<const Arcs<Real>*>(problem.arcs)[cell.cell],
                                    static_cast<Real>(problem.label_weight), problem.clamp > 0 ? 1 : scale);
  weighted_exp(row, columns, normaliser.peak, gradient.total / normaliser.sum, row, 0);
  row[batch.blank] -= gradient.blank;
  if (cell.u < batch.utterances[cell.b].labels) row[batch.labels_of(cell.b)[cell.u]] -= gradient.label;
  if (problem.clamp > 0) clamp_and_scale(row, columns, static_cast<Real>(problem.clamp), scale);
}

template <class Storage>
void differentiate_tile(const Joint& problem, const JointMemory& memory, const JointRoom& room,
                        const JointTile& tile) {
  using Real = RealOf<Storage>;
  using Units = UnitsOf<Storage>;
  using Unit = typename Units::Unit;
  constexpr int kDepth = Units::kDepth;
  constexpr int kColumns = kPanel<Real>;
  const Hidden<Storage> layer{problem, memory};
  const int64_t width_pitch = memory.width_pitch;
  const int64_t class_pitch = memory.class_pitch;
  const int columns = static_cast<int>(ceil_div(problem.batch.classes, kColumns)) * kColumns;
  auto* hidden = static_cast<Unit*>(room.hidden);
  auto* two_rows = static_cast<Real*>(room.two_rows);
  auto* logits = static_cast<Real*>(room.logit_slopes);
  auto* slopes = static_cast<Real*>(tile.input_slopes);

  for (int r = 0; r < tile.count; r += kDepth) {
    for (int i = 0; i < kDepth; ++i) {
      Real* row = two_rows + i * width_pitch;
      if (r + i < tile.count) {
        layer.template compute<true>(tile.cells[r + i], row, slopes + (r + i) * width_pitch);
      } else {
        fill(row, memory.padded_width, Real{0});
      }
      layer.pack_along(row, memory.padded_width, hidden + (r + i) * width_pitch);
    }
    layer.pack_across(two_rows, width_pitch, memory.padded_width,
                      static_cast<Unit*>(tile.hidden) + r / kDepth * width_pitch);
  }
  for (int first = 0; first < columns; first += kColumns) {
    layer.logits(hidden, width_pitch, tile.count, first, logits + first, class_pitch);
  }

  auto* bias_slopes = static_cast<Real*>(tile.bias_slopes);
  fill(bias_slopes, columns, Real{0});
  for (int r = 0; r < tile.count; r += kDepth) {
    for (int i = r; i < r + kDepth; ++i) {
      Real* row = logits + i * class_pitch;
      if (i < tile.count) {
        differentiate_row(problem, tile.cells[i], columns, row);
      } else {
        fill(row, columns, Real{0});
      }
      for (int v = 0; v < columns; v += kLanes<Real>)
        store(bias_slopes + v, load(bias_slopes + v) + load(row + v));
    }
    Real* rows = logits + r * class_pitch;
    layer.pack_across(rows, class_pitch, columns,
                      static_cast<Unit*>(tile.logit_slopes) + r / kDepth * class_pitch);
    for (int i = 0; kDepth > 1 && i < kDepth; ++i) {
      layer.pack_along(rows + i * class_pitch, columns, reinterpret_cast<Unit*>(rows + i * class_pitch));
    }
  }

  if (problem.input_gradients[kEncoder] == nullptr && problem.input_gradients[kPredictor] == nullptr) return;
  alignas(kLineBytes) Real products[kJointTile][kColumns];
  const Real zeros[kColumns] = {};
  for (int first = 0; first < problem.width; first += kColumns) {
    const Unit* panel =
        static_cast<const Unit*>(memory.width_panels) + int64_t{first} * (memory.padded_classes / kDepth);
    Product<Units>{reinterpret_cast<const Unit*>(logits),
                   class_pitch,
                   1,
                   panel,
                   kColumns,
                   zeros,
                   0,
                   products[0],
                   kColumns}
        .run(tile.count, static_cast<int>(ceil_div(problem.batch.classes, kDepth)));
    for (int r = 0; r < tile.count; ++r) {
      Real* row = slopes + r * width_pitch + first;
      for (int j = 0; j < kColumns; j += kLanes<Real>) store(row + j, load(row + j) * load(products[r] + j));
    }
  }
}

// The classes [first, first + kJointTile) and all of D: d weight += d logits^T * hidden.
template <class Storage>
void sum_weights(const Joint& problem, const JointMemory& memory, const JointChunk& chunk, int first) {
  using Real = RealOf<Storage>;
  using Units = UnitsOf<Storage>;
  using Unit = typename Units::Unit;
  const int rows = lesser(kJointTile, problem.batch.classes - first);
  Real* bias_sums = static_cast<Real*>(memory.bias_sums) + first;
  for (const JointTile* tile = chunk.tiles; tile != chunk.tiles + chunk.count; ++tile) {
    for (int v = 0; v < rows; ++v) bias_sums[v] += static_cast<const Real*>(tile->bias_slopes)[first + v];
    for (int d = 0; problem.input_gradients[kWeight] != nullptr && d < problem.width; d += kPanel<Real>) {
      Real* sums = static_cast<Real*>(memory.weight_sums) + first * memory.width_pitch + d;
      Product<Units>{static_cast<const Unit*>(tile->logit_slopes) + first,
                     1,
                     memory.class_pitch,
                     static_cast<const Unit*>(tile->hidden) + d,
                     memory.width_pitch,
                     sums,
                     memory.width_pitch,
                     sums,
                     memory.width_pitch}
          .run(rows, static_cast<int>(ceil_div(tile->count, Units::kDepth)));
    }
  }
}

// Adds the sums to the caller's gradient, if there is one, and clears them.
template <class Storage, class Real>
RNNT_INLINE void hand_over(Real* sums, int count, void* gradient, int64_t offset) {
  for (int i = 0; i < count; i += kLanes<Real>) {
    if (gradient != nullptr) {
      Storage* to = static_cast<Storage*>(gradient) + offset + i;
      store_some(to, load_some(to, count - i) + load(sums + i), count - i);
    }
    store(sums + i, Vec<Real>{});
  }
}

// The units [first, first + kJointColumns). Cells come in order, so a frame's sum is whole when the
// frame changes, and an utterance's when the utterance does.
template <class Storage>
void sum_inputs(const Joint& problem, const JointMemory& memory, const JointChunk& chunk, int first) {
  using Real = RealOf<Storage>;
  const int count = lesser(kJointColumns, problem.width - first);
  Real* encoder = static_cast<Real*>(memory.encoder_sums) + first;
  Real* predictor = static_cast<Real*>(memory.predictor_sums) + first;
  JointCell last = chunk.previous;
  const auto move_to = [&](const JointCell& cell) {
    if (last.b >= 0 && (cell.b != last.b || cell.t != last.t)) {
      hand_over<Storage>(encoder, count, problem.input_gradients[kEncoder],
                         problem.encoder_row(last.b, last.t) + first);
      for (int u = 0; cell.b != last.b && u <= problem.batch.utterances[last.b].labels; ++u) {
        hand_over<Storage>(predictor + u * memory.width_pitch, count, problem.input_gradients[kPredictor],
                           problem.predictor_row(last.b, u) + first);
      }
    }
    last = cell;
  };
  for (const JointTile* tile = chunk.tiles; tile != chunk.tiles + chunk.count; ++tile) {
    for (int r = 0; r < tile->count; ++r) {
      move_to(tile->cells[r]);
      const Real* slopes = static_cast<const Real*>(tile->input_slopes) + r * memory.width_pitch + first;
      Real* of_label = predictor + last.u * memory.width_pitch;
      for (int d = 0; d < count; d += kLanes<Real>) {
        prefetch(slopes + d, 8 * memory.width_pitch * int64_t{sizeof(Real)});
        store(encoder + d, load(encoder + d) + load(slopes + d));
        store(of_label + d, load(of_label + d) + load(slopes + d));
      }
    }
  }
  if (chunk.is_last) move_to({0, -1, 0, 0});
}

}  // namespace

void joint_differentiate(const Joint& problem, const JointMemory& memory, const JointRoom& room,
                         const JointTile& tile) {
  with_storage(problem.dtype,
               [&](auto storage) { differentiate_tile<decltype(storage)>(problem, memory, room, tile); });
}

void joint_sum_weights(const Joint& problem, const JointMemory& memory, const JointChunk& chunk,
                       int first_class) {
  with_storage(problem.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    using Real = RealOf<Storage>;
    sum_weights<Storage>(problem, memory, chunk, first_class);
    if (!chunk.is_last) return;
    const int count = lesser(kJointTile, problem.batch.classes - first_class);
    hand_over<Storage>(static_cast<Real*>(memory.bias_sums) + first_class, count,
                       problem.input_gradients[kBias], first_class);
    for (int64_t v = first_class; v < first_class + count; ++v) {
      hand_over<Storage>(static_cast<Real*>(memory.weight_sums) + v * memory.width_pitch, problem.width,
                         problem.input_gradients[kWeight], v * problem.width);
    }
  });
}

void joint_sum_inputs(const Joint& problem, const JointMemory& memory, const JointChunk& chunk,
                      int first_unit) {
  with_storage(problem.dtype,
               [&](auto storage) { sum_inputs<decltype(storage)>(problem, memory, chunk, first_unit); });
}

}  // namespace rnnt::cpu::RNNT_ISA
