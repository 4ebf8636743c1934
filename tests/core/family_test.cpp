// TDT, multi-blank, the bare lattice and pruning.
#include <cmath>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/reference.h"

using namespace test;

namespace {

Problem with_durations(Problem problem, int lattice, const Labels& durations, double sigma = 0.05) {
  problem.options.lattice = lattice;
  problem.options.sigma = sigma;
  problem.options.duration_count = static_cast<int32_t>(durations.size());
  std::copy(durations.begin(), durations.end(), problem.options.durations);
  return problem;
}

// Standard normal logits whose labels avoid the last five classes.
Problem long_problem(int frames, int labels, int lattice, const Labels& durations) {
  Problem problem = with_durations(normal_transducer({{frames, labels}}, 12), lattice, durations);
  problem.samples[0].labels = cycling_labels(labels, 6);
  problem.options.blank = lattice == RNNT_LATTICE_TDT ? 6 : 11;
  return problem;
}

// The arc scores of `problem`, whose input is log-probabilities, as a problem of their own.
Problem arc_scores_of(const Problem& problem) {
  Problem arcs = problem;
  arcs.classes = 2;
  arcs.options.blank = 0;
  arcs.logits.resize(arcs.size());
  for (Sample& sample : arcs.samples) sample.labels.assign(sample.labels.size(), 1);
  return arcs;
}

Result run_lattice(const Problem& problem, const Style& style) {
  Call call(problem, style);
  call.options.input_kind = RNNT_ARC_SCORES;
  const Array<char> workspace(1 << 20);
  const Elements& out = style.gradient == Style::kInPlace ? call.logits : call.gradients;
  REQUIRE(rnnt_lattice(call.logits.data(call.logit_rows.origin), out.data(call.gradient_rows.origin),
                       call.input_lengths.data(), call.label_lengths.data(), call.row_offsets.data(),
                       call.band_starts.data(), call.windows.data(), call.costs.data(), call.outcomes.data(),
                       workspace.data(), workspace.size(), &call.shape, &call.options) == RNNT_SUCCESS);
  target::finish();
  return call.result();
}

// The same transcripts within the bands that are chosen from `posteriors`, with all logits 0.
Problem choose_bands(const Problem& posteriors, int width) {
  Call call(posteriors);
  call.shape.band_width = width;
  const Array<int32_t> starts(static_cast<size_t>(posteriors.batch()) * posteriors.max_frames);
  REQUIRE(rnnt_choose_bands(call.logits.data(), call.input_lengths.data(), call.label_lengths.data(),
                            starts.data(), &call.shape, &call.options) == RNNT_SUCCESS);
  target::finish();
  Problem pruned = posteriors;
  pruned.band_width = width;
  pruned.logits.assign(pruned.size(), 0);
  for (int b = 0; b < pruned.batch(); ++b) {
    const Labels of_frames = starts.read(b * pruned.max_frames, pruned.max_frames);
    const int32_t* first = of_frames.data();
    pruned.samples[b].band_starts.assign(first, first + pruned.samples[b].frames);
  }
  return pruned;
}

void check_refused(const Problem& problem, const std::string& text) {
  Call call(problem);
  CHECK(call.invoke() != RNNT_SUCCESS);
  CAPTURE(rnnt_last_error());
  CHECK(last_error_has(text));
  CHECK(call.wrote_nothing());
}

}  // namespace

TEST_CASE("TDT: NeMo's published case", "[small]") {
  Problem problem = with_durations(zero_transducer({{3, {0}}}, 7), RNNT_LATTICE_TDT, {0, 1, 2});
  problem.options.blank = 3;
  check_known(problem, 4.155739);
}

TEST_CASE("Durations: any type, layout and options") {
  for (int seed = 0; seed < 460; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = random_transducer(random, seed < 400   ? Limits{9, 12, 6, 9}
                                                : seed < 440 ? Limits{2, 50, 50, 4}
                                                             : Limits{2, 5, 2, 1100});
    add_durations(random, problem);
    vary_timing(random, problem);
    check_against_reference(problem, random_style(random, problem));
  }
}

TEST_CASE("Durations: long input is as accurate as short", "[large]") {
  check_against_reference(long_problem(2000, 300, RNNT_LATTICE_TDT, {0, 1, 2, 3, 4}));
  check_against_reference(long_problem(2000, 300, RNNT_LATTICE_MULTI_BLANK, {2, 4, 8}));
  check_against_reference(long_problem(3, 1100, RNNT_LATTICE_TDT, {0, 1, 2, 3, 4}));
}

TEST_CASE("Durations: no path, and NaN in a duration, stay in their utterance") {
  Problem problem =
      with_durations(zero_transducer({{3, {}}, {4, {1}}, {4, {1}}}, 4), RNNT_LATTICE_TDT, {2, 4});
  problem.at(2, 1, 0, 3) = NAN;
  const Result result = run(problem);
  CHECK(result.outcomes == Labels{RNNT_OUTCOME_NO_PATH, RNNT_OUTCOME_OK, RNNT_OUTCOME_NOT_FINITE});
  check_cost(result.costs[1], 4 * std::log(2.0) + 0.1);
}

