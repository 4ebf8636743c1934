#include "support/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace test {
namespace {

// Its log-score is `bonus` plus up to two entries of the log-probabilities.
struct Arc {
  int from;
  int to;
  int64_t entry;
  int64_t second_entry = -1;
  double bonus = 0;
  double weight = 1;  // of `entry` in the gradient
};

// Arcs are in order of `from`, and lead to higher nodes. Paths run from node 0 to `last`.
struct Graph {
  std::vector<Arc> arcs;
  int nodes;
  int last;
};

// What the options and the offsets add to an arc's score.
double bonus_of(const Problem& problem, const Sample& sample, int t, int u, bool is_label) {
  const size_t arc = (t * (sample.labels.size() + 1) + u) * 2 + (is_label ? 1 : 0);
  const double bonus = (sample.offsets.empty() ? 0 : sample.offsets[arc]) - problem.options.sigma;
  if (!is_label) return bonus;
  if (problem.restricted && (t < sample.windows[2L * u] || t > sample.windows[2L * u + 1])) return -HUGE_VAL;
  return bonus + problem.options.delay_penalty * ((sample.frames - 1) / 2.0 - t);
}

Graph transducer_graph(const Problem& problem, const Sample& sample) {
  const rnnt_options& options = problem.options;
  const int labels = static_cast<int>(sample.labels.size());
  const auto node = [&](int t, int u) { return t * (labels + 1) + u; };
  const auto entry = [&](int t, int u, int v) -> int64_t {
    const int j = u - (problem.band_width > 0 ? sample.band_starts[t] : 0);
    return j >= 0 && j < problem.width() ? problem.row(0, t, j) * problem.classes + v : -1;
  };
  Graph graph{{}, node(sample.frames, labels) + 1, node(sample.frames, labels)};
  for (int t = 0; t < sample.frames; ++t) {
    for (int u = 0; u <= labels; ++u) {
      if (entry(t, u, 0) < 0) continue;
      graph.arcs.push_back({node(t, u), node(t + 1, u), entry(t, u, options.blank), -1,
                            bonus_of(problem, sample, t, u, false)});
      if (u == labels) continue;
      Arc label{node(t, u), node(options.lattice == RNNT_LATTICE_REGULAR ? t : t + 1, u + 1),
                entry(t, u, sample.labels[u])};
      label.bonus = bonus_of(problem, sample, t, u, true);
      label.weight = 1 + options.fastemit_lambda;
      if (options.lattice == RNNT_LATTICE_CONSTRAINED) {
        label.second_entry = entry(t, u + 1, options.blank);
        if (label.second_entry < 0) continue;
        label.bonus += bonus_of(problem, sample, t, u + 1, false);
      }
      graph.arcs.push_back(label);
    }
  }
  return graph;
}

Graph duration_graph(const Problem& problem, const Sample& sample) {
  const rnnt_options& options = problem.options;
  const int labels = static_cast<int>(sample.labels.size());
  const int last = sample.frames * (labels + 1) + labels;
  Graph graph{{}, last + 1, last};
  for (int from = 0; from < sample.frames * (labels + 1); ++from) {
    const int t = from / (labels + 1);
    const int u = from % (labels + 1);
    const int64_t row = problem.row(0, t, u) * problem.classes;
    const auto add = [&](int frames, bool is_label, int blank, int64_t second_entry) {
      if (is_label ? u == labels || t + frames >= sample.frames : frames == 0 || t + frames > sample.frames)
        return;
      graph.arcs.push_back({from, from + frames * (labels + 1) + (is_label ? 1 : 0),
                            row + (is_label ? sample.labels[u] : blank), second_entry,
                            bonus_of(problem, sample, t, u, is_label),
                            is_label ? 1 + options.fastemit_lambda : 1});
    };
    for (int i = 0; i < options.duration_count; ++i) {
      if (options.lattice == RNNT_LATTICE_MULTI_BLANK) {
        add(options.durations[i], false, options.blank - 1 - i, -1);
      } else {
        for (const bool is_label : {false, true})
          add(options.durations[i], is_label, options.blank, row + problem.tokens() + i);
      }
    }
    for (int frames = 0; frames < 2 && options.lattice == RNNT_LATTICE_MULTI_BLANK; ++frames)
      add(frames, frames == 0, options.blank, -1);
  }
  return graph;
}

// The nodes after a frame are the states: 2i for the blank before label i, 2i + 1 for label i. Paths
// start in the first blank before any frame, and arcs with no score join the two ways to end.
Graph ctc_graph(const Problem& problem, const Sample& sample) {
  const int states = 2 * static_cast<int>(sample.labels.size()) + 1;
  const auto class_of = [&](int state) {
    return state % 2 == 1 ? sample.labels[state / 2] : problem.options.blank;
  };
  const int last = (sample.frames + 1) * states;
  Graph graph{{}, last + 1, last};
  for (int t = 0; t < sample.frames; ++t) {
    for (int from = 0; from < states; ++from) {
      for (int to = from; to < std::min(from + 3, states); ++to) {
        if (to == from + 2 && class_of(to) == class_of(from)) continue;
        graph.arcs.push_back(
            {t * states + from, (t + 1) * states + to, int64_t{t} * problem.classes + class_of(to)});
      }
    }
  }
  for (int node = last - std::min(states, 2); node < last; ++node) graph.arcs.push_back({node, last, -1});
  return graph;
}

Graph graph_of(const Problem& problem, int b) {
  if (problem.options.lattice >= RNNT_LATTICE_TDT) return duration_graph(problem, problem.samples[b]);
  return (problem.is_ctc ? ctc_graph : transducer_graph)(problem, problem.samples[b]);
}

double score_of(const Arc& arc, const std::vector<double>& log_probs) {
  return arc.bonus + (arc.entry < 0 ? 0 : log_probs[arc.entry]) +
         (arc.second_entry < 0 ? 0 : log_probs[arc.second_entry]);
}

void log_softmax(double* row, int count) {
  const double peak = *std::max_element(row, row + count);
  if (peak == -HUGE_VAL) return;
  double sum = 0;
  for (int v = 0; v < count; ++v) sum += std::exp(row[v] - peak);
  const double log_sum = std::log(sum);
  for (int v = 0; v < count; ++v) row[v] = row[v] - peak - log_sum;
}

void log_softmax_backward(const double* log_probs, double* gradient, int count) {
  const double total = std::accumulate(gradient, gradient + count, 0.0);
  for (int v = 0; total != 0 && v < count; ++v) gradient[v] -= std::exp(log_probs[v]) * total;
}

// Returns log P, and subtracts the posteriors from `gradient`.
double sum_paths(const Graph& graph, const std::vector<double>& log_probs, double* gradient) {
  const auto score = [&](const Arc& arc) { return score_of(arc, log_probs); };
  std::vector<double> alpha(graph.nodes, -HUGE_VAL);
  std::vector<double> beta = alpha;
  alpha[0] = beta[graph.last] = 0;
  for (const Arc& arc : graph.arcs) alpha[arc.to] = log_add(alpha[arc.to], alpha[arc.from] + score(arc));
  const double total = alpha[graph.last];
  if (total == -HUGE_VAL) return total;
  for (auto arc = graph.arcs.rbegin(); arc != graph.arcs.rend(); ++arc) {
    const double onward = score(*arc) + beta[arc->to];
    beta[arc->from] = log_add(beta[arc->from], onward);
    const double posterior = std::exp(alpha[arc->from] + onward - total);
    if (arc->entry >= 0) gradient[arc->entry] -= arc->weight * posterior;
    if (arc->second_entry >= 0) gradient[arc->second_entry] -= posterior;
  }
  return total;
}

}  // namespace

