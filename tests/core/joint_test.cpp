// The fused joiner and loss, against the reference on logits made here in float64.
#include <array>
#include <cmath>
#include <memory>

#include "core/dropout.h"
#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/reference.h"

using namespace test;

namespace {

using Values = std::vector<double>;
using Four = std::array<Values, 4>;  // encoder, predictor, weight, bias

struct Model {
  Problem problem;
  rnnt_joiner joiner{sizeof joiner, RNNT_ACTIVATION_TANH, 1, 0, 0};
  std::vector<uint32_t> seed{7, 9};
  Four inputs;

  Model(Problem given, int width, Random& random) : problem(std::move(given)) {
    problem.options.input_kind = RNNT_LOGITS;
    joiner.width = width;
    const int64_t rows[] = {problem.batch() * problem.max_frames, problem.batch() * (problem.max_labels + 1),
                            problem.classes};
    for (int i = 0; i < 3; ++i)
      inputs[i] = random.normals(rows[i] * width, problem.dtype, i == 2 ? 1 / std::sqrt(width) : 1);
    inputs[3] = random.normals(problem.classes, problem.dtype);
    for (int b = 0; b < problem.batch(); ++b) {
      const Sample& sample = problem.samples[b];
      std::fill(inputs[0].begin() + encoder(b, sample.frames), inputs[0].begin() + encoder(b + 1, 0), NAN);
      const int used = static_cast<int>(sample.labels.size()) + 1;
      std::fill(inputs[1].begin() + predictor(b, used), inputs[1].begin() + predictor(b + 1, 0), HUGE_VAL);
    }
  }

  int64_t encoder(int b, int t) const { return (b * problem.max_frames + t) * joiner.width; }
  int64_t predictor(int b, int u) const { return (b * (problem.max_labels + 1) + u) * joiner.width; }

  // Calls visit(row of the logits, encoder index, predictor index, d, value, slope) for each hidden unit.
  template <class Visit>
  void for_each_unit(Visit visit) const {
    for (int64_t row = 0; row < problem.row(problem.batch(), 0, 0); ++row) {
      if (problem.is_padding(row)) continue;
      const int b = static_cast<int>(row / problem.row(1, 0, 0));
      const int t = static_cast<int>(row / problem.width() % problem.max_frames);
      const int u = static_cast<int>(row % problem.width()) +
                    (problem.band_width > 0 ? problem.samples[b].band_starts[t] : 0);
      for (uint32_t d = 0; d < joiner.width; ++d) {
        const double x = inputs[0][encoder(b, t) + d] + inputs[1][predictor(b, u) + d];
        const double values[] = {std::tanh(x), std::max(x, 0.0), x};
        const double slopes[] = {1 - values[0] * values[0], x > 0 ? 1.0 : 0.0, 1};
        const bool kept =
            rnnt::CellNoise(seed.data(), b, t, u).draw(d) >= std::floor(std::ldexp(joiner.dropout, 32));
        const double factor = kept ? 1 / (1 - joiner.dropout) : 0;
        visit(row * problem.classes, encoder(b, t) + d, predictor(b, u) + d, d,
              factor * values[joiner.activation], factor * slopes[joiner.activation]);
      }
    }
  }
};

struct Answer {
  Values costs;
  Labels outcomes;
  Labels kept_cells;
  Four gradients;
};

Answer unfused(const Model& model) {
  Problem problem = model.problem;
  const Values& weight = model.inputs[2];
  const int64_t width = model.joiner.width;
  for (int64_t i = 0; i < problem.size(); ++i)
    problem.logits[i] = model.inputs[3].empty() ? 0 : model.inputs[3][i % problem.classes];
  model.for_each_unit([&](int64_t row, int64_t, int64_t, int64_t d, double value, double) {
    for (int v = 0; v < problem.classes; ++v) problem.logits[row + v] += weight[v * width + d] * value;
  });
  const Result result = reference(problem);
  Answer answer{result.costs, result.outcomes, {}, {}};
  for (int i = 0; i < 4; ++i) answer.gradients[i].resize(model.inputs[i].size());
  model.for_each_unit(
      [&](int64_t row, int64_t encoder, int64_t predictor, int64_t d, double value, double slope) {
        for (int v = 0; v < problem.classes; ++v) {
          const double of_logit = result.gradients[row + v];
          answer.gradients[0][encoder] += of_logit * weight[v * width + d] * slope;
          answer.gradients[1][predictor] += of_logit * weight[v * width + d] * slope;
          answer.gradients[2][v * width + d] += of_logit * value;
          if (d == 0 && !model.inputs[3].empty()) answer.gradients[3][v] += of_logit;
        }
      });
  return answer;
}

struct Fused {
  const Model& model;
  Call call{model.problem, {Style::kDense, Style::kNone}};
  rnnt_joiner joiner = model.joiner;
  std::vector<std::unique_ptr<Elements>> inputs{};
  std::vector<std::unique_ptr<Elements>> gradients{};
  Array<uint32_t> seed{model.seed};
  Array<int32_t> kept_cells{model.problem.samples.size()};

