// The sweeps of the lattices with two arcs a cell. A lane's sum stays in a register.
#pragma once

#include "gpu/kernels/cells.cuh"
#include "gpu/kernels/transducer_steps.cuh"

namespace rnnt::gpu {

// Float32 sums read the scores that order_arcs has laid out. Float64 ones read them where they were saved.
template <class Real, class Element, bool Forward, bool Constrained>
class TwoArcLane {
 public:
  using Number = Element;
  using Scores = Arcs<Real>;
  static constexpr int kGroup = sizeof(Number) == 4 ? 8 : 2;

  Number largest = 0;

  RNNT_DEVICE TwoArcLane(const StepLattice<Real>& lattice, int u)
      : lattice_(lattice),
        u_(u),
        sum_(u == (Forward ? 0 : lattice.labels) ? Sum<Number>::one() : Sum<Number>::zero()) {}

  // The sum waits, and no label reaches it.
  RNNT_DEVICE static Scores no_cell() { return {0, static_cast<Real>(-kInfinity)}; }

  RNNT_DEVICE Scores fetch(const StoredSum* sum, int64_t /*place*/, int t) const {
    if constexpr (sizeof(Number) == 4) {
      return bit_cast<Scores>(*sum);
    } else {
      return lattice_.scores(t, u_);
    }
  }

  template <class Pass>
  RNNT_DEVICE Sum<Number> step(int k, int /*step*/, const Scores& scores, Pass pass) {
    const Sum<Number> blank = Sum<Number>::of_score(scores.blank);
    const Sum<Number> label = Sum<Number>::of_score(scores.label);
    largest = fmax(largest, fmax(blank.exponent, label.exponent));
    const Sum<Number> before = sum_;
    if constexpr (Forward) {
      const Sum<Number> climbed = pass(before * label);
      sum_ = Constrained ? (before + climbed) * blank : before * blank + climbed;
    } else {
      sum_ = before * blank + label * pass(Constrained ? before * blank : before);
    }
    if (k == kGroup - 1) sum_ = sum_.normalised();
    return Forward ? before : sum_;
  }

  RNNT_DEVICE Sum<Number> total() const { return sum_; }

 private:
  const StepLattice<Real>& lattice_;
  int u_;
  Sum<Number> sum_;
};

// A thread to a cell, for float32.
static RNNT_KERNEL(kBlock, 3) order_arcs(Transducer problem, LatticeScratch scratch, int directions) {
  for_each_job(ceil_div(problem.batch.cells, kBlock), [&](int64_t job) {
    const Place cell = locate(problem.batch, job * kBlock + thread_index());
    if (cell.is_padding || scratch.skips(cell.b)) return;
    const StepLattice<float> lattice(problem, scratch, cell.b);
    const auto scores = bit_cast<StoredSum>(lattice.scores(cell.t, cell.u));
    const int64_t place = lattice.place(cell.t, cell.u);
    scratch.sums[0][place] = scores;
    if (directions == 2) scratch.sums[1][place] = scores;
  });
}

template <class Real, bool Constrained, bool HasStrips>
RNNT_KERNEL(kMostSweepThreads, 1)
sweep_transducer(Transducer problem, LatticeScratch scratch, int directions) {
  sweep_utterances<Real>(problem, scratch, directions, /*tries_float=*/true,
                         [](const StepLattice<Real>& lattice, auto number, auto forward) {
                           constexpr bool kForward = decltype(forward)::value;
                           using Lane = TwoArcLane<Real, decltype(number), kForward, Constrained>;
                           return sweep_lanes<Lane, kForward, HasStrips>(lattice);
                         });
}

}  // namespace rnnt::gpu
