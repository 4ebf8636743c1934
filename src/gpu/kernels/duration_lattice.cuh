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

// A float32 sweep holds this many jumps' factors in registers. A lattice with more is swept in float64.
constexpr int kMostHeldJumps = 8;

// A cell's arcs, as the same factors for both kinds. A jump that stays on its lane is kStay times its own
// factor, and one that climbs is kClimb times that. A label that keeps its frame is kLink.
enum ArcFactor { kStay, kClimb, kLink, kFirstJump };

template <class Number, class Real>
RNNT_DEVICE Sum<Number> arc_factor(const StepLattice<Real>& lattice, int which, int t, int u) {
  const Transducer& problem = lattice.problem;
  const bool is_tdt = problem.kind.has_duration_softmax();
  // A big blank is a token itself, and never climbs.
  if (which == kStay && !is_tdt) return Sum<Number>::one();
  if (which == kClimb && !is_tdt) return Sum<Number>::zero();
  const int duration = which >= kFirstJump ? lattice.scratch.jump_durations[which - kFirstJump] : -1;
  Sum<Number> factor = lattice.template factor<Number>(duration >= 0                       ? 2 + duration
                                                       : which == kClimb || which == kLink ? 1
                                                                                           : 0,
                                                       t, u);
  if (which != kLink) return factor;
  Sum<Number> of_no_frames = is_tdt ? Sum<Number>::zero() : Sum<Number>::one();
  bool is_finite = true;
  for (int i = 0; i < problem.duration_count; ++i) {
    if (problem.durations[i] == 0) of_no_frames = lattice.template factor<Number>(2 + i, t, u);
    // Also of the durations that are too long to be jumps.
    is_finite &= lattice.duration_scores(t, u)[i] < static_cast<Real>(kInfinity);
  }
  return is_finite ? factor * of_no_frames : Sum<Number>{1, static_cast<Number>(kInfinity)};
}

struct alignas(16) RingSlot {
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

  struct Held {
    StoredSum factors[kFirstJump + kMostHeldJumps];
  };
  // Or else the cell's frame, which is negative if there is no cell.
  using Scores = std::conditional_t<kHoldsArcs, Held, int>;

  Number largest = 0;

  RNNT_DEVICE DurationLane(const StepLattice<Real>& lattice, int u, int64_t column, const StoredSum* /*sums*/)
      : lattice_(lattice),
        arcs_(kHoldsArcs ? held(lattice.scratch.arcs + column) : nullptr),
        scratch_(lattice.scratch),
        u_(u),
        mask_(lattice.scratch.ring_slots - 1),
        ring_(reinterpret_cast<char*>(own_ring(lattice))) {
    for (int slot = 0; slot <= mask_; ++slot) set(slot, Sums::zero(), Sums::zero());
    if (u == (Forward ? 0 : lattice.labels)) set(Forward ? 0 : end_step(), Sums::one(), Sums::zero());
  }

  RNNT_DEVICE Scores fetch(const Cursor<Number, Forward>& cursor) const {
    if constexpr (kHoldsArcs) {
      // Without a cell, these three leave no arc.
      Held scores{{StoredSum::of(Sums::zero()), StoredSum::of(Sums::zero()), StoredSum::of(Sums::zero())}};
      const StoredSum* factor = arcs_ + cursor.offset();
      const int count = cursor.has_cell() ? kFirstJump + scratch_.jump_count : 0;
#pragma unroll
      for (int i = 0; i < kFirstJump + kMostHeldJumps;
           ++i, factor = held(factor + lattice_.problem.batch.cells)) {
        // The usual four jumps spare the other loads' addresses.
        if (i == kFirstJump + 4 && scratch_.jump_count <= 4) break;
        if (i < count) scores.factors[i] = *factor;
      }
      return scores;
    } else {
      return cursor.has_cell() ? cursor.step - u_ : -1;
    }
  }

  RNNT_DEVICE static Scores convert(const Scores& scores) { return scores; }

