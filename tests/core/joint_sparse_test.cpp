// The work that the CPU's joiner leaves out: tiny entries of the gradient, hidden units of 0, and closed
// cells.
#include <cmath>

#include "support/catch.h"
#include "support/compare.h"
#include "support/joint_compare.h"
#include "support/reference.h"

using namespace test;

namespace {

constexpr int kFrames = 48;
constexpr int kClasses = 700;
constexpr int kFirstTailClass = 3;  // after the blank, the label, and one class that competes with them

// One label, and a hidden unit for each cell, so that the weight's gradient is the logits'. The occupancy of
// (t, 0) falls by `wait` a frame. The tail of equal classes falls too, so some cell lies near any threshold.
Model graded_model(double wait, double competitor, int lattice = RNNT_LATTICE_REGULAR) {
  Model model(with_lattice(zero_transducer({{kFrames, {1}}}, kClasses), lattice));
  for (int t = 0; t < kFrames; ++t) {
    const double tail = 0x1p-18 * competitor * std::pow(0.9, t) / kClasses;
    for (int u = 0; u < 2; ++u) {
      // Off the likely path, the model is unsure.
      const double shares[] = {u == 0 ? wait : 1, u == 0 ? 1 : tail, u == 0 && t > 0 ? 0.01 : competitor};
      model.add_patch(t, t + 1, {u}, [&](int v) {
        return v >= kClasses ? 0 : std::log(v < kFirstTailClass ? shares[v] : tail);
      });
    }
  }
  return model;
}

// The largest share of the header's bound that any cell of a graded model loses, against float64.
double share_of_bound(const Model& model, double floor) {
  Problem exact = with_logits(model);
  exact.options.occupancy_floor = RNNT_NO_FLOOR;
  const Values expected = reference(exact).gradients;
  const Values actual = JointCall(model).answer().gradients[kWeight];
  constexpr int kCells = 2 * kFrames;
  Values occupancies(kCells);
  Values off_peak(kCells);
  double largest = 0;
  for (int cell = 0; cell < kCells; ++cell) {
    Values terms(&exact.logits[cell * kClasses], &exact.logits[cell * kClasses] + kClasses);
    double sum = 0;
    for (double& term : terms) sum += term = std::exp(term);
    off_peak[cell] = 1 - *std::max_element(terms.begin(), terms.end()) / sum;
    occupancies[cell] = expected[cell * kClasses + 2] * sum / terms[2];
    largest = std::max(largest, occupancies[cell] * off_peak[cell]);
  }
  double worst = 0;
  for (int cell = 0; cell < kCells; ++cell) {
    if (occupancies[cell] < 1.001 * floor) continue;
    double lost = 0;
    for (int v = 0; v < kClasses; ++v) {
      // Rounding never makes an entry 0, and explains no error above 1e-4 outside the arcs' differences.
      const double wanted = expected[cell * kClasses + v];
      const double got = actual[v * kCells + cell];
      if (got == 0) lost += std::abs(wanted);
      if (got != 0 && v > 1 && std::abs(got - wanted) > 1e-4 * std::abs(wanted)) return HUGE_VAL;
    }
    const double bound =
        128 * std::min(floor, 0x1p-30) * std::min(1.0, 16 * std::min(off_peak[cell], largest));
    worst = std::max(worst, lost / bound);
  }
  return worst;
}

// Large weights make rows peaked. With a `spread` near 3, sparse rows and dense ones share tiles.
Model peaked_model(Random& random, const Problem& problem, int width, double spread) {
  Model model(problem, width, random);
  for (double& weight : model.inputs[kWeight]) weight = round_to(problem.dtype, weight * spread);
  model.problem.options.occupancy_floor = 0;
  return model;
}

// Label u may be emitted on frames 4u + 2 to 4u + 4.
Model windowed_model(int lattice, int classes, int dtype) {
  Problem problem = with_lattice(zero_transducer({{24, cycling_labels(5, 4)}}, classes, dtype), lattice);
  problem.restricted = true;
  for (int u = 0; u < 5; ++u)
    problem.samples[0].windows.insert(problem.samples[0].windows.end(), {4 * u + 2, 4 * u + 4});
  Random random(classes);
  return {problem, 6, random};
}

}  // namespace

TEST_CASE("Sparse joiner: each cell loses no more than the header allows, and some lose nearly that",
          "[cpu]") {
  // Unsure; confident after the label; and nearly converged.
  for (const auto& [wait, competitor] : {std::pair{0.6, 0.5}, {0.6, 1e-4}, {4e-9, 1e-5}}) {
    Model model = graded_model(wait, competitor);
    for (const double floor : {0x1p-30, 0x1p-32, 1e-3}) {
      for (const int level : kernel_levels()) {
        CAPTURE(wait, competitor, floor, level);
        model.problem.options.occupancy_floor = floor;
        model.problem.options.max_kernels = level;
        const double share = share_of_bound(model, floor);
        CHECK(share <= 1.001);
        CHECK(share > 0.8);
      }
    }
  }
}

