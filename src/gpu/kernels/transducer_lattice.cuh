// RNN-T's forward-backward: arc scores in, costs and posteriors out (see core/lattice.h).
#pragma once

#include "core/lattice.h"
#include "gpu/kernels/sweep.cuh"

namespace rnnt::gpu {

template <class Real>
struct DeviceLattice : Lattice<Real> {
  double* alpha;
  double* beta;

  RNNT_DEVICE DeviceLattice(const Transducer& problem, const PathSums& sums, int b)
      : Lattice<Real>(problem, b),
        alpha(sums.alpha + problem.batch.utterances[b].first_cell),
        beta(sums.beta + problem.batch.utterances[b].first_cell) {}

  // -1 where lane u of the step is no cell.
  RNNT_DEVICE int64_t find(int step, int u) const {
    const int t = this->frame(step, u);
    const bool exists = t >= 0 && t < this->frames && u >= this->band_begin(t) && u < this->band_end(t);
    return exists ? this->cell(t, u) : -1;
  }

  RNNT_DEVICE Arcs<Real> scores(int step, int u, int64_t cell) const {
    constexpr Real kClosed = -kInfinity;
    if (cell < 0) return {kClosed, kClosed};
    Arcs<Real> arcs = this->arcs[cell];
    if (this->windows != nullptr || this->constrained)
      arcs.label += this->label_adjustment(this->frame(step, u), u);
    return arcs;
  }

  RNNT_DEVICE double stored_beta(int step, int u) const {
    if (step == this->steps()) return u == this->labels ? 0 : -kInfinity;
    const int64_t cell = find(step, u);
    return cell < 0 ? -kInfinity : beta[cell];
  }

