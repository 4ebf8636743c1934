// Replaces any transducer lattice's scores by posteriors, after the sweeps.
//
// A warp takes a block of frames as long as the longest jump. Every path leaves that block once, so dividing
// by the posteriors of those jumps removes the rounding that alpha and beta have accumulated.
#pragma once

#include "gpu/kernels/transducer_steps.cuh"

namespace rnnt::gpu {

template <class Real, class Number>
class BlockPosteriors {
 public:
  // For the frames [begin, end).
  RNNT_DEVICE BlockPosteriors(const StepLattice<Real>& lattice, int begin, int end)
      : lattice_(lattice),
        problem_(lattice.problem),
        results_(lattice.scratch.results + 2 * lattice.b),
        inverse_(rough_inverse<Number>(results_[0].log_total)),
        begin_(begin),
        end_(end) {}

  RNNT_DEVICE void write() {
    for_each_cell([&](bool exists, int t, int u) {
      Arcs<Real> posteriors{};
      if (exists) posteriors = problem_.kind.has_durations() ? with_durations(t, u) : with_two_arcs(t, u);
      // A constrained label reads the blank's score of the cell above.
      __syncwarp();
      if (exists) lattice_.arcs[lattice_.cell(t, u)] = posteriors;
    });
    // A true division makes a certain arc's posterior exactly 1.
    const Real leaving = sum_of_warp(leaving_);
    const Real sum = leaving > 0 ? leaving : 1;
    __syncwarp();
    if (lattice_.constrained) {
      for_each_cell([&](bool exists, int t, int u) {
        Arcs<Real>* arcs = lattice_.arcs + (exists ? lattice_.cell(t, u) : 0);
        if (exists && u > lattice_.band_begin(t)) arcs->blank += arcs[-1].label;
      });
      __syncwarp();
    }
    for_each_cell([&](bool exists, int t, int u) {
      if (!exists) return;
      Arcs<Real>& arcs = lattice_.arcs[lattice_.cell(t, u)];
      arcs = {arcs.blank / sum, arcs.label / sum};
      for (int i = 0; i < problem_.duration_count; ++i) lattice_.duration_scores(t, u)[i] /= sum;
    });
  }

 private:
  using Sums = Sum<Number>;

  // The whole warp makes each visit.
  template <class Visit>
  RNNT_DEVICE void for_each_cell(Visit visit) const {
    for (int t = begin_; t < end_; ++t) {
      const int end = lattice_.band_end(t);
      for (int first = lattice_.band_begin(t); first < end; first += kWarp) {
        const int u = first + thread_index() % kWarp;
        visit(u < end, t, u);
      }
    }
  }

  // Divided by the total, roughly.
  RNNT_DEVICE Sums alpha(int t, int u) const {
    return lattice_.scratch.sums[1][lattice_.place(t, u)].template get<Number>(results_[1].is_float64 != 0) *
           inverse_;
  }

  RNNT_DEVICE Sums beta(int t, int u) const {
    if (t >= lattice_.frames)
      return t == lattice_.frames && u == lattice_.labels ? Sums::one() : Sums::zero();
    if (u < lattice_.band_begin(t) || u >= lattice_.band_end(t)) return Sums::zero();
    return lattice_.scratch.sums[0][lattice_.place(t, u)].template get<Number>(results_[0].is_float64 != 0);
  }

  RNNT_DEVICE static Real value(const Sums& posterior) { return static_cast<Real>(posterior.value()); }

  RNNT_DEVICE Arcs<Real> with_two_arcs(int t, int u) {
    const Arcs<Number> scores = lattice_.template scores<Number>(t, u);
    const Sums before = alpha(t, u);
    Sums label = Sums::of_score(scores.label) * beta(t + 1 - lattice_.slope, u + 1);
    if (lattice_.constrained && u + 1 < lattice_.band_end(t))
      label = label * Sums::of_score(lattice_.arcs[lattice_.cell(t, u + 1)].blank);
    const Arcs<Real> posteriors{value(before * Sums::of_score(scores.blank) * beta(t + 1, u)),
                                value(before * label)};
    leaving_ += posteriors.blank + (lattice_.slope == 0 ? posteriors.label : 0);
    return posteriors;
  }

