// Forward-backward for TDT and multi-blank, an anti-diagonal at a time (see core/duration_lattice.h). An arc
// can come from many diagonals back, so the sums are read from memory rather than kept in registers.
#pragma once

#include "core/duration_lattice.h"
#include "gpu/kernels/cells.cuh"
#include "gpu/kernels/sweep.cuh"

namespace rnnt::gpu {

template <class Real>
struct DeviceDurations : DurationLattice<Real> {
  PathSums sums;

  RNNT_DEVICE DeviceDurations(const Transducer& problem, const PathSums& sums, int b)
      : DurationLattice<Real>(problem, b), sums(sums) {}

  RNNT_DEVICE double score(const DurationArc& arc, int64_t cell) const {
    const Arcs<Real> tokens = this->arcs(cell);
    const Real token = !arc.adds_token ? 0 : arc.labels == 0 ? tokens.blank : tokens.label;
    return (arc.duration_index >= 0 ? token + this->duration_scores(cell)[arc.duration_index] : token) -
           this->problem.sigma;
  }

  // The log-sum of the paths from (t, u) to the end that begin with this arc.
  RNNT_DEVICE double onward(const DurationArc& arc, int t, int u) const {
    double landing = this->ends_path(arc, t) && u == this->labels ? 0 : -kInfinity;
    if (t + arc.frames < this->frames && u + arc.labels <= this->labels) {
      landing = sums.beta[this->cell(t + arc.frames, u + arc.labels)];
    }
    return score(arc, this->cell(t, u)) + landing;
  }

  RNNT_DEVICE double arriving(const DurationArc& arc, int t, int u) const {
    if (t < arc.frames || u < arc.labels) return -kInfinity;
    const int64_t from = this->cell(t - arc.frames, u - arc.labels);
    return sums.alpha[from] + score(arc, from);
  }
};

// With `directions` = 1, only the costs are computed. `problem.durations` is indexed at run time, so
// __grid_constant__ keeps it from being copied to local memory.
template <class Real>
RNNT_KERNEL(kMostSweepThreads, 1)
sweep_durations(const __grid_constant__ Transducer problem, PathSums sums, int directions) {
  for_each_job(int64_t{problem.batch.size} * directions, [&](int64_t job) {
    const int b = static_cast<int>(job / directions);
    const bool forward = job % directions == 1;
    const DeviceDurations<Real> lattice(problem, sums, b);
    const int steps = lattice.frames > 0 ? lattice.frames + lattice.labels : 0;
    bool has_defect = false;
    for (int i = 0; i < steps; ++i) {
      const int step = forward ? i : steps - 1 - i;
      for (int u = max(0, step - lattice.frames + 1) + thread_index(); u <= min(step, lattice.labels);
           u += thread_count()) {
        double sum = forward && step == 0 ? 0 : -kInfinity;
        const auto paths_by = [&](int index) {
          const DurationArc arc = lattice.arc(index);
          if (!arc.exists) return -kInfinity;
          return forward ? lattice.arriving(arc, step - u, u) : lattice.onward(arc, step - u, u);
        };
        fetch_and_use(0, lattice.arc_count(), 1, paths_by, [&](int /*index*/, double paths) {
          has_defect |= !(paths < kInfinity);
          sum = log_add<Real>(sum, paths);
        });
        (forward ? sums.alpha : sums.beta)[lattice.cell(step - u, u)] = sum;
      }
      __syncthreads();
    }
    has_defect = __syncthreads_or(has_defect ? 1 : 0) != 0;
    if (forward || thread_index() != 0) return;
    const double log_total = steps > 0 ? sums.beta[lattice.first_cell] : lattice.labels == 0 ? 0 : -kInfinity;
    problem.conclude<Real>(b, has_defect ? kNaN : log_total, problem.total_is_probability());
  });
}

// A thread to a cell.
template <class Real>
RNNT_KERNEL(kBlock, kResidentBlocks<Real>)
duration_posteriors(const __grid_constant__ Transducer problem, PathSums sums) {
  for_each_job(ceil_div(problem.batch.cells, kBlock), [&](int64_t job) {
    const int64_t cell = job * kBlock + thread_index();
    const Place place = locate(problem.batch, cell);
    if (place.is_padding || place.outcome != RNNT_OUTCOME_OK) return;
    const DeviceDurations<Real> lattice(problem, sums, place.b);
    const double before = sums.alpha[cell] - sums.beta[lattice.first_cell];
    const auto share = [&](int index) {
      const DurationArc arc = lattice.arc(index);
      return arc.exists ? posterior<Real>(before + lattice.onward(arc, place.t, place.u)) : Real{0};
    };
    Arcs<Real> totals{0, 0};
    for (int index = 0; index < lattice.arc_count(); ++index) {
      const DurationArc arc = lattice.arc(index);
      const Real own = arc.adds_token ? share(index) : 0;
      totals = arc.labels == 0 ? Arcs<Real>{totals.blank + own, totals.label}
                               : Arcs<Real>{totals.blank, totals.label + own};
    }
    const bool has_softmax = problem.kind.has_duration_softmax() && problem.from_logits;
    // A confident duration gets minus the sum of the others; see kConfidentSum.
    int confident = -1;
    Real others = 0;
    for (int duration_index = 0; duration_index < problem.duration_count; ++duration_index) {
      Real& value = lattice.duration_scores(cell)[duration_index];
      if (has_softmax && value > static_cast<Real>(kConfidentScore)) {
        confident = duration_index;
        continue;
      }
      value = (has_softmax ? fast_exp(value) * (totals.blank + totals.label) : 0) - share(duration_index) -
              share(problem.duration_count + duration_index);
      others += value;
    }
    if (confident >= 0) lattice.duration_scores(cell)[confident] = 0 - others;
    lattice.arcs(cell) = totals;
  });
}

}  // namespace rnnt::gpu
