// The arcs that leave a vector of a transducer's cells, in any lattice: scores in, posteriors out.
//
// An arc either keeps its frame, and is then a label and a link of the frame's chain, or it jumps to a later
// frame. A jump stays on its row of labels, as a blank does, or climbs to the next.
#pragma once

#include "core/transducer.h"
#include "cpu/kernels/rows.h"
#include "cpu/kernels/sweep_phases.h"

namespace rnnt::cpu::RNNT_ISA {

// The arcs of a lattice kind, for an utterance of some length. See core/duration_lattice.h for the durations.
template <bool HasDurations>
struct ArcKinds {
  static constexpr int kNoDuration = -1;
  static constexpr int kMostJumps = HasDurations ? RNNT_MAX_DURATIONS + 1 : 1;

  struct Jump {
    int frames;
    int duration_index;
  };

  bool has_links;
  bool jumps_climb;
  bool is_tdt;
  int link_duration_index = kNoDuration;
  int longest_jump;
  Jump jumps[kMostJumps];

  RNNT_INLINE ArcKinds(const Transducer& problem, int frames)
      : has_links(problem.kind.label_keeps_frame),
        jumps_climb(!problem.kind.label_keeps_frame),
        is_tdt(HasDurations && problem.kind.has_duration_softmax()),
        longest_jump(HasDurations ? problem.longest_jump(frames) : 1) {
    if (!is_tdt) jumps[jump_count_++] = {1, kNoDuration};
    if constexpr (HasDurations) {
      has_links = !is_tdt;
      jumps_climb = is_tdt;
      for (int i = 0; i < problem.duration_count; ++i) {
        const int duration = problem.durations[i];
        if (duration == 0) has_links = true, link_duration_index = i;
        if (duration == 0 || duration > frames) continue;
        jumps[jump_count_++] = {duration, i};
      }
    }
  }

  RNNT_INLINE int jump_count() const { return HasDurations ? jump_count_ : 1; }

 private:
  int jump_count_ = 0;
};

// One frame's part of the saved state.
template <class Real>
struct FrameCells {
  Real* arcs;  // pairs
  Real* duration_scores;
  int count;
};

// The cells [first, first + kLanes) of a frame. Those past its end have no arcs.
template <class Real, class Number, bool HasDurations>
class CellArcs {
 public:
  using Sums = PathSums<Number>;
  using V = Vec<Number>;
  using Kinds = ArcKinds<HasDurations>;

  // What sigma and the delay penalty multiply arcs by.
  struct Factors {
    bool apply;
    Sums of_blank;
    Sums of_label;
  };

  // check(scores) sees every score.
  template <class Check>
  RNNT_INLINE CellArcs(const Kinds& kinds, int duration_count, const FrameCells<Real>& frame, int first,
                       const Factors& factors, Check check)
      : kinds_(kinds),
        factors_(factors),
        duration_count_(duration_count),
        pitch_(static_cast<int>(Batch::even(duration_count))),
        count_(min(kWidth, frame.count - first)),
        arcs_(frame.arcs + int64_t{2} * first),
        duration_scores_(frame.duration_scores + int64_t{pitch_} * first) {
    V blank;
    V label;
    load_pairs(arcs_, count_, blank, label);
    if (count_ < kWidth) blank = closed_past_end(blank), label = closed_past_end(label);
    check(blank);
    check(label);
    blank_ = Sums::of_score(blank);
    label_ = Sums::of_score(label);
    if (factors.apply) blank_ = blank_ * factors.of_blank, label_ = label_ * factors.of_label;
    if constexpr (HasDurations) read_durations(check);
  }

  // In the constrained lattice. `score` is the blank's of the cell after the last lane's.
  RNNT_INLINE void pay_blanks_above(Number score) {
    label_ = label_ * shifted<false>(blank_, Sums::of_score(splat(score)));
  }

  // For the backward sweep, whose order of reading the processor does not foresee.
  RNNT_INLINE void prefetch_before() const {
    constexpr int kCells = 64;
    prefetch(arcs_, -kCells * int64_t{sizeof(Arcs<Real>)});
    const int bytes = pitch_ * static_cast<int>(sizeof(Real));
    for (int line = 0; HasDurations && line < kWidth * bytes; line += kLineBytes)
      prefetch(duration_scores_, line - kCells * bytes);
  }

