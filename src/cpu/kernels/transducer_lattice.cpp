// Forward-backward for every transducer lattice, a frame at a time with label counts as lanes: arc scores in,
// costs and posteriors out.
//
// A sweep works on a ring of rows, one for each frame that a jump can reach. The backward sweep's rows hold
// beta. The forward sweep's hold the paths that have jumped there, which the frame's chain turns into alpha.
#include "core/lattice.h"
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/label_chain.h"
#include "cpu/kernels/transducer_arcs.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

struct Lanes {
  int first;
  int count;
};

template <class Real>
RNNT_INLINE void multiply(Real* values, int64_t count, Real factor) {
  constexpr int kWidth = kLanes<Real>;
  if (count < kWidth)
    return store_first(values, load_first(values, static_cast<int>(count)) * factor, static_cast<int>(count));
  const Vec<Real> last = load(values + count - kWidth);
  for (int64_t i = 0; i < count - kWidth; i += kWidth) store(values + i, load(values + i) * factor);
  store(values + count - kWidth, last * factor);
}

template <class Real, class Number, bool HasDurations>
class Sweep {
 public:
  Sweep(const Transducer& problem, const SweepTask& task)
      : problem_(problem),
        task_(task),
        lattice_(problem, task.b),
        frames_(lattice_.frames),
        kinds_(problem, frames_),
        duration_scores_(problem.duration_scores_of<Real>(problem.batch.utterances[task.b].first_cell)),
        // A climb reads its neighbour's lane, so its row must not be the one that is being written.
        ring_rows_(kinds_.longest_jump + (kinds_.jumps_climb ? 1 : 0)),
        ring_pitch_(transducer_ring_pitch(lattice_.labels)),
        kept_pitch_(min(lattice_.pitch, lattice_.labels + 1)),
        // Whole blocks from the end; see second_half.
        midpoint_(frames_ -
                  (frames_ + kinds_.longest_jump) / (2 * kinds_.longest_jump) * kinds_.longest_jump),
        sigma_factor_(HasDurations ? sums_of_score<Number>(-problem.sigma) : Sums::one()) {}

  RNNT_FLAT void first_half() const {
    const bool forward = task_.forward;
    for (int t = 0; t < ring_rows_; ++t) {
      for (int u = 0; u < ring_pitch_; u += kWidth) ring(task_, t).store(u, Sums::zero());
    }
    const Sums start = choose(iota<Number>() == 0, Sums::one(), Sums::zero());
    ring(task_, forward ? 0 : frames_).store(forward ? 0 : lattice_.labels, start);
    if (!forward && problem_.wants_posteriors) kept(frames_).store(0, start);

    Keeping keeping;
    if (forward) {
      for (int t = 0; t < midpoint_; ++t) step_alpha(t, keeping);
    } else {
      for (int t = frames_ - 1; t >= midpoint_; --t) step_beta(t, keeping);
    }
    task_.midpoint().largest_score = keeping.check.largest();
  }

  // Every path jumps once from before the midpoint to a frame at or after it.
  double log_total() const {
    Sums total = Sums::zero();
    for (int t = midpoint_; t <= min(frames_, midpoint_ + kinds_.longest_jump - 1); ++t) {
      const Lanes band = band_of(t);
      const Array jumped = ring(task_, t).from(band.first);
      const Array beta = ring(task_.in_direction(false), t).from(band.first);
      for (int i = 0; i < band.count; i += kWidth)
        total = total + jumped.load(i) * load_within(beta, i, band.count);
    }
    return log_of_total<Number>(total);
  }

  bool fits_float(double log_total, double largest_score) const {
    const double largest_delay = max(problem_.delay_penalty, -problem_.delay_penalty) * frames_;
    const double largest_arc = (kinds_.is_tdt || lattice_.constrained ? 2 : 1) * largest_score +
                               largest_delay + max(-problem_.sigma, 0.0);
    return rnnt::fits_float(log_total, 1.0 * frames_ + lattice_.labels, largest_arc, problem_.from_logits);
  }