double log_add(double a, double b) {
  return std::max(a, b) == -HUGE_VAL ? a : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

std::vector<double> log_probabilities(const Problem& problem, int b) {
  const auto first = problem.logits.begin();
  std::vector<double> scores(first + problem.row(b, 0, 0) * problem.classes,
                             first + problem.row(b + 1, 0, 0) * problem.classes);
  for (size_t i = 0; problem.options.input_kind == RNNT_LOGITS && i < scores.size(); i += problem.classes) {
    log_softmax(&scores[i], problem.tokens());
    if (problem.tokens() < problem.classes)
      log_softmax(&scores[i + problem.tokens()], problem.classes - problem.tokens());
  }
  return scores;
}

double best_path_score(const Problem& problem, int b) {
  const std::vector<double> log_probs = log_probabilities(problem, b);
  const Graph graph = graph_of(problem, b);
  std::vector<double> best(graph.nodes, -HUGE_VAL);
  best[0] = 0;
  for (const Arc& arc : graph.arcs)
    best[arc.to] = std::max(best[arc.to], best[arc.from] + score_of(arc, log_probs));
  return best[graph.last];
}

Result reference(const Problem& problem) {
  const rnnt_options& options = problem.options;
  Result result;
  result.gradients.resize(problem.size());
  for (int b = 0; b < problem.batch(); ++b) {
    const std::vector<double> log_probs = log_probabilities(problem, b);
    double* gradient = result.gradients.data() + problem.row(b, 0, 0) * problem.classes;
    const double total = sum_paths(graph_of(problem, b), log_probs, gradient);
    const bool has_path = total > -HUGE_VAL;
    result.costs.push_back(has_path || options.zero_infinity == 0 ? -total : 0);
    result.outcomes.push_back(has_path ? RNNT_OUTCOME_OK : RNNT_OUTCOME_NO_PATH);
    for (size_t i = 0; options.input_kind == RNNT_LOGITS && i < log_probs.size(); i += problem.classes) {
      const int tokens = problem.tokens();
      log_softmax_backward(&log_probs[i], gradient + i, tokens);
      log_softmax_backward(&log_probs[i] + tokens, gradient + i + tokens, problem.classes - tokens);
    }
    for (size_t i = 0; i < log_probs.size(); ++i) {
      if (options.clamp > 0 && static_cast<int>(i % problem.classes) < problem.tokens())
        gradient[i] = std::clamp(gradient[i], -options.clamp, options.clamp);
      if (!problem.scales.empty()) gradient[i] *= problem.scales[b];
    }
  }
  return result;
}

}  // namespace test
