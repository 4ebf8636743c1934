// The bounded joiner on models that are built to mislead its bound (see src/core/joint_bound.h).
#include <cmath>

#include "support/catch.h"
#include "support/joint_compare.h"

using namespace test;

namespace {

// Two classes that no transcript here uses.
constexpr int kIntruder = 40;
constexpr int kCounterweight = 41;

// Weights that raise one class and lower another as much, which the mean of the classes does not show.
std::function<double(int)> unseen(double weight) {
  return [=](int v) { return v == kIntruder ? weight : v == kCounterweight ? -weight : 0; };
}

// Calls check(lattice, dtype) with every lattice and every narrow type.
void for_each_lattice_and_type(const std::function<void(int, int)>& check) {
  for (int lattice = RNNT_LATTICE_REGULAR; lattice <= RNNT_LATTICE_MULTI_BLANK; ++lattice) {
    for (const int dtype : kNarrowTypes) {
      CAPTURE(lattice, dtype);
      check(lattice, dtype);
    }
  }
}

// Its labels are due at frames 6 and 12.
Model short_model(int lattice, int dtype) { return taught_model({{18, {1, 2}}}, lattice, dtype); }

constexpr int kOthers = 64;

// ReLU with no units yet. Class 0 is the blank and class 1 every label; their logits are 0. The others are
// identical, so the bound is tight, and too low to matter.
Model tight_model(int frames, int labels, int dtype) {
  Model model(zero_transducer({{frames, Labels(labels, 1)}}, 2 + kOthers, dtype));
  model.joiner.activation = RNNT_ACTIVATION_RELU;
  std::fill(model.inputs[kBias].begin() + 2, model.inputs[kBias].end(), -24);
  return model;
}

std::function<double(int)> of_others(double weight) {
  return [=](int v) { return v >= 2 ? weight : 0; };
}

// Two alignments of equal weight, with nothing between them. In each cell of the low road, all the other
// classes have a logit of -2. On the high road one of them weighs as much alone, and the bound thinks that
// road free.
//
//   u = 3   . high road .
//   u = 2   . # # # # # .
//   u = 1   . # # # # # .
//   u = 0   . low road  .
//
// A bound that is too low on the low road, by one nat a cell, loses it and with it ln 2 of the cost.
struct TwoRoads {
  static constexpr int kFrames = 48;
  static constexpr int kLabels = 3;
  static constexpr int kEnd = kFrames - 1;  // of both roads

  Model model;

  // The test adds `lift` to the other classes' logits on the low road, in a way of its own.
  TwoRoads(int dtype, double lift) : model(tight_model(kFrames, kLabels, dtype)) {
    model.add_patch(1, kEnd, {0}, of_others(22 - lift));
    model.add_patch(1, kEnd, {1, 2}, of_others(80));
    // Two units, since one weight of a half type is too coarse.
    const double alone = 22 + std::log(kOthers);
    model.add_patch(1, kEnd, {kLabels}, unseen(26));
    model.add_patch(1, kEnd, {kLabels}, unseen(alone - 26));
  }

  void check() const {
    // The cells of a road are alike, so their roundings add up, and tilt the balance between the roads.
    const Answer answer = check_bounded(model, /*drift=*/3e-7 * kFrames);
    const double each_road =
        (kFrames - 2) * std::log(2 + kOthers * std::exp(-2)) + (kLabels + 2) * std::log(2);
    CHECK(std::abs(answer.costs[0] - (each_road - std::log(2))) < 0.05);
    CHECK(answer.kept_cells[0] == 2 * (kFrames + kLabels) - 2);
    CHECK(answer.full_rows[0] < model.cells(0));
  }
};

// Both labels come on one frame. Each frame looks 32 nats worse than the one before, and all before `best`
// turn out to be far worse still, so each round of the bound uncovers one.
Model ladder_of_decoys(int best) {
  Model model = tight_model(best + 4, 2, RNNT_FLOAT32);
  model.add_unit([](int /*b*/, int t) { return t + 2; }, [](int /*b*/, int u) { return u == 1 ? 0 : -100; },
                 of_others(32));
  model.add_patch(0, best, {1}, unseen(2048));
  return model;
}

void check_not_finite(Model model, const Labels& outcomes) {
  for (const int every_row : {0, 1}) {
    CAPTURE(every_row);
    model.joiner.every_row = every_row;
    const Answer answer = JointCall(model).answer();
    CHECK(answer.outcomes == outcomes);
    CHECK(std::isnan(answer.costs[0]));
    CHECK(std::isnan(answer.gradients[kEncoder][0]));
    CHECK(std::isnan(answer.gradients[kWeight][0]));
  }
}

}  // namespace