TEST_CASE("Durations: unusable ones") {
  const Problem plain = zero_transducer({{3, {1}}}, 6);
  const Problem tdt = with_durations(plain, RNNT_LATTICE_TDT, {0, 1});
  check_refused(with_durations(plain, RNNT_LATTICE_TDT, {}), "duration_count is 0");
  check_refused(with_durations(plain, RNNT_LATTICE_TDT, {0}), "a blank needs one");
  check_refused(with_durations(plain, RNNT_LATTICE_TDT, {1, -1}), "a duration is -1");
  check_refused(with_durations(plain, RNNT_LATTICE_TDT, {1, 2, 1}), "durations holds 1 twice");
  check_refused(with_durations(plain, RNNT_LATTICE_TDT, {0, 1, 2, 3, 4, 5}), "classes is 6");

  check_refused(with_durations(plain, RNNT_LATTICE_MULTI_BLANK, {2}), "blank is 0");
  check_refused(with_durations(plain, RNNT_LATTICE_REGULAR, {2}), "only for TDT and multi-blank");
  Problem spoiled = tdt;
  Problem big_blank = with_durations(plain, RNNT_LATTICE_MULTI_BLANK, {2});
  big_blank.options.blank = 2;
  check_refused(with_durations(big_blank, RNNT_LATTICE_MULTI_BLANK, {1}), "a duration is 1");
  spoiled.samples[0].labels = {4};
  for (const Problem& problem : {big_blank, spoiled}) {
    on_gpu() ? [&] { CHECK(run(problem).outcomes[0] == RNNT_OUTCOME_BAD_INPUT); }()
             : check_refused(problem, "position 0 is");
  }
}

TEST_CASE("The bare lattice gives minus the gradient of its scores") {
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = random_transducer(random, {4, 12, 7, 2});
    problem.options.input_kind = RNNT_LOG_PROBS;
    vary_lattice(random, problem);
    problem = arc_scores_of(problem);
    Style style = random_style(random, problem);
    style.gradient = random.one_in(2) ? Style::kOverwrite : Style::kInPlace;
    style.concatenated = false;
    const Result actual = run_lattice(problem, style);
    problem.options.clamp = problem.options.fastemit_lambda = 0;
    problem.scales.assign(problem.batch(), -1);
    check_close(problem, actual, reference(problem));
  }
}

TEST_CASE("Chosen bands hold a path whenever their width can, whatever the posteriors") {
  for (int seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem posteriors = arc_scores_of(random_transducer(random, {4, 9, 14, 2}));
    posteriors.dtype = random.between(RNNT_FLOAT32, RNNT_FLOAT64);
    posteriors.logits = random.normals(posteriors.size(), posteriors.dtype);
    const int lattice = posteriors.options.lattice =
        random.between(RNNT_LATTICE_REGULAR, RNNT_LATTICE_CONSTRAINED);
    const int width = random.between(1, 6);
    const Result result = run(choose_bands(posteriors, width));
    for (int b = 0; b < posteriors.batch(); ++b) {
      const int per_frame = lattice == RNNT_LATTICE_REGULAR                 ? width - 1
                            : lattice == RNNT_LATTICE_MODIFIED || width > 1 ? 1
                                                                            : 0;
      const bool fits =
          static_cast<int>(posteriors.samples[b].labels.size()) <= per_frame * posteriors.samples[b].frames;
      CHECK(result.outcomes[b] == (fits ? RNNT_OUTCOME_OK : RNNT_OUTCOME_NO_PATH));
    }
  }
}

TEST_CASE(
    "A narrow band has no path, a wider one costs more than the full lattice, and the widest the same") {
  const Problem full = zero_transducer({{2, cycling_labels(10, 4)}}, 4);
  const auto pruned = [&](const Problem& problem, int width) {
    Problem result = choose_bands(arc_scores_of(problem), width);
    result.classes = 4;
    result.logits.resize(result.size());
    return run(result).costs[0];
  };
  CHECK(pruned(full, 3) == HUGE_VAL);
  CHECK(pruned(full, 6) > 14.24);
  check_cost(pruned(full, 11), 14.237637);
  check_cost(pruned(zero_transducer({{3, {}}}, 4), 5), 4.158883);
}

TEST_CASE("Other lattices on long input are as accurate as the regular one", "[large]") {
  for (const int lattice : {RNNT_LATTICE_REGULAR, RNNT_LATTICE_MODIFIED, RNNT_LATTICE_CONSTRAINED}) {
    Problem problem = normal_transducer({{1500, 200}}, 4);
    problem.options.lattice = lattice;
    problem.options.delay_penalty = 0.05;
    check_against_reference(problem);
  }
}
