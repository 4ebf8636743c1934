#include "support/generate.h"

#include <cmath>

#include "support/elements.h"

namespace test {
namespace {

void fill_logits(Random& random, Problem& problem) {
  problem.logits = random.normals(problem.size(), problem.dtype, random.pick<double>({0.1, 1, 1, 4}));
  const bool masks = random.one_in(4);
  // Log-probabilities need not be normalised; the shift keeps their sum from cancelling to nothing.
  const double shift =
      problem.options.input_kind == RNNT_LOG_PROBS ? -12 : random.pick<double>({0, 0, -100, 1000});
  for (double& logit : problem.logits) {
    logit = masks && random.one_in(12) ? -HUGE_VAL : round_to(problem.dtype, logit + shift);
  }
}

void restrict_to_band(Random& random, const Problem& problem, Sample& sample) {
  const int labels = static_cast<int>(sample.labels.size());
  const int top = std::max(0, labels + 1 - problem.band_width);
  const bool wanders = random.one_in(4);
  for (int t = 0, start = 0; t < sample.frames; ++t) {
    const int on_course = sample.frames > 1 ? top * t / (sample.frames - 1) : 0;
    start = wanders ? std::min(labels, start + random.pick<int>({0, 0, 1, 1, 2, 3})) : on_course;
    sample.band_starts.push_back(start);
  }
}

void restrict_to_windows(Random& random, Sample& sample) {
  const int labels = static_cast<int>(sample.labels.size());
  for (int u = 0; u < labels; ++u) {
    const int centre = sample.frames * u / labels;
    sample.windows.push_back(centre - random.between(0, 3));
    sample.windows.push_back(centre + random.between(0, 3));
  }
}

Problem random_problem(Random& random, const Limits& limits, bool is_ctc) {
  Problem problem;
  problem.is_ctc = is_ctc;
  problem.dtype = random.between(RNNT_FLOAT32, RNNT_BFLOAT16);
  problem.classes = random.between(2, limits.classes);
  problem.max_frames = random.between(1, limits.frames);
  problem.max_labels = random.between(0, limits.labels);
  rnnt_options& options = problem.options;
  options.blank = random.pick<int>({0, problem.classes - 1, random.between(0, problem.classes - 1)});
  options.input_kind = random.one_in(3) ? RNNT_LOG_PROBS : RNNT_LOGITS;
  options.zero_infinity = random.between(0, 1);
  options.num_threads = random.between(0, 3);
  options.max_kernels = random.pick(kernel_levels());
  options.fastemit_lambda = is_ctc ? 0 : random.pick<double>({0, 0, 0.01, 0.5});
  options.clamp = random.pick<double>({0, 0, 0, 0.125});
  options.occupancy_floor = random.pick<double>({0, 0, RNNT_NO_FLOOR});
  const bool scaled = random.one_in(2);
  for (int b = random.between(1, limits.batch); b > 0; --b) {
    const int frames = random.one_in(2) ? problem.max_frames : random.between(0, problem.max_frames);
    const int labels = random.one_in(3) ? problem.max_labels : random.between(0, problem.max_labels);
    problem.samples.push_back({frames, random.labels(labels, problem.classes, options.blank)});
    if (scaled) problem.scales.push_back(random.pick<double>({0, 0.125, -1, 3}));
  }
  fill_logits(random, problem);
  return problem;
}

Problem normal_problem(decltype(zero_ctc) zero, const std::vector<std::pair<int, int>>& lengths, int classes,
                       int dtype) {
  Random random(classes);
  std::vector<Sample> samples;
  samples.reserve(lengths.size());
  for (const auto& [frames, labels] : lengths) samples.push_back({frames, random.labels(labels, classes, 0)});
  Problem problem = zero(samples, classes, dtype);
  problem.logits = random.normals(problem.size(), dtype);
  return problem;
}

}  // namespace

Problem random_transducer(Random& random, const Limits& limits) {
  return random_problem(random, limits, false);
}

Problem random_ctc(Random& random, const Limits& limits) { return random_problem(random, limits, true); }

void add_durations(Random& random, Problem& problem) {
  rnnt_options& options = problem.options;
  options.lattice = random.between(RNNT_LATTICE_TDT, RNNT_LATTICE_MULTI_BLANK);
  options.sigma = random.pick<double>({0, 0.05});
  const bool is_tdt = options.lattice == RNNT_LATTICE_TDT;
  const int count = options.duration_count =
      random.one_in(10) ? RNNT_MAX_DURATIONS : random.between(is_tdt ? 2 : 0, 5);
  for (int i = 0, duration = is_tdt ? random.pick<int>({0, 0, 1}) : 2; i < count;
       ++i, duration += random.pick<int>({1, 1, 2}))
    options.durations[i] = duration;
  if (count > 1) std::swap(options.durations[0], options.durations[random.between(0, count - 1)]);
  for (Sample& sample : problem.samples) {
    for (int32_t& label : sample.labels) label += !is_tdt && label > options.blank ? count : 0;
  }
  options.blank += is_tdt ? 0 : count;
  problem.classes += count;
  fill_logits(random, problem);
}

void vary_lattice(Random& random, Problem& problem) {
  problem.options.lattice = random.between(RNNT_LATTICE_REGULAR, RNNT_LATTICE_CONSTRAINED);
  problem.options.delay_penalty = random.pick<double>({0, 0.01});
  problem.band_width = random.one_in(2) ? 0 : random.between(1, problem.max_labels + 3);
  problem.restricted = random.one_in(3);
  for (Sample& sample : problem.samples) {
    if (problem.band_width > 0) restrict_to_band(random, problem, sample);
    if (problem.restricted) restrict_to_windows(random, sample);
  }
  fill_logits(random, problem);
}

void vary_timing(Random& random, Problem& problem) {
  problem.options.delay_penalty = random.pick<double>({0, 0.01});
  problem.restricted = random.one_in(3);
  for (Sample& sample : problem.samples) {
    if (problem.restricted) restrict_to_windows(random, sample);
  }
}

Problem normal_transducer(const std::vector<std::pair<int, int>>& lengths, int classes, int dtype) {
  return normal_problem(zero_transducer, lengths, classes, dtype);
}

Problem normal_ctc(const std::vector<std::pair<int, int>>& lengths, int classes, int dtype) {
  return normal_problem(zero_ctc, lengths, classes, dtype);
}

}  // namespace test
