// Rows that are nearly certain, where fine-tuning lives: their small gradients keep their relative accuracy.
#include <cmath>

#include "support/catch.h"
#include "support/compare.h"
#include "support/joint_compare.h"
#include "support/reference.h"

using namespace test;

namespace {

// Float32 rounds exp(x) by |x| ulps, and x reaches 20 here, as do the logarithms of the posteriors.
constexpr double kRelativeError = 2e-5;

// Each element of the gradient, within kRelativeError of the largest in its own softmax.
void check_each_row(const Problem& problem, const Style& style = {}) {
  const Result expected = reference(problem);
  REQUIRE(expected.outcomes[0] == RNNT_OUTCOME_OK);
  const double rounding = problem.dtype == RNNT_BFLOAT16 ? epsilon(RNNT_BFLOAT16) / 2 : 0;
  for (const int level : kernel_levels()) {
    Problem chosen = problem;
    chosen.options.max_kernels = level;
    const Result actual = run(chosen, style);
    double worst = 0;
    const auto compare = [&](int64_t begin, int64_t end) {
      const Values wanted(expected.gradients.begin() + begin, expected.gradients.begin() + end);
      const Values got(actual.gradients.begin() + begin, actual.gradients.begin() + end);
      const double size = largest_difference(wanted, Values(wanted.size()));
      // Below that, the float64 reference has lost its own digits.
      if (size > 1e-9) worst = std::max(worst, largest_difference(got, wanted) / size);
    };
    for (int64_t start = 0; start < problem.size(); start += problem.classes) {
      compare(start, start + problem.tokens());
      compare(start + problem.tokens(), start + problem.classes);
    }
    CAPTURE(level);
    CHECK(worst <= kRelativeError + rounding);
  }
}

// The class that a sure model gives each cell of a transducer: label u is due on frame u.
int sure_class(const Problem& problem, int t, int u) {
  const Labels& labels = problem.samples[0].labels;
  return u <= t && u < static_cast<int>(labels.size()) ? labels[u] : problem.options.blank;
}

void add_to(Problem& problem, int t, int u, int v, double amount) {
  problem.at(0, t, u, v) = round_to(problem.dtype, problem.at(0, t, u, v) + amount);
}

Problem sure_transducer(int lattice, int classes, int dtype, double lead) {
  Problem problem = with_lattice(zero_transducer({{6, {1, classes - 1, 2}}}, classes, dtype), lattice);
  problem.options.occupancy_floor = RNNT_NO_FLOOR;
  // A wrong duration can rejoin the sure path with one arc more or less. Were arcs free, its probability and
  // its posterior would truly cancel, and that difference has no relative accuracy in any arithmetic.
  if (lattice == RNNT_LATTICE_TDT) problem.options.sigma = 1;
  Random random(classes);
  problem.logits = random.normals(problem.size(), dtype);
  for (int t = 0; t < 6; ++t) {
    for (int u = 0; u < 4; ++u) {
      int best = sure_class(problem, t, u);
      if (lattice == RNNT_LATTICE_MULTI_BLANK && t == 3 && u == 3) best = problem.options.blank - 1;
      add_to(problem, t, u, best, lead);
      if (lattice == RNNT_LATTICE_TDT) add_to(problem, t, u, problem.tokens() + 1, lead);
    }
  }
  return problem;
}

}  // namespace

TEST_CASE("Confident: one frame of CTC", "[small]") {
  Problem problem = zero_ctc({{1, {1}}}, 3);
  problem.logits = {0, 18, 0};
  const Values gradients = run(problem).gradients;
  CHECK(largest_difference(gradients, {1.522998e-8, -3.045996e-8, 1.522998e-8}) < 1e-13);
}

TEST_CASE("Confident: CTC, with short rows and long, also in place and clamped") {
  for (const int classes : {3, 29, 600, 4500}) {
    for (const int dtype : {RNNT_FLOAT32, RNNT_BFLOAT16}) {
      CAPTURE(classes, dtype);
      Problem problem = zero_ctc({{7, {1, classes - 1, 1}}}, classes, dtype);
      problem.logits = Random(classes).normals(problem.size(), dtype);
      const int path[] = {0, 1, 1, classes - 1, 0, 1, 0};
      for (int t = 0; t < 7; ++t) add_to(problem, t, 0, path[t], 15 + std::log(classes));
      check_each_row(problem);
      problem.scales = {3};
      problem.options.clamp = 1;
      check_each_row(problem, {Style::kStrided, Style::kInPlace});
    }
  }
}

