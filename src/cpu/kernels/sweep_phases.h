// What the sweeps of all lattices do alike: the checks of the scores, the meeting, and the choice of sums.
#pragma once

#include <initializer_list>

#include "core/loss.h"
#include "cpu/kernels/path_sums.h"

namespace rnnt::cpu::RNNT_ISA {

// Finds Midpoint::largest_score.
template <class Number>
class ScoreCheck {
 public:
  RNNT_INLINE void add(Vec<Number> scores) {
    add_size(scores);
    add_defects(scores);
  }

  RNNT_INLINE void add_size(Vec<Number> scores) { largest_ = max(largest_, scores); }
  // Adding to -inf turns +inf into NaN, keeps NaN, and hides every other score.
  RNNT_INLINE void add_defects(Vec<Number> scores) { defects_ += scores; }

  RNNT_INLINE double largest() const {
    return sum_of_lanes(defects_)[0] == kClosed ? max_of_lanes(largest_)[0] : kNaN;
  }

 private:
  static constexpr Number kClosed = -kInfinity;

  Vec<Number> largest_{};
  Vec<Number> defects_ = splat(kClosed);
};

// Sweep<Real, Number> takes Real scores, and sums in Number. It has first_half(), second_half(log_total), and
// for the forward task log_total(), fits_float(log_total, largest_score) and conclude(log_total).
template <template <class, class> class Sweep, class Real, class Problem>
void meet(const Problem& problem, const SweepTask& task) {
  const SweepTask backward = task.in_direction(false);
  const Sweep<Real, Real> sweep(problem, task);
  Midpoint& midpoint = task.midpoint();
  const bool is_finite = midpoint.largest_score >= 0 && backward.midpoint().largest_score >= 0;
  const double largest = rnnt::max(midpoint.largest_score, backward.midpoint().largest_score);
  midpoint.log_total = is_finite ? sweep.log_total() : kNaN;
  midpoint.needs_float64 = sizeof(Real) == 4 && is_finite && !sweep.fits_float(midpoint.log_total, largest);
  if (midpoint.needs_float64) {
    for (const SweepTask* half : {&task, &backward}) Sweep<Real, double>(problem, *half).first_half();
    midpoint.log_total = Sweep<Real, double>(problem, task).log_total();
  }
  sweep.conclude(midpoint.log_total);
}

template <template <class, class> class Sweep, class Problem>
void run_phase(const Problem& problem, const SweepTask& task) {
  with_real(problem.dtype, [&](auto real) {
    using Real = decltype(real);
    if (task.phase == SweepPhase::kFirstHalf) return Sweep<Real, Real>(problem, task).first_half();
    if (task.phase == SweepPhase::kMeeting) return meet<Sweep, Real>(problem, task);
    const Midpoint& meeting = task.in_direction(true).midpoint();
    if (outcome_of(meeting.log_total, kLargestTotal) != RNNT_OUTCOME_OK) return;
    if (meeting.needs_float64) return Sweep<Real, double>(problem, task).second_half(meeting.log_total);
    Sweep<Real, Real>(problem, task).second_half(meeting.log_total);
  });
}

}  // namespace rnnt::cpu::RNNT_ISA
