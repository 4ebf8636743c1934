// The first and last stages of the transducer: rows to arc scores, and posteriors to rows.
#pragma once

#include "gpu/kernels/arc_offsets.cuh"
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

// The threads that correct a row: for the label, the blank and each duration.
RNNT_INLINE int correcting_threads(const Transducer& problem) { return 2 + problem.duration_count; }
static_assert(2 + RNNT_MAX_DURATIONS <= kWarp);

// Nearly every gradient of a row is a multiple of the softmax, so all are first written as if they were.
// Then a few threads each correct one class. A confident peak that has no arc subtracts nothing, so it needs
// no correction.
template <class Real>
class Correction {
 public:
  int v = -1;  // the class, if this thread has one

  Correction() = default;

  template <class LogitOf>
  RNNT_DEVICE Correction(const Transducer& problem, int64_t cell, const Place& place, int member,
                         const CellGradient<Real>& arcs, const RowGradient<Real>& row, LogitOf logit_of) {
    if (member >= correcting_threads(problem)) return;
    v = member == 0   ? label_at(problem.batch, place)
        : member == 1 ? problem.batch.blank
                      : problem.first_duration_class() + member - 2;
    if (v < 0) return;
    const Real taken = member == 0   ? arcs.label
                       : member == 1 ? arcs.blank
                                     : -problem.duration_scores_of<Real>(cell)[member - 2];
    if (v >= problem.batch.tokens) {
      gradient_ = -taken * row.scale;
      return;
    }
    const Real logit = logit_of(v);
    balances_ = row.balances && is_peak(logit, row.peak);
    taken_ = balances_ ? 0 : taken;
    gradient_ = row.finished(row.softmax_term(logit) - taken);
  }

  // This thread's part of a confident peak's gradient, given its softmax terms below the peak.
  RNNT_DEVICE Real part_of_balance(Real below_peak) const { return taken_ - below_peak; }

  RNNT_DEVICE Real gradient(const RowGradient<Real>& row, Real balance) const {
    return balances_ ? row.finished(balance) : gradient_;
  }

 private:
  bool balances_ = false;
  Real taken_ = 0;
  Real gradient_ = 0;
};

template <class Storage>
RNNT_KERNEL(kBlock, kResidentBlocks<Storage>)
transducer_scores(Transducer problem, RowTeams team) {
  const Batch& batch = problem.batch;
  team.for_each_row(batch.cells, [&](int64_t cell) {
    const Place place = locate(batch, cell);
    const bool has_row = !lacks_row<RealOf<Storage>>(problem, cell, place);

    const auto* row = static_cast<const Storage*>(problem.logits);
    if (has_row) row += problem.offset(problem.logit_strides, place.b, place.t, place.row, cell);
    Normaliser<RealOf<Storage>> normaliser{0, 1};
    if (problem.from_logits) normaliser = normalise_row(row, has_row ? batch.tokens : 0, team);
    if (!has_row || team.member() != 0) return;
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
    if (lacks_row<Real>(problem, cell, place)) return;
    const Storage* row = static_cast<const Storage*>(problem.logits) +
                         problem.offset(problem.logit_strides, place.b, place.t, place.row, cell);
    score_durations(problem, cell, static_cast<const Normaliser<Real>*>(problem.normalisers)[cell],
                    [&](int v) { return decode(row[v]); });
  });
}

// Setting up a row takes more instructions than one round of kInFlight vectors, so a thread gets two.
template <class Storage>
RowTeams gradient_teams(const Transducer& problem) {
  return RowTeams::for_rows<Storage>(problem.batch.classes / 2, correcting_threads(problem));
}

template <class Storage>
RNNT_KERNEL(kBlock, kResidentBlocks<Storage>)
transducer_gradients(Transducer problem, RowTeams team) {
  using Real = RealOf<Storage>;
  const Batch& batch = problem.batch;
  team.for_each_row(batch.cells, [&](int64_t cell) {
    const Place place = locate(batch, cell);
    Storage* to = static_cast<Storage*>(problem.gradients) +
                  problem.offset(problem.gradient_strides, place.b, place.t, place.row, cell);
    const bool has_posterior =
        !place.is_padding && place.outcome == RNNT_OUTCOME_OK &&
        is_above_floor(problem.occupancy<Real>(cell), static_cast<Real>(problem.floor));
    const Storage* logits = nullptr;
    RowGradient<Real> row;
    Correction<Real> correction;
    Real earlier = 0;
    if (has_posterior) {
      if (problem.from_logits) {
        logits = static_cast<const Storage*>(problem.logits) +
                 problem.offset(problem.logit_strides, place.b, place.t, place.row, cell);
      }
      const CellGradient<Real> arcs(problem, cell, 1);
      row = {problem, cell, place.b, arcs.total};
      correction = Correction<Real>(problem, cell, place, team.member(), arcs, row,
                                    [&](int v) { return problem.from_logits ? decode(logits[v]) : 0; });
      if (problem.accumulate && correction.v >= 0) earlier = decode(to[correction.v]);
    }
    // Other threads are about to overwrite what the corrections have read.
    team.sync();

    Real below_peak = 0;
    if (has_posterior) {
      const Real factor = row.weight * row.scale;
      map_row(to, logits, batch.tokens, problem.accumulate, row.scaled_limit(), team,
              [&](Real logit, int64_t /*v*/) {
                const Real term = fast_exp(logit - row.peak);
                if (!is_peak(logit, row.peak)) below_peak += term;
                return factor * term;
              });
    } else if (cell < batch.cells) {
      write_constant_row(problem, to, place.fill_value<Real>(), team);
    }

    const Real balance = team.sum(correction.part_of_balance(row.weight * below_peak));
    team.sync();
    if (correction.v >= 0) to[correction.v] = encode<Storage>(earlier + correction.gradient(row, balance));
  });
}

}  // namespace rnnt::gpu
