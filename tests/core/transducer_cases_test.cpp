// Awkward transducer inputs whose answers are known.
#include <cmath>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/reference.h"

using namespace test;

namespace {

Problem basics() { return zero_transducer({{2, {1}}}, 3); }

}  // namespace

TEST_CASE("Transducer: the basic case, with and without a common offset") {
  Problem problem = basics();
  check_known(problem, 2.602690);
  for (const double offset : {5.0, -3e4, 1e30}) {
    problem.logits.assign(problem.size(), round_to(RNNT_FLOAT32, offset));
    check_known(problem, 2.602690);
  }
}

TEST_CASE("Transducer: warp-transducer's published small case") {
  Problem problem = zero_transducer({{2, {1, 2}}}, 5, RNNT_FLOAT64);
  problem.logits.assign(problem.size(), 0.1);
  problem.at(0, 0, 0, 1) = problem.at(0, 0, 1, 2) = problem.at(0, 1, 0, 1) = 0.6;
  problem.at(0, 0, 2, 2) = problem.at(0, 1, 1, 2) = problem.at(0, 1, 2, 2) = 0.2;
  problem.at(0, 0, 2, 3) = 0.8;
  problem.at(0, 1, 2, 0) = 0.7;
  check_known(problem, 4.495666);
}

TEST_CASE("Transducer: a near-certain transcript never costs less than 0") {
  Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    // Blank and label share nearly all the mass, and the last frame insists on the labels.
    Problem problem = zero_transducer({{12, cycling_labels(5, 4)}}, 4);
    problem.logits.assign(problem.size(), -40);
    for (int t = 0; t < 12; ++t) {
      for (int u = 0; u <= 5; ++u) {
        if (t < 11 || u == 5) problem.at(0, t, u, 0) = round_to(RNNT_FLOAT32, random.normal());
        if (u < 5)
          problem.at(0, t, u, problem.samples[0].labels[u]) = round_to(RNNT_FLOAT32, random.normal());
      }
    }
    const double cost = run(problem).costs[0];
    CHECK_FALSE(std::signbit(cost));
    CHECK(cost < 1e-6);
  }
}

TEST_CASE("Transducer: masked classes") {
  Problem problem = zero_transducer({{2, {1}}, {2, {2}}}, 3);
  for (size_t i = 2; i < problem.logits.size(); i += 3) problem.logits[i] = -HUGE_VAL;
  check_known(problem, 1.386294);
  CHECK(run(problem).outcomes[1] == RNNT_OUTCOME_NO_PATH);
  CHECK(run(problem).costs[1] == HUGE_VAL);
  problem.options.zero_infinity = 1;
  CHECK(run(problem).costs[1] == 0);
}

TEST_CASE("Transducer: a row of -inf has no arcs") {
  Problem problem = basics();
  for (int v = 0; v < 3; ++v) problem.at(0, 0, 1, v) = -HUGE_VAL;
  check_known(problem, 3 * std::log(3.0));
}

TEST_CASE("Transducer: a finite mask on every path is exact, until it is large enough to mean -inf") {
  Problem problem = normal_transducer({{9, 4}}, 6);
  problem.options.input_kind = RNNT_LOG_PROBS;
  for (const float mask : {-1e4F, -1e9F, -1e15F, -3.4e38F}) {
    for (size_t i = problem.samples[0].labels[1]; i < problem.logits.size(); i += 6) problem.logits[i] = mask;
    const Result no_path{{HUGE_VAL}, {RNNT_OUTCOME_NO_PATH}, std::vector<double>(problem.size())};
    check_close(problem, run(problem), mask > -1e12 ? reference(problem) : no_path);
  }
}

TEST_CASE("Transducer: long audio", "[large]") {
  check_known(zero_transducer({{2000, cycling_labels(300, 32)}}, 32), 7084.445107);
  check_against_reference(normal_transducer({{20000, 30}}, 5));
}

TEST_CASE("Transducer: an empty transcript, alone and in a mixed batch") {
  for (const Problem& problem : {zero_transducer({{3, {}}}, 4), zero_transducer({{3, {}}, {2, {3, 1}}}, 4)}) {
    check_known(problem, 4.158883);
    const std::vector<double> gradients = run(problem).gradients;
    CHECK(largest_difference({gradients.begin(), gradients.begin() + 4}, {-0.75, 0.25, 0.25, 0.25}) < 1e-6);
  }
}

TEST_CASE("Transducer: no frames, and no batch") {
  const Result result = run(zero_transducer({{0, {}}, {0, {1}}}, 3));
  CHECK(result.costs == std::vector<double>{0, HUGE_VAL});
  CHECK(result.outcomes == std::vector<int32_t>{RNNT_OUTCOME_OK, RNNT_OUTCOME_NO_PATH});
  CHECK(run(zero_transducer({}, 3)).costs.empty());
}

