// The bounded joiner on ordinary models: the exact loss, from few rows, whatever else is in the batch.
#include <cmath>
#include <numeric>

#include "support/catch.h"
#include "support/compare.h"
#include "support/joint_compare.h"

using namespace test;

namespace {

// In a narrow type, with the default floor, and with enough classes for the bound.
Model random_bounded_model(Random& random, double sharpness) {
  Problem problem = random_transducer(random, {3, 14, 6, 5});
  choose_any_lattice(random, problem);
  problem.dtype = kNarrowTypes[random.between(0, 2)];
  problem.options.occupancy_floor = 0;
  problem.options.gradient_mode = random.one_in(4) ? RNNT_ACCUMULATE : RNNT_OVERWRITE;
  insert_classes(problem, problem.options.blank + 1, random.between(45, 60));
  insert_classes(problem, 0, random.between(45, 60));
  Model model(problem, random.between(1, 4), random);
  teach(model, sharpness);
  vary_joiner(random, model);
  return model;
}

// The batch of these utterances of `model`, which has no dropout, bands or scales.
Model batch_of(const Model& model, const std::vector<int>& utterances) {
  Model chosen = model;
  chosen.problem.samples.clear();
  for (const int b : utterances) chosen.problem.samples.push_back(model.problem.samples[b]);
  for (const int input : {kEncoder, kPredictor}) {
    const int64_t each = input == kEncoder ? model.encoder(1, 0) : model.predictor(1, 0);
    chosen.inputs[input].clear();
    for (const int b : utterances) {
      const auto first = model.inputs[input].begin() + b * each;
      chosen.inputs[input].insert(chosen.inputs[input].end(), first, first + each);
    }
  }
  return chosen;
}

// The cost of utterance b, then its gradients.
Values own_results(const Answer& answer, int b) {
  Values results{answer.costs[b]};
  for (const int input : {kEncoder, kPredictor}) {
    const Values& all = answer.gradients[input];
    const auto each = static_cast<int64_t>(all.size() / answer.costs.size());
    results.insert(results.end(), all.begin() + b * each, all.begin() + (b + 1) * each);
  }
  return results;
}

}  // namespace

TEST_CASE("Bounded joiner: flat to sharply peaked, with any narrow type, lattice and options") {
  for (const double sharpness : {0, 2, 8, 24}) {
    int cells = 0;
    int computed = 0;
    for (int seed = 0; seed < 40; ++seed) {
      CAPTURE(sharpness, seed);
      Random random(seed + 100 * static_cast<int>(sharpness));
      const Model model = random_bounded_model(random, sharpness);
      const Answer answer = check_bounded(model);
      for (int b = 0; b < model.problem.batch(); ++b) {
        if (answer.outcomes[b] != RNNT_OUTCOME_OK) continue;
        cells += model.cells(b);
        computed += answer.full_rows[b];
      }
    }
    // The peaked problems must leave rows out, or they would not test the bound.
    if (sharpness > 8) CHECK(computed < 0.75 * cells);
  }
}

TEST_CASE("Bounded joiner: a trained model needs few rows, in every lattice and narrow type", "[small]") {
  for (const int dtype : kNarrowTypes) {
    for (int lattice = RNNT_LATTICE_REGULAR; lattice <= RNNT_LATTICE_MULTI_BLANK; ++lattice) {
      CAPTURE(dtype, lattice);
      const Model model = taught_model({{20, cycling_labels(9, 4)}}, lattice, dtype);
      const Answer answer = check_bounded(model);
      CHECK(answer.outcomes[0] == RNNT_OUTCOME_OK);
      CHECK(answer.full_rows[0] < model.cells(0) / 2);
      CHECK(JointCall(model).forward_by_table(RNNT_PASS_INFERENCE).costs == answer.costs);
    }
  }
}

TEST_CASE("Bounded joiner: every_row, no floor and float64 compute every row") {
  const auto model_of = [](int dtype) {
    return taught_model({{8, {1, 2}}, {5, {3}}}, RNNT_LATTICE_REGULAR, dtype);
  };
  const Labels all{8 * 3, 5 * 2};
  Model model = model_of(RNNT_FLOAT32);
  CHECK(full_rows(model) == Labels{8 + 2, 5 + 1});
  model.joiner.every_row = 1;
  CHECK(full_rows(model) == all);
  model.joiner.every_row = 0;
  model.problem.options.occupancy_floor = RNNT_NO_FLOOR;
  CHECK(full_rows(model) == all);
  model = model_of(RNNT_FLOAT64);
  model.problem.options.occupancy_floor = 1e-9;
  CHECK(full_rows(model) == all);
}

TEST_CASE("Bounded joiner: the few classes fill several vectors and panels") {
  for (const int lattice : {RNNT_LATTICE_TDT, RNNT_LATTICE_MULTI_BLANK}) {
    // The mean has two columns, so the blanks and the durations lie across column 8, 16 or 64.
    for (const int labels : {3, 4, 11, 12, 59, 60}) {
      CAPTURE(lattice, labels);
      Random random(labels);
      Model model(with_lattice(zero_transducer({{3, cycling_labels(labels, 99)}}, 270), lattice), 3, random);
      // The classes outside the transcript bar the middle frame, but for one row.
      Labels barred(labels + 1);
      std::iota(barred.begin(), barred.end(), 0);
      barred.erase(barred.begin() + labels / 2);
      const int last_label = model.problem.samples[0].labels.back();
      model.add_patch(1, 2, barred,
                      [&](int v) { return v > last_label && v < model.problem.tokens() ? 40 : 0; });
      CHECK(check_bounded(model).full_rows[0] < model.cells(0));
    }
  }
}

