// The fused joiner and loss, against the reference on logits made in float64.
#include <cmath>

#include "core/dropout.h"
#include "support/catch.h"
#include "support/compare.h"
#include "support/joint_compare.h"

using namespace test;

namespace {

void check_any_joiner(Random& random, const Problem& problem, int widest) {
  Model model(problem, random.between(1, widest), random);
  vary_joiner(random, model);
  model.joiner.every_row = random.one_in(4) ? 1 : 0;
  model.problem.options.gradient_mode = random.one_in(4) ? RNNT_ACCUMULATE : RNNT_OVERWRITE;
  check_against_unfused(model);
}

void check_random(int trials, const Limits& limits, int widest) {
  for (int seed = 0; seed < trials; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = random_transducer(random, limits);
    choose_any_lattice(random, problem);
    check_any_joiner(random, problem, widest);
  }
}

struct Sizes {
  size_t saved;
  size_t scratch;
};

Sizes sizes_of(const rnnt_joiner& joiner, const rnnt_shape& shape, const rnnt_options& options) {
  Sizes sizes{};
  REQUIRE(rnnt_joint_sizes(&joiner, &shape, &options, &sizes.saved, &sizes.scratch) == RNNT_SUCCESS);
  return sizes;
}

// The CPU's backward pass takes this many classes at a time.
constexpr int kSlab = 576;

}  // namespace

TEST_CASE("Joint: small shapes, with any type, activation, lattice and options") {
  check_random(200, {4, 8, 5, 9}, 20);
}

TEST_CASE("Joint: D and V around several panels, and several tiles of cells") {
  check_random(24, {3, 24, 10, 210}, 210);
}

TEST_CASE("Joint: durations and big blanks on both sides of the edge of a panel or a slab") {
  for (int seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = random_transducer(random, {2, 6, 2, 5});
    add_durations(random, problem);
    vary_timing(random, problem);
    const rnnt_options& options = problem.options;
    // The edge comes just before these classes, among them, or just after them.
    const int first =
        options.lattice == RNNT_LATTICE_TDT ? problem.tokens() : options.blank - options.duration_count;
    const int edge = std::array{32, 64, kSlab, kSlab, 2 * kSlab}[seed % 5];
    insert_classes(problem, 0, edge - first - random.between(0, options.duration_count + 1));
    check_any_joiner(random, problem, 5);
  }
}

TEST_CASE("Joint: V around one slab and two, with any lattice") {
  for (const int classes :
       {kSlab - 1, kSlab, kSlab + 1, 2 * kSlab - 1, 2 * kSlab, 2 * kSlab + 1, 2 * kSlab + 97}) {
    for (int seed = classes * 3; seed < classes * 3 + 3; ++seed) {
      CAPTURE(classes, seed);
      Random random(seed);
      Problem problem = random_transducer(random, {2, 5, 3, 6});
      choose_any_lattice(random, problem);
      // Labels after the blank go to the last slab, and the others stay in the first.
      insert_classes(problem, problem.options.blank + 1, classes - problem.classes);
      check_any_joiner(random, problem, 5);
    }
  }
}

TEST_CASE("Joint: several slabs, chunks and panels of units at once", "[large]") {
  for (const int lattice : {RNNT_LATTICE_TDT, RNNT_LATTICE_MULTI_BLANK}) {
    Random random(lattice);
    const int dtype = lattice == RNNT_LATTICE_TDT ? RNNT_FLOAT32 : RNNT_BFLOAT16;
    Model model(
        with_lattice(zero_transducer({{50, {1, 600, 5, 1160, 9, 9, 2}}, {45, {575, 576, 3, 8, 1151, 1152}}},
                                     2 * kSlab + 9, dtype),
                     lattice),
        67, random);
    model.problem.options.num_threads = 1;  // whose chunk has 576 cells
    model.problem.options.occupancy_floor = RNNT_NO_FLOOR;
    const Labels kept = check_against_unfused(model).kept_cells;
    CHECK(kept[0] + kept[1] > 576);
  }
}

TEST_CASE("Joint: more cells than one chunk, with and without the floor", "[large]") {
  Model model = plain_model({{350, 60}, {330, 50}}, 5, 3);
  const Expected expected = unfused(model);
  for (const double floor : {0, -1}) {
    model.problem.options.occupancy_floor = floor;
    check_answer(model, JointCall(model).answer(), expected);
  }
}

