// Alignment with durations, and through the fused joiner.
#include <cmath>

#include "rnnt_align.h"
#include "support/catch.h"
#include "support/joint_reference.h"
#include "support/reference.h"

using namespace test;

namespace {

struct Aligned {
  Array<int32_t> frames;
  Array<int32_t> durations;
  Array<double> scores;
  Array<int32_t> outcomes;
  Array<int32_t> full_rows;
  rnnt_status status = RNNT_SUCCESS;

  explicit Aligned(const rnnt_shape& shape)
      : frames(shape.batch * shape.max_labels),
        durations(frames.size()),
        scores(shape.batch),
        outcomes(shape.batch),
        full_rows(shape.batch) {}

  explicit Aligned(const Call& call) : Aligned(call.shape) {
    size_t bytes = 0;
    rnnt_transducer_align_workspace_size(&call.shape, &call.options, &bytes);
    const Array<char> workspace(bytes, call.guard_start);
    status = rnnt_tdt_align(call.logits.data(call.logit_rows.origin), call.labels.data(),
                            call.input_lengths.data(), call.label_lengths.data(), call.label_offsets.data(),
                            call.row_offsets.data(), frames.data(), durations.data(), scores.data(),
                            outcomes.data(), workspace.data(), bytes, &call.shape, &call.options);
  }

  explicit Aligned(const JointCall& joint) : Aligned(joint.call.shape) {
    const Call& call = joint.call;
    size_t bytes = 0;
    rnnt_joint_align_workspace_size(&joint.joiner, &call.shape, &call.options, &bytes);
    const Array<char> workspace(bytes);
    status = rnnt_joint_align(joint.inputs[kEncoder]->data(), joint.inputs[kPredictor]->data(),
                              joint.inputs[kWeight]->data(), joint.inputs[kBias]->data(), call.labels.data(),
                              call.input_lengths.data(), call.label_lengths.data(), nullptr,
                              call.band_starts.data(), call.windows.data(), frames.data(), durations.data(),
                              scores.data(), outcomes.data(), full_rows.data(), workspace.data(), bytes,
                              &joint.joiner, &call.shape, &call.options);
  }
};

bool is_near(double score, double expected) {
  return score == expected || std::abs(score - expected) < 1e-5 * (1 + std::abs(expected));
}

// The best path that gives each label the reported frame and duration.
double score_of_times(const Problem& problem, int b, const Aligned& aligned) {
  const rnnt_options& options = problem.options;
  const Sample& sample = problem.samples[b];
  const std::vector<double> log_probs = log_probabilities(problem, b);
  const bool is_tdt = options.lattice == RNNT_LATTICE_TDT;
  const auto count = static_cast<int>(sample.labels.size());
  double total = 0;
  for (int u = 0, t = 0; u <= count; ++u) {
    const auto at = [&](int frame, int v) {
      return log_probs[(frame * problem.width() + u) * problem.classes + v];
    };
    const int64_t label = int64_t{b} * problem.max_labels + u;
    const int due = u < count ? aligned.frames[label] : sample.frames;
    if (due < t || (u == count && due == t)) return -HUGE_VAL;
    std::vector<double> by_blanks(due + 1, -HUGE_VAL);
    for (by_blanks[t] = 0; t < due; ++t) {
      const auto offer = [&](int frames, double score) {
        if (frames > 0 && t + frames <= due)
          by_blanks[t + frames] = std::max(by_blanks[t + frames], by_blanks[t] + score - options.sigma);
      };
      if (!is_tdt) offer(1, at(t, options.blank));
      for (int i = 0; i < options.duration_count; ++i) {
        offer(options.durations[i],
              is_tdt ? at(t, options.blank) + at(t, problem.tokens() + i) : at(t, options.blank - 1 - i));
      }
    }
    total += by_blanks[due];
    if (u == count) break;
    total += at(t, sample.labels[u]) - options.sigma;
    if (!is_tdt) continue;
    const int32_t* duration =
        std::find(options.durations, options.durations + options.duration_count, aligned.durations[label]);
    total += at(t, problem.tokens() + static_cast<int>(duration - options.durations));
    t += aligned.durations[label];
  }
  return total;
}

}  // namespace