  void conclude(double log_total) const {
    problem_.conclude<Real>(task_.b, log_total, problem_.total_is_probability());
  }

  // Takes the frames in blocks as long as the longest jump. Every path leaves a block once, so dividing by
  // the posteriors of those jumps removes the rounding that alpha and beta have accumulated.
  RNNT_FLAT void second_half(double log_total) const {
    const Sums inverse = sums_of_score<Number>(-log_total);
    for (int t = 0; t < ring_rows_; ++t) {
      const Array row = ring(task_, t);
      for (int u = 0; u < ring_pitch_; u += kWidth) row.store(u, row.load(u) * inverse);
    }
    const int block = kinds_.longest_jump;
    if (task_.forward) {
      for (int begin = midpoint_; begin < frames_; begin += block) {
        Leaving leaving{begin + block};
        for (int t = begin; t < leaving.end; ++t) step_alpha(t, leaving);
        finish_block(begin, leaving);
      }
    } else {
      for (int end = midpoint_; end > 0; end -= block) {
        Leaving leaving{end};
        const int begin = max(0, end - block);
        for (int t = end - 1; t >= begin; --t) step_beta(t, leaving);
        finish_block(begin, leaving);
      }
    }
  }

 private:
  using Sums = PathSums<Number>;
  using Array = SumArray<Number>;
  using V = Vec<Number>;
  using Cells = CellArcs<Real, Number, HasDurations>;
  using Kinds = ArcKinds<HasDurations>;
  static constexpr int kWidth = kLanes<Number>;
  static constexpr Real kClosed = -kInfinity;

  // The state of a first half.
  struct Keeping {
    ScoreCheck<Number> check;
  };

  // The state of a second half: the posteriors of the jumps to `end` and beyond.
  struct Leaving {
    int end;
    V posteriors{};
  };

  // What a step needs of its frame.
  struct Frame {
    int t;
    int first_lane;
    int lanes;  // to write
    FrameCells<Real> cells;
    typename Cells::Factors factors;
  };

  RNNT_INLINE Lanes band_of(int t) const {
    if (t == frames_) return {lattice_.labels, 1};
    return {lattice_.band_begin(t), lattice_.band_end(t) - lattice_.band_begin(t)};
  }

  // Indexed by the label count.
  RNNT_INLINE Array ring(const SweepTask& task, int t) const {
    const int row = HasDurations ? t % ring_rows_ : t & (ring_rows_ - 1);
    return {task.buffer() + row * ring_pitch_, ring_pitch_};
  }

  // Alpha before the midpoint, and beta from there on, indexed from the start of the frame's band. Each sweep
  // fills its rows in ascending order, as whole vectors reach into the next row.
  RNNT_INLINE Array kept(int t) const {
    const int64_t first_beta = midpoint_ * kept_pitch_ + 2 * kLaneSlack;
    const int64_t first = t < midpoint_  ? kLaneSlack + t * kept_pitch_
                          : t == frames_ ? first_beta
                                         : first_beta + 1 + (frames_ - 1 - t) * kept_pitch_;
    return Array(task_.kept, task_.kept_count).from(first);
  }

  RNNT_INLINE FrameCells<Real> cells_of(int t) const {
    const int64_t first = int64_t{t} * lattice_.pitch;
    return {reinterpret_cast<Real*>(lattice_.arcs + first),
            duration_scores_ + first * Batch::even(problem_.duration_count), band_of(t).count};
  }

  RNNT_INLINE Frame frame_at(int t) const {
    const Lanes band = band_of(t);
    // A climb from the top of a band reaches one lane more.
    const int lanes = band.count + (kinds_.jumps_climb && lattice_.starts != nullptr ? 1 : 0);
    Frame frame{t, band.first, lanes, cells_of(t), {problem_.sigma != 0, sigma_factor_, sigma_factor_}};
    if (problem_.delay_penalty != 0)
      frame.factors = {true, sigma_factor_, sums_of_score<Number>(lattice_.delay_bonus(t) - problem_.sigma)};
    return frame;
  }