  explicit Fused(const Model& model) : model(model) {
    for (const Values& values : model.inputs) {
      inputs.push_back(std::make_unique<Elements>(model.problem.dtype, values, call.guard_start));
      gradients.push_back(std::make_unique<Elements>(model.problem.dtype, values.size()));
    }
  }

  // Bit i of `wanted` asks for gradient i.
  rnnt_status invoke(int wanted = 15) {
    size_t saved_bytes = 0;
    size_t bytes = 0;
    if (const rnnt_status status =
            rnnt_joint_sizes(&joiner, &call.shape, &call.options, &saved_bytes, &bytes))
      return status;
    const Array<uint64_t> saved(saved_bytes / 8);
    const Array<char> scratch(bytes);
    const auto gradient = [&](int i) { return (wanted >> i & 1) != 0 ? gradients[i]->data() : nullptr; };
    rnnt_status status =
        rnnt_joint_forward(inputs[0]->data(), inputs[1]->data(), inputs[2]->data(), inputs[3]->data(),
                           seed.data(), call.labels.data(), call.input_lengths.data(),
                           call.label_lengths.data(), nullptr, call.band_starts.data(), call.windows.data(),
                           call.costs.data(), call.outcomes.data(), kept_cells.data(), saved.data(),
                           saved_bytes, scratch.data(), bytes, &joiner, &call.shape, &call.options);
    if (status != RNNT_SUCCESS) return status;
    status = rnnt_joint_backward(inputs[0]->data(), inputs[1]->data(), inputs[2]->data(), inputs[3]->data(),
                                 seed.data(), gradient(0), gradient(1), gradient(2), gradient(3),
                                 call.scales.data(), saved.data(), saved_bytes, scratch.data(), bytes,
                                 &joiner, &call.shape, &call.options);
    target::finish();
    return status;
  }

