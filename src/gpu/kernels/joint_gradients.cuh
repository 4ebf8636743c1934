// The fused joiner's last stage, before the products: posteriors to the gradient of rows of logits.
#pragma once

#include "gpu/kernels/joint_chunk.cuh"
#include "gpu/kernels/transducer_rows.cuh"

namespace rnnt::gpu {

struct LogitGradients {
  void* gradients;  // (rows, columns); zeros in a row without a cell
  void* ones;       // (rows, kJointPadding): a product with these sums the gradients for the bias
  // Loss scaling; null except in float16, whose range is too narrow for the caller's scales: a small one
  // would flush the gradients, and a large one overflow. So the gradients are multiplied by this power of
  // two, and their sums divided by it.
  float* loss_scale;

  RNNT_DEVICE float factor() const { return loss_scale != nullptr ? *loss_scale : 1; }
};

// Brings the largest gradient that any utterance can have to between 2^14 and 2^15. One warp.
static RNNT_KERNEL(kWarp, 1) choose_loss_scale(Joint problem, float* loss_scale) {
  float largest = 0;
  for (int b = thread_index(); b < problem.batch.size; b += kWarp) {
    const float scale = fabs(problem.scale<float>(b));
    if (problem.batch.utterances[b].outcome == RNNT_OUTCOME_OK && scale < kInfinity)
      largest = fmax(largest, scale);
  }
  largest = reduce_lanes(largest, kWarp, [](float a, float b) { return fmax(a, b); });
  const double heaviest = problem.clamp > 0 ? min(problem.label_weight, problem.clamp) : problem.label_weight;
  // TDT's durations are neither weighted nor clamped.
  const double gradient = largest * max(heaviest, 1.0);
  if (thread_index() == 0)
    *loss_scale = gradient > 0 ? ldexpf(1, clamped(14 - ilogb(gradient), -100, 100)) : 1;
}

// A warp to a row; see Correction. `limit` is the clamp, or infinity.
template <class Storage>
RNNT_KERNEL(kBlock, 2)
joint_logit_gradients(Joint problem, JointLayer layer, JointChunk chunk, RealOf<Storage> limit,
                      LogitGradients out) {
  using Real = RealOf<Storage>;
  constexpr int kSize = Vector<Storage>::kSize;
  struct Fetched {
    Reals<Storage> logits;
    Reals<Storage> bias;
  };
  const Real loss_scale = out.factor();
  for_each_warp_row(chunk.rows, [&](int64_t row, int lane) {
    const int64_t cell = chunk.cell(problem.batch, row);
    const Place place = locate(problem.batch, cell);
    const Real* logits = static_cast<const Real*>(chunk.logits) + row * layer.columns;
    Storage* gradients = static_cast<Storage*>(out.gradients) + row * layer.columns;
    if (lane < kJointPadding)
      static_cast<Storage*>(out.ones)[row * kJointPadding + lane] = encode<Storage>(1);
    if (place.is_padding) {
      for (int v = lane * kSize; v < layer.columns; v += kWarp * kSize)
        Vector<Storage>{}.store(gradients + v);
      return;
    }

    const CellGradient<Real> arcs(problem, cell, 1);
    RowGradient<Real> row_gradient(problem, cell, place.b, arcs.total);
    row_gradient.scale *= loss_scale;
    Real below_peak = 0;
    fetch_and_use<2>(
        lane * kSize, layer.columns, kWarp * kSize,
        [&](int v) {
          return Fetched{Reals<Storage>::load(logits + v),
                         Reals<Storage>::load(static_cast<const Real*>(layer.token_bias) + v)};
        },
        [&](int v, Fetched own) {
#pragma unroll
          for (int i = 0; i < kSize; ++i) {
            const Real logit = own.logits[i] + own.bias[i];
            const Real term = row_gradient.softmax_term(logit);
            if (!is_peak(logit, row_gradient.peak)) below_peak += term;
            own.logits[i] = fmin(term, limit) * row_gradient.scale;
          }
          own.logits.store_as_storage(gradients + v);
        });

    __syncwarp();
    const Correction<Real> correction(problem, cell, place, lane, arcs, row_gradient, [&](int v) {
      return logits[v] + static_cast<const Real*>(layer.bias)[v];
    });
    const Real balance = sum_of_warp(correction.part_of_balance(below_peak));
    if (correction.v >= 0)
      gradients[correction.v] = encode<Storage>(correction.gradient(row_gradient, balance));
  });
}

}  // namespace rnnt::gpu
