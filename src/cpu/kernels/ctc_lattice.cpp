// CTC's forward-backward: slots of scores in, costs and slots of posteriors out.
//
// Lane u holds label u and the blank before it. Entering a label from behind needs a sum that a blank needs
// too, so a lane takes two additions where the textbook takes three.
//
// Frames are taken in blocks, as many as a vector has lanes. A table then has a vector over the block's
// frames for each slot, and transposing those gives each lane its scores, with no gather. Posteriors go the
// same way back, with no scatter.
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/sweep_phases.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

template <class Real, class Number>
class Sweep {
 public:
  Sweep(const Ctc& problem, const SweepTask& task)
      : problem_(problem),
        task_(task),
        labels_(problem.batch.labels_of(task.b)),
        frames_(problem.batch.utterances[task.b].frames),
        count_(problem.batch.utterances[task.b].labels),
        lanes_(static_cast<int>(whole_vectors(count_ + 1))),
        used_slots_(problem.used_slots(count_)),
        blocks_(static_cast<int>(ceil_div(frames_, kWidth))),
        may_skip_(reinterpret_cast<Number*>(task.buffer() + int64_t{2} * lanes_)),
        lane_slots_(reinterpret_cast<int32_t*>(task.buffer() + int64_t{3} * lanes_)),
        table_(reinterpret_cast<Slot*>(task.buffer() + int64_t{4} * lanes_)) {}

  RNNT_FLAT void first_half() const {
    for (int u = 0; u < lanes_; u += kWidth) store_state(task_, u, {Sums::zero(), Sums::zero()});
    const int start = task_.forward ? 0 : count_;
    const auto is_start = iota<Number>() == static_cast<Number>(start % kWidth);
    store_state(task_, start & -kWidth, {choose(is_start, Sums::one(), Sums::zero()), Sums::zero()});
    for (int u = 0; u < lanes_; ++u) {
      may_skip_[u] = u > 0 && u < count_ && labels_[u] != labels_[u - 1] ? 1 : 0;
      lane_slots_[u] = u < count_ ? problem_.label_slot(labels_, u) : used_slots_;
    }
    table_[used_slots_] = {Sums::zero(), V{}};
    task_.forward ? keep_sums<true>() : keep_sums<false>();
  }

  // Every path is in one state on the midpoint's frame.
  double log_total() const {
    const Block block = block_at(blocks_ / 2);
    Sums total = Sums::zero();
    Sums behind = Sums::zero();
    for (int u = block.first_lane; u < block.end_lane; u += kWidth) {
      const State alpha = enter<true>(load_state(task_, u), load(may_skip_ + u) > 0, behind);
      const State beta = load_state(task_.in_direction(false), u);
      total = total + (alpha.blank * beta.blank + alpha.label * beta.label);
    }
    return log_of_total<Number>(total);
  }

  bool fits_float(double log_total, double largest_score) const {
    return rnnt::fits_float(log_total, frames_, largest_score, problem_.from_logits);
  }

  void conclude(double log_total) const { problem_.conclude<Real>(task_.b, log_total, problem_.from_logits); }

  RNNT_FLAT void second_half(double log_total) const {
    const Sums inverse = sums_of_score<Number>(-log_total);
    for (int u = 0; u < lanes_; u += kWidth) {
      const State state = load_state(task_, u);
      store_state(task_, u, {state.blank * inverse, state.label * inverse});
    }
    if (!problem_.slots_by_class()) share_slots_of_repeats();
    task_.forward ? write_posteriors<true>() : write_posteriors<false>();
  }

 private:
  using Sums = PathSums<Number>;
  using V = Vec<Number>;
  static constexpr int kWidth = kLanes<Number>;

  struct State {
    Sums blank;
    Sums label;
  };

  // Over the frames of a block. The slot after the used ones is never likely, and serves the spare lanes.
  struct Slot {
    Sums probability;
    V posterior;
  };
  static_assert(sizeof(Slot) <= kCtcSlotDoubles * sizeof(double));

  // Its lanes are whole vectors around those that a path can be in on its frames, or come from.
  struct Block {
    Real* slots;
    int frames;
    int first_lane;
    int end_lane;

    RNNT_INLINE int64_t sums() const { return int64_t{2} * frames * (end_lane - first_lane); }
    // Where the states of a vector of lanes on a frame lie among those sums.
    RNNT_INLINE int64_t place(int u, int k) const {
      return 2 * (int64_t{u - first_lane} * frames + k * kWidth);
    }
  };