TEST_CASE("Transducer: spare packed rows get a zero gradient, even with no batch") {
  const Problem problem = zero_transducer({}, 3);
  rnnt_shape shape = problem.shape();
  shape.total_rows = 2;
  const Array<float> logits(6);
  const Array<float> gradients(6);
  const Array<int64_t> row_offsets(std::vector<int64_t>{0});
  const Array<char> workspace(4096);
  REQUIRE(rnnt_transducer_loss(logits.data(), gradients.data(), nullptr, nullptr, nullptr, nullptr, nullptr,
                               row_offsets.data(), nullptr, nullptr, nullptr, nullptr, workspace.data(),
                               workspace.size(), &shape, &problem.options) == RNNT_SUCCESS);
  target::finish();
  CHECK(gradients.values() == std::vector<float>(6, 0));
}

TEST_CASE("Transducer: more labels than frames") {
  check_known(zero_transducer({{1, cycling_labels(3, 4)}}, 4), 5.545177);
  check_known(zero_transducer({{2, cycling_labels(10, 4)}}, 4), 14.237637);
  check_known(zero_transducer({{2, cycling_labels(1025, 3)}}, 3), 1121.341397);
}

TEST_CASE("Transducer: half types give float32 costs") {
  for (const int dtype : {RNNT_FLOAT16, RNNT_BFLOAT16}) {
    check_known(zero_transducer({{100, cycling_labels(20, 1024)}}, 1024, dtype), 780.221542);
  }
}

TEST_CASE("Transducer: the blank as the only class") { check_known(zero_transducer({{3, {}}}, 1), 0); }

TEST_CASE("Transducer: upstream scales, with backward run twice") {
  Problem problem = zero_transducer({{2, {1}}, {2, {1}}}, 3);
  problem.scales = {0, 3};
  Call call(problem);
  const Array<uint64_t> saved(64);
  REQUIRE(call.forward(saved.data(), saved.bytes()) == RNNT_SUCCESS);
  for (int pass = 0; pass < 2; ++pass) {
    REQUIRE(call.backward(saved.data(), saved.bytes()) == RNNT_SUCCESS);
    check_close(problem, call.result(), reference(problem));
  }
}

TEST_CASE("Transducer: NaN or +inf marks its own utterance only, on or off the likely paths") {
  const Problem clean = normal_transducer({{7, 3}, {6, 4}, {7, 2}}, 19);
  const Result expected = run(clean);
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    Problem problem = clean;
    problem.options.occupancy_floor = 0.5;
    problem.options.zero_infinity = 1;
    problem.options.clamp = trial % 2;
    problem.options.max_kernels = random.pick(kernel_levels());
    const Result floored = run(problem);
    // Cuts every path, which must not hide the defect.
    for (int v = 0; trial % 3 == 0 && v < 19; ++v) problem.at(1, 0, 0, v) = -HUGE_VAL;
    problem.at(1, random.between(0, 5), random.between(0, 4), random.between(0, 18)) =
        random.one_in(2) ? NAN : HUGE_VAL;
    const Result result = run(problem);
    CHECK(result.outcomes[1] == RNNT_OUTCOME_NOT_FINITE);
    CHECK(std::isnan(result.costs[1]));
    CHECK(std::isnan(result.gradients[problem.row(1, 0, 0) * 19]));
    CHECK(result.gradients[problem.row(1, 6, 0) * 19] == 0);
    for (const int b : {0, 2}) check_identical(only(problem, result, b), only(problem, floored, b));
  }
}

TEST_CASE("Transducer: the floor drops no more than it promises, and leaves the cost alone") {
  Problem problem = normal_transducer({{40, 15}}, 12);
  problem.options.fastemit_lambda = 0.5;
  problem.options.occupancy_floor = RNNT_NO_FLOOR;
  const Result full = run(problem);
  problem.options.occupancy_floor = 1e-3;
  const Result floored = run(problem);
  CHECK(floored.costs == full.costs);
  int dropped = 0;
  for (int64_t i = 0; i < problem.size(); i += 12) {
    double loss = 0;
    for (int v = 0; v < 12; ++v) loss += std::abs(floored.gradients[i + v] - full.gradients[i + v]);
    CHECK(loss <= 2 * 1.5 * 1e-3);
    dropped += loss > 0 ? 1 : 0;
  }
  CHECK(dropped > 100);
}

TEST_CASE("Transducer: logits broadcast along an axis") {
  Problem problem = normal_transducer({{5, 3}, {4, 2}}, 7);
  std::copy_n(problem.logits.begin(), problem.size() / 2, problem.logits.begin() + problem.size() / 2);
  Call call(problem);
  call.shape.strides[1] = int64_t{4} * 7;
  call.shape.strides[2] = 7;
  REQUIRE(call.invoke() == RNNT_SUCCESS);
  check_close(problem, call.result(), reference(problem));
}
