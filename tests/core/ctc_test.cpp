// The CTC loss: inputs whose answers are known, then seeded random ones against the reference.
#include <cmath>

#include "../bench/workloads.h"
#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/reference.h"

using namespace test;

namespace {

void check_gradient(const Problem& problem, const std::vector<double>& each_frame) {
  const std::vector<double> gradients = run(problem).gradients;
  for (int t = 0; t < problem.samples[0].frames; ++t) {
    const auto row = gradients.begin() + t * problem.classes;
    CHECK(largest_difference({row, row + problem.classes}, each_frame) < 1e-6);
  }
}

void check_random(int trials, const Limits& limits) {
  for (int seed = 0; seed < trials; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Problem problem = random_ctc(random, limits);
    check_against_reference(problem, random_style(random, problem));
  }
}

}  // namespace

TEST_CASE("CTC: the basic case, with and without a common offset") {
  Problem problem = zero_ctc({{2, {1}}}, 3);
  for (const double offset : {0.0, 5.0, 1e30}) {
    problem.logits.assign(6, round_to(RNNT_FLOAT32, offset));
    check_known(problem, 1.098612);
    check_gradient(problem, {0, -1.0 / 3, 1.0 / 3});
  }
}

TEST_CASE("CTC: log-probabilities get their true gradient") {
  Problem problem = zero_ctc({{2, {1}}}, 3);
  problem.options.input_kind = RNNT_LOG_PROBS;
  for (const int offset : {0, 1}) {
    problem.logits.assign(6, round_to(RNNT_FLOAT32, offset - std::log(3.0)));
    check_known(problem, offset == 0 ? 1.098612 : -0.901388);
    check_gradient(problem, {-1.0 / 3, -2.0 / 3, 0});
  }
}

TEST_CASE("CTC: wide logits") {
  Problem problem = zero_ctc({{1, {1}}}, 5);
  problem.logits[1] = -150;
  check_known(problem, 151.386294);
  check_gradient(problem, {0.25, -1, 0.25, 0.25, 0.25});
}

TEST_CASE("CTC: a near-certain transcript never costs less than 0") {
  Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    // Whether the label lasts into the second frame is open; nothing else is.
    Problem problem = zero_ctc({{3, {1}}}, 2);
    problem.logits = {-50, 0, round_to(RNNT_FLOAT32, random.normal()), 0, 0, -50};
    const double cost = run(problem).costs[0];
    CHECK_FALSE(std::signbit(cost));
    CHECK(cost < 1e-6);
  }
}

TEST_CASE("CTC: masked classes") {
  Problem problem = zero_ctc({{2, {1}}, {2, {2}}}, 3);
  for (size_t i = 2; i < problem.logits.size(); i += 3) problem.logits[i] = -HUGE_VAL;
  check_known(problem, 0.287682);
  check_gradient(problem, {1.0 / 6, -1.0 / 6, 0});
  CHECK(run(problem).outcomes[1] == RNNT_OUTCOME_NO_PATH);
}

TEST_CASE("CTC: long audio", "[large]") {
  check_known(zero_ctc({{20000, {1, 2, 3, 4}}}, 5), 32120.134751);
  check_against_reference(normal_ctc({{20000, 4}, {20000, 60}}, 5));
}

TEST_CASE("CTC: an empty transcript, alone and in a mixed batch") {
  for (const Problem& problem : {zero_ctc({{3, {}}}, 4), zero_ctc({{3, {}}, {2, {3, 1}}}, 4)}) {
    check_known(problem, 4.158883);
    check_gradient(problem, {-0.75, 0.25, 0.25, 0.25});
  }
}

TEST_CASE("CTC: no frames, and no batch") {
  CHECK(run(zero_ctc({{0, {}}, {0, {1}}}, 3)).costs == std::vector<double>{0, HUGE_VAL});
  CHECK(run(zero_ctc({}, 3)).costs.empty());
}

TEST_CASE("CTC: repeated labels need a frame between them") {
  const Problem problem = zero_ctc({{3, {1, 1}}, {2, {1, 1}}, {3, cycling_labels(70, 3)}}, 3);
  check_known(problem, 3.295837);
  CHECK(run(problem).outcomes == Labels{RNNT_OUTCOME_OK, RNNT_OUTCOME_NO_PATH, RNNT_OUTCOME_NO_PATH});
}

TEST_CASE("CTC: many labels") {
  check_known(zero_ctc({{300, cycling_labels(256, 3)}}, 3), 178.534785);
  check_known(zero_ctc({{700, cycling_labels(640, 3)}}, 3), 526.972174);
  check_known(zero_ctc({{1100, cycling_labels(1025, 3)}}, 3), 887.070805);
  check_against_reference(normal_ctc({{600, 511}, {600, 512}, {600, 513}}, 40));
}

TEST_CASE("CTC: costs alone take no lattice, however many labels") {
  const Problem problem = normal_ctc({{1100, 1025}, {600, 512}, {9, 700}, {30, 0}}, 40);
  CHECK(run(problem, {Style::kDense, Style::kNone}).costs == run(problem).costs);
  rnnt_shape shape{sizeof shape, RNNT_FLOAT32, 1, 90000, 20000, 29, {}, {}, 0, 0, 0};
  size_t bytes = 0;
  REQUIRE(rnnt_ctc_costs_workspace_size(&shape, &problem.options, &bytes) == RNNT_SUCCESS);
  CHECK(bytes < 2 * sizeof(float) * shape.max_frames * shape.classes);
}