  template <class Pass>
  RNNT_DEVICE Sum<Number> step(int /*k*/, int step, const Scores& scores, Pass pass) {
    if constexpr (Forward) {
      const RingSlot arrived = slot(step);
      const Sums alpha = (arrived.own.get<Number>() + last_).normalised();
      const Sums staying = alpha * factor(scores, kStay);
      const Sums climbing = alpha * factor(scores, kClimb);
      last_ = pass(arrived.above.get<Number>() + alpha * factor(scores, kLink));
      set(step, Sums::zero(), Sums::zero());
      for_each_jump(scores, [&](int frames, const Sums& jump) {
        const RingSlot before = slot(step + frames);
        set(step + frames, before.own.get<Number>() + staying * jump,
            before.above.get<Number>() + climbing * jump);
      });
      return alpha;
    } else {
      Sums by_stays = Sums::zero();
      Sums by_climbs = Sums::zero();
      bool is_first = true;
      for_each_jump(scores, [&](int frames, const Sums& jump) {
        const RingSlot landing = slot(step + frames);
        const Sums staying = jump * landing.own.get<Number>();
        const Sums climbing = jump * landing.above.get<Number>();
        by_stays = is_first ? staying : by_stays + staying;
        by_climbs = is_first ? climbing : by_climbs + climbing;
        is_first = false;
      });
      const Sums by_jumps = factor(scores, kStay) * by_stays + factor(scores, kClimb) * by_climbs;
      const Sums above = pass(last_);
      last_ = (by_jumps + factor(scores, kLink) * above).normalised();
      set(step, last_, above);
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
    return *reinterpret_cast<RingSlot*>(ring_ + Index{step & mask_} * slot_pitch_);
  }

  RNNT_DEVICE void set(int step, const Sums& own, const Sums& above) const {
    slot(step) = {StoredSum::of(own), StoredSum::of(above)};
  }

  RNNT_DEVICE Sums factor(const Scores& scores, int which) {
    Sums value = Sums::zero();
    if constexpr (kHoldsArcs) {
      value = scores.factors[which].template get<Number>();
    } else if (scores >= 0) {
      value = arc_factor<Number>(lattice_, which, scores, u_);
    }
    largest = fmax(largest, value.exponent);
    return value;
  }

  // Calls visit(frames, factor).
  template <class Visit>
  RNNT_DEVICE void for_each_jump(const Scores& scores, Visit visit) {
    if constexpr (kHoldsArcs) {
#pragma unroll
      for (int j = 0; j < kMostHeldJumps; ++j) {
        if (j == scratch_.jump_count) break;
        visit(scratch_.jump_frames[j], factor(scores, kFirstJump + j));
      }
    } else {
#pragma unroll 1
      for (int j = 0; j < scratch_.jump_count; ++j)
        visit(scratch_.jump_frames[j], factor(scores, kFirstJump + j));
    }
  }

  const StepLattice<Real>& lattice_;
  const StoredSum* arcs_;
  const LatticeScratch& scratch_;
  int u_;
  int mask_;
  int slot_pitch_ = thread_count() * static_cast<int>(sizeof(RingSlot));
  char* ring_;
  // From the step before: forward, the paths that have climbed to this step's cell; backward, beta.
  Sums last_ = Sums::zero();
};

// A thread to a cell, for float32: a plane for each factor. Arrays in the parameters are indexed at run time,
// so
// __grid_constant__ keeps them from being copied to local memory.
static RNNT_KERNEL(kBlock, 3) order_duration_arcs(const __grid_constant__ Transducer problem,
                                                  const __grid_constant__ LatticeScratch scratch) {
  for_each_job(ceil_div(problem.batch.cells, kBlock), [&](int64_t job) {
    const Place cell = locate(problem.batch, job * kBlock + thread_index());
    if (cell.is_padding || scratch.skips(cell.b)) return;
    const StepLattice<float> lattice(problem, scratch, cell.b);
    StoredSum* arcs = scratch.arcs + lattice.place(cell.t, cell.u);
    for (int which = 0; which < kFirstJump + scratch.jump_count; ++which)
      arcs[which * problem.batch.cells] = StoredSum::of(arc_factor<float>(lattice, which, cell.t, cell.u));
  });
}

template <class Real, bool HasStrips>
RNNT_KERNEL(kMostDurationThreads, 1)
sweep_durations(const __grid_constant__ Transducer problem, const __grid_constant__ LatticeScratch scratch,
                int directions) {
  sweep_utterances<Real>(problem, scratch, directions, /*tries_float=*/scratch.arcs != nullptr,
                         [](const StepLattice<Real>& lattice, auto number, auto forward) {
                           constexpr bool kForward = decltype(forward)::value;
                           using Lane = DurationLane<Real, decltype(number), kForward>;
                           return sweep_lanes<Lane, kForward, HasStrips>(lattice);
                         });
}

}  // namespace rnnt::gpu
