// Lays the fused joiner's inputs out in padded rows.
#pragma once

#include "gpu/kernels/joint_chunk.cuh"

namespace rnnt::gpu {

struct Extents {
  int64_t rows;
  int columns;
};

// The padding is zeros.
template <class Storage>
RNNT_KERNEL(kBlock, 3)
pad_rows(const Storage* from, Extents given, Storage* to, Extents wanted) {
  for_each_warp_row(wanted.rows, [&](int64_t row, int lane) {
    const int columns = row < given.rows ? given.columns : 0;
    fetch_and_use(
        lane, wanted.columns, kWarp,
        [&](int d) { return d < columns ? from[row * given.columns + d] : Storage{}; },
        [&](int d, Storage value) { to[row * wanted.columns + d] = value; });
  });
}

template <class Storage>
RNNT_KERNEL(kBlock, 3)
spread_bias(Joint problem, JointLayer layer) {
  using Real = RealOf<Storage>;
  const auto* given = static_cast<const Storage*>(problem.inputs[kBias]);
  for_each_job(ceil_div(layer.columns, kBlock), [&](int64_t job) {
    const int v = static_cast<int>(job) * kBlock + thread_index();
    if (v >= layer.columns) return;
    const Real bias = given != nullptr && v < problem.batch.classes ? decode(given[v]) : 0;
    static_cast<Real*>(layer.bias)[v] = bias;
    static_cast<Real*>(layer.token_bias)[v] = v < problem.batch.tokens ? bias : static_cast<Real>(-kInfinity);
  });
}

}  // namespace rnnt::gpu