TEST_CASE("CTC: padding beyond the frames takes no lattice") {
  const rnnt_options options = default_options();
  const auto scratch_for = [&](int64_t max_labels) {
    const rnnt_shape shape{sizeof shape, RNNT_FLOAT32, 64, 1500, max_labels, 29, {}, {}, 0, 0, 0};
    size_t saved = 0;
    size_t scratch = 0;
    REQUIRE(rnnt_ctc_sizes(&shape, &options, &saved, &scratch) == RNNT_SUCCESS);
    return static_cast<double>(scratch);
  };
  CHECK(scratch_for(4096) < 1.05 * scratch_for(1500));
}

TEST_CASE("CTC: every number of labels fits the workspace") {
  // Around 150 the sweeps store the most. From 301 there are more labels than frames.
  for (const int count : {1, 127, 143, 144, 150, 151, 159, 160, 300, 301, 400}) {
    CAPTURE(count);
    Problem problem = zero_ctc({{300, cycling_labels(count, 4)}}, 4);
    problem.max_labels = 400;
    problem.logits = Random(count).normals(problem.size(), problem.dtype);
    check_against_reference(problem);
    problem.logits[7] = NAN;
    CHECK(run(problem).outcomes == Labels{RNNT_OUTCOME_NOT_FINITE});
  }
}

TEST_CASE("CTC: half types give float32 costs", "[large]") {
  for (const int dtype : {RNNT_FLOAT16, RNNT_BFLOAT16}) {
    check_cost(run(zero_ctc({{10000, {}}}, 1024, dtype), {Style::kDense, Style::kNone}).costs[0], 69314.718);
  }
}

TEST_CASE("CTC: NaN or +inf marks its own utterance only") {
  Random random(2);
  for (int trial = 0; trial < 80; ++trial) {
    CAPTURE(trial);
    Problem problem = normal_ctc({{9, 3}, {trial % 5 == 0 ? 3 : 8, 6}, {7, 2}}, trial % 2 == 0 ? 4 : 19);
    problem.options.input_kind = random.between(RNNT_LOGITS, RNNT_LOG_PROBS);
    problem.options.zero_infinity = 1;
    problem.options.max_kernels = random.pick(kernel_levels());
    const Result clean = run(problem);
    const int v = problem.options.input_kind == RNNT_LOGITS ? random.between(0, 3)
                                                            : random.pick(problem.samples[1].labels);
    problem.at(1, random.between(0, problem.samples[1].frames - 1), 0, v) = random.one_in(2) ? NAN : HUGE_VAL;
    const Result result = run(problem);
    CHECK(result.outcomes[1] == RNNT_OUTCOME_NOT_FINITE);
    CHECK(std::isnan(result.costs[1]));
    CHECK(std::isnan(result.gradients[9 * problem.classes]));
    CHECK(result.gradients[17 * problem.classes] == 0);
    for (const int b : {0, 2}) check_identical(only(problem, result, b), only(problem, clean, b));
  }
}

TEST_CASE("CTC: small shapes, with any type, layout and options") { check_random(600, {10, 14, 7, 12}); }

TEST_CASE("CTC: lattices several vectors wide") {
  check_random(80, {3, 110, 70, 8});
  check_random(40, {3, 90, 70, 200});
}

TEST_CASE("CTC: rows several buffers long") { check_random(60, {2, 8, 4, 9000}); }

TEST_CASE("CTC: equal bits at any thread count, layout and form of call", "[small]") {
  Random random(3);
  for (const int classes : {11, 67}) {
    Problem problem =
        normal_ctc({{71, 20}, {80, 37}, {9, 3}, {33, 0}, {40, 20}, {25, 19}, {18, 8}, {1, 1}}, classes);
    const Result expected = run(problem);
    for (const int threads : {1, 2, 3, 7}) {
      problem.options.num_threads = threads;
      Style style = on_gpu() ? Style{} : random_style(random, problem);
      style.gradient = Style::kOverwrite;
      check_identical(run(problem, style), expected);
      style.gradient = Style::kNone;
      CHECK(run(problem, style).costs == expected.costs);
    }
  }
}

TEST_CASE("CTC: gradients without costs, and saved state of the published size") {
  for (const int classes : {3, 12}) {
    const Problem problem = normal_ctc({{9, 4}, {7, 2}}, classes);
    Call call(problem);
    size_t saved = 0;
    size_t scratch = 0;
    REQUIRE(rnnt_ctc_sizes(&call.shape, &call.options, &saved, &scratch) == RNNT_SUCCESS);
    CHECK(saved == (classes == 3 ? 48U + 72 * (2 + 4) + 8 * (4 + 4) : 48U + 72 * (2 + 6) + 8 * (4 + 12)));
    const Array<char> workspace(saved + scratch);
    REQUIRE(rnnt_ctc_loss(call.logits.data(), call.gradients.data(), nullptr, call.labels.data(),
                          call.input_lengths.data(), call.label_lengths.data(), nullptr, nullptr, nullptr,
                          workspace.data(), workspace.size(), &call.shape, &call.options) == RNNT_SUCCESS);
    target::finish();
    CHECK(largest_difference(call.gradients.values(), reference(problem).gradients) < 1e-5);
  }
}

TEST_CASE("CTC: accuracy on the benchmark's workloads", "[slow]") {
  for (const bench::Workload& workload : bench::ctc_workloads()) {
    CAPTURE(workload.name);
    check_against_reference(normal_ctc(workload.lengths, workload.classes));
  }
}
