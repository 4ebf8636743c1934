#include "support/joint_compare.h"

#include <cmath>

#include "support/catch.h"

namespace test {
namespace {

struct Tolerance {
  double cost;           // relative
  double cost_per_step;  // of a path
  double gradient;       // relative to the largest element
  double roundings;      // of a gradient to its type, by both sides together
};

Tolerance of_float_logits(const Expected& expected, double drift, double roundings) {
  // Two logits compete, and each is a sum that was rounded a few times. That error is relative in a
  // probability.
  const double of_logits = 0x1p-22 * expected.largest_logit;
  return {1e-6 + of_logits, 3e-7, 1e-5 + of_logits + drift, roundings};
}

double largest_finite(const Values& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  return largest;
}

void check_costs(const Model& model, const Answer& actual, const Answer& expected,
                 const Tolerance& tolerance) {
  CHECK(actual.outcomes == expected.outcomes);
  for (int b = 0; b < model.problem.batch(); ++b) {
    const Sample& sample = model.problem.samples[b];
    const double cost = expected.costs[b];
    const double steps = sample.frames + static_cast<double>(sample.labels.size());
    const double allowed = tolerance.cost * std::max(1.0, std::abs(cost)) + tolerance.cost_per_step * steps;
    CAPTURE(b, cost, actual.costs[b] - cost, allowed);
    CHECK((std::isfinite(cost) ? std::abs(actual.costs[b] - cost) <= allowed : actual.costs[b] == cost));
  }
}

// `margins` are added to what `tolerance` allows each element.
void check_gradient(const Model& model, int input, const Values& actual, const Values& expected,
                    const Values& margins, const Tolerance& tolerance) {
  REQUIRE(actual.size() == expected.size());
  const double of_sums = tolerance.gradient * std::max(1.0, largest_finite(expected));
  const double rounding = tolerance.roundings * epsilon(model.problem.dtype) / 2;
  for (size_t i = 0; i < actual.size(); ++i) {
    const bool is_padding = input <= kPredictor && !std::isfinite(model.inputs[input][i]);
    const double error = of_sums + margins[i];
    const double allowed = is_padding ? 0 : error + rounding * (std::abs(expected[i]) + error);
    if (std::abs(actual[i] - expected[i]) <= allowed) continue;
    FAIL_CHECK("element " << i << " of gradient " << input << " is " << actual[i] << ", not " << expected[i]
                          << ": off by " << actual[i] - expected[i] << ", of " << allowed << " allowed");
    return;
  }
}

}  // namespace

double floor_bound(const Model& model, const Answer& actual) {
  const Problem& problem = model.problem;
  // TDT's durations have a softmax of their own, which doubles the plain bound.
  const double weight =
      1 + problem.options.fastemit_lambda + (problem.options.lattice == RNNT_LATTICE_TDT ? 1 : 0);
  double bound = 0;
  for (int b = 0; b < problem.batch(); ++b) {
    const double scale = problem.scales.empty() ? 1 : std::abs(problem.scales[b]);
    bound += 2 * std::max(problem.options.occupancy_floor, 0.0) * weight * scale *
             (model.cells(b) - actual.kept_cells[b]);
  }
  return bound;
}

void check_answer(const Model& model, const Answer& actual, const Expected& expected, double drift) {
  const Tolerance tolerance = model.problem.dtype == RNNT_FLOAT64 ? Tolerance{1e-11, 0, 1e-11, 1}
                                                                  : of_float_logits(expected, drift, 1);
  check_costs(model, actual, expected, tolerance);
  const double through_weights = largest_finite(model.inputs[kWeight]) / (1 - model.joiner.dropout);
  const double floor_factors[] = {through_weights, through_weights, expected.largest_hidden, 1};
  for (int i = 0; i < 4; ++i) {
    const double dropped = floor_bound(model, actual) * floor_factors[i];
    Values margins = expected.tie_margins[i];
    for (double& margin : margins) margin += dropped;
    check_gradient(model, i, actual.gradients[i], expected.gradients[i], margins, tolerance);
  }
}

Answer check_against_unfused(Model model) {
  const Expected expected = unfused(model);
  Answer actual = JointCall(model).answer();
  check_answer(model, actual, expected);
  return actual;
}

Answer check_bounded(Model model, double drift) {
  const Expected expected = unfused(model);
  Answer bounded = JointCall(model).answer();
  check_answer(model, bounded, expected, drift);

  const Answer counted = JointCall(model).forward_by_table();
  CHECK((counted.costs == bounded.costs && counted.kept_cells == bounded.kept_cells));
  bounded.full_rows = counted.full_rows;
  for (int b = 0; b < model.problem.batch(); ++b) {
    CHECK(bounded.kept_cells[b] <= bounded.full_rows[b]);
    CHECK(bounded.full_rows[b] <= model.cells(b));
  }

  // On the CPU the full rows have the same bits in both, so only the bound's 2^-24 and the sweeps' rounding
  // differ. cuBLAS may sum a row in another order when it is given fewer.
  const Tolerance tolerance = on_gpu() ? of_float_logits(expected, drift, 2) : Tolerance{0x1p-22, 0, 1e-6, 2};
  model.joiner.every_row = 1;
  const Answer full = JointCall(model).answer();
  INFO("against every row");
  check_costs(model, bounded, full, tolerance);
  for (int i = 0; i < 4; ++i)
    check_gradient(model, i, bounded.gradients[i], full.gradients[i], expected.tie_margins[i], tolerance);
  return bounded;
}

}  // namespace test
