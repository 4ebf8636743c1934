// Sums a chunk of tiles, in the order of their cells, into the joiner's four gradients.
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/masked_matrix.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

// Adds the sums to the caller's gradient, if there is one, and clears them.
template <class Storage, class Real>
RNNT_INLINE void flush_sums(Real* sums, int count, void* gradient, int64_t offset) {
  for (int i = 0; i < count; i += kLanes<Real>) {
    if (gradient != nullptr) {
      Storage* to = static_cast<Storage*>(gradient) + offset + i;
      store_some(to, load_some(to, count - i) + load(sums + i), count - i);
    }
    store(sums + i, Vec<Real>{});
  }
}

RNNT_INLINE int classes_of(const JointSlab& slab, const JointBlock& block) {
  return min(kJointBlock, slab.first + slab.count - block.first_class);
}

template <class Storage>
void sum_bias(const Joint& problem, const JointSlab& slab, const JointChunk& chunk, const JointBlock& block) {
  using Real = RealOf<Storage>;
  const int classes = classes_of(slab, block);
  Real* sums = static_cast<Real*>(chunk.sums.bias) + block.first_class;
  for (const JointTile* tile = chunk.tiles; tile != chunk.tiles + chunk.count; ++tile) {
    const Real* gradients = static_cast<const Real*>(tile->bias_gradients) + (block.first_class - slab.first);
    for (int v = 0; v < classes; ++v) sums[v] += gradients[v];
  }
  if (chunk.is_last) flush_sums<Storage>(sums, classes, problem.input_gradients[kBias], block.first_class);
}

// The words of the masks of a row that runs across a tile's cells.
template <class Units>
RNNT_INLINE int words_across(const JointTile& tile) {
  return mask_words(static_cast<int>(ceil_div(tile.count, Units::kDepth)));
}

// d weight^T += hidden^T * d logits, whose left factor is the one with zeros. `sums` are those of the
// `classes` from `first_class` of the slab.
template <class Real>
void add_by_unit(const JointTile& tile, const JointBlock& block, int first_class, int classes, Real* sums,
                 int64_t pitch) {
  constexpr int kWidth = kLanes<Real>;
  constexpr int kUnits = kLineBytes / sizeof(Real);
  const int words = words_across<Singles<Real>>(tile);
  alignas(kLineBytes) Real transposed[kUnits][kStrip<Real>];
  const Real zeros[kStrip<Real>] = {};
  for (int first = 0; first < classes; first += kStrip<Real>) {
    const int count = whole_panels(min(kStrip<Real>, classes - first));
    const Real* panels =
        static_cast<const Real*>(tile.logit_gradients) + int64_t{first_class + first} * kJointTile;
    for (int64_t d = block.first_unit; d < block.end_unit; d += kUnits) {
      const Real* hidden = static_cast<const Real*>(tile.hidden_by_unit) + d * kJointTile;
      MaskedProduct<Singles<Real>>{{hidden, kJointTile, panels, zeros, 0, transposed[0], kStrip<Real>},
                                   kJointTile * kPanel<Real>,
                                   tile.unit_masks + d * words,
                                   words}
          .run(kUnits, count, false);
      for (int v = 0; v < count; v += kWidth) {
        for (int unit = 0; unit < kUnits; unit += kWidth) {
          Vec<Real> square[kWidth];
#pragma GCC unroll 16
          for (int i = 0; i < kWidth; ++i) square[i] = load(transposed[unit + i] + v);
          transpose(square);
#pragma GCC unroll 16
          for (int i = 0; i < kWidth; ++i) {
            Real* to = sums + (first + v + i) * pitch + d + unit;
            store(to, load(to) + square[i]);
            if (unit == 0) prefetch<Cache::kSecond>(to, kLineBytes);
          }
        }
      }
    }
  }
}

