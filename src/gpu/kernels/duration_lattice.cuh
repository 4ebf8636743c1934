// The sweeps of TDT and multi-blank (see core/duration_lattice.h).
//
// An arc can jump several frames, so each thread keeps a ring with a slot for each of the coming or the past
// steps. A slot holds two sums: of its own lane's cell, and of the cell above. Going forward those are the
// paths that have jumped there so far, and going backward their betas.
#pragma once

#include "gpu/kernels/cells.cuh"
#include "gpu/kernels/transducer_steps.cuh"

namespace rnnt::gpu {

constexpr int kMostDurationThreads = 256;

// A float32 sweep holds this many durations' arcs in registers. A lattice with more is swept in float64.
constexpr int kMostHeldDurations = 9;

struct alignas(8) RingSlot {
  StoredSum own;
  StoredSum above;
};

// Float32 sums read the arcs that order_duration_arcs has laid out, and have their rings in shared memory.
// Float64 ones read the scores where they were saved, and have their rings in scratch.
template <class Real, class Element, bool Forward>
class DurationLane {
 public:
  using Number = Element;
  static constexpr bool kHoldsArcs = sizeof(Number) == 4;
  static constexpr int kGroup = 2;

  struct Scores {
    StoredSum planes[kHoldsArcs ? 2 + kMostHeldDurations : 1];
    int t;  // negative without a cell
  };

  Number largest = 0;

  RNNT_DEVICE DurationLane(const StepLattice<Real>& lattice, int u)
      : lattice_(lattice),
        problem_(lattice.problem),
        u_(u),
        mask_(lattice.scratch.ring_slots - 1),
        is_tdt_(problem_.kind.has_duration_softmax()),
        ring_(own_ring(lattice)) {
    for (int slot = 0; slot <= mask_; ++slot) set(slot, Sums::zero(), Sums::zero());
    if (u == (Forward ? 0 : lattice.labels)) set(Forward ? 0 : end_step(), Sums::one(), Sums::zero());
  }

  RNNT_DEVICE static Scores no_cell() {
    Scores none{{}, -1};
#pragma unroll
    for (int plane = 0; plane < (kHoldsArcs ? 2 : 0); ++plane)
      none.planes[plane] = StoredSum::of(Sums::zero());
    return none;
  }

  RNNT_DEVICE Scores fetch(const StoredSum* /*sum*/, int64_t place, int t) const {
    Scores scores{{}, t};
    if constexpr (kHoldsArcs) {
      const StoredSum* arcs = lattice_.scratch.arcs + place;
#pragma unroll
      for (int plane = 0; plane < 2 + kMostHeldDurations; ++plane) {
        if (plane < 2 || plane < 2 + problem_.duration_count)
          scores.planes[plane] = arcs[plane * problem_.batch.cells];
      }
    }
    return scores;
  }

  template <class Pass>
  RNNT_DEVICE Sum<Number> step(int /*k*/, int step, const Scores& scores, Pass pass) {
    const Sums blank = factor(scores, 0);
    const Sums label = factor(scores, 1);
    // What a duration's own factor is multiplied by. A big blank is a token itself, and never climbs.
    const Sums of_stay = is_tdt_ || scores.t < 0 ? blank : Sums::one();
    if constexpr (Forward) {
      const RingSlot arrived = slot(step);
      const Sums alpha = (arrived.own.get<Number>() + last_).normalised();
      const Sums staying = alpha * of_stay;
      const Sums climbing = is_tdt_ ? alpha * label : Sums::zero();
      Sums leaving = is_tdt_ ? arrived.above.get<Number>() : alpha * label;
      set(step, Sums::zero(), Sums::zero());
      if (!is_tdt_) add(step + 1, alpha * blank, Sums::zero());
      for_each_duration(scores, [&](int frames, const Sums& duration) {
        if (frames == 0) {
          leaving = leaving + climbing * duration;
        } else {
          add(step + frames, staying * duration, climbing * duration);
        }
      });
      last_ = pass(leaving);
      return alpha;
    } else {
      const Sums above = pass(last_);
      Sums by_stays = Sums::zero();
      Sums by_climbs = is_tdt_ ? Sums::zero() : above;
      for_each_duration(scores, [&](int frames, const Sums& duration) {
        if (frames == 0) {
          by_climbs = by_climbs + duration * above;
        } else {
          const RingSlot landing = slot(step + frames);
          by_stays = by_stays + duration * landing.own.get<Number>();
          by_climbs = by_climbs + duration * landing.above.get<Number>();
        }
      });
      last_ = of_stay * by_stays + label * by_climbs;
      if (!is_tdt_) last_ = last_ + blank * slot(step + 1).own.template get<Number>();
      last_ = last_.normalised();
      set(step, last_, is_tdt_ ? above : Sums::zero());
      return last_;
    }
  }