  template <class Half>
  RNNT_INLINE Cells arcs_at(const Frame& frame, int i, Half& half, Number blank_above) const {
    const auto check = [&]([[maybe_unused]] V scores) {
      if constexpr (std::is_same_v<Half, Keeping>) half.check.add(scores);
    };
    Cells cells(kinds_, problem_.duration_count, frame.cells, i, frame.factors, check);
    if (!HasDurations && lattice_.constrained) cells.pay_blanks_above(blank_above);
    return cells;
  }

  RNNT_INLINE Number blank_score(const Frame& frame, int64_t i) const {
    return lattice_.constrained && i < frame.cells.count ? frame.cells.arcs[2 * i] : kClosed;
  }

  // Calls visit(jump, frame that it reaches, whether it may climb). With durations, a path ends with a blank.
  template <class Visit>
  RNNT_INLINE void for_each_jump(int t, Visit visit) const {
    for (int jump = 0; jump < kinds_.jump_count(); ++jump) {
      const int to = t + (HasDurations ? kinds_.jumps[jump].frames : 1);
      if (!HasDurations || to <= frames_)
        visit(jump, to, kinds_.jumps_climb && (!HasDurations || to < frames_));
    }
  }

  // The row of each jump's frame, from the frame's first lane.
  RNNT_INLINE void find_targets(const Frame& frame, Array (&targets)[Kinds::kMostJumps]) const {
    for_each_jump(frame.t, [&](int jump, int to, bool /*climbs*/) {
      targets[jump] = ring(task_, to).from(frame.first_lane);
    });
  }

  template <class Half>
  RNNT_INLINE void step_alpha(int t, Half& half) const {
    const Frame frame = frame_at(t);
    const Array row = ring(task_, t).from(frame.first_lane);
    const Array own_kept = kept(t);
    Array targets[Kinds::kMostJumps];
    find_targets(frame, targets);
    Sums climbs_below[Kinds::kMostJumps];
    for (int jump = 0; jump < kinds_.jump_count(); ++jump) climbs_below[jump] = Sums::zero();

    LabelChain<Number, true> chain;
    Sums links_below = Sums::zero();
    for (int i = 0; i < frame.lanes; i += kWidth) {
      const Cells cells = arcs_at(frame, i, half, blank_score(frame, i + kWidth));
      Sums alpha = row.load(i);
      if (kinds_.has_links) {
        alpha = chain.next(alpha, shifted<true>(cells.link(), links_below));
        links_below = cells.link();
      } else {
        alpha = alpha.normalised();
      }
      if (HasDurations) row.store(i, Sums::zero());
      for_each_jump(t, [&](int jump, int /*to*/, bool climbs) {
        Sums paths = alpha * cells.stay(jump);
        if (climbs) {
          const Sums climbing = alpha * cells.climb(jump);
          paths = paths + shifted<true>(climbing, climbs_below[jump]);
          climbs_below[jump] = climbing;
        }
        targets[jump].store(i, HasDurations ? targets[jump].load(i) + paths : paths);
      });
      if constexpr (std::is_same_v<Half, Keeping>) {
        if (problem_.wants_posteriors) own_kept.store(i, alpha);
      } else {
        write_posteriors(t, cells, alpha, half, [&](int /*jump*/, int to, int labels) {
          const Lanes band = band_of(to);
          return load_within(kept(to), frame.first_lane + i + labels - band.first, band.count);
        });
      }
    }
  }