// d weight += d logits^T * hidden.
template <class Storage>
void sum_weights(const Joint& problem, const JointSlab& slab, const JointChunk& chunk,
                 const JointBlock& block) {
  using Real = RealOf<Storage>;
  using Units = UnitsOf<Storage>;
  using Unit = typename Units::Unit;
  constexpr int64_t kSteps = kJointTile / Units::kDepth;
  const int classes = classes_of(slab, block);
  const int64_t pitch = joint_pitch(problem.width);
  const int first_class = block.first_class - slab.first;
  const int units = block.end_unit - block.first_unit;
  Real* sums = static_cast<Real*>(chunk.sums.weight) + block.first_class * pitch;
  for (int v = 0; chunk.is_first() && v < padded_classes(classes); ++v)
    fill(sums + v * pitch + block.first_unit, whole_panels(units), Real{0});
  for (const JointTile* tile = chunk.tiles; tile != chunk.tiles + chunk.count; ++tile) {
    const auto product_from = [&](int d) {
      return Product<Units>{static_cast<const Unit*>(tile->logit_gradients) + first_class * kSteps,
                            kSteps,
                            static_cast<const Unit*>(tile->hidden_panels) + d * kSteps,
                            sums + d,
                            pitch,
                            sums + d,
                            pitch};
    };
    const int words = words_across<Units>(*tile);
    switch (tile->sparse_factor) {
      case SparseFactor::kNeither:
        for (int d = block.first_unit; d < block.end_unit; d += kPanel<Real>)
          product_from(d).run(classes, static_cast<int>(ceil_div(tile->count, Units::kDepth)));
        break;
      case SparseFactor::kGradients:
        MaskedProduct<Units>{product_from(block.first_unit), kSteps * kPanel<Real>,
                             tile->class_masks + int64_t{first_class} * words, words}
            .run(classes, whole_panels(units), false);
        break;
      case SparseFactor::kHidden: add_by_unit(*tile, block, first_class, classes, sums, pitch); break;
    }
  }
  for (int64_t v = 0; chunk.is_last && v < classes; ++v) {
    flush_sums<Storage>(sums + v * pitch + block.first_unit, units, problem.input_gradients[kWeight],
                        (block.first_class + v) * problem.width + block.first_unit);
  }
}

// Sums the encoder's and predictor's gradients of the hidden units [first, first + kJointColumns). Cells come
// in order, so a frame's sum is whole when the frame changes, and an utterance's when the utterance does.
template <class Storage>
void sum_inputs(const Joint& problem, const JointChunk& chunk, int first) {
  using Real = RealOf<Storage>;
  const int count = min(kJointColumns, problem.width - first);
  const int64_t pitch = joint_pitch(problem.width);
  Real* encoder = static_cast<Real*>(chunk.sums.encoder) + first;
  Real* predictor = static_cast<Real*>(chunk.sums.predictor) + first;
  CellAt last = chunk.previous;
  const auto move_to = [&](const CellAt& cell) {
    if (last.b >= 0 && (cell.b != last.b || cell.t != last.t)) {
      flush_sums<Storage>(encoder, count, problem.input_gradients[kEncoder],
                          problem.encoder_row(last.b, last.t) + first);
      for (int u = 0; cell.b != last.b && u <= problem.batch.utterances[last.b].labels; ++u) {
        flush_sums<Storage>(predictor + u * pitch, count, problem.input_gradients[kPredictor],
                            problem.predictor_row(last.b, u) + first);
      }
    }
    last = cell;
  };
  for (const JointTile* tile = chunk.tiles; tile != chunk.tiles + chunk.count; ++tile) {
    for (int r = 0; r < tile->count; ++r) {
      move_to(tile->cells[r]);
      const Real* gradients = static_cast<const Real*>(tile->input_gradients) + r * pitch + first;
      Real* of_label = predictor + last.u * pitch;
      for (int d = 0; d < count; d += kLanes<Real>) {
        prefetch(gradients + d, 8 * pitch * int64_t{sizeof(Real)});
        store(encoder + d, load(encoder + d) + load(gradients + d));
        store(of_label + d, load(of_label + d) + load(gradients + d));
      }
    }
  }
  if (chunk.is_last) move_to({0, -1, 0, 0});
}

}  // namespace

void joint_sum_weights(const Joint& problem, const JointSlab& slab, const JointChunk& chunk,
                       const JointBlock& block) {
  with_storage(problem.dtype, [&](auto storage) {
    if (block.first_unit == 0) sum_bias<decltype(storage)>(problem, slab, chunk, block);
    if (problem.input_gradients[kWeight] != nullptr)
      sum_weights<decltype(storage)>(problem, slab, chunk, block);
  });
}

void joint_sum_inputs(const Joint& problem, const JointChunk& chunk, int first_unit) {
  with_storage(problem.dtype,
               [&](auto storage) { sum_inputs<decltype(storage)>(problem, chunk, first_unit); });
}

}  // namespace rnnt::cpu::RNNT_ISA