TEST_CASE("Confident: every transducer lattice") {
  for (int lattice = RNNT_LATTICE_REGULAR; lattice <= RNNT_LATTICE_MULTI_BLANK; ++lattice) {
    for (const int classes : {5, 100, 1100}) {
      CAPTURE(lattice, classes);
      Problem problem = sure_transducer(lattice, classes, RNNT_FLOAT32, 18);
      check_each_row(problem);
      problem.options.fastemit_lambda = 0.5;
      check_each_row(problem, {Style::kPacked});
    }
  }
}

// On a GPU, a class with an arc is corrected by another thread than the one that wrote it.
TEST_CASE("Confident: in place and added to, from a row for two GPU threads to one for a block") {
  for (const int lattice : {RNNT_LATTICE_REGULAR, RNNT_LATTICE_TDT, RNNT_LATTICE_MULTI_BLANK}) {
    for (const int classes : {5, 500, 8301}) {
      CAPTURE(lattice, classes);
      Problem problem = sure_transducer(lattice, classes, RNNT_FLOAT32, 18 + std::log(classes));
      problem.scales = {-3};
      check_each_row(problem, {Style::kStrided, Style::kInPlace});
      problem.options.clamp = 0.25;
      check_against_reference(problem, {Style::kStrided, Style::kAccumulate});
    }
  }
}

TEST_CASE("Confident: a gradient so large that it is streamed", "[large]") {
  check_each_row(sure_transducer(RNNT_LATTICE_REGULAR, 180000, RNNT_FLOAT32, 27));
}

TEST_CASE("Confident: the joiner, with every lattice and with several slabs of classes") {
  for (int lattice = RNNT_LATTICE_REGULAR; lattice <= RNNT_LATTICE_MULTI_BLANK; ++lattice) {
    // Its labels pay for a blank that a sure model does not expect, so its gradient is never small.
    if (lattice == RNNT_LATTICE_CONSTRAINED) continue;
    for (const int classes : {5, 100, 5000}) {
      CAPTURE(lattice, classes);
      Problem sure = sure_transducer(lattice, classes, RNNT_FLOAT32, 16 + std::log(classes));
      Model model(sure);
      model.joiner.activation = RNNT_ACTIVATION_RELU;
      model.problem.options.occupancy_floor = 1e-14;
      for (int t = 0; t < 6; ++t) {
        for (int u = 0; u < 4; ++u)
          model.add_patch(t, t + 1, {u}, [&](int v) { return sure.at(0, t, u, v); });
      }
      const Values expected = unfused(model).gradients[kWeight];
      const double size = largest_difference(expected, Values(expected.size()));
      REQUIRE(size < 1e-4);
      for (const int level : kernel_levels()) {
        model.problem.options.max_kernels = level;
        CHECK(largest_difference(JointCall(model).answer().gradients[kWeight], expected) <=
              kRelativeError * size);
      }
    }
  }
}

TEST_CASE("A cost that is below 0 only by rounding is 0, and one of unnormalised scores is not", "[small]") {
  for (const int dtype : kNarrowTypes) {
    Problem problem = zero_ctc({{2, {1}}}, 2, dtype);
    problem.options.input_kind = RNNT_LOG_PROBS;
    // What log_softmax makes of (0, 15), had it no digits for the second.
    problem.logits = {-15, 0, -15, 0};
    if (dtype == RNNT_FLOAT32) problem.logits = {-18, 0, -18, 0};
    CHECK(run(problem).costs[0] == 0);
    problem.logits = {0, 0, 0, 0};
    check_cost(run(problem).costs[0], -1.098612);
  }
}

TEST_CASE("CTC: more columns of label padding change no bit", "[cpu]") {
  for (int seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = zero_ctc({{151, random.labels(17, 30, 0)}}, 30);
    problem.logits = random.normals(problem.size(), RNNT_FLOAT32, 1 + seed % 3 * 4);
    problem.options.max_kernels = random.pick(kernel_levels());
    problem.options.input_kind = seed % 2 == 0 ? RNNT_LOGITS : RNNT_LOG_PROBS;
    const Result narrow = run(problem);
    problem.max_labels += 40;
    check_identical(run(problem), narrow);
  }
}
