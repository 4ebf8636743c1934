#include "support/joint_reference.h"

#include <cmath>

#include "core/dropout.h"
#include "support/reference.h"

namespace test {
namespace {

// Whether the engine rounds the hidden layer and the logits' gradient to the dtype before it multiplies them.
bool rounds_factors(const Problem& problem) {
  if (on_gpu()) return element_bytes(problem.dtype) == 2;
  const int best = kernel_levels().back();
  const int cap = problem.options.max_kernels;
  return problem.dtype == RNNT_BFLOAT16 &&
         (cap == RNNT_KERNELS_BEST ? best : std::min(cap, best)) == RNNT_KERNELS_AVX512_BF16;
}

// As round_to, for a number that is scaled into the type's normal range first.
double round_digits(int dtype, double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(round_to(dtype, fraction), exponent);
}

// One hidden unit of one cell.
struct Unit {
  int64_t encoder;  // these three are indices
  int64_t predictor;
  int64_t d;
  double value;
  double derivative;
  bool is_near_tie;
};

struct Cell {
  int64_t row;
  int b;
  int u;
  std::vector<Unit> units;
};

// The value and the derivative.
std::pair<double, double> activate(int activation, double x) {
  switch (activation) {
    case RNNT_ACTIVATION_TANH: return {std::tanh(x), 1 - std::tanh(x) * std::tanh(x)};
    case RNNT_ACTIVATION_RELU: return {std::max(x, 0.0), x > 0 ? 1 : 0};
    case RNNT_ACTIVATION_SIGMOID: return {1 / (1 + std::exp(-x)), 1 / (2 + 2 * std::cosh(x))};
    case RNNT_ACTIVATION_GELU: {
      const double below = std::erfc(-x / std::sqrt(2.0)) / 2;
      return {x * below, below + x * std::exp(-x * x / 2) / std::sqrt(2 * std::acos(-1.0))};
    }
    case RNNT_ACTIVATION_LEAKY_RELU: return {x > 0 ? x : x / 100, x > 0 ? 1 : 0.01};
    default: return {x, 1};
  }
}

void round_unit(const Model& model, double activated, double factor, Unit& unit) {
  const int dtype = model.problem.dtype;
  // For ReLU and the identity these are the engine's own float operations, so even exact ties go the same
  // way.
  unit.value = round_to(dtype, static_cast<float>(activated) * static_cast<float>(factor));
  const int activation = model.joiner.activation;
  if (activation == RNNT_ACTIVATION_RELU || activation == RNNT_ACTIVATION_IDENTITY) return;
  // Twice the error of a float activation. A flip that is hardly larger than that is just more such error.
  const double error = 0x1p-21 * factor * std::max(1.0, std::abs(activated));
  const double value = activated * factor;
  unit.is_near_tie = round_to(dtype, value + error) - round_to(dtype, value - error) > 4 * error;
}

std::vector<Cell> hidden_layer(const Model& model, bool rounds) {
  const Problem& problem = model.problem;
  const rnnt_joiner& joiner = model.joiner;
  std::vector<Cell> cells;
  for (int64_t row = 0; row < problem.row(problem.batch(), 0, 0); ++row) {
    if (problem.is_padding(row)) continue;
    const int b = static_cast<int>(row / problem.row(1, 0, 0));
    const int t = static_cast<int>(row / problem.width() % problem.max_frames);
    const int u = static_cast<int>(row % problem.width()) +
                  (problem.band_width > 0 ? problem.samples[b].band_starts[t] : 0);
    const rnnt::CellNoise noise(model.seed.data(), b, t, u);
    Cell& cell = cells.emplace_back(Cell{row, b, u, {}});
    for (uint32_t d = 0; d < joiner.width; ++d) {
      Unit unit{model.encoder(b, t) + d, model.predictor(b, u) + d, d, 0, 0, false};
      const double x = model.inputs[kEncoder][unit.encoder] + model.inputs[kPredictor][unit.predictor];
      const auto [value, derivative] = activate(joiner.activation, x);
      const bool kept = noise.draw(d) >= std::floor(std::ldexp(joiner.dropout, 32));
      const double factor = kept ? 1 / (1 - joiner.dropout) : 0;
      unit.value = factor * value;
      unit.derivative = factor * derivative;
      if (rounds) round_unit(model, value, factor, unit);
      cell.units.push_back(unit);
    }
  }
  return cells;
}

std::vector<Cell> hidden_layer_without_ties(Model& model, bool rounds) {
  const int dtype = model.problem.dtype;
  for (;;) {
    std::vector<Cell> cells = hidden_layer(model, rounds);
    bool moved = false;
    for (const Cell& cell : cells) {
      for (const Unit& unit : cell.units) {
        if (!unit.is_near_tie) continue;
        double& input = model.inputs[kEncoder][unit.encoder];
        input = round_to(dtype, input + epsilon(dtype) * std::max(1.0, std::abs(input)));
        moved = true;
      }
    }
    if (!moved) return cells;
  }
}

Problem with_logits(const Model& model, const std::vector<Cell>& cells) {
  Problem problem = model.problem;
  problem.logits.assign(problem.size(), 0);
  for (const Cell& cell : cells) {
    for (int v = 0; v < problem.classes; ++v) {
      double logit = model.inputs[kBias].empty() ? 0 : model.inputs[kBias][v];
      for (const Unit& unit : cell.units)
        logit += model.inputs[kWeight][v * model.joiner.width + unit.d] * unit.value;
      // The library promises that a mask of -1e30 means what -inf means.
      problem.logits[cell.row * problem.classes + v] = logit < -1e29 ? -HUGE_VAL : logit;
    }
  }
  return problem;
}

// How far apart the roundings of a logit's gradient can be, given its error in float. That error is relative,
// except at a class of an arc, whose gradient is a difference of probabilities.
double tie_margin(const Problem& problem, const Cell& cell, int v, double gradient) {
  const rnnt_options& options = problem.options;
  const Labels& labels = problem.samples[cell.b].labels;
  const bool is_of_arc = v >= problem.tokens() ||
                         (v <= options.blank && v >= options.blank - options.duration_count) ||
                         (cell.u < static_cast<int>(labels.size()) && v == labels[cell.u]);
  const double scale = problem.scales.empty() ? 1 : std::abs(problem.scales[cell.b]);
  const double error = 1e-4 * std::abs(gradient) + (is_of_arc ? 1e-5 * scale : 0);
  const double spread =
      round_digits(problem.dtype, gradient + error) - round_digits(problem.dtype, gradient - error);
  return std::min(spread, epsilon(problem.dtype) * std::abs(gradient));
}

}  // namespace

Problem with_logits(const Model& model) { return with_logits(model, hidden_layer(model, false)); }

Expected unfused(Model& model) {
  const Problem& problem = model.problem;
  const bool rounds = rounds_factors(problem);
  const std::vector<Cell> cells = hidden_layer_without_ties(model, rounds);
  const Problem dense = with_logits(model, cells);
  const Result result = reference(dense);
  Expected expected;
  expected.costs = result.costs;
  expected.outcomes = result.outcomes;
  for (int i = 0; i < 4; ++i) {
    expected.gradients[i].assign(model.inputs[i].size(),
                                 problem.options.gradient_mode == RNNT_ACCUMULATE ? Call::kPrior : 0);
    expected.tie_margins[i].resize(model.inputs[i].size());
  }
  for (const Cell& cell : cells) {
    for (const Unit& unit : cell.units)
      expected.largest_hidden = std::max(expected.largest_hidden, std::abs(unit.value));
    for (int v = 0; v < problem.classes; ++v) {
      const double exact = result.gradients[cell.row * problem.classes + v];
      if (std::abs(exact) > 1e-3)
        expected.largest_logit =
            std::max(expected.largest_logit, std::abs(dense.logits[cell.row * problem.classes + v]));
      const double gradient = rounds ? round_digits(problem.dtype, exact) : exact;
      const double margin = rounds ? tie_margin(problem, cell, v, exact) : 0;
      const auto add = [&](int input, int64_t index, double factor) {
        expected.gradients[input][index] += gradient * factor;
        expected.tie_margins[input][index] += margin * std::abs(factor);
      };
      for (const Unit& unit : cell.units) {
        const int64_t weight = v * model.joiner.width + unit.d;
        add(kEncoder, unit.encoder, model.inputs[kWeight][weight] * unit.derivative);
        add(kPredictor, unit.predictor, model.inputs[kWeight][weight] * unit.derivative);
        add(kWeight, weight, unit.value);
      }
      if (model.inputs[kBias].empty()) continue;
      // The GPU sums the bias's gradient in the weights' product. The CPU sums it before it rounds.
      if (on_gpu()) {
        add(kBias, v, 1);
      } else {
        expected.gradients[kBias][v] += exact;
      }
    }
  }
  return expected;
}

}  // namespace test
