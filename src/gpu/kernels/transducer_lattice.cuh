// The sweeps of the lattices with two arcs a cell. A lane's sum stays in a register.
#pragma once

#include "gpu/kernels/cells.cuh"
#include "gpu/kernels/transducer_steps.cuh"

namespace rnnt::gpu {

// Float32 sums read the scores that order_arcs has laid out. Float64 ones read them where they were saved.
template <class Real, class Element, bool Forward, bool Constrained, bool HasStrips>
class TwoArcLane {
 public:
  using Number = Element;
  static constexpr int kGroup = kStepGroup<Number, HasStrips>;

  Number largest = 0;

  RNNT_DEVICE TwoArcLane(const StepLattice<Real>& lattice, int u, int64_t /*column*/, const StoredSum* sums)
      : lattice_(lattice),
        ordered_(sums),
        u_(u),
        sum_(u == (Forward ? 0 : lattice.labels) ? Sum<Number>::one() : Sum<Number>::zero()) {}

  RNNT_DEVICE Arcs<Number> fetch(const Cursor<Number, Forward>& cursor) const {
    // Without a cell the sum waits, and no label reaches it.
    Arcs<Number> scores = in_reach<Number>(Arcs<Number>{0, static_cast<Number>(-kInfinity)});
    if constexpr (sizeof(Number) == 4) {
      const auto* ordered = reinterpret_cast<const Arcs<Number>*>(ordered_ + cursor.offset());
      if (cursor.has_cell()) scores = *ordered;
    } else if (cursor.has_cell()) {
      scores = lattice_.template scores<Number>(cursor.step - lattice_.slope * u_, u_);
    }
    return scores;
  }

  RNNT_DEVICE ArcSums<Number> convert(const Arcs<Number>& scores) {
    return ArcSums<Number>::of(scores, largest);
  }

  template <class Pass>
  RNNT_DEVICE Sum<Number> step(int k, int /*step*/, const ArcSums<Number>& arcs, Pass pass) {
    const auto& [blank, label] = arcs;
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
  const StoredSum* ordered_;
  int u_;
  Sum<Number> sum_;
};

// A thread to a cell, for float32.
static RNNT_KERNEL(kBlock, 3) order_arcs(Transducer problem, LatticeScratch scratch, int directions) {
  for_each_job(ceil_div(problem.batch.cells, kBlock), [&](int64_t job) {
    const Place cell = locate(problem.batch, job * kBlock + thread_index());
    if (cell.is_padding || scratch.skips(cell.b)) return;
    const StepLattice<float> lattice(problem, scratch, cell.b);
    const Arcs<float> scores = in_reach<float>(lattice.scores<float>(cell.t, cell.u));
    const int64_t place = lattice.place(cell.t, cell.u);
    scratch.sums[0][place] = {scores.blank, scores.label};
    if (directions == 2) scratch.sums[1][place] = {scores.blank, scores.label};
  });
}

template <class Real, bool Constrained, bool HasStrips>
RNNT_KERNEL(kMostSweepThreads<HasStrips>, 1)
sweep_transducer(Transducer problem, LatticeScratch scratch, int directions) {
  sweep_utterances<Real>(problem, scratch, directions, /*tries_float=*/true,
                         [](const StepLattice<Real>& lattice, auto number, auto forward) {
                           constexpr bool kForward = decltype(forward)::value;
                           using Lane = TwoArcLane<Real, decltype(number), kForward, Constrained, HasStrips>;
                           return sweep_lanes<Lane, kForward, HasStrips>(lattice);
                         });
}

}  // namespace rnnt::gpu