  Answer answer(int wanted = 15) {
    const rnnt_status status = invoke(wanted);
    INFO(rnnt_last_error());
    REQUIRE(status == RNNT_SUCCESS);
    return {call.costs.values(),
            call.outcomes.values(),
            kept_cells.values(),
            {gradients[0]->values(), gradients[1]->values(), gradients[2]->values(), gradients[3]->values()}};
  }
};

// Errors are relative to the array's largest element. Half types may round the hidden layer and the
// logits' gradient before multiplying, as an unfused layer of that type does.
void check_answer(const Model& model, const Answer& actual, const Answer& expected) {
  const int dtype = model.problem.dtype;
  const double tolerance = dtype == RNNT_FLOAT64 ? 1e-11 : dtype == RNNT_FLOAT32 ? 1e-5 : 4 * epsilon(dtype);
  const auto check = [&](const Values& a, const Values& b) {
    double largest = 1;
    for (const double value : b) largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
    CHECK(largest_difference(a, b) <= tolerance * largest);
  };
  CHECK(actual.outcomes == expected.outcomes);
  check(actual.costs, expected.costs);
  for (int i = 0; i < 4; ++i) {
    CAPTURE(i);
    check(actual.gradients[i], expected.gradients[i]);
    int nonzero_padding = 0;
    for (size_t j = 0; i < 2 && j < model.inputs[i].size(); ++j) {
      nonzero_padding += !std::isfinite(model.inputs[i][j]) && actual.gradients[i][j] != 0 ? 1 : 0;
    }
    CHECK(nonzero_padding == 0);
  }
}

void check_random(int trials, const Limits& limits, int widest) {
  for (int seed = 0; seed < trials; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = random_transducer(random, limits);
    if (seed % 2 == 1) vary_lattice(random, problem);
    Model model(problem, random.between(1, widest), random);
    model.joiner.activation = random.between(RNNT_ACTIVATION_TANH, RNNT_ACTIVATION_IDENTITY);
    model.joiner.dropout = random.pick<double>({0, 0, 0.25});
    if (random.one_in(4)) model.inputs[3].clear();
    check_answer(model, Fused(model).answer(), unfused(model));
  }
}

Model plain_model(const std::vector<std::pair<int, int>>& lengths, int classes, int width,
                  int dtype = RNNT_FLOAT32) {
  Random random(0);
  return {normal_transducer(lengths, classes, dtype), width, random};
}

}  // namespace

TEST_CASE("Joint: small shapes, with any type, activation, lattice and options") {
  check_random(120, {4, 8, 5, 9}, 20);
}

TEST_CASE("Joint: D and V around several panels, and several tiles of cells") {
  check_random(24, {3, 24, 10, 210}, 210);
}

TEST_CASE("Joint: more cells than one chunk, with and without the floor", "[large]") {
  Model model = plain_model({{350, 60}, {330, 50}}, 5, 3);
  const Answer expected = unfused(model);
  for (const double floor : {0, -1}) {
    model.problem.options.occupancy_floor = floor;
    check_answer(model, Fused(model).answer(), expected);
  }
}

TEST_CASE("Joint: equal bits at any thread count", "[small]") {
  for (const int dtype : {RNNT_FLOAT32, RNNT_BFLOAT16}) {
    Model model = plain_model({{60, 20}, {41, 25}, {3, 0}}, 101, 70, dtype);
    model.problem.options.num_threads = 1;
    const Answer expected = Fused(model).answer();
    for (const int threads : {2, 5}) {
      model.problem.options.num_threads = threads;
      const Answer actual = Fused(model).answer();
      CHECK((actual.costs == expected.costs && actual.gradients == expected.gradients));
    }
  }
}

TEST_CASE("Joint: the floor keeps the cells that it reports, and drops no more than it promises") {
  Model model = plain_model({{40, 15}}, 6, 9);
  model.problem.options.occupancy_floor = RNNT_NO_FLOOR;
  const Answer full = Fused(model).answer();
  model.problem.options.occupancy_floor = 1e-4;
  const Answer floored = Fused(model).answer();
  CHECK(floored.costs == full.costs);
  CHECK(full.kept_cells[0] == 40 * 16);
  CHECK((floored.kept_cells[0] >= 55 && floored.kept_cells[0] < 40 * 12));
  double dropped = 0;
  for (int v = 0; v < 6; ++v) dropped += std::abs(floored.gradients[3][v] - full.gradients[3][v]);
  CHECK((dropped > 0 && dropped <= 2e-4 * (full.kept_cells[0] - floored.kept_cells[0])));
}

TEST_CASE("Joint: each gradient can be left out or added to") {
  const Model model = plain_model({{6, 3}, {4, 2}}, 7, 5);
  const Answer expected = Fused(model).answer();
  for (int i = 0; i < 4; ++i) {
    Fused fused(model);
    CHECK(fused.answer(1 << i).gradients[i] == expected.gradients[i]);
    CHECK(fused.gradients[(i + 1) % 4]->untouched());
    fused.call.options.gradient_mode = RNNT_ACCUMULATE;
    Values twice = expected.gradients[i];
    for (double& value : twice) value *= 2;
    CHECK(fused.answer(1 << i).gradients[i] == twice);
  }
}

