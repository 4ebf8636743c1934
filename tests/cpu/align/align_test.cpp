// Forced alignment. A path is checked by scoring it again, and its score against the reference.
#include <cmath>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/reference.h"

using namespace test;

namespace {

struct CtcAligned {
  Array<int32_t> paths;
  Array<double> frame_scores;
  Array<int32_t> spans;
  Array<double> confidences;
  Array<double> scores;
  Array<int32_t> outcomes;
  size_t bytes = 0;
  rnnt_status status;

  explicit CtcAligned(const Call& call)
      : paths(call.shape.batch * call.shape.max_frames),
        frame_scores(paths.size()),
        spans(call.shape.batch * call.shape.max_labels * 2),
        confidences(spans.size() / 2),
        scores(call.shape.batch),
        outcomes(call.shape.batch) {
    rnnt_ctc_align_workspace_size(&call.shape, &call.options, &bytes);
    const Array<char> workspace(bytes, call.guard_start);
    status =
        rnnt_ctc_align(call.logits.data(call.logit_rows.origin), call.labels.data(),
                       call.input_lengths.data(), call.label_lengths.data(), call.label_offsets.data(),
                       paths.data(), frame_scores.data(), spans.data(), confidences.data(), scores.data(),
                       outcomes.data(), workspace.data(), bytes, &call.shape, &call.options);
  }
};

void check_score(double actual, double expected) {
  CAPTURE(actual, expected);
  CHECK(largest_difference({actual}, {expected}) <=
        1e-6 * (1 + (std::isfinite(expected) ? std::abs(expected) : 0)));
}

// The spans spell the transcript and imply the path, whose scores are as reported.
void check_ctc(const Problem& problem, const CtcAligned& aligned, int b) {
  const Sample& sample = problem.samples[b];
  const double best = best_path_score(problem, b);
  const bool has_path = best > -HUGE_VAL;
  check_score(aligned.scores[b], best);
  CHECK(aligned.outcomes[b] == (has_path ? RNNT_OUTCOME_OK : RNNT_OUTCOME_NO_PATH));
  const std::vector<double> log_probs = log_probabilities(problem, b);
  Labels path(problem.max_frames, -1);
  if (has_path) std::fill_n(path.begin(), sample.frames, problem.options.blank);
  for (int u = 0, free_frame = 0; u < problem.max_labels; ++u) {
    const int32_t* span = aligned.spans.data() + 2 * (b * problem.max_labels + u);
    if (!has_path || u >= static_cast<int>(sample.labels.size())) {
      CHECK((span[0] == -1 && span[1] == -1));
      continue;
    }
    if (u > 0 && sample.labels[u] == sample.labels[u - 1]) ++free_frame;
    REQUIRE((free_frame <= span[0] && span[0] < span[1] && span[1] <= sample.frames));
    free_frame = span[1];
    double probabilities = 0;
    for (int t = span[0]; t < span[1]; ++t) {
      path[t] = sample.labels[u];
      probabilities += std::exp(log_probs[t * problem.classes + path[t]]);
    }
    check_score(aligned.confidences[b * problem.max_labels + u], probabilities / (span[1] - span[0]));
  }
  CHECK(std::equal(path.begin(), path.end(), aligned.paths.data() + b * problem.max_frames));
  double total = 0;
  for (int t = 0; has_path && t < sample.frames; ++t) {
    const double score = log_probs[t * problem.classes + path[t]];
    total += score;
    check_score(aligned.frame_scores[b * problem.max_frames + t], score);
  }
  if (has_path) check_score(total, best);
}

void check_random_ctc(int trials, const Limits& limits) {
  for (int seed = 0; seed < trials; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = random_ctc(random, limits);
    for (double& logit : problem.logits) logit = seed % 2 == 0 ? std::round(logit) : logit;  // ties
    const Style style = random_style(random, problem);
    const CtcAligned aligned{Call(problem, style)};
    REQUIRE(aligned.status == RNNT_SUCCESS);
    for (int b = 0; b < problem.batch(); ++b) check_ctc(problem, aligned, b);
    for (const int level : kernel_levels()) {
      problem.options.max_kernels = level;
      CHECK(CtcAligned(Call(problem)).paths.values() == aligned.paths.values());
    }
  }
}

struct TransducerAligned {
  Array<int32_t> frames;
  Array<double> scores;
  Array<int32_t> outcomes;

  explicit TransducerAligned(const Call& call)
      : frames(call.shape.batch * call.shape.max_labels),
        scores(call.shape.batch),
        outcomes(call.shape.batch) {
    size_t bytes = 0;
    REQUIRE(rnnt_transducer_align_workspace_size(&call.shape, &call.options, &bytes) == RNNT_SUCCESS);
    const Array<char> workspace(bytes, call.guard_start);
    REQUIRE(rnnt_transducer_align(call.logits.data(call.logit_rows.origin), call.labels.data(),
                                  call.input_lengths.data(), call.label_lengths.data(),
                                  call.label_offsets.data(), call.row_offsets.data(), call.band_starts.data(),
                                  call.windows.data(), frames.data(), scores.data(), outcomes.data(),
                                  workspace.data(), bytes, &call.shape, &call.options) == RNNT_SUCCESS);
  }
};

}  // namespace