  // Also replaces the durations' scores.
  RNNT_DEVICE Arcs<Real> with_durations(int t, int u) {
    const bool is_tdt = problem_.kind.has_duration_softmax();
    const Sums before = alpha(t, u);
    const Sums by_blank = before * lattice_.template factor<Number>(0, t, u);
    const Sums by_label = before * lattice_.template factor<Number>(1, t, u);
    // The blank and the label that take duration i. A path ends with a blank.
    const auto timed = [&](int i) -> Arcs<Real> {
      const int frames = min(problem_.durations[i], lattice_.frames + 1);
      const Sums duration = lattice_.template factor<Number>(2 + i, t, u);
      return {
          frames > 0 ? value((is_tdt ? by_blank : before) * duration * beta(t + frames, u)) : 0,
          is_tdt && t + frames < lattice_.frames ? value(by_label * duration * beta(t + frames, u + 1)) : 0};
    };

    Arcs<Real> tokens{0, 0};
    if (!is_tdt) tokens = {value(by_blank * beta(t + 1, u)), value(by_label * beta(t, u + 1))};
    if (t + 1 == end_) leaving_ += tokens.blank;
    for (int i = 0; is_tdt && i < problem_.duration_count; ++i) {
      const Arcs<Real> arcs = timed(i);
      tokens = {tokens.blank + arcs.blank, tokens.label + arcs.label};
    }

    const bool has_softmax = is_tdt && problem_.from_logits;
    Real* scores = lattice_.duration_scores(t, u);
    // A confident duration gets minus the sum of the others; see kConfidentSum.
    int confident = -1;
    Real others = 0;
    for (int i = 0; i < problem_.duration_count; ++i) {
      const Arcs<Real> arcs = timed(i);
      if (problem_.durations[i] >= end_ - t) leaving_ += arcs.blank + arcs.label;
      const Real probability = has_softmax ? fast_exp(scores[i]) : 0;
      scores[i] = probability * (tokens.blank + tokens.label) - (arcs.blank + arcs.label);
      if (probability > static_cast<Real>(1 / kConfidentSum)) {
        confident = i;
      } else {
        others += scores[i];
      }
    }
    if (confident >= 0) scores[confident] = 0 - others;
    return tokens;
  }

  const StepLattice<Real>& lattice_;
  const Transducer& problem_;
  const SweepResult* results_;
  Sums inverse_;
  int begin_;
  int end_;
  Real leaving_ = 0;  // the posteriors of this thread's jumps out of the block
};

template <class Real>
RNNT_KERNEL(kBlock, 2)
transducer_posteriors(const __grid_constant__ Transducer problem, LatticeScratch scratch, int warps_each) {
  const Batch& batch = problem.batch;
  for_each_warp_row(int64_t{batch.size} * warps_each, [&](int64_t warp, int /*lane*/) {
    const int b = static_cast<int>(warp / warps_each);
    if (batch.utterances[b].outcome != RNNT_OUTCOME_OK || scratch.skips(b)) return;
    const StepLattice<Real> lattice(problem, scratch, b);
    const int64_t block = problem.longest_jump(lattice.frames);
    with_number_of<Real>(scratch.results + int64_t{2} * b, [&](auto number) {
      // From the last frame, so that only the block that begins the utterance is short.
      for (int64_t end = lattice.frames - warp % warps_each * block; end > 0; end -= warps_each * block) {
        const auto begin = static_cast<int>(max<int64_t>(0, end - block));
        BlockPosteriors<Real, decltype(number)>(lattice, begin, static_cast<int>(end)).write();
      }
    });
  });
}

}  // namespace rnnt::gpu
