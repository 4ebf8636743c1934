// The fused joiner's first stage, after the product: rows of logits to arc scores. It serves full rows and
// the bounds' alike.
#pragma once

#include "core/joint_bound.h"
#include "gpu/kernels/joint_chunk.cuh"
#include "gpu/kernels/transducer_rows.cuh"

namespace rnnt::gpu {

template <class Real>
RNNT_KERNEL(kBlock, 2)
joint_scores(Joint problem, JointLayer layer, JointChunk chunk, RowTeams team) {
  const Batch& batch = problem.batch;
  team.for_each_row(chunk.rows, [&](int64_t row) {
    const int64_t cell = chunk.cell(batch, row);
    const Place place = locate(batch, cell);
    const int64_t utterance = layer.is_bound() ? place.b : 0;
    const Real* logits =
        static_cast<const Real*>(chunk.logits) + (place.is_padding ? 0 : row * layer.columns);
    const Real* bias = static_cast<const Real*>(layer.bias) + utterance * layer.columns;
    const Real* token_bias = static_cast<const Real*>(layer.token_bias) + utterance * layer.columns;
    Normaliser<Real> normaliser =
        normalise_row</*HasBias=*/true>(logits, place.is_padding ? 0 : layer.columns, team, token_bias);
    if (place.is_padding || team.member() != 0) return;

    if (layer.is_bound()) {
      RunningSum<Real> with_mean{normaliser.sum == 0 ? RunningSum<Real>::kMasked : normaliser.peak,
                                 normaliser.sum};
      with_mean.add(logits[0] + logits[1] + bias[0]);
      normaliser = {with_mean.shift(), with_mean.sum};
    }
    const auto logit_of = [&](int v) {
      const int column = layer.is_bound() ? layer.column_of_class[utterance * batch.classes + v] : v;
      return logits[column] + bias[column];
    };
    score_arcs(problem, cell, place, normaliser, logit_of);
    score_durations(problem, cell, normaliser, logit_of);
    if (layer.is_bound()) static_cast<Normaliser<Real>*>(problem.normalisers)[cell].sum = kBoundOnly;
  });
}

}  // namespace rnnt::gpu
