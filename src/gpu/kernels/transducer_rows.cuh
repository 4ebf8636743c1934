// The first and last stages of the transducer: rows to arc scores, and posteriors to rows.
#pragma once

#include "core/transducer.h"
#include "gpu/kernels/cells.cuh"
#include "gpu/kernels/rows.cuh"

namespace rnnt::gpu {

// -1 in the top row, which has no label arc.
RNNT_DEVICE int label_at(const Batch& batch, const Place& place) {
  return place.u < place.labels ? batch.labels_of(place.b)[place.u] : -1;
}

template <class Real>
RNNT_DEVICE Arcs<Real> normalised(Arcs<Real> logits, Normaliser<Real> normaliser) {
  const Real log_sum = log_sum_of(normaliser);
  return {logits.blank - normaliser.peak - log_sum, logits.label - normaliser.peak - log_sum};
}

// These two save a cell's scores, given its tokens' normaliser and logit_of(class).
template <class Real, class LogitOf>
RNNT_DEVICE void score_arcs(const Transducer& problem, int64_t cell, const Place& place,
                            Normaliser<Real> normaliser, LogitOf logit_of) {
  const int label = label_at(problem.batch, place);
  const Arcs<Real> logits{logit_of(problem.batch.blank),
                          label < 0 ? static_cast<Real>(-kInfinity) : logit_of(label)};
  static_cast<Normaliser<Real>*>(problem.normalisers)[cell] = normaliser;
  static_cast<Arcs<Real>*>(problem.arcs)[cell] = normalised(logits, normaliser);
}

template <class Real, class LogitOf>
RNNT_DEVICE void score_durations(const Transducer& problem, int64_t cell, Normaliser<Real> normaliser,
                                 LogitOf logit_of) {
  if (problem.duration_count == 0) return;
  const int first = problem.first_duration_class();
  if (problem.from_logits && problem.kind.has_duration_softmax()) {
    RunningSum<Real> running;
    for (int i = 0; i < problem.duration_count; ++i) running.add(logit_of(first + i));
    normaliser = {running.shift(), running.sum};
  }
  const Real log_sum = log_sum_of(normaliser);
  for (int i = 0; i < problem.duration_count; ++i)
    problem.duration_scores_of<Real>(cell)[i] = logit_of(first + i) - normaliser.peak - log_sum;
}

// The posterior that a cell's arcs subtract from the gradient of each token, before the scale.
template <class Real, bool HasDurations>
struct CellArcs {
  CellGradient<Real> gradient;
  const Real* duration_scores;
  int blank;
  int label;
  int big_blanks;

  RNNT_DEVICE CellArcs(const Transducer& problem, int64_t cell, const Place& place)
      : gradient(problem, cell, 1),
        duration_scores(problem.duration_scores_of<Real>(cell)),
        blank(problem.batch.blank),
        label(label_at(problem.batch, place)),
        big_blanks(HasDurations ? problem.batch.big_blanks : 0) {}

  RNNT_DEVICE Real operator()(int v) const {
    if (HasDurations && is_within(v, blank - big_blanks, big_blanks))
      return -duration_scores[v - (blank - big_blanks)];
    return v == blank ? gradient.blank : v == label ? gradient.label : 0;
  }
};

template <class Storage>
RNNT_KERNEL(kBlock, kResidentBlocks<Storage>)
transducer_scores(Transducer problem, RowTeams team) {
  const Batch& batch = problem.batch;
  team.for_each_row(batch.cells, [&](int64_t cell) {
    const Place place = locate(batch, cell);

    const auto* row = static_cast<const Storage*>(problem.logits);
    if (!place.is_padding) row += problem.offset(problem.logit_strides, place.b, place.t, place.row, cell);
    Normaliser<RealOf<Storage>> normaliser{0, 1};
    if (problem.from_logits) normaliser = normalise_row(row, place.is_padding ? 0 : batch.tokens, team);
    if (place.is_padding || team.member() != 0) return;
    // The arcs' logits are read after the row, so that they come from the cache.
    score_arcs(problem, cell, place, normaliser, [&](int v) { return decode(row[v]); });
  });
}

// A thread to a cell, after its tokens have been normalised.
template <class Storage>
RNNT_KERNEL(kBlock, 3)
transducer_duration_scores(Transducer problem) {
  using Real = RealOf<Storage>;
  for_each_job(ceil_div(problem.batch.cells, kBlock), [&](int64_t job) {
    const int64_t cell = job * kBlock + thread_index();
    const Place place = locate(problem.batch, cell);
    if (place.is_padding) return;
    const Storage* row = static_cast<const Storage*>(problem.logits) +
                         problem.offset(problem.logit_strides, place.b, place.t, place.row, cell);
    score_durations(problem, cell, static_cast<const Normaliser<Real>*>(problem.normalisers)[cell],
                    [&](int v) { return decode(row[v]); });
  });
}

template <class Storage, bool HasDurations>
RNNT_KERNEL(kBlock, HasDurations ? 2 : kResidentBlocks<Storage>)
transducer_gradients(Transducer problem, RowTeams team) {
  using Real = RealOf<Storage>;
  const Batch& batch = problem.batch;
  write_gradient_rows<Storage>(problem, team, [&](int64_t cell, RowBalance<Storage>& balance) {
    const Place place = locate(batch, cell);
    Storage* to = static_cast<Storage*>(problem.gradients) +
                  problem.offset(problem.gradient_strides, place.b, place.t, place.row, cell);
    const bool has_posterior = !place.is_padding && place.outcome == RNNT_OUTCOME_OK;
    if (!has_posterior || !is_above_floor(problem.occupancy<Real>(cell), static_cast<Real>(problem.floor))) {
      return write_constant_row(problem, to, place.fill_value<Real>(), team);
    }
    const Storage* row = static_cast<const Storage*>(problem.logits) +
                         problem.offset(problem.logit_strides, place.b, place.t, place.row, cell);
    const CellArcs<Real, HasDurations> arcs(problem, cell, place);
    const RowGradient<Real> row_gradient(problem, cell, place.b, arcs.gradient.total);
    balance.template write<HasDurations>(problem, to, row, cell, team, row_gradient, arcs, [&](int v) {
      return row_gradient.scale * arcs.duration_scores[v - batch.tokens];
    });
  });
}

}  // namespace rnnt::gpu
