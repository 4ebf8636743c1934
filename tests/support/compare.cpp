#include "support/compare.h"

#include <cmath>

#include "support/catch.h"
#include "support/reference.h"

namespace test {
namespace {

double difference(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isnan(a - b) ? HUGE_VAL : std::abs(a - b);
}

}  // namespace

double largest_difference(const std::vector<double>& a, const std::vector<double>& b) {
  REQUIRE(a.size() == b.size());
  double largest = 0;
  for (size_t i = 0; i < a.size(); ++i) largest = std::max(largest, difference(a[i], b[i]));
  return largest;
}

void check_cost(double actual, double published) {
  CAPTURE(actual, published);
  CHECK(difference(actual, published) <= 1e-6 * std::abs(published) + 5e-7);
}

void check_close(const Problem& problem, const Result& actual, const Result& expected, const Style& style) {
  const bool is_double = problem.dtype == RNNT_FLOAT64;
  CHECK(actual.outcomes == expected.outcomes);
  for (int b = 0; b < problem.batch(); ++b) {
    const double cost = expected.costs[b];
    CAPTURE(b, cost, actual.costs[b]);
    const double size = std::isfinite(cost) ? std::max(1.0, std::abs(cost)) : 0;
    CHECK(difference(actual.costs[b], cost) <= (is_double ? 1e-11 : 1e-6) * size);
  }
  if (style.gradient == Style::kNone) return;

  const double prior = style.gradient == Style::kAccumulate ? Call::kPrior : 0;
  const double rounding = epsilon(problem.dtype) / 2;
  for (int64_t row = 0; row < problem.row(problem.batch(), 0, 0); ++row) {
    const int64_t b = row / problem.row(1, 0, 0);
    const double scale = problem.scales.empty() ? 1 : std::max(1.0, std::abs(problem.scales[b]));
    const bool is_zero = problem.is_padding(row) || expected.outcomes[b] == RNNT_OUTCOME_NO_PATH;
    for (int64_t i = row * problem.classes; i < (row + 1) * problem.classes; ++i) {
      const double wanted = expected.gradients[i];
      const double allowed = (is_double ? 1e-11 : 1e-5) * scale + rounding * std::abs(wanted + prior);
      if (difference(actual.gradients[i], wanted) > (is_zero ? 0 : allowed)) {
        FAIL("gradient of utterance " << b << ", row " << row << ", class " << i % problem.classes << " is "
                                      << actual.gradients[i] << ", not " << wanted);
      }
    }
  }
}

void check_against_reference(const Problem& problem, const Style& style) {
  check_close(problem, run(problem, style), reference(problem), style);
}

void check_known(const Problem& problem, double cost) {
  const Result expected = reference(problem);
  Problem capped = problem;
  for (const int level : kernel_levels()) {
    CAPTURE(level);
    capped.options.max_kernels = level;
    const Result result = run(capped);
    check_cost(result.costs[0], cost);
    check_close(problem, result, expected);
  }
}

void check_identical(const Result& a, const Result& b) {
  CHECK(a.outcomes == b.outcomes);
  CHECK(largest_difference(a.costs, b.costs) == 0);
  CHECK(largest_difference(a.gradients, b.gradients) == 0);
}

Result only(const Problem& problem, const Result& result, int b) {
  const auto first = result.gradients.begin();
  return {
      {result.costs[b]},
      {result.outcomes[b]},
      {first + problem.row(b, 0, 0) * problem.classes, first + problem.row(b + 1, 0, 0) * problem.classes}};
}

}  // namespace test