TEST_CASE("Alignment with durations: the best score, and times that have it", "[cpu]") {
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = random_transducer(random, {4, 12, 6, 5});
    add_durations(random, problem);
    for (double& logit : problem.logits) logit = seed % 2 == 0 ? std::round(logit) : logit;
    const Aligned aligned{Call(problem, random_style(random, problem))};
    REQUIRE(aligned.status == RNNT_SUCCESS);
    for (int b = 0; b < problem.batch(); ++b) {
      const double best = best_path_score(problem, b);
      CHECK(is_near(aligned.scores[b], best));
      if (std::isfinite(best) && problem.samples[b].frames > 0)
        CHECK(is_near(score_of_times(problem, b, aligned), best));
      for (int u = 0; u < problem.max_labels; ++u) {
        const bool is_absent = best == -HUGE_VAL || u >= static_cast<int>(problem.samples[b].labels.size());
        CHECK((aligned.durations[b * problem.max_labels + u] == -1) == is_absent);
      }
    }
  }
}

TEST_CASE("Joint alignment: any lattice equals the alignment of the logits", "[cpu]") {
  int bounded = 0;
  for (int seed = 0; seed < 80; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem given =
        normal_transducer({{random.between(1, 14), 4}, {9, random.between(0, 5)}}, 6,
                          random.pick<int>({RNNT_FLOAT32, RNNT_FLOAT32, RNNT_FLOAT64, RNNT_FLOAT16}));
    choose_any_lattice(random, given);
    if (!random.one_in(4)) insert_classes(given, 0, 90);
    given.options.max_kernels = random.pick(kernel_levels());
    Model model(given, random.between(1, 12), random);
    model.joiner.activation = RNNT_ACTIVATION_RELU;
    if (random.one_in(2)) teach(model, random.pick<double>({2, 16}));
    const Aligned aligned{JointCall(model)};
    REQUIRE(aligned.status == RNNT_SUCCESS);
    const Problem problem = with_logits(model);
    for (int b = 0; b < problem.batch(); ++b) {
      const double best = best_path_score(problem, b);
      CHECK(is_near(aligned.scores[b], best));
      if (std::isfinite(best) && problem.options.duration_count > 0)
        CHECK(is_near(score_of_times(problem, b, aligned), best));
      bounded += aligned.full_rows[b] < model.cells(b) ? 1 : 0;
    }
  }
  CHECK(bounded > 40);
}

TEST_CASE("Joint alignment: a trained model needs few full rows", "[cpu]") {
  for (const int lattice : {RNNT_LATTICE_REGULAR, RNNT_LATTICE_TDT, RNNT_LATTICE_MULTI_BLANK}) {
    Model model = taught_model({{60, cycling_labels(20, 8)}}, lattice, RNNT_FLOAT32);
    const Aligned bounded{JointCall(model)};
    model.joiner.every_row = 1;
    const Aligned full{JointCall(model)};
    CHECK(bounded.frames.values() == full.frames.values());
    CHECK(bounded.durations.values() == full.durations.values());
    CHECK(bounded.scores[0] == full.scores[0]);
    CHECK(full.full_rows[0] == model.cells(0));
    CHECK(bounded.full_rows[0] < model.cells(0) / 5);
  }
}

TEST_CASE("Joint alignment: NaN in a class that no bound holds, and dropout", "[cpu]") {
  Model model = taught_model({{12, {1, 2}}}, RNNT_LATTICE_TDT, RNNT_FLOAT32);
  model.inputs[kBias][40] = NAN;
  const Aligned aligned{JointCall(model)};
  CHECK(aligned.outcomes[0] == RNNT_OUTCOME_NOT_FINITE);
  CHECK(aligned.frames.values() == Labels{-1, -1});
  model.joiner.dropout = 0.1;
  CHECK(Aligned(JointCall(model)).status == RNNT_UNSUPPORTED);
}