TEST_CASE("Misled bound: a class outside the transcript dominates just where the best path seems to be") {
  for_each_lattice_and_type([](int lattice, int dtype) {
    Model model = short_model(lattice, dtype);
    const double undisturbed = JointCall(model).answer().costs[0];
    model.add_patch(7, 11, {1}, unseen(160));
    const Answer answer = check_bounded(model);
    CHECK(answer.costs[0] > undisturbed + 20);
    CHECK(answer.full_rows[0] < model.cells(0));
  });
}

TEST_CASE("Misled bound: two distant alignments of equal weight, one of them with a tight bound", "[small]") {
  for (const int dtype : kNarrowTypes) {
    for (const int level : kernel_levels()) {
      CAPTURE(dtype, level);
      TwoRoads roads(dtype, 0);
      roads.model.problem.options.max_kernels = level;
      roads.check();
    }
  }
}

TEST_CASE("Misled bound: a tight bound whose mean weights would round up in a half type") {
  for (const int dtype : {RNNT_FLOAT16, RNNT_BFLOAT16}) {
    CAPTURE(dtype);
    // Each other class has a weight of 1 on one of four units, and of the next number on three. So their
    // logits are equal, and their mean weights lie between two numbers. A fifth unit takes the four 1s away
    // again.
    TwoRoads roads(dtype, 3);
    const double step = epsilon(dtype);
    const double large = 1 / step;
    for (int unit = 0; unit < 5; ++unit) {
      roads.model.add_unit([&](int /*b*/, int t) { return t > 0 && t < TwoRoads::kEnd ? large : 0; },
                           [&](int /*b*/, int u) { return u == 0 ? 0 : -large; },
                           [&](int v) {
                             return v < 2 ? 0 : unit == 4 ? -4 : v % 4 == unit ? 1 : 1 + step;
                           });
    }
    roads.check();
  }
}

TEST_CASE("Misled bound: a label's huge weight does not swallow the others' mean") {
  for (const int dtype : {RNNT_FLOAT32, RNNT_BFLOAT16}) {
    CAPTURE(dtype);
    // The label is masked along the low road, which makes that the better one.
    TwoRoads roads(dtype, -8);
    roads.model.add_patch(1, TwoRoads::kEnd, {0}, [](int v) { return v == 0 ? 0 : v == 1 ? -1e30 : -8; });
    check_bounded(roads.model);
  }
}

TEST_CASE("Misled bound: one decoy after another, until the last round takes every row") {
  // Each decoy takes a round, and a GPU has fewer, as each one synchronises.
  const Model few = ladder_of_decoys(on_gpu() ? 2 : 4);
  CHECK(check_bounded(few).full_rows[0] < few.cells(0));
  const Model many = ladder_of_decoys(40);
  CHECK(check_bounded(many).full_rows[0] == many.cells(0));
}

