// Every lattice at the edges of what a float32 mantissa and exponent can hold, and past them.
#include <cmath>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/joint_model.h"
#include "support/reference.h"

using namespace test;

namespace {

constexpr int kCtc = -1;
constexpr int kLattices[] = {kCtc,
                             RNNT_LATTICE_REGULAR,
                             RNNT_LATTICE_MODIFIED,
                             RNNT_LATTICE_CONSTRAINED,
                             RNNT_LATTICE_TDT,
                             RNNT_LATTICE_MULTI_BLANK};

// Scores as given, and labels 1, 2, ..., which no blank is among.
Problem scored(int lattice, int frames, int labels) {
  const std::vector<Sample> samples{{frames, cycling_labels(labels, 12)}};
  Problem problem =
      lattice == kCtc ? zero_ctc(samples, 12) : with_lattice(zero_transducer(samples, 12), lattice);
  problem.options.input_kind = RNNT_LOG_PROBS;
  problem.logits = Random(frames).normals(problem.size(), problem.dtype);
  for (double& score : problem.logits) score = round_to(problem.dtype, score - 3);
  return problem;
}

// Sets a label's score on the frames [begin, end).
void set_label(Problem& problem, int u, int begin, int end, double score) {
  for (int t = begin; t < end; ++t) {
    for (int j = 0; j < problem.width(); ++j)
      problem.at(0, t, j, problem.samples[0].labels[u]) = round_to(problem.dtype, score);
  }
}

void check_on_each_kernel_set(Problem problem) {
  const Result expected = reference(problem);
  REQUIRE(expected.outcomes[0] == RNNT_OUTCOME_OK);
  for (const int level : kernel_levels()) {
    problem.options.max_kernels = level;
    // On one thread and on two, the sweeps meet in different ways.
    problem.options.num_threads = 1 + level % 2;
    check_close(problem, run(problem), expected);
  }
}

}  // namespace

TEST_CASE("Path sums: a mask on every path, which differs from frame to frame") {
  for (const int lattice : kLattices) {
    for (const double mask : {-3e4, -1e6, -2.8e6, -3e6, -1.6e7, -1e9}) {
      CAPTURE(lattice, mask);
      Problem problem = scored(lattice, 60, 10);
      set_label(problem, 4, 0, 25, mask);
      set_label(problem, 4, 25, 60, mask + 1);
      check_on_each_kernel_set(problem);
    }
  }
}

TEST_CASE("Path sums: more labels than a GPU block has threads, with and without a mask on every path") {
  for (const int lattice : {kCtc, int{RNNT_LATTICE_TDT}, int{RNNT_LATTICE_MULTI_BLANK}}) {
    for (const double mask : {-1.0, -1e8}) {
      CAPTURE(lattice, mask);
      Problem problem = scored(lattice, lattice == kCtc ? 560 : 9, 530);
      // A frame of CTC's, or a row of a transducer's labels.
      for (int t = 0; t < problem.max_frames; ++t) {
        for (int v = 0; v < problem.tokens() && (lattice != kCtc || t == 300); ++v)
          problem.at(0, t, lattice == kCtc ? 0 : 400, v) = mask;
      }
      check_close(problem, run(problem, {lattice == kCtc ? Style::kDense : Style::kPacked}),
                  reference(problem));
    }
  }
}

TEST_CASE("Path sums: jumps longer than a ring in a GPU's shared memory, and than the utterance") {
  for (const int longest : {8, 16, 17, 70, 1000}) {
    CAPTURE(longest);
    Problem problem = scored(RNNT_LATTICE_TDT, 75, 140);
    problem.options.durations[2] = longest;
    check_against_reference(problem);
  }
}

TEST_CASE("Path sums: a mask that paths can avoid is as good as -inf") {
  for (const int lattice : kLattices) {
    for (const double mask : {-1e4, -4e6, -1e9, -1e30, -3.4e38}) {
      CAPTURE(lattice, mask);
      Problem problem = scored(lattice, 60, 10);
      set_label(problem, 4, 0, 25, -HUGE_VAL);
      const Result expected = run(problem);
      set_label(problem, 4, 0, 25, mask);
      check_identical(run(problem), expected);
    }
  }
}

TEST_CASE("Path sums: huge scores that cancel along every path") {
  // CTC is left out, as its paths would repeat the high label.
  for (int lattice = RNNT_LATTICE_REGULAR; lattice <= RNNT_LATTICE_MULTI_BLANK; ++lattice) {
    for (const double size : {1e3, 5e6, 1e8}) {
      CAPTURE(lattice, size);
      Problem problem = scored(lattice, 60, 10);
      set_label(problem, 2, 0, 60, size);
      set_label(problem, 7, 0, 60, -size);
      check_on_each_kernel_set(problem);
    }
  }
}

TEST_CASE("Path sums: a delay penalty far larger than the scores") {
  for (int lattice = RNNT_LATTICE_REGULAR; lattice <= RNNT_LATTICE_CONSTRAINED; ++lattice) {
    Problem problem = scored(lattice, 1500, 6);
    problem.options.delay_penalty = 1.1;
    check_on_each_kernel_set(problem);
  }
}

TEST_CASE("Path sums: -inf closes a path, however high its other scores") {
  for (const int lattice : kLattices) {
    Problem problem = scored(lattice, 30, 5);
    set_label(problem, 1, 0, 30, 1e30);
    set_label(problem, 3, 0, 30, -HUGE_VAL);
    CHECK(run(problem).outcomes == Labels{RNNT_OUTCOME_NO_PATH});
  }
}

TEST_CASE("Path sums: a tiny cost of given scores keeps its digits") {
  for (Problem problem : {zero_ctc({{500, {}}}, 2), zero_transducer({{500, {}}}, 2)}) {
    problem.options.input_kind = RNNT_LOG_PROBS;
    problem.logits.assign(problem.size(), -0x1p-30);
    CHECK(std::abs(run(problem).costs[0] / (500 * 0x1p-30) - 1) < 1e-6);
  }
}

TEST_CASE("Path sums: an hour of frames", "[slow]") {
  for (const int lattice : kLattices) {
    CAPTURE(lattice);
    check_against_reference(scored(lattice, 180000, 3));
  }
}