TEST_CASE("Joint: NaN reaches its own utterance and the shared layer; a masked class and no batch are fine") {
  Model model = plain_model({{6, 3}, {4, 2}}, 7, 5);
  model.problem.samples = {{6, {1, 2, 3}}, {4, {4, 5}}};
  model.inputs[3][6] = -HUGE_VAL;
  const Answer clean = Fused(model).answer();
  check_answer(model, clean, unfused(model));
  model.inputs[0][model.encoder(1, 2)] = NAN;
  const Answer spoiled = Fused(model).answer();
  CHECK(spoiled.outcomes == Labels{RNNT_OUTCOME_OK, RNNT_OUTCOME_NOT_FINITE});
  // cuBLAS may sum in another order when it is given fewer cells.
  CHECK(std::equal(&clean.gradients[0][0], &clean.gradients[0][model.encoder(1, 0)],
                   spoiled.gradients[0].begin(),
                   [](double a, double b) { return std::abs(a - b) <= (on_gpu() ? 1e-6 : 0); }));
  CHECK(std::isnan(spoiled.gradients[0][model.encoder(1, 0)]));
  CHECK(spoiled.gradients[0].back() == 0);
  CHECK(std::isnan(spoiled.gradients[2][0]));
  const Model empty = plain_model({}, 3, 2);
  CHECK(Fused(empty).answer().gradients[2] == Values(6));
}

TEST_CASE("Joint: bad input") {
  const Model model = plain_model({{6, 3}, {4, 2}}, 7, 5);
  const auto check_refused = [&](auto spoil, const std::string& text) {
    Fused fused(model);
    spoil(fused);
    CHECK(fused.invoke() != RNNT_SUCCESS);
    CAPTURE(rnnt_last_error());
    CHECK(last_error_has(text));
    CHECK(fused.call.wrote_nothing());
  };
  check_refused([](Fused& fused) { fused.joiner.width = 0; }, "width is 0");
  check_refused([](Fused& fused) { fused.joiner.activation = 3; }, "activation is 3");
  check_refused([](Fused& fused) { fused.joiner.dropout = 1; }, "dropout is 1");
  check_refused([](Fused& fused) { fused.call.options.input_kind = RNNT_LOG_PROBS; },
                "a joiner makes logits");
  check_refused([](Fused& fused) { fused.inputs[2] = std::make_unique<Elements>(RNNT_FLOAT32, 0); },
                "weight is NULL");
  if (!on_gpu())
    return check_refused([](Fused& fused) { fused.call.labels[0] = 7; }, "utterance 0, position 0 is 7");
  Fused fused(model);
  fused.call.labels[0] = 7;
  CHECK(fused.answer().outcomes == Labels{RNNT_OUTCOME_BAD_INPUT, RNNT_OUTCOME_OK});
  CHECK(std::isnan((*fused.gradients[2])[0]));
}

TEST_CASE("Joint: dropout's draws are uniform, and unrelated between neighbours and seeds", "[cpu]") {
  const uint32_t seeds[] = {0, 0, 1};
  std::array<int, 64> patterns{};
  for (int t = 0; t < 200; ++t) {
    for (uint32_t d = 0; d < 640; d += 2) {
      const auto bit = [&](int seed, int b, int frame, int u, uint32_t unit) {
        return rnnt::CellNoise(seeds + seed, b, frame, u).draw(unit) >> 31;
      };
      ++patterns[bit(0, 0, 2 * t, 0, d) | bit(1, 0, 2 * t, 0, d) << 1 | bit(0, 1, 2 * t, 0, d) << 2 |
                 bit(0, 0, 2 * t + 1, 0, d) << 3 | bit(0, 0, 2 * t, 1, d) << 4 |
                 bit(0, 0, 2 * t, 0, d + 1) << 5];
    }
  }
  // Each count has mean 1000 and deviation 31.
  for (const int count : patterns) CHECK(std::abs(count - 1000) < 140);
}
