// CTC's forward-backward, a frame at a time: slots of scores in, costs and slots of posteriors out.
//
// Lane i holds the blank that lies between labels i - 1 and i, and the label that the sweep meets after it.
// Entering that label from the blank or from the label before is one log-sum-exp that the blank needs too, so
// a lane takes two where the textbook takes three.
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/log_sums.h"
#include "cpu/kernels/rows.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

template <class Real>
class Sweep {
 public:
  Sweep(const Ctc& problem, const SweepTask& task)
      : problem_(problem),
        task_(task),
        labels_(problem.batch.labels_of(task.b)),
        frames_(problem.batch.utterances[task.b].frames),
        count_(problem.batch.utterances[task.b].labels),
        slots_(problem.slots_of<Real>(problem.batch.utterances[task.b].first_cell)),
        own_(task.forward ? 0 : -1),
        first_half_steps_(task.forward ? frames_ / 2 : frames_ - frames_ / 2),
        blank_sums_(task.lanes<double>(0)),
        skip_bias_(task.lanes<double>(3)),
        scores_(task.lanes<Real>(4)),
        first_slots_(task.lanes<int32_t>(5)) {}

  void first_half() {
    const int lanes = (count_ / kWidth + 1) * kWidth;
    fill(blank_sums_, lanes, -kInfinity);
    blank_sums_[task_.forward ? 0 : count_] = 0;
    for (int step = 0; step < 2; ++step) fill(label_sums(step) - 1, lanes + 2, -kInfinity);
    fill(skip_bias_, lanes, 0.0);
    for (int i = 1; i < count_; ++i) skip_bias_[i] = labels_[i] == labels_[i - 1] ? -kInfinity : 0;

    RowStack stack = task_.own_stack();
    bool finite = true;
    for (int step = 0; step < first_half_steps_; ++step) {
      const Window window = window_of(step);
      finite &= blank_score(step) < static_cast<Real>(kInfinity);
      if (!problem_.wants_posteriors) stack = task_.own_stack();
      double* row = stack.push(2 * window.count);
      // The other sweep reads the labels shifted by one lane. In this order, the read past their end lands on
      // a blank, inside the row.
      double* kept_blanks = task_.forward ? row : row + window.count;
      double* kept_labels = task_.forward ? row + window.count : row;
      advance(step, window, [&](int i, const Entered& entered) {
        entered.blank.store(kept_blanks + i);
        entered.label.store(kept_labels + i);
      });
    }
    task_.own_midpoint() = {stack, finite};
  }

  void second_half() {
    Midpoint other = task_.other_midpoint();
    double log_total = count_ == 0 && frames_ == 0 ? 0 : -kInfinity;
    if (!other.finite || !task_.own_midpoint().finite) log_total = kNaN;
    const int end = count_ > frames_ || log_total != -kInfinity ? 0 : frames_;
    for (int step = first_half_steps_; step < end; ++step) {
      const Window window = window_of(step);
      const double* row = other.stack.pop(2 * window.count);
      const double* other_blanks = task_.forward ? row + window.count : row;
      const double* other_labels = task_.forward ? row + 1 : row + window.count - 1;
      advance(step, window, [](int /*i*/, const Entered& /*entered*/) {});
      if (step == first_half_steps_) {
        log_total = add_logs(log_dot(blank_sums_ + window.first, other_blanks, window.count),
                             log_dot(label_sums(step + 1) + window.first, other_labels, window.count));
        if (!problem_.wants_posteriors || outcome_of(log_total, kLargestTotal) != RNNT_OUTCOME_OK) break;
        if (!problem_.slots_by_class()) find_first_slots();
      }
      write_posteriors(step, window, other_blanks, other_labels, log_total);
    }
    if (task_.forward) problem_.conclude<Real>(task_.b, log_total, problem_.from_logits);
  }

 private:
  using Sums = LogSums<Real>;
  static constexpr int kWidth = kLanes<Real>;

  // Whole vectors around the lanes that lie on some path. Lanes beyond them are -inf, or cannot
  // reach the end.
  struct Window {
    int first;
    int count;
  };

  // The sums that enter a lane's two states, before the frame's own score is added.
  struct Entered {
    Sums blank;
    Sums label;
  };

  RNNT_INLINE static double add_logs(double a, double b) {
    return log_add(LogSums<double>{{splat(a)}}, LogSums<double>{{splat(b)}}).part[0][0];
  }

  RNNT_INLINE int frame_of(int step) const { return task_.forward ? step : frames_ - 1 - step; }
  RNNT_INLINE Real* slots_at(int step) const { return slots_ + frame_of(step) * problem_.slot_count(); }
  RNNT_INLINE Real blank_score(int step) const { return slots_at(step)[problem_.blank_slot()]; }
  RNNT_INLINE double* label_sums(int step) const { return task_.lanes<double>(1 + step % 2); }

  RNNT_INLINE Window window_of(int step) const {
    const int t = frame_of(step);
    const int first = max(0, count_ - (frames_ - t)) / kWidth * kWidth;
    return {first, max(0, (min(count_, t + 1) / kWidth + 1) * kWidth - first)};
  }

