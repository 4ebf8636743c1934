#include "support/problem.h"

#include "support/elements.h"

namespace test {

rnnt_options default_options() {
  rnnt_options options{};
  options.struct_size = sizeof options;
  options.loc = target::loc();
  options.stream = target::stream();
  return options;
}

bool Problem::is_padding(int64_t row) const {
  const Sample& sample = samples[row / width() / max_frames];
  const int64_t t = row / width() % max_frames;
  if (t >= sample.frames) return true;
  return row % width() + (band_width > 0 ? sample.band_starts[t] : 0) >
         static_cast<int>(sample.labels.size());
}

rnnt_shape Problem::shape() const {
  rnnt_shape shape{};
  shape.struct_size = sizeof shape;
  shape.dtype = dtype;
  shape.batch = batch();
  shape.max_frames = max_frames;
  shape.max_labels = max_labels;
  shape.classes = classes;
  shape.band_width = band_width;
  return shape;
}

static Problem zero_problem(const std::vector<Sample>& samples, int classes, int dtype, bool is_ctc) {
  Problem problem;
  problem.is_ctc = is_ctc;
  problem.samples = samples;
  problem.classes = classes;
  problem.dtype = dtype;
  for (const Sample& sample : samples) {
    problem.max_frames = std::max(problem.max_frames, sample.frames);
    problem.max_labels = std::max(problem.max_labels, static_cast<int>(sample.labels.size()));
  }
  problem.logits.resize(problem.size());
  return problem;
}

Problem zero_transducer(const std::vector<Sample>& samples, int classes, int dtype) {
  return zero_problem(samples, classes, dtype, false);
}

Problem zero_ctc(const std::vector<Sample>& samples, int classes, int dtype) {
  return zero_problem(samples, classes, dtype, true);
}

Labels cycling_labels(int count, int classes) {
  Labels labels(count);
  for (int u = 0; u < count; ++u) labels[u] = 1 + u % (classes - 1);
  return labels;
}

Labels Random::labels(int count, int classes, int blank) {
  Labels labels(count);
  for (int32_t& label : labels) label = (blank + between(1, classes - 1)) % classes;
  return labels;
}

std::vector<double> Random::normals(int64_t count, int dtype, double deviation) {
  std::vector<double> values(count);
  for (double& value : values) value = round_to(dtype, deviation * normal());
  return values;
}

std::vector<int> kernel_levels() {
  rnnt_capabilities capabilities{};
  capabilities.struct_size = sizeof capabilities;
  rnnt_get_capabilities(nullptr, &capabilities);
  std::vector<int> levels;
  for (int level = on_gpu() ? capabilities.kernels : 1; level <= capabilities.kernels; ++level) {
    levels.push_back(level);
  }
  return levels;
}

bool on_gpu() { return target::loc() == RNNT_GPU; }

bool last_error_has(const std::string& text) {
  return std::string(rnnt_last_error()).find(text) != std::string::npos;
}

}  // namespace test