TEST_CASE("Joint: equal bits at any thread count", "[small]") {
  for (const int dtype : {RNNT_FLOAT32, RNNT_BFLOAT16}) {
    Model model = plain_model({{60, 20}, {41, 25}, {3, 0}}, 101, 70, dtype);
    model.problem.options.num_threads = 1;
    const Answer expected = JointCall(model).answer();
    for (const int threads : {2, 5}) {
      model.problem.options.num_threads = threads;
      const Answer actual = JointCall(model).answer();
      CHECK((actual.costs == expected.costs && actual.gradients == expected.gradients));
    }
  }
}

TEST_CASE("Joint: the floor keeps the cells that it reports, and drops no more than it promises") {
  Model model = plain_model({{40, 15}}, 6, 9);
  model.problem.options.occupancy_floor = RNNT_NO_FLOOR;
  const Answer full = JointCall(model).answer();
  model.problem.options.occupancy_floor = 1e-4;
  const Answer floored = JointCall(model).answer();
  CHECK(floored.costs == full.costs);
  CHECK(full.kept_cells[0] == 40 * 16);
  CHECK((floored.kept_cells[0] >= 55 && floored.kept_cells[0] < 40 * 12));
  double dropped = 0;
  for (int v = 0; v < 6; ++v) dropped += std::abs(floored.gradients[kBias][v] - full.gradients[kBias][v]);
  CHECK((dropped > 0 && dropped <= 2e-4 * (full.kept_cells[0] - floored.kept_cells[0])));
}

TEST_CASE("Joint: in float16 a small scale flushes no gradient, and a large one overflows none", "[small]") {
  Model model = plain_model({{30, 8}}, 40, 8, RNNT_FLOAT16);
  // Small weights keep the inputs' gradients finite at a scale that is itself past float16's range.
  for (double& weight : model.inputs[kWeight]) weight = round_to(RNNT_FLOAT16, weight / 64);
  const Answer unscaled = JointCall(model).answer();
  for (const auto& [scale, input] : {std::pair{0x1p-16, kBias}, {0x1p17, kEncoder}}) {
    model.problem.scales = {scale};
    const Values scaled = JointCall(model).answer().gradients[input];
    for (size_t i = 0; i < scaled.size(); ++i) {
      CAPTURE(scale, i);
      const double expected = scale * unscaled.gradients[input][i];
      // One rounding of each side, which may be subnormal.
      CHECK(std::abs(scaled[i] - expected) <= 0x1p-10 * std::abs(expected) + 0x1p-25 * (1 + scale));
    }
  }
}

