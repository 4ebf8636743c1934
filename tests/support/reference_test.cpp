// The reference judges the library, so it is judged here by enumeration and finite differences.
#include "support/reference.h"

#include <cmath>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"

using namespace test;

namespace {

using Combine = double (*)(double, double);

// The probability of finishing from (t, u), walking every path separately.
double walk(const Problem& problem, const std::vector<double>& log_probs, int t, int u, Combine combine) {
  const Sample& sample = problem.samples[0];
  const rnnt_options& options = problem.options;
  const int labels = static_cast<int>(sample.labels.size());
  if (t == sample.frames) return u == labels ? 1 : 0;
  const auto probability = [&](int at, int v) {
    const int j = at - (problem.band_width > 0 ? sample.band_starts[t] : 0);
    return j < 0 || j >= problem.width() ? 0
                                         : std::exp(log_probs[problem.row(0, t, j) * problem.classes + v]);
  };
  const double by_blank = probability(u, options.blank) * walk(problem, log_probs, t + 1, u, combine);
  if (u == labels) return by_blank;
  if (problem.restricted && (t < sample.windows[2L * u] || t > sample.windows[2L * u + 1])) return by_blank;
  double label =
      probability(u, sample.labels[u]) * std::exp(options.delay_penalty * (0.5 * (sample.frames - 1) - t));
  if (options.lattice == RNNT_LATTICE_CONSTRAINED) label *= probability(u + 1, options.blank);
  return combine(by_blank, label * walk(problem, log_probs,
                                        options.lattice == RNNT_LATTICE_REGULAR ? t : t + 1, u + 1, combine));
}

double walk_durations(const Problem& problem, const std::vector<double>& log_probs, int t, int u,
                      Combine combine) {
  const Sample& sample = problem.samples[0];
  const rnnt_options& options = problem.options;
  const bool is_done = u == static_cast<int>(sample.labels.size());
  if (t >= sample.frames) return t == sample.frames && is_done ? 1 : 0;
  const auto p = [&](int v) { return std::exp(log_probs[problem.row(0, t, u) * problem.classes + v]); };
  const auto blank = [&](int frames) {
    return frames == 0 ? 0 : walk_durations(problem, log_probs, t + frames, u, combine);
  };
  const auto label = [&](int frames) {
    return is_done || t + frames >= sample.frames
               ? 0
               : p(sample.labels[u]) * walk_durations(problem, log_probs, t + frames, u + 1, combine);
  };
  const bool is_tdt = options.lattice == RNNT_LATTICE_TDT;
  double total = is_tdt ? 0 : combine(p(options.blank) * blank(1), label(0));
  for (int i = 0; i < options.duration_count; ++i) {
    const int frames = options.durations[i];
    total = combine(
        total, is_tdt ? p(problem.tokens() + i) * combine(p(options.blank) * blank(frames), label(frames))
                      : p(options.blank - 1 - i) * blank(frames));
  }
  return total * std::exp(-options.sigma);
}

// Walks every sequence of classes, and keeps those that collapse to the transcript.
double walk_ctc(const Problem& problem, const std::vector<double>& log_probs, int t, int previous,
                Labels text, Combine combine) {
  if (t == problem.samples[0].frames) return text == problem.samples[0].labels ? 1 : 0;
  double total = 0;
  for (int v = 0; v < problem.classes; ++v) {
    const bool emits = v != previous && v != problem.options.blank;
    if (emits) text.push_back(v);
    total = combine(total, std::exp(log_probs[t * problem.classes + v]) *
                               walk_ctc(problem, log_probs, t + 1, v, text, combine));
    if (emits) text.pop_back();
  }
  return total;
}

double enumerate(const Problem& problem, Combine combine) {
  const std::vector<double> log_probs = log_probabilities(problem, 0);
  if (problem.options.lattice >= RNNT_LATTICE_TDT)
    return std::log(walk_durations(problem, log_probs, 0, 0, combine));
  return std::log(problem.is_ctc ? walk_ctc(problem, log_probs, 0, -1, {}, combine)
                                 : walk(problem, log_probs, 0, 0, combine));
}

Problem small_problem(int seed) {
  Random random(seed);
  Problem problem = (seed % 3 == 2 ? random_ctc : random_transducer)(random, {1, 5, 4, 4});
  if (seed % 3 == 1) vary_lattice(random, problem);
  if (seed % 6 == 0) add_durations(random, problem);
  problem.scales.clear();
  problem.options.clamp = problem.options.fastemit_lambda = problem.options.zero_infinity = 0;
  return problem;
}

}  // namespace

TEST_CASE("The reference equals the sum, and the best, of enumerated paths", "[reference]") {
  for (int seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    const Problem problem = small_problem(seed);
    const double total = enumerate(problem, [](double a, double b) { return a + b; });
    const double best = enumerate(problem, [](double a, double b) { return std::max(a, b); });
    CHECK(largest_difference({reference(problem).costs[0], best_path_score(problem, 0)}, {-total, best}) <
          1e-11);
  }
}

TEST_CASE("The reference's gradient equals finite differences", "[reference]") {
  constexpr double kStep = 1e-5;
  for (int seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Problem problem = small_problem(seed);
    const Result exact = reference(problem);
    if (exact.outcomes[0] != RNNT_OUTCOME_OK) continue;
    std::vector<double> differences;
    for (double& logit : problem.logits) {
      const double original = logit;
      logit = original + kStep;
      const double above = reference(problem).costs[0];
      logit = original - kStep;
      differences.push_back((above - reference(problem).costs[0]) / (2 * kStep));
      logit = original;
    }
    CHECK(largest_difference(differences, exact.gradients) < 1e-7);
  }
}
