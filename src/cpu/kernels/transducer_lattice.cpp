// RNN-T's forward-backward, a step at a time: arc scores in, costs and posteriors out (see core/lattice.h).
#include "core/lattice.h"
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/log_sums.h"
#include "cpu/kernels/rows.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

// Alpha or beta of one step.
struct Row {
  double* sums;
  Lanes lanes;
};

template <class Real>
class Sweep {
 public:
  Sweep(const Transducer& problem, const SweepTask& task)
      : problem_(problem),
        task_(task),
        lattice_(problem, task.b),
        midpoint_(lattice_.steps() / 2),
        blank_(task.lanes<Real>(2)),
        label_(task.lanes<Real>(3)) {}

  // Runs from one end to the midpoint, and keeps every row on the way if posteriors are wanted.
  void first_half() {
    if (lattice_.frames == 0) return;
    const int first = task_.forward ? 0 : lattice_.steps();
    Row row{task_.lanes<double>(0), lattice_.lanes(first)};
    fill(row.sums, row.lanes.count, -kInfinity);
    if (!task_.forward || row.lanes.first == 0) row.sums[0] = 0;
    RowStack stack = task_.own_stack();
    for (int step = first; step != midpoint_; step += task_.forward ? 1 : -1) {
      if (problem_.wants_posteriors) push(stack, row);
      gather(task_.forward ? step : step - 1);
      row = task_.forward ? step_alpha(step, row) : step_beta(step - 1, row);
    }
    push(stack, row);
    // Adding -inf turns +inf into NaN, keeps NaN, and hides every other score.
    task_.own_midpoint() = {stack, sum_of_lanes(defects_)[0] == -kInfinity};
  }

  // Runs on from the midpoint. Each new row and the other sweep's kept row give a step's posteriors.
  void second_half() {
    if (lattice_.frames == 0) {
      if (task_.forward) conclude(lattice_.log_total_without_frames());
      return;
    }
    Midpoint own = task_.own_midpoint();
    Midpoint other = task_.other_midpoint();
    Row row = pop(own.stack, midpoint_);
    const double* other_sums = pop(other.stack, midpoint_).sums;
    const double log_total =
        own.finite && other.finite ? log_dot(row.sums, other_sums, row.lanes.count) : kNaN;
    if (task_.forward) conclude(log_total + lattice_.delay_remainder());
    if (!problem_.wants_posteriors ||
        outcome_of(log_total + lattice_.delay_remainder(), kLargestTotal) != RNNT_OUTCOME_OK)
      return;

    if (task_.forward) {
      for (int step = midpoint_; step < lattice_.steps(); ++step) {
        gather(step);
        const Row next = step_alpha(step, row);
        write_posteriors(step, row, pop(other.stack, step + 1), log_total);
        row = next;
      }
    } else {
      for (int step = midpoint_ - 1; step >= 0; --step) {
        gather(step);
        const Row previous = step_beta(step, row);
        write_posteriors(step, pop(other.stack, step), row, log_total);
        row = previous;
      }
    }
  }

 private:
  using Sums = LogSums<Real>;
  static constexpr int kWidth = kLanes<Real>;
  static constexpr Real kClosed = -kInfinity;

  void conclude(double log_total) const {
    problem_.conclude<Real>(task_.b, log_total, problem_.total_is_probability());
  }

  RNNT_INLINE static void push(RowStack& stack, const Row& row) {
    copy_sums(row.sums, row.lanes.count, stack.push(row.lanes.count));
  }

  RNNT_INLINE Row pop(RowStack& stack, int step) const {
    const Lanes lanes = lattice_.lanes(step);
    return {stack.pop(lanes.count), lanes};
  }

  // The buffer that `row` is not in.
  RNNT_INLINE double* spare(const Row& row) const {
    auto* first = task_.lanes<double>(0);
    return row.sums == first ? task_.lanes<double>(1) : first;
  }

  // Calls visit(lane index, arcs) for each cell of the gathered step.
  template <class Visit>
  RNNT_INLINE void for_each_cell(int step, Visit visit) const {
    const Lanes lanes = gathered_;
    if (lattice_.starts != nullptr) {
      for (int i = 0, u = lanes.first; i < lanes.count; ++i, ++u) {
        visit(i, lattice_.arcs[lattice_.cell(lattice_.frame(step, u), u)]);
      }
      return;
    }
    Arcs<Real>* first = lattice_.arcs + lattice_.cell(lattice_.frame(step, lanes.first), lanes.first);
    const int64_t stride = lattice_.diagonal ? 1 - lattice_.pitch : 1;
#pragma GCC unroll 4
    for (int i = 0; i < lanes.count; ++i) visit(i, first[i * stride]);
  }