TEST_CASE("Bounded joiner: a raised floor keeps the cost, and drops no more than it promises") {
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    Model model = random_bounded_model(random, 4);
    model.problem.options.gradient_mode = RNNT_OVERWRITE;
    model.problem.dtype = RNNT_FLOAT32;
    model.inputs[kBias].resize(model.problem.classes);
    const Answer exact = JointCall(model).answer();
    for (const double floor : {1e-4, 0.3}) {
      CAPTURE(seed, floor);
      model.problem.options.occupancy_floor = floor;
      const Answer floored = check_against_unfused(model);
      CHECK(floored.costs == exact.costs);
      double dropped = 0;
      double total = 0;
      for (int v = 0; v < model.problem.classes; ++v) {
        dropped += std::abs(floored.gradients[kBias][v] - exact.gradients[kBias][v]);
        total += std::abs(exact.gradients[kBias][v]);
      }
      CHECK(dropped <= floor_bound(model, floored) + 1e-6 * total);
    }
  }
}

TEST_CASE("Bounded joiner: no path, no labels and no frames, beside an ordinary utterance") {
  for (int lattice = RNNT_LATTICE_REGULAR; lattice <= RNNT_LATTICE_MULTI_BLANK; ++lattice) {
    CAPTURE(lattice);
    const Model model =
        taught_model({{2, {1, 2, 3}}, {6, {}}, {0, {}}, {0, {2}}, {12, {3, 1, 2}}}, lattice, RNNT_FLOAT32);
    const Answer answer = check_bounded(model);
    const bool is_too_short = lattice == RNNT_LATTICE_MODIFIED || lattice == RNNT_LATTICE_CONSTRAINED;
    CHECK(answer.outcomes == Labels{is_too_short ? RNNT_OUTCOME_NO_PATH : RNNT_OUTCOME_OK, RNNT_OUTCOME_OK,
                                    RNNT_OUTCOME_OK, RNNT_OUTCOME_NO_PATH, RNNT_OUTCOME_OK});
    CHECK((answer.full_rows[0] == 0) == is_too_short);
    CHECK(answer.full_rows[4] < model.cells(4));
    check_bounded(taught_model({{5, {}}, {1, {}}}, lattice, RNNT_FLOAT32));
  }
}

TEST_CASE("Bounded joiner: an utterance with too many distinct labels gets every row, and only it") {
  // With the mean's two columns and the blank, 17 labels make a quarter of the 80 classes.
  const Model model = taught_model({{4, cycling_labels(18, 18)}, {4, cycling_labels(18, 19)}, {6, {1, 2}}},
                                   RNNT_LATTICE_REGULAR, RNNT_FLOAT32);
  const Labels rows = check_bounded(model).full_rows;
  CHECK(rows[0] < model.cells(0));
  CHECK(rows[1] == model.cells(1));
  CHECK(rows[2] < model.cells(2));
}

TEST_CASE("Bounded joiner: equal bits at any thread count and position in the batch") {
  for (const int lattice : {RNNT_LATTICE_REGULAR, RNNT_LATTICE_TDT, RNNT_LATTICE_MULTI_BLANK}) {
    CAPTURE(lattice);
    const int dtype = lattice == RNNT_LATTICE_TDT ? RNNT_BFLOAT16 : RNNT_FLOAT32;
    // Enough work for threads to be used, and enough utterances for two of them to take whole ones.
    Model model = taught_model({{30, cycling_labels(7, 4)}, {17, {2, 2, 1}}, {3, {}}}, lattice, dtype, 6);
    model = batch_of(model, {0, 1, 2, 1, 2, 2, 1, 2});
    model.problem.options.num_threads = 1;
    const Answer expected = JointCall(model).answer();
    const Labels rows = full_rows(model);
    CHECK(rows[0] < model.cells(0));
    for (const int threads : on_gpu() ? Labels{2} : Labels{2, 5}) {
      model.problem.options.num_threads = threads;
      const Answer actual = JointCall(model).answer();
      CHECK((actual.costs == expected.costs && actual.gradients == expected.gradients));
      CHECK(full_rows(model) == rows);
    }
    for (const std::vector<int>& order : {std::vector{1}, std::vector{2, 1, 0}}) {
      const Model moved = batch_of(model, order);
      const Answer actual = JointCall(moved).answer();
      for (int b = 0; b < moved.problem.batch(); ++b) {
        const Values own = own_results(expected, order[b]);
        // cuBLAS may sum in another order when it is given other cells, which can also flip a rounding.
        const double size = largest_difference(own, Values(own.size()));
        const double allowed = on_gpu() ? std::max(1e-5, epsilon(dtype)) * size : 0;
        CHECK(largest_difference(own_results(actual, b), own) <= allowed);
      }
    }
  }
}
