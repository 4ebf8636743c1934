// Forward-backward for TDT and multi-blank, a frame at a time with label counts as lanes (see
// core/duration_lattice.h).
//
// Arcs jump over the midpoint, so the two sweeps cannot meet there. In first_half each runs the whole way,
// and in second_half each turns half of the frames into posteriors.
#include "core/duration_lattice.h"

#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/log_sums.h"
#include "cpu/kernels/rows.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

template <class Real>
class Sweep {
 public:
  Sweep(const Transducer& problem, const SweepTask& task)
      : problem_(problem), task_(task), lattice_(problem, task.b), lanes_(lattice_.labels + 1) {}

  void first_half() {
    if (!task_.forward) {
      for (int t = lattice_.frames - 1; t >= 0; --t) step_beta(t);
      task_.own_midpoint().finite = sum_of_lanes(defects_)[0] == kClosed;
    } else if (problem_.wants_posteriors && lattice_.frames > 0) {
      for (double* sum = alpha(0); sum != beta(0); ++sum) *sum = -kInfinity;
      alpha(0)[0] = 0;
      for (int t = 0; t < lattice_.frames; ++t) step_alpha(t);
    }
  }

  void second_half() {
    double log_total = lattice_.frames > 0 ? beta(0)[0] : lattice_.labels == 0 ? 0 : -kInfinity;
    if (!(task_.forward ? task_.other_midpoint() : task_.own_midpoint()).finite) log_total = kNaN;
    if (task_.forward) problem_.conclude<Real>(task_.b, log_total, problem_.total_is_probability());
    if (!problem_.wants_posteriors || outcome_of(log_total, kLargestTotal) != RNNT_OUTCOME_OK) return;
    const int middle = lattice_.frames / 2;
    for (int t = task_.forward ? 0 : middle; t < (task_.forward ? middle : lattice_.frames); ++t)
      write_posteriors(t, log_total);
  }

 private:
  using Sums = LogSums<Real>;
  static constexpr int kWidth = kLanes<Real>;
  static constexpr Real kClosed = -kInfinity;

  RNNT_INLINE double* alpha(int t) const { return task_.stacks_begin + int64_t{t} * lanes_; }
  // After a gap, as vectors read past the last alpha while another thread writes the first beta.
  RNNT_INLINE double* beta(int t) const { return alpha(lattice_.frames + t) + kLaneSlack; }

  // A plane is one score for every lane of a frame: the blank's, the label's, then each duration's.
  RNNT_INLINE Real* scores(int plane) const { return task_.lanes<Real>(1 + plane); }
  RNNT_INLINE Real* posteriors(int plane) const { return scores(2 + problem_.duration_count + plane); }

  RNNT_INLINE void gather(int t) {
    const int64_t first = lattice_.cell(t, 0);
    const int64_t pitch = Batch::even(problem_.duration_count);
    for (int plane = 0; plane < 2 + problem_.duration_count; ++plane) {
      const Real* from =
          plane < 2 ? &lattice_.arcs(first).blank + plane : lattice_.duration_scores(first) + plane - 2;
      const int64_t stride = plane < 2 ? 2 : pitch;
      Real* to = scores(plane);
      for (int u = 0, end = lanes_; u < end; ++u) to[u] = from[u * stride];
      store(to - kWidth, splat(kClosed));
      store(to + lanes_, splat(kClosed));
      for (int u = 0; u < lanes_; u += kWidth) defects_ += load(to + u) + kClosed;
    }
  }

  // The scores of the arc from lanes [u, u + kWidth), with u >= -1.
  RNNT_INLINE Sums score(const DurationArc& arc, int u) const {
    const Vec<Real> token = arc.adds_token ? load(scores(arc.labels) + u) : Vec<Real>{};
    return Sums::widen(arc.duration_index >= 0 ? token + load(scores(2 + arc.duration_index) + u) : token) +
           -problem_.sigma;
  }

  // Calls visit(arc) for the arcs that leave frame t for a later frame, or end a path.
  template <class Visit>
  RNNT_INLINE void for_each_arc(int t, int fewest_frames, Visit visit) const {
    for (int index = 0; index < lattice_.arc_count(); ++index) {
      const DurationArc arc = lattice_.arc(index);
      if (arc.exists && arc.frames >= fewest_frames &&
          (t + arc.frames < lattice_.frames || lattice_.ends_path(arc, t)))
        visit(arc);
    }
  }

  // beta where the arc from lanes [u, u + kWidth) lands.
  RNNT_INLINE Sums landing(const DurationArc& arc, int t, int u) const {
    if (!lattice_.ends_path(arc, t)) return Sums::load_within(beta(t + arc.frames), u + arc.labels, lanes_);
    return Sums::of([&](int p) {
      return iota<double>() + static_cast<double>(u + p * Sums::kHalf) == static_cast<double>(lattice_.labels)
                 ? Doubles{}
                 : splat(-kInfinity);
    });
  }

  RNNT_INLINE void add_to(double* row, int u, const Sums& paths) const {
    log_add(Sums::load_within(row, u, lanes_), paths).store_first(row + u, lanes_ - u);
  }