TEST_CASE("Misled bound: masked classes") {
  for (const double mask : {-HUGE_VAL, -1e30}) {
    CAPTURE(mask);
    for_each_lattice_and_type([&](int lattice, int dtype) {
      const Model open = taught_model({{9, {1, 2}}, {6, {3}}}, lattice, dtype);
      const auto masking = [&](int first, int end) {
        Model model = open;
        std::fill(&model.inputs[kBias][first], &model.inputs[kBias][end - 1] + 1, round_to(dtype, mask));
        return model;
      };
      const int last_label = open.problem.samples[1].labels[0];
      // Half of the other classes, and then all.
      for (const int first : {40, last_label + 1})
        CHECK(check_bounded(masking(first, open.problem.tokens())).full_rows[0] < open.cells(0));
      CHECK(check_bounded(masking(last_label, last_label + 1)).outcomes ==
            Labels{RNNT_OUTCOME_OK, RNNT_OUTCOME_NO_PATH});
    });
  }
}

TEST_CASE("Misled bound: masked classes do not count towards the mean, however large their weights") {
  for (const int dtype : kNarrowTypes) {
    CAPTURE(dtype);
    TwoRoads roads(dtype, 0);
    Model& model = roads.model;
    model.problem.classes += 2 * kOthers;
    model.inputs[kWeight].resize(model.problem.classes * model.joiner.width, 100);
    model.inputs[kBias].resize(model.problem.classes, -HUGE_VAL);
    roads.check();
  }
}

TEST_CASE("Misled bound: NaN or +inf in a class that the bound never reads on its own") {
  for_each_lattice_and_type([](int lattice, int dtype) {
    const Model clean = taught_model({{6, {1, 2}}}, lattice, dtype);
    for (const double bad : {std::nan(""), HUGE_VAL}) {
      CAPTURE(bad);
      Model model = clean;
      model.inputs[kBias][kIntruder] = bad;
      check_not_finite(model, {RNNT_OUTCOME_NOT_FINITE});
      // A masked class is not even in the mean.
      for (const double bias : {0.0, -HUGE_VAL}) {
        model.inputs[kBias][kIntruder] = bias;
        model.inputs[kWeight][kIntruder * model.joiner.width] = bad;
        check_not_finite(model, {RNNT_OUTCOME_NOT_FINITE});
      }
    }
  });
}

TEST_CASE("Misled bound: a logit that overflows, in one cell far from any likely path") {
  for (const int dtype : {RNNT_FLOAT32, RNNT_BFLOAT16}) {
    // Every input is finite. The two large factors meet only in cell (0, 2), and not in the mean.
    for (const auto& [input, weight] : {std::pair{0x1p100, 0x1p30}, std::pair{4.0, 0x1p126}}) {
      CAPTURE(dtype, input, weight);
      Model model = short_model(RNNT_LATTICE_REGULAR, dtype);
      const double large = input;
      model.add_unit([&](int /*b*/, int t) { return t == 0 ? large : 0; },
                     [&](int /*b*/, int u) { return u == 2 ? 0 : -large; }, unseen(weight));
      check_not_finite(model, {RNNT_OUTCOME_NOT_FINITE});
    }
  }
}

TEST_CASE("Misled bound: NaN or +inf in an input that no path visits stays in its utterance") {
  for (const int dtype : kNarrowTypes) {
    for (const double bad : {std::nan(""), HUGE_VAL}) {
      CAPTURE(dtype, bad);
      Model model = taught_model({{8, {1, 2}}, {8, {2, 1}}}, RNNT_LATTICE_TDT, dtype);
      // With durations of 0, 4 and 2, odd frames are jumped over.
      model.problem.options.durations[1] = 4;
      model.inputs[kEncoder][model.encoder(0, 3)] = bad;
      check_not_finite(model, {RNNT_OUTCOME_NOT_FINITE, RNNT_OUTCOME_OK});
      CHECK(full_rows(model)[1] < model.cells(1));
    }
  }
}

TEST_CASE("Misled bound: backward may be given a lower floor than forward was") {
  // The intruder is off the path, in cells that keep their bound.
  Model model = short_model(RNNT_LATTICE_REGULAR, RNNT_FLOAT32);
  model.add_patch(0, 5, {1}, unseen(192));
  const Expected expected = unfused(model);
  JointCall call(model);
  call.backward_floor = RNNT_NO_FLOOR;
  check_answer(model, call.answer(), expected);
}