  // Calls visit(lane of the window, slot) for each lane that has a label.
  template <class Visit>
  RNNT_INLINE void for_each_label(const Window& window, Visit visit) const {
    const int shift = window.first + own_;
    const int end = min(window.count, count_ - shift);
    const int32_t* labels = labels_;
    if (problem_.slots_by_class()) {
#pragma GCC unroll 4
      for (int i = max(0, -shift); i < end; ++i) visit(i, labels[i + shift]);
    } else {
      for (int64_t i = max(0, -shift); i < end; ++i) visit(i, i + shift + 1);
    }
  }

  // Repeated labels sum their posteriors in the first one's slot, just as when a row has a slot for each
  // class: padding decides the layout, and must not change the rounding. A path exists, so U <= T, and this
  // quadratic search costs less than a sweep.
  void find_first_slots() const {
    for (int u = 0; u < count_; ++u) {
      int first = 0;
      while (labels_[first] != labels_[u]) ++first;
      first_slots_[u] = first + 1;
    }
  }

  template <class Keep>
  RNNT_INLINE void advance(int step, const Window window, Keep keep) const {
    if (window.count == 0) return;
    Real* scores = scores_;
    const Real* slots = slots_at(step);
    scores[0] = -kInfinity;
    store(scores + window.count - kWidth, splat(static_cast<Real>(-kInfinity)));
    for_each_label(window, [=](auto i, auto slot) { scores[i] = slots[slot]; });

    const double blank_score = this->blank_score(step);
    double* blanks = blank_sums_ + window.first;
    const double* labels = label_sums(step) + window.first;
    const double* earlier_labels = task_.forward ? labels - 1 : labels + 1;
    double* next_labels = label_sums(step + 1) + window.first;
    const double* skip_bias = skip_bias_ + window.first;
    for (int i = 0; i < window.count; i += kWidth) {
      const Sums blank = Sums::load(blanks + i);
      const Sums into_blank = log_add(blank, Sums::load(earlier_labels + i));
      // A repeated label must come from the blank alone, which never exceeds the sum.
      const Sums skipping = into_blank + Sums::load(skip_bias + i);
      const Sums from_behind = Sums::of([&](int p) { return max(blank.part[p], skipping.part[p]); });
      const Sums into_label = log_add(Sums::load(labels + i), from_behind);
      keep(i, Entered{into_blank, into_label});
      (into_blank + blank_score).store(blanks + i);
      (into_label + Sums::widen(load(scores + i))).store(next_labels + i);
    }
  }

  // Every path is in one state on this frame, so dividing by the sum removes the rounding errors that alpha
  // and beta have accumulated.
  RNNT_INLINE void write_posteriors(int step, const Window window, const double* other_blanks,
                                    const double* other_labels, double log_total) const {
    Real* shares = scores_;
    const double* blanks = blank_sums_ + window.first;
    const double* labels = label_sums(step + 1) + window.first;
    Vec<Real> of_blanks{};
    Vec<Real> of_labels{};
    for (int i = 0; i < window.count; i += kWidth) {
      of_blanks += posterior(Sums::load(blanks + i) + Sums::load(other_blanks + i) + -log_total);
      const Vec<Real> label = posterior(Sums::load(labels + i) + Sums::load(other_labels + i) + -log_total);
      store(shares + i, label);
      of_labels += label;
    }
    const Real sum = sum_of_lanes(of_blanks + of_labels)[0];
    const Real share = sum > 0 ? 1 / sum : 0;
    Real* slots = slots_at(step);
    __builtin_memset(slots, 0, problem_.used_slots(count_) * sizeof(Real));
    slots[problem_.blank_slot()] = sum_of_lanes(of_blanks)[0] * share;
    if (problem_.slots_by_class()) {
      for_each_label(window, [=](auto i, auto slot) { slots[slot] += shares[i] * share; });
    } else {
      const int32_t* first_slots = first_slots_;
      for_each_label(window, [=](auto i, auto slot) { slots[first_slots[slot - 1]] += shares[i] * share; });
    }
  }

  const Ctc& problem_;
  const SweepTask& task_;
  const int32_t* const labels_;
  const int frames_;
  const int count_;  // of labels
  Real* const slots_;
  const int own_;  // lane i holds label i + own_
  const int first_half_steps_;
  double* const blank_sums_;
  double* const skip_bias_;
  Real* const scores_;
  int32_t* const first_slots_;  // for each label, the slot of the first one of its class
};

}  // namespace

void ctc_first_half(const Ctc& problem, const SweepTask& task) {
  with_real(problem.dtype, [&](auto real) { Sweep<decltype(real)>(problem, task).first_half(); });
}

void ctc_second_half(const Ctc& problem, const SweepTask& task) {
  with_real(problem.dtype, [&](auto real) { Sweep<decltype(real)>(problem, task).second_half(); });
}

}  // namespace rnnt::cpu::RNNT_ISA
