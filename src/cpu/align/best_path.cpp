#include "cpu/align/best_path.h"

#include <algorithm>
#include <cmath>

#include "core/duration_lattice.h"
#include "core/lattice.h"

namespace rnnt::cpu {
namespace {

struct Arc {
  int frames;
  int labels;
  double score;
};

// Both graphs list a cell's labels before its blanks, and the first of equal arcs is taken.
template <class Real>
struct PlainGraph : Lattice<Real> {
  using Lattice<Real>::Lattice;
  static constexpr bool kLabelMayEnd = true;

  double label_score(int t, int u) const { return this->arcs[this->cell(t, u)].label; }

  template <class Visit>
  void for_each_arc(int t, int u, const Visit& visit) const {
    const Arcs<Real> scores = this->arcs[this->cell(t, u)];
    double label = double{scores.label} + this->delay_bonus(t);
    if (this->constrained)
      label += u + 1 < this->band_end(t) ? this->arcs[this->cell(t, u + 1)].blank : -kInfinity;
    visit(Arc{this->diagonal ? 0 : 1, 1, label});
    visit(Arc{1, 0, scores.blank});
  }
};

template <class Real>
struct DurationGraph : DurationLattice<Real> {
  static constexpr bool kLabelMayEnd = false;

  DurationGraph(const Transducer& problem, int b) : DurationLattice<Real>(problem, b), plain(problem, b) {
    for (const int labels : {1, 0}) {
      for (int i = 0; i < this->arc_count(); ++i) {
        if (const DurationArc arc = this->arc(i); arc.exists && arc.labels == labels)
          kinds[kind_count++] = arc;
      }
    }
  }

  int band_begin(int /*t*/) const { return 0; }
  int band_end(int /*t*/) const { return this->labels + 1; }
  int64_t cell(int t, int u) const { return int64_t{t} * this->pitch + u; }
  double label_score(int t, int u) const { return plain.arcs[cell(t, u)].label; }

  template <class Visit>
  void for_each_arc(int t, int u, const Visit& visit) const {
    const int64_t place = this->first_cell + cell(t, u);
    const Arcs<Real> tokens = this->arcs(place);
    const double label = tokens.label + plain.delay_bonus(t);
    for (int i = 0; i < kind_count; ++i) {
      const DurationArc& arc = kinds[i];
      const double token = !arc.adds_token ? 0 : arc.labels == 1 ? label : tokens.blank;
      const double duration = arc.duration_index == DurationArc::kNoDuration
                                  ? 0
                                  : this->duration_scores(place)[arc.duration_index];
      visit(Arc{arc.frames, arc.labels, token + duration - this->problem.sigma});
    }
  }

  Lattice<Real> plain;
  DurationArc kinds[2 * RNNT_MAX_DURATIONS + 2];
  int kind_count = 0;
};

template <class Use>
void with_graph(const Transducer& problem, int b, const Use& use) {
  with_real(problem.dtype, [&](auto real) {
    using Real = decltype(real);
    if (problem.kind.has_durations()) return use(DurationGraph<Real>(problem, b));
    use(PlainGraph<Real>(problem, b));
  });
}

template <class Graph>
bool is_cell(const Graph& graph, int t, int u) {
  return t < graph.frames && u >= graph.band_begin(t) && u < graph.band_end(t);
}

// The score of the best path that begins with this arc from cell (t, u).
template <class Graph>
double score_by(const Graph& graph, const double* to_end, int t, int u, const Arc& arc) {
  t += arc.frames;
  u += arc.labels;
  if (is_cell(graph, t, u)) return arc.score + to_end[graph.cell(t, u)];
  const bool ends = t == graph.frames && u == graph.labels && (Graph::kLabelMayEnd || arc.labels == 0);
  return arc.score + (ends ? 0 : -kInfinity);  // Adding lets NaN through.
}

template <class Graph>
double fill_to_end(const Graph& graph, double* to_end, threads::Cancellation& cancellation) {
  for (int t = graph.frames - 1; t >= 0; --t) {
    if (cancellation.is_requested_at(t)) return kNaN;
    for (int u = graph.band_end(t) - 1; u >= graph.band_begin(t); --u) {
      double best = -kInfinity;
      bool is_finite = true;
      graph.for_each_arc(t, u, [&](const Arc& arc) {
        const double score = score_by(graph, to_end, t, u, arc);
        is_finite &= score < kInfinity;
        best = std::max(best, score);
      });
      if (!is_finite) return kNaN;
      to_end[graph.cell(t, u)] = best;
    }
  }
  return score_by(graph, to_end, 0, 0, Arc{0, 0, 0});
}

}  // namespace

double viterbi_backward(const Transducer& problem, int b, double* to_end,
                        threads::Cancellation& cancellation) {
  double best = 0;
  with_graph(problem, b, [&](const auto& graph) {
    best = fill_to_end(graph, to_end + problem.batch.utterances[b].first_cell, cancellation);
  });
  return best;
}

void viterbi_forward(const Transducer& problem, int b, double* from_start) {
  from_start += problem.batch.utterances[b].first_cell;
  with_graph(problem, b, [&](const auto& graph) {
    std::fill_n(from_start, int64_t{graph.frames} * graph.pitch, -kInfinity);
    if (is_cell(graph, 0, 0)) from_start[0] = 0;
    for (int t = 0; t < graph.frames; ++t) {
      for (int u = graph.band_begin(t); u < graph.band_end(t); ++u) {
        graph.for_each_arc(t, u, [&](const Arc& arc) {
          if (!is_cell(graph, t + arc.frames, u + arc.labels)) return;
          double& next = from_start[graph.cell(t + arc.frames, u + arc.labels)];
          next = std::max(next, from_start[graph.cell(t, u)] + arc.score);
        });
      }
    }
  });
}

void write_best_path(const Transducer& problem, int b, double best, const double* to_end,
                     const LabelResults& results) {
  const auto write = [&](int u, int frame, int duration, double confidence) {
    const int64_t label = int64_t{b} * problem.batch.max_labels + u;
    if (results.frames != nullptr) results.frames[label] = frame;
    if (results.durations != nullptr) results.durations[label] = duration;
    results.confidences.set(label, confidence);
  };
  for (int u = 0; u < problem.batch.max_labels; ++u) write(u, -1, -1, 0);
  if (!std::isfinite(best)) return;
  to_end += problem.batch.utterances[b].first_cell;
  with_graph(problem, b, [&](const auto& graph) {
    for (int t = 0, u = 0; u < graph.labels;) {
      Arc taken{0, 0, -kInfinity};
      graph.for_each_arc(t, u, [&](const Arc& arc) {
        const double score = score_by(graph, to_end, t, u, arc);
        if (score > taken.score) taken = {arc.frames, arc.labels, score};
      });
      if (taken.labels == 1)
        write(u, t, problem.kind.has_duration_softmax() ? taken.frames : 1,
              std::exp(graph.label_score(t, u)));
      t += taken.frames;
      u += taken.labels;
    }
  });
}

}  // namespace rnnt::cpu