  template <class Half>
  RNNT_INLINE void step_beta(int t, Half& half) const {
    const Frame frame = frame_at(t);
    const Array row = ring(task_, t).from(frame.first_lane);
    const Array own_kept = kept(t);
    Array targets[Kinds::kMostJumps];
    find_targets(frame, targets);

    LabelChain<Number, false> chain;
    Sums beta_above = Sums::zero();
    Number blank_above = kClosed;  // read before its posterior replaces it
    for (int i = (frame.lanes - 1) & -kWidth; i >= 0; i -= kWidth) {
      const Cells cells = arcs_at(frame, i, half, blank_above);
      blank_above = blank_score(frame, i);
      cells.prefetch_before();
      Sums beta = Sums::zero();
      for_each_jump(t, [&](int jump, int /*to*/, bool climbs) {
        Sums paths = cells.stay(jump) * targets[jump].load(i);
        if (climbs) paths = paths + cells.climb(jump) * targets[jump].load(i + 1);
        beta = HasDurations ? beta + paths : paths;
      });
      beta = kinds_.has_links ? chain.next(beta, cells.link()) : beta.normalised();
      if constexpr (std::is_same_v<Half, Keeping>) {
        if (problem_.wants_posteriors) own_kept.store(i, beta);
      } else {
        write_posteriors(t, cells, load_within(own_kept, i, frame.cells.count), half,
                         [&](int jump, int to, int labels) {
                           return to == t ? shifted<false>(beta, beta_above) : targets[jump].load(i + labels);
                         });
      }
      row.store(i, beta);
      beta_above = beta;
    }
  }

  // beta_at(jump, frame, labels) is beta where an arc lands. It or alpha has been divided by the total.
  template <class BetaAt>
  RNNT_INLINE void write_posteriors(int t, const Cells& cells, const Sums& alpha, Leaving& leaving,
                                    BetaAt beta_at) const {
    typename Cells::Posteriors posteriors(cells);
    if (kinds_.has_links) posteriors.set_link((alpha * cells.link() * beta_at(0, t, 1)).value());
    for_each_jump(t, [&](int jump, int to, bool climbs) {
      const V of_stay = (alpha * cells.stay(jump) * beta_at(jump, to, 0)).value();
      const V of_climb = climbs ? (alpha * cells.climb(jump) * beta_at(jump, to, 1)).value() : V{};
      posteriors.add_jump(jump, of_stay, of_climb);
      if (!HasDurations || to >= leaving.end) leaving.posteriors += of_stay + of_climb;
    });
    posteriors.write(problem_.from_logits);
  }

  RNNT_INLINE void finish_block(int begin, const Leaving& leaving) const {
    const Number sum = sum_of_lanes(leaving.posteriors)[0];
    const auto share = static_cast<Real>(sum > 0 ? 1 / sum : 0);
    for (int t = begin; t < leaving.end; ++t) {
      const FrameCells<Real> cells = cells_of(t);
      // A label also used the blank of the cell above.
      for (int64_t i = 1; lattice_.constrained && i < cells.count; ++i)
        cells.arcs[2 * i] += cells.arcs[2 * i - 1];
      multiply(cells.arcs, int64_t{2} * cells.count, share);
      if (HasDurations)
        multiply(cells.duration_scores, Batch::even(problem_.duration_count) * cells.count, share);
    }
  }

  const Transducer& problem_;
  const SweepTask task_;
  const Lattice<Real> lattice_;
  const int frames_;
  const Kinds kinds_;
  Real* const duration_scores_;
  const int ring_rows_;
  const int64_t ring_pitch_;
  const int64_t kept_pitch_;
  const int midpoint_;
  const Sums sigma_factor_;
};

template <class Real, class Number>
using TwoArcSweep = Sweep<Real, Number, false>;
template <class Real, class Number>
using DurationSweep = Sweep<Real, Number, true>;

}  // namespace

void transducer_sweep(const Transducer& problem, const SweepTask& task) {
  if (problem.kind.has_durations()) return run_phase<DurationSweep>(problem, task);
  run_phase<TwoArcSweep>(problem, task);
}

}  // namespace rnnt::cpu::RNNT_ISA