  RNNT_INLINE Block block_at(int index) const {
    const int t = index * kWidth;
    const int frames = min(kWidth, frames_ - t);
    const int first = max(0, count_ - (frames_ - t) - 1) & -kWidth;
    return {problem_.slots_of<Real>(problem_.batch.utterances[task_.b].first_cell + t), frames, first,
            max(first, (min(count_, t + frames) + kWidth) & -kWidth)};
  }

  RNNT_INLINE static State load_state(double* at) {
    return {SumArray<Number>(at, kWidth).load(0), SumArray<Number>(at + kWidth, kWidth).load(0)};
  }

  RNNT_INLINE static void store_state(double* at, const State& state) {
    SumArray<Number>(at, kWidth).store(0, state.blank);
    SumArray<Number>(at + kWidth, kWidth).store(0, state.label);
  }

  RNNT_INLINE static State load_state(const SweepTask& task, int u) {
    return load_state(task.buffer() + int64_t{2} * u);
  }
  RNNT_INLINE static void store_state(const SweepTask& task, int u, const State& state) {
    store_state(task.buffer() + int64_t{2} * u, {state.blank.normalised(), state.label.normalised()});
  }

  // Where the sums that a first half kept of a block begin, given those of the blocks before it in that half.
  RNNT_INLINE double* kept_sums(bool by_forward, int64_t before, const Block& block) const {
    return task_.kept + (by_forward ? before : task_.kept_count - before - block.sums());
  }

  // The sums that enter a frame's states, before its own scores. `behind` is what the previous vector of
  // lanes passes on, and is replaced by what this one does. A repeated label must be entered from the blank
  // alone.
  template <bool Forward, class Mask>
  RNNT_INLINE static State enter(const State& state, Mask may_skip, Sums& behind) {
    const Sums received = behind;
    if constexpr (Forward) {
      behind = state.label;
      const Sums blank = state.blank + shifted<true>(behind, received);
      return {blank, state.label + choose(may_skip, blank, state.blank)};
    } else {
      const Sums blank = state.blank + state.label;
      behind = choose(may_skip, blank, state.blank);
      return {blank, state.label + shifted<false>(behind, received)};
    }
  }

  // Calls visit(first slot, count) for vectors of slots. The last may overlap the one before.
  template <class Visit>
  RNNT_INLINE void for_each_slot_vector(Visit visit) const {
    const int count = min(kWidth, used_slots_);
    for (int first = 0; first < used_slots_; first += kWidth) visit(min(first, used_slots_ - count), count);
  }

  template <class Check>
  RNNT_INLINE void fill_table(const Block& block, Check check) const {
    const int64_t pitch = problem_.slot_count();
    for_each_slot_vector([&](int first, int count) {
      V scores[kWidth];
      load_columns(block.slots + first, pitch, block.frames, count, V{}, scores);
      for (int i = 0; i < count; ++i) {
        check(scores[i]);
        table_[first + i] = {Sums::of_score(scores[i]), V{}};
      }
    });
  }

  // Takes each vector of lanes through the block's frames, with visit(lane, frame, entered, state) on each
  // and then finish(lane).
  template <bool Forward, class Visit, class Finish>
  RNNT_INLINE void advance(const Block& block, Visit visit, Finish finish) const {
    const Slot* table = table_;
    const auto* blank = reinterpret_cast<const Number*>(&table[problem_.blank_slot()].probability);
    Sums behind[kWidth];
    for (Sums& each : behind) each = Sums::zero();
    for (int done = 0; done < block.end_lane - block.first_lane; done += kWidth) {
      const int u = Forward ? block.first_lane + done : block.end_lane - kWidth - done;
      V mantissas[kWidth];
      V exponents[kWidth];
#pragma GCC unroll 16
      for (int i = 0; i < kWidth; ++i) mantissas[i] = table[lane_slots_[u + i]].probability.mantissa;
      transpose(mantissas);
#pragma GCC unroll 16
      for (int i = 0; i < kWidth; ++i) exponents[i] = table[lane_slots_[u + i]].probability.exponent;
      transpose(exponents);

      const auto may_skip = load(may_skip_ + u) > 0;
      State state = load_state(task_, u);
      for (int step = 0; step < block.frames; ++step) {
        const int k = Forward ? step : block.frames - 1 - step;
        const State entered = enter<Forward>(state, may_skip, behind[k]);
        state = {entered.blank * Sums{splat(blank[k]), splat(blank[kWidth + k])},
                 entered.label * Sums{mantissas[k], exponents[k]}};
        visit(u, k, entered, state);
      }
      store_state(task_, u, state);
      finish(u);
    }
  }