  RNNT_INLINE Sums link() const { return with_duration(label_, kinds_.link_duration_index); }
  RNNT_INLINE Sums climb(int jump) const { return with_duration(label_, kinds_.jumps[jump].duration_index); }

  RNNT_INLINE Sums stay(int jump) const {
    const int index = kinds_.jumps[jump].duration_index;
    return with_duration(is_big_blank(index) ? factors_.of_blank : blank_, index);
  }

  // Collects the arcs' posteriors by score, and then replaces the scores.
  class Posteriors {
   public:
    RNNT_INLINE explicit Posteriors(const CellArcs& cells) : cells_(cells) {
      for (int i = 0; HasDurations && i < cells.pitch_; ++i) durations_[i] = V{};
    }

    RNNT_INLINE void set_link(V posterior) {
      label_ = posterior;
      if (HasDurations && cells_.kinds_.is_tdt) durations_[cells_.kinds_.link_duration_index] -= posterior;
    }

    RNNT_INLINE void add_jump(int jump, V of_stay, V of_climb) {
      const int index = cells_.kinds_.jumps[jump].duration_index;
      if (!cells_.is_big_blank(index)) blank_ += of_stay;
      label_ += of_climb;
      if (HasDurations && index != Kinds::kNoDuration) durations_[index] -= of_stay + of_climb;
    }

    RNNT_INLINE void write(bool from_logits) {
      store_pairs(cells_.arcs_, cells_.count_, blank_, label_);
      if constexpr (HasDurations) {
        if (cells_.kinds_.is_tdt && from_logits) differentiate_durations();
        write_durations();
      }
    }

   private:
    // Backpropagates through the durations' softmax, starting from minus their posteriors. A confident
    // duration gets minus the sum of the others; see kConfidentSum.
    RNNT_INLINE void differentiate_durations() {
      constexpr auto kConfident = static_cast<Number>(1 / kConfidentSum);
      V probabilities[kMostDurations];
      V others{};
      for (int i = 0; i < cells_.duration_count_; ++i) {
        probabilities[i] = cells_.durations_[i].value();
        durations_[i] = fma(probabilities[i], blank_ + label_, durations_[i]);
        others += probabilities[i] > kConfident ? V{} : durations_[i];
      }
      for (int i = 0; i < cells_.duration_count_; ++i)
        durations_[i] = probabilities[i] > kConfident ? V{} - others : durations_[i];
    }

    RNNT_INLINE void write_durations() const {
      for (int first = 0; first < cells_.pitch_; first += kWidth) {
        store_columns(
            cells_.count_, min(kWidth, cells_.pitch_ - first), [&](int i) { return durations_[first + i]; },
            [&](int cell) { return cells_.duration_scores_ + cell * cells_.pitch_ + first; });
      }
    }

    const CellArcs& cells_;
    V blank_{};
    V label_{};
    V durations_[HasDurations ? RNNT_MAX_DURATIONS : 1];
  };

 private:
  static constexpr int kWidth = kLanes<Number>;
  static constexpr int kMostDurations = HasDurations ? RNNT_MAX_DURATIONS : 1;

  RNNT_INLINE bool is_big_blank(int duration_index) const {
    return HasDurations && !kinds_.is_tdt && duration_index != Kinds::kNoDuration;
  }

  RNNT_INLINE V closed_past_end(V scores) const {
    return iota<Number>() < static_cast<Number>(count_) ? scores : Sums::zero().exponent;
  }

  RNNT_INLINE Sums with_duration(const Sums& token, int index) const {
    if (!HasDurations || index == Kinds::kNoDuration) return token;
    return token * durations_[index];
  }

  template <class Check>
  RNNT_INLINE void read_durations(Check check) {
    for (int first = 0; first < duration_count_; first += kWidth) {
      const int count = min(kWidth, duration_count_ - first);
      V scores[kWidth];
      load_columns(duration_scores_ + first, pitch_, count_, count, Sums::zero().exponent, scores);
      for (int i = 0; i < count; ++i) {
        check(scores[i]);
        durations_[first + i] = Sums::of_score(scores[i]);
      }
    }
  }

  const Kinds& kinds_;
  const Factors& factors_;
  int duration_count_;
  int pitch_;  // of the duration scores
  int count_;
  Real* arcs_;
  Real* duration_scores_;
  Sums blank_;
  Sums label_;
  Sums durations_[kMostDurations];
};

}  // namespace rnnt::cpu::RNNT_ISA
