// What the fused joiner's kernels work on: a chunk of listed cells, and the layer that they go through.
#pragma once

#include "core/joint.h"
#include "gpu/kernels/cells.cuh"
#include "gpu/kernels/elements.cuh"

namespace rnnt::gpu {

// D and V are padded to a multiple of this, so that every row is whole, aligned vectors. Tensor cores
// want that too.
constexpr int kJointPadding = 8;

RNNT_INLINE int padded(int count) { return static_cast<int>(ceil_div(count, kJointPadding)) * kJointPadding; }

// The inputs, in padded rows.
struct JointOperands {
  int width;
  const void* encoder;
  const void* predictor;
};

// The columns that rows are computed in: all V classes, or each utterance's bound (see core/joint_bound.h).
// The arrays of the bounds have a first axis of utterances.
struct JointLayer {
  int columns;
  const void* weights;  // (columns, width)
  // These two are of the arithmetic type. The second is -inf for whatever is not a term of the tokens'
  // softmax.
  void* bias;
  void* token_bias;
  int32_t* column_of_class;  // null for all V

  RNNT_INLINE bool is_bound() const { return column_of_class != nullptr; }
};

struct JointChunk {
  const int64_t* list;    // of cells; null for all, in order
  const int64_t* listed;  // the length of the list; the host may have assumed more
  int64_t first;          // the chunk's first index in the list
  int rows;

  void* hidden;  // (rows, width); zeros in a row without a cell
  void* logits;  // (rows, columns), of the arithmetic type, without the bias

  // The row's cell, or batch.cells if it has none.
  RNNT_DEVICE int64_t cell(const Batch& batch, int64_t row) const {
    if (row >= rows) return batch.cells;
    if (list == nullptr) return first + row;
    return first + row < *listed ? list[first + row] : batch.cells;
  }
};

// The numbers of the arithmetic type that go with one vector of Storage: two vectors for a half type.
template <class Storage>
struct Reals {
  using Real = RealOf<Storage>;
  static constexpr int kSize = Vector<Storage>::kSize;
  static constexpr int kPart = Vector<Real>::kSize;
  Vector<Real> parts[kSize / kPart];

  RNNT_DEVICE static Reals load(const Real* aligned) {
    Reals loaded;
#pragma unroll
    for (int p = 0; p < kSize / kPart; ++p) loaded.parts[p] = Vector<Real>::load(aligned + p * kPart);
    return loaded;
  }

  RNNT_DEVICE void store(Real* aligned) const {
#pragma unroll
    for (int p = 0; p < kSize / kPart; ++p) parts[p].store(aligned + p * kPart);
  }

  RNNT_DEVICE Real& operator[](int i) { return parts[i / kPart].element[i % kPart]; }

  // The hardware rounds two halves in one instruction.
  RNNT_DEVICE void store_as_storage(Storage* aligned) {
    if constexpr (kSize == kPart) {
      store(aligned);
    } else {
      const auto pair = [&](int i) { return encode_pair<Storage>((*this)[i], (*this)[i + 1]); };
      Vector<Storage>::store_bits(aligned, {pair(0), pair(2), pair(4), pair(6)});
    }
  }
};

}  // namespace rnnt::gpu