TEST_CASE("Joint: each gradient can be left out or added to") {
  const Model model = plain_model({{6, 3}, {4, 2}}, 7, 5);
  const Answer expected = JointCall(model).answer();
  for (int i = 0; i < 4; ++i) {
    JointCall fused(model);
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
  model.inputs[kBias][6] = -HUGE_VAL;
  const Answer clean = check_against_unfused(model);
  model.inputs[kEncoder][model.encoder(1, 2)] = NAN;
  const Answer spoiled = JointCall(model).answer();
  CHECK(spoiled.outcomes == Labels{RNNT_OUTCOME_OK, RNNT_OUTCOME_NOT_FINITE});
  // cuBLAS may sum in another order when it is given fewer cells.
  CHECK(std::equal(&clean.gradients[kEncoder][0], &clean.gradients[kEncoder][model.encoder(1, 0)],
                   spoiled.gradients[kEncoder].begin(),
                   [](double a, double b) { return std::abs(a - b) <= (on_gpu() ? 1e-6 : 0); }));
  CHECK(std::isnan(spoiled.gradients[kEncoder][model.encoder(1, 0)]));
  CHECK(spoiled.gradients[kEncoder].back() == 0);
  CHECK(std::isnan(spoiled.gradients[kWeight][0]));
  const Model empty = plain_model({}, 3, 2);
  CHECK(JointCall(empty).answer().gradients[kWeight] == Values(6));
}

TEST_CASE("Joint: the struct of release 1.0, which ends before every_row, still works") {
  const Model model = taught_model({{8, {1, 2}}}, RNNT_LATTICE_REGULAR, RNNT_FLOAT32);
  const Answer expected = JointCall(model).answer();
  JointCall older(model);
  older.joiner.struct_size = offsetof(rnnt_joiner, every_row);
  older.joiner.every_row = -1;  // whatever follows the struct
  const Answer actual = older.answer();
  CHECK((actual.costs == expected.costs && actual.gradients == expected.gradients));
}

TEST_CASE("Joint: saved state is the plain loss's, and sizes ignore what the arrays hold") {
  for (int lattice = RNNT_LATTICE_REGULAR; lattice <= RNNT_LATTICE_MULTI_BLANK; ++lattice) {
    CAPTURE(lattice);
    // The fewest full rows, and the most. Each call runs in exactly the memory that it asks for.
    const Model peaked = taught_model({{8, {1, 2}}, {2, {}}}, lattice, RNNT_FLOAT32);
    const Model flat = taught_model({{8, {1, 2}}, {8, {2, 1}}}, lattice, RNNT_FLOAT32, 0);
    const Sizes sizes = sizes_of(peaked.joiner, peaked.problem.shape(), peaked.problem.options);
    const rnnt_shape shape = flat.problem.shape();
    const Sizes of_flat = sizes_of(flat.joiner, shape, flat.problem.options);
    CHECK((sizes.saved == of_flat.saved && sizes.scratch == of_flat.scratch));
    for (const Model& model : {peaked, flat}) check_against_unfused(model);

    Sizes plain{};
    REQUIRE(rnnt_transducer_sizes(&shape, &flat.problem.options, &plain.saved, &plain.scratch) ==
            RNNT_SUCCESS);
    CHECK(sizes.saved == plain.saved);
  }
}

TEST_CASE("Joint: scratch does not grow with the threads times the classes", "[cpu]") {
  for (const int lattice : {RNNT_LATTICE_REGULAR, RNNT_LATTICE_TDT}) {
    // A batch of LibriSpeech.
    Problem problem = with_lattice(zero_transducer({}, 2), lattice);
    problem.samples.resize(30, {0, {}});
    problem.max_frames = 440;
    problem.max_labels = 100;
    const auto scratch = [&](int classes, int threads) {
      problem.classes = classes;
      problem.options.num_threads = threads;
      const rnnt_joiner joiner{sizeof joiner, RNNT_ACTIVATION_TANH, 512, 0, 0, 0};
      return sizes_of(joiner, problem.shape(), problem.options).scratch;
    };
    CHECK(scratch(4096, 128) <= 200U << 20);
    // With this many classes, backward needs more than forward at either thread count.
    CHECK(scratch(1 << 18, 128) - scratch(1 << 18, 64) <= 100U << 20);
  }
}

TEST_CASE("Joint: bad input") {
  const Model model = plain_model({{6, 3}, {4, 2}}, 7, 5);
  const auto check_refused = [&](auto spoil, const std::string& text) {
    JointCall fused(model);
    spoil(fused);
    CHECK(fused.invoke() != RNNT_SUCCESS);
    CAPTURE(rnnt_last_error());
    CHECK(last_error_has(text));
    CHECK(fused.call.wrote_nothing());
  };
  check_refused([](JointCall& fused) { fused.joiner.width = 0; }, "width is 0");
  check_refused([](JointCall& fused) { fused.joiner.activation = 6; }, "activation is 6");
  check_refused([](JointCall& fused) { fused.joiner.dropout = 1; }, "dropout is 1");
  check_refused([](JointCall& fused) { fused.joiner.every_row = 2; }, "every_row is 2");
  check_refused([](JointCall& fused) { fused.joiner.every_row = -1; }, "every_row is -1");
  check_refused([](JointCall& fused) { fused.joiner.allow_tf32 = 2; }, "allow_tf32 is 2");
  check_refused([](JointCall& fused) { fused.call.options.input_kind = RNNT_LOG_PROBS; },
                "a joiner makes logits");
  check_refused([](JointCall& fused) { fused.inputs[kWeight] = std::make_unique<Elements>(RNNT_FLOAT32, 0); },
                "weight is NULL");
  if (!on_gpu())
    return check_refused([](JointCall& fused) { fused.call.labels.set(0, 7); },
                         "utterance 0, position 0 is 7");
  JointCall fused(model);
  fused.call.labels.set(0, 7);
  CHECK(fused.answer().outcomes == Labels{RNNT_OUTCOME_BAD_INPUT, RNNT_OUTCOME_OK});
  CHECK(std::isnan((*fused.gradients[kWeight])[0]));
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
