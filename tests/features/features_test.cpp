// Random chains of feature transforms, against their definitions and finite differences in float64.
#include <cmath>
#include <memory>

#include "rnnt_features.h"
#include "support/catch.h"
#include "support/compare.h"

using namespace test;

namespace {

using Values = std::vector<double>;
using Frames = std::vector<Values>;

struct Plan {
  int kind;
  Labels indices;
};

Frames apply(const Plan& step, const double* values, const Frames& in) {
  Frames out = in;
  const int length = static_cast<int>(in.size());
  for (int t = 0; t < length; ++t) {
    double square = 0;
    for (const double x : in[t]) square += x * x;
    if (step.kind <= RNNT_STEP_COPY) out[t].clear();
    for (const int index : step.indices) {
      const Values& frame = in[std::clamp(t + index, 0, length - 1)];
      step.kind == RNNT_STEP_COPY ? out[t].push_back(in[t][index])
                                  : void(out[t].insert(out[t].end(), frame.begin(), frame.end()));
    }
    for (size_t d = 0; d < in[t].size(); ++d) {
      if (step.kind == RNNT_STEP_LENGTH_NORM && square > 0) out[t][d] /= std::sqrt(square);
      if (step.kind == RNNT_STEP_ADD_SHIFT) out[t][d] += values[d];
      if (step.kind == RNNT_STEP_RESCALE) out[t][d] *= values[d];
    }
  }
  return out;
}

struct Case {
  std::unique_ptr<rnnt_transform, decltype(&rnnt_transform_destroy)> transform{nullptr,
                                                                               rnnt_transform_destroy};
  std::vector<Plan> steps;
  Values parameters;
  Labels lengths;
  int frames;
  int input_dim;
  int output_dim;
  Values input;
  Values upstream;
  rnnt_options options = default_options();

  Case(Random& random, const Labels& kinds, Labels given_lengths, int frames, int dim)
      : lengths(std::move(given_lengths)), frames(frames), input_dim(dim), output_dim(dim) {
    rnnt_transform* created = nullptr;
    REQUIRE(rnnt_transform_create(dim, &created) == RNNT_SUCCESS);
    transform.reset(created);
    for (const int kind : kinds) {
      Plan plan{kind, Labels(kind > RNNT_STEP_COPY ? 0 : random.between(1, kind == RNNT_STEP_COPY ? 9 : 3))};
      for (int32_t& index : plan.indices)
        index = kind == RNNT_STEP_COPY ? random.between(0, output_dim - 1) : random.between(-7, 7);
      const Values values = random.normals(kind >= RNNT_STEP_ADD_SHIFT ? output_dim : 0, RNNT_FLOAT32);
      const std::vector<float> floats(values.begin(), values.end());
      const rnnt_step step{sizeof step, kind, static_cast<int32_t>(plan.indices.size() + values.size()), 1};
      REQUIRE(rnnt_transform_append(created, &step, plan.indices.data(), floats.data()) == RNNT_SUCCESS);
      output_dim = kind == RNNT_STEP_SPLICE ? output_dim * step.count
                   : kind == RNNT_STEP_COPY ? step.count
                                            : output_dim;
      parameters.insert(parameters.end(), values.begin(), values.end());
      steps.push_back(plan);
    }
    input = padded(random, input_dim);
    upstream = padded(random, output_dim);
  }

  Values padded(Random& random, int dim) const {
    Values values = random.normals(static_cast<int64_t>(lengths.size()) * frames * dim, RNNT_FLOAT32);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<int>(i / dim % frames) < lengths[i / dim / frames] ? values[i] : NAN;
    return values;
  }

  Values expected_output() const {
    Values output;
    for (size_t b = 0; b < lengths.size(); ++b) {
      Frames utterance;
      for (int t = 0; t < lengths[b]; ++t)
        utterance.emplace_back(&input[(b * frames + t) * input_dim],
                               &input[(b * frames + t) * input_dim] + input_dim);
      const double* values = parameters.data();
      for (const Plan& step : steps) {
        utterance = apply(step, values, utterance);
        values += step.kind >= RNNT_STEP_ADD_SHIFT && !utterance.empty() ? utterance[0].size() : 0;
      }
      utterance.resize(frames, Values(output_dim));
      for (const Values& frame : utterance) output.insert(output.end(), frame.begin(), frame.end());
    }
    return output;
  }

  Values finite_differences(Values& variables) const {
    const auto objective = [&] {
      const Values output = expected_output();
      double sum = 0;
      for (size_t i = 0; i < output.size(); ++i) sum += std::isnan(upstream[i]) ? 0 : upstream[i] * output[i];
      return sum;
    };
    Values derivatives;
    for (double& variable : variables) {
      const double original = variable;
      variable = original + 1e-7;
      const double above = objective();
      variable = original - 1e-7;
      derivatives.push_back((above - objective()) / 2e-7);
      variable = original;
    }
    return derivatives;
  }