  template <bool Forward>
  RNNT_INLINE void keep_sums() const {
    const bool keeps = problem_.wants_posteriors;
    ScoreCheck<Number> check;
    int64_t before = 0;
    for (int done = 0; done < (Forward ? blocks_ / 2 : blocks_ - blocks_ / 2); ++done) {
      const Block block = block_at(Forward ? done : blocks_ - 1 - done);
      double* kept = keeps ? kept_sums(Forward, before, block) : nullptr;
      before += block.sums();
      fill_table(block, [&](V scores) { check.add_defects(scores); });
      // Not the classes that the transcript lacks: padding decides whether they have slots.
      V exponents = table_[problem_.blank_slot()].probability.exponent;
      for (int u = block.first_lane; !problem_.from_logits && u < block.end_lane; ++u)
        exponents = max(exponents, table_[lane_slots_[u]].probability.exponent);
      check.add_size((exponents + Number{1}) * static_cast<Number>(kLogOf2));
      advance<Forward>(
          block,
          [&](int u, int k, const State& entered, const State& /*state*/) {
            if (keeps) store_state(kept + block.place(u, k), entered);
          },
          [](int /*u*/) {});
    }
    task_.midpoint().largest_score = check.largest();
  }

  // Repeated labels sum their posteriors in the first one's slot, just as when a row has a slot for each
  // class: padding decides the layout, and must not change the rounding. A path exists, so U <= T, and this
  // quadratic search costs less than a sweep.
  void share_slots_of_repeats() const {
    for (int u = 0; u < count_; ++u) {
      int first = 0;
      while (labels_[first] != labels_[u]) ++first;
      lane_slots_[u] = first + 1;
    }
  }

  template <bool Forward>
  RNNT_INLINE void write_posteriors() const {
    const int begin = Forward ? blocks_ / 2 : 0;
    const int end = Forward ? blocks_ : blocks_ / 2;
    int64_t before = 0;
    for (int index = begin; index < end; ++index) before += block_at(index).sums();
    for (int done = 0; done < end - begin; ++done) {
      const Block block = block_at(Forward ? begin + done : end - 1 - done);
      before -= block.sums();
      double* kept = kept_sums(!Forward, before, block);
      fill_table(block, [](V /*scores*/) {});
      V of_blanks[kWidth] = {};  // each frame's, by lane
      V of_labels[kWidth] = {};
      V all_labels{};  // by frame
      advance<Forward>(
          block,
          [&](int u, int k, const State& /*entered*/, const State& state) {
            const State other = load_state(kept + block.place(u, k));
            of_blanks[k] += (state.blank * other.blank).value();
            of_labels[k] = (state.label * other.label).value();
          },
          [&](int u) {
            V by_frame[kWidth];
#pragma GCC unroll 16
            for (int k = 0; k < kWidth; ++k) by_frame[k] = of_labels[k];
            transpose(by_frame);
            V sum{};
#pragma GCC unroll 16
            for (int i = 0; i < kWidth; ++i) {
              table_[lane_slots_[u + i]].posterior += by_frame[i];
              sum += by_frame[i];
            }
            all_labels += sum;
          });
      const V all_blanks = reduce_each(of_blanks, [](V a, V b) { return a + b; });
      table_[problem_.blank_slot()].posterior = all_blanks;
      write_slots(block, all_blanks + all_labels);
    }
  }

  // Every path is in one state on each frame, so dividing by the frame's sum removes the rounding that alpha
  // and beta have accumulated.
  RNNT_INLINE void write_slots(const Block& block, V sums) const {
    const V shares = sums > 0 ? 1 / sums : V{};
    const int64_t pitch = problem_.slot_count();
    for_each_slot_vector([&](int first, int count) {
      store_columns(
          block.frames, count, [&](int i) { return table_[first + i].posterior * shares; },
          [&](int k) { return block.slots + k * pitch + first; });
    });
  }

  const Ctc& problem_;
  const SweepTask task_;
  const int32_t* const labels_;
  const int frames_;
  const int count_;  // of labels
  const int lanes_;
  const int used_slots_;
  const int blocks_;
  // The buffer holds the lanes' states, and then these.
  Number* const may_skip_;
  int32_t* const lane_slots_;
  Slot* const table_;
};

}  // namespace

void ctc_sweep(const Ctc& problem, const SweepTask& task) { run_phase<Sweep>(problem, task); }

}  // namespace rnnt::cpu::RNNT_ISA