  // Labels of duration 0 make each lane depend on the one before. A parallel prefix scan, which doubles its
  // reach in each pass, keeps that in vectors: `links` holds the score of crossing `reach` lanes.
  RNNT_INLINE void chain_labels(double* row) const {
    for (int index = 0; index < lattice_.arc_count(); ++index) {
      const DurationArc arc = lattice_.arc(index);
      if (!arc.exists || arc.frames > 0) continue;
      auto* links = task_.lanes<double>(0);
      for (int u = 0; u < lanes_; u += kWidth) score(arc, task_.forward ? u - 1 : u).store(links + u);
      const int last = (lanes_ - 1) / kWidth * kWidth;
      for (int reach = 1; reach < lanes_; reach *= 2) {
        for (int i = 0; i <= last; i += kWidth) {
          const int u = task_.forward ? last - i : i;
          const int from = task_.forward ? u - reach : u + reach;
          const Sums link = Sums::load(links + u);
          add_to(row, u, Sums::load_within(row, from, lanes_) + link);
          (link + Sums::load_within(links, from, lanes_)).store(links + u);
        }
      }
    }
  }

  RNNT_INLINE void step_alpha(int t) {
    gather(t);
    chain_labels(alpha(t));
    for_each_arc(t, 1, [&](const DurationArc& arc) {
      for (int u = 0; u < lanes_ && !lattice_.ends_path(arc, t); u += kWidth) {
        add_to(alpha(t + arc.frames), u,
               Sums::load_within(alpha(t), u - arc.labels, lanes_) + score(arc, u - arc.labels));
      }
    });
  }

  RNNT_INLINE void step_beta(int t) {
    gather(t);
    double* row = beta(t);
    for (int u = 0; u < lanes_; ++u) row[u] = -kInfinity;
    for_each_arc(t, 1, [&](const DurationArc& arc) {
      for (int u = 0; u < lanes_; u += kWidth) add_to(row, u, landing(arc, t, u) + score(arc, u));
    });
    chain_labels(row);
  }

  // Backpropagates through the durations' softmax, in lanes [u, u + kWidth), starting from minus their
  // posteriors. A confident duration gets minus the sum of the others; see kConfidentSum.
  RNNT_INLINE void differentiate_durations(int u) const {
    constexpr auto kConfident = static_cast<Real>(kConfidentScore);
    const Vec<Real> occupancy = load(posteriors(0) + u) + load(posteriors(1) + u);
    Vec<Real> others{};
    for (int plane = 2; plane < 2 + problem_.duration_count; ++plane) {
      const Vec<Real> score = load(scores(plane) + u);
      const Vec<Real> gradient = fma(exp(score), occupancy, load(posteriors(plane) + u));
      store(posteriors(plane) + u, gradient);
      others += score > kConfident ? Vec<Real>{} : gradient;
    }
    for (int plane = 2; plane < 2 + problem_.duration_count; ++plane)
      store(posteriors(plane) + u,
            load(scores(plane) + u) > kConfident ? Vec<Real>{} - others : load(posteriors(plane) + u));
  }

  RNNT_INLINE void write_posteriors(int t, double log_total) {
    const int count = problem_.duration_count;
    gather(t);
    for (int plane = 0; plane < 2 + count; ++plane) fill(posteriors(plane), lanes_, Real{0});
    for_each_arc(t, 0, [&](const DurationArc& arc) {
      for (int u = 0; u < lanes_; u += kWidth) {
        const Vec<Real> share = posterior<Real>(Sums::load_within(alpha(t), u, lanes_) + score(arc, u) +
                                                landing(arc, t, u) + -log_total);
        if (arc.adds_token) store(posteriors(arc.labels) + u, load(posteriors(arc.labels) + u) + share);
        if (arc.duration_index >= 0)
          store(posteriors(2 + arc.duration_index) + u, load(posteriors(2 + arc.duration_index) + u) - share);
      }
    });
    for (int u = 0; problem_.kind.has_duration_softmax() && problem_.from_logits && u < lanes_; u += kWidth)
      differentiate_durations(u);
    const int64_t first = lattice_.cell(t, 0);
    for (int duration_index = 0; duration_index < count; ++duration_index) {
      const Real* gradients = posteriors(2 + duration_index);
      Real* to = lattice_.duration_scores(first) + duration_index;
      for (int u = 0, end = lanes_; u < end; ++u) to[u * Batch::even(count)] = gradients[u];
    }
    for (int u = 0; u < lanes_; ++u) lattice_.arcs(first + u) = {posteriors(0)[u], posteriors(1)[u]};
  }

  const Transducer& problem_;
  const SweepTask& task_;
  const DurationLattice<Real> lattice_;
  const int lanes_;
  Vec<Real> defects_ = splat(kClosed);
};

}  // namespace

void duration_first_half(const Transducer& problem, const SweepTask& task) {
  with_real(problem.dtype, [&](auto real) { Sweep<decltype(real)>(problem, task).first_half(); });
}

void duration_second_half(const Transducer& problem, const SweepTask& task) {
  with_real(problem.dtype, [&](auto real) { Sweep<decltype(real)>(problem, task).second_half(); });
}

}  // namespace rnnt::cpu::RNNT_ISA