  // The output, then the gradients of the input and of the parameters, added twice if they accumulate.
  std::vector<Values> run_both(rnnt_status wanted = RNNT_SUCCESS) {
    const auto batch = static_cast<int64_t>(lengths.size());
    size_t bytes[2] = {};
    REQUIRE(rnnt_transform_sizes(transform.get(), batch, frames, &options, &bytes[0], &bytes[1]) ==
            RNNT_SUCCESS);
    const Array<float> in({input.begin(), input.end()}, false);
    const Array<float> output_gradient({upstream.begin(), upstream.end()}, false);
    const Array<int32_t> given(lengths);
    const Array<float> results[] = {Array<float>(upstream.size()), Array<float>(input.size()),
                                    Array<float>(parameters.size())};
    const Array<char> workspaces[] = {Array<char>(bytes[0]), Array<char>(bytes[1])};
    CHECK(rnnt_transform_forward(transform.get(), nullptr, in.data(), given.data(), results[0].data(), batch,
                                 frames, workspaces[0].data(), bytes[0], &options) == wanted);
    rnnt_options each = options;
    for (each.gradient_mode = RNNT_OVERWRITE; each.gradient_mode <= options.gradient_mode;
         ++each.gradient_mode) {
      CHECK(rnnt_transform_backward(transform.get(), nullptr, in.data(), given.data(), output_gradient.data(),
                                    results[1].data(), results[2].data(), batch, frames, workspaces[1].data(),
                                    bytes[1], &each) == wanted);
    }
    target::finish();
    std::vector<Values> all;
    for (const Array<float>& result : results) {
      const std::vector<float> values = result.values();
      all.emplace_back(values.begin(), values.end());
    }
    return all;
  }
};

void check_near(Values actual, const Values& expected, double times = 1) {
  double largest = 1;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  for (double& value : actual) value /= times;
  CHECK(largest_difference(actual, expected) <= 2e-5 * largest);
}

}  // namespace

TEST_CASE("Features: random chains, with junk padding") {
  for (int seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Labels kinds(random.between(1, 4));
    for (int32_t& kind : kinds) kind = random.between(RNNT_STEP_SPLICE, RNNT_STEP_RESCALE);
    Case chain(random, kinds, {6, random.between(0, 6), 1}, 6, random.one_in(10) ? 35 : random.between(2, 5));
    chain.options.gradient_mode = seed % 2;
    const std::vector<Values> results = chain.run_both();
    check_near(results[0], chain.expected_output());
    check_near(results[1], chain.finite_differences(chain.input), 1 + seed % 2);
    check_near(results[2], chain.finite_differences(chain.parameters), 1 + seed % 2);
  }
}

TEST_CASE("Features: many frames and many parameters give equal bits at any thread count", "[small]") {
  Random random(0);
  Case chain(random, {RNNT_STEP_ADD_SHIFT, RNNT_STEP_SPLICE, RNNT_STEP_RESCALE, RNNT_STEP_LENGTH_NORM},
             {300, 281}, 300, 520);
  chain.options.num_threads = 1;
  const std::vector<Values> results = chain.run_both();
  check_near(results[0], chain.expected_output());
  chain.options.num_threads = 3;
  CHECK((chain.run_both() == results));
  Case narrow(random, {RNNT_STEP_ADD_SHIFT, RNNT_STEP_RESCALE}, {700, 281}, 700, 2);
  check_near(narrow.run_both()[2], narrow.finite_differences(narrow.parameters));
}

TEST_CASE("Features: zero, tiny and huge frames, and a bad length") {
  Random random(0);
  Case chain(random, {RNNT_STEP_LENGTH_NORM}, {3}, 3, 2);
  chain.input = {0, 0, 3e-30, 4e-30, 3e30, -4e30};
  const std::vector<Values> results = chain.run_both();
  check_near(results[0], {0, 0, 0.6, 0.8, 0.6, -0.8});
  CHECK(results[1][0] == 0);
  chain.lengths = {4};
  CHECK(std::isnan(chain.run_both(on_gpu() ? RNNT_SUCCESS : RNNT_INVALID_ARGUMENT)[0][0]));
  CHECK((on_gpu() || last_error_has("lengths[0] is 4")));
}

TEST_CASE("Features: a step needs only its own alignment") {
  struct alignas(8) {
    int32_t before;
    rnnt_step step;
  } const shifted{0, {sizeof(rnnt_step), RNNT_STEP_LENGTH_NORM, 0, 1}};
  Random random(0);
  const Case chain(random, {}, {1}, 1, 2);
  CHECK(rnnt_transform_append(chain.transform.get(), &shifted.step, nullptr, nullptr) == RNNT_SUCCESS);
}