TEST_CASE("CTC alignment: small problems, half of them full of ties", "[cpu]") {
  check_random_ctc(300, {4, 14, 7, 6});
}

TEST_CASE("CTC alignment: several segments, and tables of any size", "[cpu]") {
  check_random_ctc(24, {2, 1100, 600, 60});
}

TEST_CASE("CTC alignment: a tie between a step and a skip", "[cpu]") {
  Problem problem = zero_ctc({{3, {1, 2}}}, 3);
  problem.options.input_kind = RNNT_LOG_PROBS;
  problem.logits = {-9, 0, -9, -1, -1, -5, -9, -9, 0};
  for (const int level : kernel_levels()) {
    problem.options.max_kernels = level;
    const CtcAligned aligned{Call(problem)};
    CHECK(aligned.scores[0] == -1);
    CHECK(aligned.paths.values() == Labels{1, 0, 2});
  }
}

TEST_CASE("CTC alignment: a long planted path, in bounded memory", "[cpu][large]") {
  Random random(4);
  Problem problem = zero_ctc({{70000, random.labels(15500, 30, 0)}}, 30);
  Labels path(70000);
  for (int u = 0; u < 15500; ++u) {
    std::fill_n(&path[70000L * u / 15500], random.between(1, 3), problem.samples[0].labels[u]);
  }
  for (int t = 0; t < 70000; ++t) problem.at(0, t, 0, path[t]) = 10;
  Call call(problem);
  const CtcAligned aligned(call);
  CHECK(aligned.paths.values() == path);
  CHECK(aligned.bytes < 16 << 20);
  size_t hour = 0;
  call.shape.max_frames = 180000;
  call.shape.max_labels = 50000;
  REQUIRE(rnnt_ctc_align_workspace_size(&call.shape, &call.options, &hour) == RNNT_SUCCESS);
  CHECK(hour < 56 << 20);
}

TEST_CASE("Alignment: bad input", "[cpu]") {
  Problem problem = normal_ctc({{6, 2}, {6, 2}, {2, 5}}, 4);
  problem.at(0, 3, 0, 1) = NAN;
  Call call(problem);
  const CtcAligned aligned(call);
  CHECK(aligned.outcomes.values() == Labels{RNNT_OUTCOME_NOT_FINITE, RNNT_OUTCOME_OK, RNNT_OUTCOME_NO_PATH});
  CHECK(std::isnan(aligned.scores[0]));
  CHECK(aligned.paths[0] == -1);
  check_ctc(problem, aligned, 1);
  call.labels.set(0, 4);
  CHECK(CtcAligned(call).paths.untouched());
  CHECK(last_error_has("utterance 0, position 0 is 4"));
  call.options.loc = RNNT_GPU;
  CHECK(CtcAligned(call).status == RNNT_UNSUPPORTED);

  Problem transducer = normal_transducer({{3, 2}, {3, 2}}, 4);
  transducer.at(1, 2, 0, 3) = HUGE_VAL;
  CHECK(TransducerAligned(Call(transducer)).outcomes.values() ==
        Labels{RNNT_OUTCOME_OK, RNNT_OUTCOME_NOT_FINITE});
}

TEST_CASE("Transducer alignment: any lattice, with and without ties", "[cpu]") {
  for (int seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = random_transducer(random, {4, 12, 6, 5});
    if (seed % 3 != 0) vary_lattice(random, problem);
    for (double& logit : problem.logits) logit = seed % 2 == 0 ? std::round(logit) : logit;
    const TransducerAligned aligned{Call(problem, random_style(random, problem))};
    for (int b = 0; b < problem.batch(); ++b) {
      const double best = best_path_score(problem, b);
      check_score(aligned.scores[b], best);
      // Windows of one frame leave only the reported path.
      Problem pinned = problem;
      pinned.restricted = true;
      pinned.samples[b].windows.clear();
      for (int u = 0; u < problem.max_labels; ++u) {
        const int frame = aligned.frames[b * problem.max_labels + u];
        CHECK((frame == -1) ==
              (best == -HUGE_VAL || u >= static_cast<int>(problem.samples[b].labels.size())));
        pinned.samples[b].windows.insert(pinned.samples[b].windows.end(), 2, frame);
      }
      check_score(best_path_score(pinned, b), best);
    }
  }
}

TEST_CASE("Transducer alignment: ties go to the earliest frame", "[cpu]") {
  Problem problem = zero_transducer({{4, {1, 2}}}, 3);
  problem.options.input_kind = RNNT_LOG_PROBS;
  CHECK(TransducerAligned(Call(problem)).frames.values() == Labels{0, 0});
}