  // Lays a step's arc scores side by side, with -inf before and after them.
  RNNT_INLINE void gather(int step) {
    gathered_ = lattice_.lanes(step);
    Real* blank = blank_;
    Real* label = label_;
    for_each_cell(step, [&](int i, const Arcs<Real>& arcs) {
      blank[i] = arcs.blank;
      label[i] = arcs.label;
    });
    if (lattice_.windows != nullptr || lattice_.constrained) {
      for (int i = 0, u = gathered_.first; i < gathered_.count; ++i, ++u) {
        label[i] += lattice_.label_adjustment(lattice_.frame(step, u), u);
      }
    }
    store(blank - kWidth, splat(kClosed));
    store(label - kWidth, splat(kClosed));
    store(blank + gathered_.count, splat(kClosed));
    store(label + gathered_.count, splat(kClosed));
    for (int i = 0; i < gathered_.count; i += kWidth) {
      defects_ += (load(blank + i) + kClosed) + (load(label + i) + kClosed);
    }
  }

  RNNT_INLINE Sums scores(const Real* gathered, int first) const {
    return Sums::widen(load(gathered + clamped(first, -kWidth, gathered_.count)));
  }

  // alpha of the next step.
  RNNT_INLINE Row step_alpha(int step, const Row& alpha) const {
    const Row next{spare(alpha), lattice_.lanes(step + 1)};
    const double bonus = lattice_.delay_bonus(step);
    const int count = alpha.lanes.count;
    for (int i = 0, from = next.lanes.first - alpha.lanes.first; i < next.lanes.count;
         i += kWidth, from += kWidth) {
      log_add(Sums::load_within(alpha.sums, from, count) + scores(blank_, from),
              Sums::load_within(alpha.sums, from - 1, count) + (scores(label_, from - 1) + bonus))
          .store(next.sums + i);
    }
    return next;
  }

  struct Onward {
    Sums by_blank;
    Sums by_label;
  };

  // The sums of the paths from lanes [i, i + kWidth) of the gathered step to the end, by their first arc.
  RNNT_INLINE Onward onward(int step, const Row& next_beta, int i) const {
    const int to = gathered_.first - next_beta.lanes.first + i;
    return {Sums::load_within(next_beta.sums, to, next_beta.lanes.count) + Sums::widen(load(blank_ + i)),
            Sums::load_within(next_beta.sums, to + 1, next_beta.lanes.count) +
                (Sums::widen(load(label_ + i)) + lattice_.delay_bonus(step))};
  }

  // beta of this step.
  RNNT_INLINE Row step_beta(int step, const Row& next_beta) const {
    const Row beta{spare(next_beta), gathered_};
    for (int i = 0; i < beta.lanes.count; i += kWidth) {
      const Onward paths = onward(step, next_beta, i);
      log_add(paths.by_blank, paths.by_label).store(beta.sums + i);
    }
    return beta;
  }

  // Replaces the step's scores by posteriors. Every path takes one of its arcs, so dividing by their sum
  // removes the rounding that alpha and beta have accumulated.
  RNNT_INLINE void write_posteriors(int step, const Row& alpha, const Row& next_beta, double log_total) {
    Real* blank = blank_;
    Real* label = label_;
    const int count = gathered_.count;
    Vec<Real> total{};
    for (int i = 0; i < count; i += kWidth) {
      const Sums before = Sums::load_within(alpha.sums, i, count) + -log_total;
      const Onward paths = onward(step, next_beta, i);
      const Vec<Real> by_blank = posterior(before + paths.by_blank);
      const Vec<Real> by_label = posterior(before + paths.by_label);
      store(blank + i, by_blank);
      store(label + i, by_label);
      total += by_blank + by_label;
    }
    const Real sum = sum_of_lanes(total)[0];
    const Real share = sum > 0 ? 1 / sum : 0;
    for (int i = 1; lattice_.constrained && i < count; ++i) blank[i] += label[i - 1];
    for_each_cell(step, [&](int i, Arcs<Real>& arcs) { arcs = {blank[i] * share, label[i] * share}; });
  }

  const Transducer& problem_;
  const SweepTask& task_;
  const Lattice<Real> lattice_;
  const int midpoint_;
  Real* const blank_;
  Real* const label_;
  Lanes gathered_{};
  Vec<Real> defects_ = splat(kClosed);
};

}  // namespace

void transducer_first_half(const Transducer& problem, const SweepTask& task) {
  with_real(problem.dtype, [&](auto real) { Sweep<decltype(real)>(problem, task).first_half(); });
}

void transducer_second_half(const Transducer& problem, const SweepTask& task) {
  with_real(problem.dtype, [&](auto real) { Sweep<decltype(real)>(problem, task).second_half(); });
}

}  // namespace rnnt::cpu::RNNT_ISA
