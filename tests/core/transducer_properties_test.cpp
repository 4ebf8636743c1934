// Seeded random transducer problems against the reference.
#include <cmath>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"

using namespace test;

namespace {

void check_random(int trials, const Limits& limits, bool any_lattice) {
  for (int seed = 0; seed < trials; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = random_transducer(random, limits);
    if (any_lattice) vary_lattice(random, problem);
    check_against_reference(problem, random_style(random, problem));
  }
}

}  // namespace

TEST_CASE("Transducer: small shapes, with any type, layout and options") {
  check_random(600, {10, 9, 7, 12}, false);
}

TEST_CASE("Transducer: lattices several vectors wide") { check_random(60, {3, 70, 70, 6}, false); }

TEST_CASE("Transducer: more labels than a GPU block has threads") {
  for (int seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    // Lattices with one label a frame need as many frames; a narrow band keeps them small.
    const bool is_regular = seed % 3 == 0;
    const int labels = random.between(510, 514) + seed % 2 * 512;
    const int frames = is_regular ? random.between(3, 20) : labels + 40;
    Problem problem = zero_transducer({{frames, random.labels(labels, 3, 0)}}, 3);
    problem.options.lattice = is_regular || seed > 9 ? RNNT_LATTICE_REGULAR : seed % 3;
    problem.band_width = is_regular ? 0 : 6;
    for (int t = 0; t < frames; ++t) {
      problem.samples[0].band_starts.push_back((labels - 5) * t / (frames - 1));
    }
    if (is_regular) problem.samples[0].band_starts.clear();
    problem.logits = random.normals(problem.size(), problem.dtype);
    CHECK(run(problem).outcomes[0] == RNNT_OUTCOME_OK);
    check_against_reference(problem);
  }
}

TEST_CASE("Transducer: a batch of a thousand, packed") {
  const Problem problem = normal_transducer(std::vector<std::pair<int, int>>(1000, {2, 1}), 3);
  check_against_reference(problem, {Style::kPacked});
}

TEST_CASE("Transducer: each way of sharing a row among GPU threads", "[small]") {
  for (const int classes : {3, 29, 500, 8301}) {
    for (const int dtype : {RNNT_FLOAT32, RNNT_BFLOAT16}) {
      check_against_reference(normal_transducer({{3, classes == 3 ? 70 : 2}, {2, 1}}, classes, dtype));
    }
  }
}

TEST_CASE("Transducer: rows several buffers long") { check_random(80, {2, 4, 3, 2600}, false); }

TEST_CASE("Transducer: any lattice type, band, windows and delay penalty") {
  check_random(600, {6, 12, 7, 9}, true);
  check_random(80, {3, 70, 45, 5}, true);
}

TEST_CASE("Transducer: every row length around the vector widths") {
  Random random(0);
  for (int classes = 2; classes <= 132; ++classes) {
    for (int dtype = RNNT_FLOAT32; dtype <= RNNT_BFLOAT16; ++dtype) {
      Problem problem = normal_transducer({{3, 2}}, classes, dtype);
      for (const int level : kernel_levels()) {
        CAPTURE(classes, dtype, level);
        problem.options.max_kernels = level;
        check_against_reference(problem, random_style(random, problem));
      }
    }
  }
}

TEST_CASE("Transducer: a quarter of a million classes beside one dominant one") {
  Problem problem = normal_transducer({{2, 1}}, 1 << 18);
  for (int t = 0; t < 2; ++t) problem.at(0, t, 0, 0) = problem.at(0, t, 1, 0) = 17;
  for (const int level : kernel_levels()) {
    problem.options.max_kernels = level;
    check_against_reference(problem);
  }
}

TEST_CASE("Transducer: gradients large enough to be streamed, in every layout", "[large]") {
  Random random(0);
  for (const int dtype : {RNNT_FLOAT32, RNNT_BFLOAT16, RNNT_FLOAT64}) {
    const int classes = dtype == RNNT_BFLOAT16 ? 1501 : 751;
    Problem problem = normal_transducer({{100, 30}, {90, 33}}, classes, dtype);
    for (const int level : kernel_levels()) {
      problem.options.max_kernels = level;
      Style style = random_style(random, problem);
      style.layout = static_cast<Style::Layout>((level + dtype) % 3);
      style.gradient = random.one_in(2) ? Style::kOverwrite : Style::kInPlace;
      check_against_reference(problem, style);
    }
  }
}

TEST_CASE("Half types round to nearest even, and keep NaN and infinity") {
  // One frame of log-probabilities has the gradient -scale, so the scale picks the value to store.
  Random random(0);
  for (const int dtype : {RNNT_FLOAT16, RNNT_BFLOAT16}) {
    std::vector<double> values{0,   65504,   65519.9, 65520,     3.4e38, HUGE_VAL,
                               NAN, 0x1p-24, 0x1p-25, 0x1.8p-24, 0x1p-14};
    for (int i = 0; i < 300; ++i) {
      const double halfway = 1 + epsilon(dtype) * (random.between(0, 127) + 0.5);
      const double near = halfway + random.between(-1, 1) * epsilon(RNNT_FLOAT32);
      values.push_back(std::ldexp(random.one_in(2) ? near : -near, random.between(-26, 16)));
    }
    Problem problem = zero_transducer(std::vector<Sample>(values.size(), {1, {}}), 1, dtype);
    problem.options.input_kind = RNNT_LOG_PROBS;
    problem.scales = values;
    problem.logits = values;
    for (double& logit : problem.logits)
      logit = -std::abs(round_to(dtype, std::abs(logit) < 6e4 ? logit : 1));
    std::vector<double> costs = problem.logits;
    for (double& cost : costs) cost = -cost;
    for (double& value : values) value = round_to(dtype, -round_to(RNNT_FLOAT32, value));
    for (const int level : kernel_levels()) {
      CAPTURE(dtype, level);
      problem.options.max_kernels = level;
      const Result result = run(problem);
      CHECK(largest_difference(result.gradients, values) == 0);
      CHECK(largest_difference(result.costs, costs) == 0);
    }
  }
}

TEST_CASE("Transducer: equal bits at any thread count, alignment, layout and form of call") {
  Random random(3);
  for (int dtype = RNNT_FLOAT32; dtype <= RNNT_BFLOAT16; ++dtype) {
    Problem problem = normal_transducer(
        {{31, 20}, {40, 17}, {9, 3}, {33, 0}, {40, 20}, {5, 19}, {8, 8}, {1, 1}}, 37, dtype);
    const Result expected = run(problem);
    for (const int threads : {1, 2, 3, 7}) {
      CAPTURE(dtype, threads);
      problem.options.num_threads = threads;
      Style style = random_style(random, problem);
      // The GPU groups the terms of a row by address.
      if (on_gpu()) style = {};
      style.gradient = Style::kOverwrite;
      check_identical(run(problem, style), expected);
      style.gradient = Style::kNone;
      CHECK(run(problem, style).costs == expected.costs);
    }
  }
}

TEST_CASE("Transducer: equal bits at any position in the batch", "[cpu]") {
  const Problem problem = normal_transducer({{31, 20}, {40, 17}, {9, 3}}, 37);
  Problem rotated = problem;
  std::rotate(rotated.samples.begin(), rotated.samples.begin() + 1, rotated.samples.end());
  std::rotate(rotated.logits.begin(), rotated.logits.begin() + problem.size() / 3, rotated.logits.end());
  for (int b = 0; b < 3; ++b) {
    check_identical(only(rotated, run(rotated), b), only(problem, run(problem), (b + 1) % 3));
  }
}