TEST_CASE("Sparse joiner: no floor and float64 drop no entry", "[cpu]") {
  Model model = graded_model(0.8, 0.5);
  for (const auto& [dtype, floor] :
       {std::pair<int, double>{RNNT_FLOAT32, RNNT_NO_FLOOR}, {RNNT_FLOAT64, 0x1p-30}}) {
    model.problem.dtype = dtype;
    model.problem.options.occupancy_floor = floor;
    const Values gradient = JointCall(model).answer().gradients[kWeight];
    CHECK(std::count(gradient.begin(), gradient.end(), 0.0) == 0);
  }
}

TEST_CASE("Sparse joiner: flat to peaked rows, with and without ReLU, in any type and lattice") {
  for (int seed = 0; seed < 36; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = random_transducer(random, {2, 16, 6, 6});
    choose_any_lattice(random, problem);
    insert_classes(problem, problem.options.blank + 1, random.pick<int>({60, 130, 200, 600, 660}));
    Model model = peaked_model(random, problem, random.between(50, 140), std::array{1, 4, 16}[seed % 3]);
    vary_joiner(random, model);
    if (seed % 2 == 0) model.joiner.activation = RNNT_ACTIVATION_RELU;
    check_against_unfused(model);
  }
}

TEST_CASE("Sparse joiner: equal bits at any thread count, and beside any utterance", "[cpu]") {
  for (const int activation : {RNNT_ACTIVATION_RELU, RNNT_ACTIVATION_TANH}) {
    CAPTURE(activation);
    Random random(activation);
    Model model = peaked_model(random, zero_transducer({{200, {5, 9}}, {150, {7, 600, 3}}}, 650), 70, 8);
    model.joiner.activation = activation;
    model.problem.options.num_threads = 1;
    const Answer expected = JointCall(model).answer();
    model.problem.options.num_threads = 3;
    CHECK(JointCall(model).answer().gradients == expected.gradients);

    // The first utterance's rows become dense, and its last tile takes more or fewer of the second's.
    for (int64_t i = 0; i < model.encoder(1, 0); ++i) model.inputs[kEncoder][i] = 0;
    for (int64_t i = 0; i < model.predictor(1, 0); ++i) model.inputs[kPredictor][i] = 0;
    for (const int frames : {25, 31, 1}) {
      model.problem.samples[0].frames = frames;
      const Values actual = JointCall(model).answer().gradients[kEncoder];
      CHECK(std::equal(actual.begin() + model.encoder(1, 0), actual.end(),
                       expected.gradients[kEncoder].begin() + model.encoder(1, 0)));
    }
  }
}

TEST_CASE("Sparse joiner: an offset of TDT's durations changes no gradient", "[cpu]") {
  Model model = graded_model(0.9, 0.5, RNNT_LATTICE_TDT);
  const Values expected = JointCall(model).answer().gradients[kWeight];
  std::fill(model.inputs[kBias].begin() + kClasses, model.inputs[kBias].end(), 200);
  CHECK(largest_difference(JointCall(model).answer().gradients[kWeight], expected) == 0);
}

TEST_CASE("Sparse joiner: a weight that is not finite counts even if ReLU keeps its unit at 0") {
  for (const double weight : {HUGE_VAL, -HUGE_VAL, std::nan("")}) {
    Model model = plain_model({{4, 2}}, 128, 3);
    model.add_patch(0, 0, {}, [&](int v) { return v == 70 ? weight : 0; });
    CHECK(JointCall(model).answer().outcomes[0] == RNNT_OUTCOME_NOT_FINITE);
  }
}

TEST_CASE("Joint: cells that label_windows closes get no row, with or without the bound", "[cpu]") {
  for (const int lattice : {RNNT_LATTICE_REGULAR, RNNT_LATTICE_MODIFIED, RNNT_LATTICE_CONSTRAINED}) {
    for (const auto& [classes, dtype] :
         {std::pair{9, RNNT_FLOAT32}, {9, RNNT_FLOAT64}, {80, RNNT_BFLOAT16}}) {
      CAPTURE(lattice, classes, dtype);
      Model model = windowed_model(lattice, classes, dtype);
      const Answer answer = check_against_unfused(model);
      // Paths reach 5 cells before the first label, 7 between two labels, and 6 after the last. A modified
      // label also takes a frame.
      const int open = 5 + 4 * 7 + 6 - (lattice == RNNT_LATTICE_MODIFIED ? 5 : 0);
      CHECK((full_rows(model)[0] == open || (classes == 80 && full_rows(model)[0] < open)));
      model.joiner.every_row = 1;
      CHECK(full_rows(model)[0] == model.cells(0));
      CHECK(JointCall(model).answer().costs == answer.costs);
    }
  }
}

TEST_CASE("Joint: a logit that overflows in a closed cell is still reported") {
  Model model = windowed_model(RNNT_LATTICE_REGULAR, 9, RNNT_FLOAT32);
  for (int unit = 0; unit < 2; ++unit) model.add_patch(0, 1, {4}, [](int v) { return v == 7 ? 3e38 : 0; });
  const Labels outcomes = JointCall(model).answer().outcomes;
  model.joiner.every_row = 1;
  CHECK(outcomes == JointCall(model).answer().outcomes);
  CHECK(outcomes[0] == RNNT_OUTCOME_NOT_FINITE);
}