  // A path ends with a blank, so no climb counts.
  RNNT_DEVICE Sum<Number> total() const { return slot(Forward ? end_step() : 0).own.template get<Number>(); }

 private:
  using Sums = Sum<Number>;

  RNNT_DEVICE static RingSlot* own_ring(const StepLattice<Real>& lattice) {
    const LatticeScratch& scratch = lattice.scratch;
    // The neighbours' buffers take four doubles a thread, and four more.
    if (kHoldsArcs)
      return reinterpret_cast<RingSlot*>(shared_memory<double>() + 4 * (thread_count() + 1)) + thread_index();
    const int64_t sweep = 2 * lattice.b + (Forward ? 1 : 0);
    return reinterpret_cast<RingSlot*>(scratch.rings) + sweep * scratch.ring_slots * thread_count() +
           thread_index();
  }

  RNNT_DEVICE int end_step() const { return lattice_.frames + lattice_.labels; }

  RNNT_DEVICE RingSlot& slot(int step) const {
    using Index = std::conditional_t<kHoldsArcs, int, int64_t>;
    return ring_[Index{step & mask_} * thread_count()];
  }

  RNNT_DEVICE void set(int step, const Sums& own, const Sums& above) const {
    slot(step) = {StoredSum::of(own), StoredSum::of(above)};
  }

  RNNT_DEVICE void add(int step, const Sums& own, const Sums& above) const {
    const RingSlot before = slot(step);
    set(step, before.own.get<Number>() + own, before.above.get<Number>() + above);
  }

  RNNT_DEVICE Sums factor(const Scores& scores, int plane) {
    Sums value = Sums::zero();
    if constexpr (kHoldsArcs) {
      value = scores.planes[plane].template get<Number>();
    } else if (scores.t >= 0) {
      value = lattice_.template factor<Number>(plane, scores.t, u_);
    }
    largest = fmax(largest, value.exponent);
    return value;
  }

  // Calls visit(frames, factor) for the durations that fit the utterance.
  template <class Visit>
  RNNT_DEVICE void for_each_duration(const Scores& scores, Visit visit) {
    const auto take = [&](int i) {
      const Sums duration = factor(scores, 2 + i);
      if (problem_.durations[i] <= lattice_.frames) visit(problem_.durations[i], duration);
    };
    if constexpr (kHoldsArcs) {
#pragma unroll
      for (int i = 0; i < kMostHeldDurations; ++i) {
        if (i == problem_.duration_count) break;
        take(i);
      }
    } else {
#pragma unroll 1
      for (int i = 0; i < problem_.duration_count; ++i) take(i);
    }
  }

  const StepLattice<Real>& lattice_;
  const Transducer& problem_;
  int u_;
  int mask_;
  bool is_tdt_;
  RingSlot* ring_;
  // From the step before: forward, the paths that have climbed to this step's cell; backward, beta.
  Sums last_ = Sums::zero();
};

// A thread to a cell, for float32.
static RNNT_KERNEL(kBlock, 3) order_duration_arcs(Transducer problem, LatticeScratch scratch) {
  for_each_job(ceil_div(problem.batch.cells, kBlock), [&](int64_t job) {
    const Place cell = locate(problem.batch, job * kBlock + thread_index());
    if (cell.is_padding || scratch.skips(cell.b)) return;
    const StepLattice<float> lattice(problem, scratch, cell.b);
    StoredSum* arcs = scratch.arcs + lattice.place(cell.t, cell.u);
    fetch_and_use(
        0, 2 + problem.duration_count, 1,
        [&](int plane) { return StoredSum::of(lattice.factor<float>(plane, cell.t, cell.u)); },
        [&](int plane, StoredSum factor) { arcs[plane * problem.batch.cells] = factor; });
  });
}

// `problem.durations` is indexed at run time, so __grid_constant__ keeps it from being copied to local
// memory.
template <class Real>
RNNT_KERNEL(kMostDurationThreads, 1)
sweep_durations(const __grid_constant__ Transducer problem, LatticeScratch scratch, int directions) {
  sweep_utterances<Real>(problem, scratch, directions, /*tries_float=*/scratch.arcs != nullptr,
                         [](const StepLattice<Real>& lattice, auto number, auto forward) {
                           constexpr bool kForward = decltype(forward)::value;
                           using Lane = DurationLane<Real, decltype(number), kForward>;
                           return sweep_lanes<Lane, kForward, /*HasStrips=*/true>(lattice);
                         });
}

}  // namespace rnnt::gpu