  // The steps [begin, end) in which the lanes [low, high] can have cells.
  RNNT_DEVICE void steps_of(int low, int high, int& begin, int& end) const {
    begin = first_where(this->frames, [&](int t) { return this->band_end(t) > low; }) +
            (this->diagonal ? low : 0);
    end = first_where(this->frames, [&](int t) { return this->band_begin(t) > high; }) +
          (this->diagonal ? high : 0);
  }
};

template <class Real>
struct StepInput {
  int64_t cell;
  Arcs<Real> arcs;
  double edge;  // for thread 0: what the previous strip passes it
};

template <class Real>
RNNT_DEVICE void sweep_alpha(const DeviceLattice<Real>& lattice, Neighbours& neighbours) {
  for (int low = 0; low <= lattice.labels; low += thread_count()) {
    const int u = low + thread_index();
    int begin = 0;
    int end = 0;
    lattice.steps_of(max(low - 1, 0), min(low + thread_count() - 1, lattice.labels), begin, end);
    double sum = u == 0 && begin == 0 ? 0 : -kInfinity;
    const auto fetch = [&](int i) {
      const int step = begin + i;
      const int64_t cell = lattice.find(step, u);
      const int64_t below = thread_index() == 0 && u > 0 ? lattice.find(step, u - 1) : -1;
      const double edge =
          below < 0 ? -kInfinity : lattice.alpha[below] + lattice.scores(step, u - 1, below).label;
      return StepInput<Real>{cell, lattice.scores(step, u, cell), edge};
    };
    run_ahead(end - begin, fetch, [&](int i, const StepInput<Real>& in) {
      if (in.cell >= 0) lattice.alpha[in.cell] = sum;
      const double by_label = neighbours.pass(sum + in.arcs.label, in.edge) + lattice.delay_bonus(begin + i);
      sum = log_add<Real>(sum + in.arcs.blank, by_label);
    });
    __syncthreads();
  }
}

// Returns whether this thread met a score that is NaN or +inf.
template <class Real>
RNNT_DEVICE bool sweep_beta(const DeviceLattice<Real>& lattice, Neighbours& neighbours) {
  constexpr Real kTooLarge = kInfinity;
  bool has_defect = false;
  for (int high = lattice.labels; high >= 0; high -= thread_count()) {
    const int u = high - thread_index();
    int begin = 0;
    int end = 0;
    lattice.steps_of(max(high - thread_count() + 1, 0), high, begin, end);
    double sum = u == lattice.labels && end == lattice.steps() ? 0 : -kInfinity;
    const auto fetch = [&](int i) {
      const int step = end - 1 - i;
      const int64_t cell = lattice.find(step, u);
      const double edge = thread_index() == 0 ? lattice.stored_beta(step + 1, u + 1) : -kInfinity;
      return StepInput<Real>{cell, lattice.scores(step, u, cell), edge};
    };
    run_ahead(end - begin, fetch, [&](int i, const StepInput<Real>& in) {
      has_defect |= !(in.arcs.blank < kTooLarge && in.arcs.label < kTooLarge);
      const double by_label =
          neighbours.pass(sum, in.edge) + (in.arcs.label + lattice.delay_bonus(end - 1 - i));
      sum = log_add<Real>(sum + in.arcs.blank, by_label);
      if (in.cell >= 0) lattice.beta[in.cell] = sum;
    });
    __syncthreads();
  }
  return has_defect;
}

// With `directions` = 1, only the costs are computed.
template <class Real>
RNNT_KERNEL(kMostSweepThreads, 1)
sweep_transducer(Transducer problem, PathSums sums, int directions) {
  Neighbours neighbours;
  for_each_job(int64_t{problem.batch.size} * directions, [&](int64_t job) {
    const int b = static_cast<int>(job / directions);
    const DeviceLattice<Real> lattice(problem, sums, b);
    if (job % directions == 1) return sweep_alpha(lattice, neighbours);
    const bool has_defect = __syncthreads_or(sweep_beta(lattice, neighbours) ? 1 : 0) != 0;
    if (thread_index() != 0) return;
    const double log_total = lattice.frames == 0 ? lattice.log_total_without_frames()
                                                 : lattice.stored_beta(0, 0) + lattice.delay_remainder();
    problem.conclude<Real>(b, has_defect ? kNaN : log_total, problem.total_is_probability());
  });
}

// A warp replaces the scores of one step by posteriors. Every path takes one of its arcs, so dividing by
// their sum removes the rounding that alpha and beta have accumulated.
template <class Real>
RNNT_DEVICE void write_posteriors(const DeviceLattice<Real>& lattice, int step) {
  const int lane = thread_index() % kWarp;
  const Lanes lanes = lattice.lanes(step);
  const double log_total = lattice.beta[0];
  const auto posteriors = [&](int i) -> Arcs<Real> {
    if (i >= lanes.count) return {0, 0};
    const int u = lanes.first + i;
    const int64_t cell = lattice.find(step, u);
    const Arcs<Real> scores = lattice.scores(step, u, cell);
    const double before = lattice.alpha[cell] - log_total;
    return {posterior<Real>(before + scores.blank + lattice.stored_beta(step + 1, u)),
            posterior<Real>(before + scores.label + lattice.delay_bonus(step) +
                            lattice.stored_beta(step + 1, u + 1))};
  };
  Real sum = 0;
  for (int i = lane; i < lanes.count; i += kWarp) {
    const Arcs<Real> arcs = posteriors(i);
    sum += arcs.blank + arcs.label;
  }
  sum = sum_of_warp(sum);
  const Real share = sum > 0 ? 1 / sum : 0;
  Real carried = 0;
  for (int i = lane; i - lane < lanes.count; i += kWarp) {
    Arcs<Real> arcs = posteriors(i);
    if (lattice.constrained) {
      // A label also used the blank of the lane above, which must have been read before it changes.
      const Real from_below = __shfl_sync(kAllLanes, arcs.label, (lane + kWarp - 1) % kWarp);
      arcs.blank += lane == 0 ? carried : from_below;
      carried = from_below;
      __syncwarp();
    }
    if (i < lanes.count)
      lattice.arcs[lattice.find(step, lanes.first + i)] = {arcs.blank * share, arcs.label * share};
  }
}

template <class Real>
RNNT_KERNEL(kBlock, kResidentBlocks<Real>)
transducer_posteriors(Transducer problem, PathSums sums, int warps_each) {
  const Batch& batch = problem.batch;
  for_each_warp_row(int64_t{batch.size} * warps_each, [&](int64_t warp, int /*lane*/) {
    const int b = static_cast<int>(warp / warps_each);
    if (batch.utterances[b].outcome != RNNT_OUTCOME_OK) return;
    const DeviceLattice<Real> lattice(problem, sums, b);
    for (int step = static_cast<int>(warp % warps_each); step < lattice.steps(); step += warps_each)
      write_posteriors(lattice, step);
  });
}

}  // namespace rnnt::gpu
