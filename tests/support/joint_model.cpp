#include "support/joint_model.h"

#include <cmath>
#include <set>

#include "support/elements.h"

namespace test {
namespace {

int label_count(const Sample& sample) { return static_cast<int>(sample.labels.size()); }

int big_blanks(const rnnt_options& options) {
  return options.lattice == RNNT_LATTICE_MULTI_BLANK ? options.duration_count : 0;
}

void spoil_padding(Model& model) {
  const auto encoder = model.inputs[kEncoder].begin();
  const auto predictor = model.inputs[kPredictor].begin();
  for (int b = 0; b < model.problem.batch(); ++b) {
    const Sample& sample = model.problem.samples[b];
    std::fill(encoder + model.encoder(b, sample.frames), encoder + model.encoder(b + 1, 0), NAN);
    std::fill(predictor + model.predictor(b, label_count(sample) + 1), predictor + model.predictor(b + 1, 0),
              HUGE_VAL);
  }
}

std::array<int, 3> row_counts(const Problem& problem) {
  return {problem.batch() * problem.max_frames, problem.batch() * (problem.max_labels + 1), problem.classes};
}

}  // namespace

Model::Model(Problem given) : problem(std::move(given)) {
  problem.options.input_kind = RNNT_LOGITS;
  problem.logits.clear();
  inputs[kBias].resize(problem.classes);
}

Model::Model(Problem given, int width, Random& random) : Model(std::move(given)) {
  joiner.width = width;
  for (const int i : {kEncoder, kPredictor, kWeight}) {
    inputs[i] = random.normals(row_counts(problem)[i] * joiner.width, problem.dtype,
                               i == kWeight ? 1 / std::sqrt(width) : 1);
  }
  inputs[kBias] = random.normals(problem.classes, problem.dtype);
  spoil_padding(*this);
}

void Model::add_unit(const OfPosition& of_frame, const OfPosition& of_label_count,
                     const std::function<double(int v)>& of_class) {
  const auto add_column = [&](int input, const std::function<double(int row)>& of_row) {
    Values wider;
    for (int row = 0; row < row_counts(problem)[input]; ++row) {
      const auto first = inputs[input].begin() + row * joiner.width;
      wider.insert(wider.end(), first, first + joiner.width);
      wider.push_back(round_to(problem.dtype, of_row(row)));
    }
    inputs[input] = wider;
  };
  const int frames = problem.max_frames;
  const int counts = problem.max_labels + 1;
  add_column(kEncoder, [&](int row) { return of_frame(row / frames, row % frames); });
  add_column(kPredictor, [&](int row) { return of_label_count(row / counts, row % counts); });
  add_column(kWeight, of_class);
  ++joiner.width;
  spoil_padding(*this);
}

void Model::add_patch(int first_frame, int end_frame, const Labels& rows,
                      const std::function<double(int v)>& of_class) {
  joiner.activation = RNNT_ACTIVATION_RELU;
  add_unit([&](int /*b*/, int t) { return t >= first_frame && t < end_frame ? 1 : 0; },
           [&](int /*b*/, int u) { return std::count(rows.begin(), rows.end(), u) > 0 ? 0 : -1; }, of_class);
}

int Model::cells(int b) const {
  int count = 0;
  for (int64_t row = problem.row(b, 0, 0); row < problem.row(b + 1, 0, 0); ++row)
    count += problem.is_padding(row) ? 0 : 1;
  return count;
}

void insert_classes(Problem& problem, int position, int count) {
  const auto shift = [&](int32_t& v) { v += v >= position ? count : 0; };
  for (Sample& sample : problem.samples) std::for_each(sample.labels.begin(), sample.labels.end(), shift);
  shift(problem.options.blank);
  problem.classes += count;
}

void choose_any_lattice(Random& random, Problem& problem) {
  const int family = random.between(0, 4);
  if (family > 0) (family < 3 ? vary_lattice : add_durations)(random, problem);
}

Problem with_lattice(Problem problem, int lattice) {
  rnnt_options& options = problem.options;
  options.lattice = lattice;
  if (lattice < RNNT_LATTICE_TDT) return problem;
  const Labels durations = lattice == RNNT_LATTICE_TDT ? Labels{0, 1, 2} : Labels{2, 3};
  options.sigma = 0.05;
  options.duration_count = static_cast<int32_t>(durations.size());
  std::copy(durations.begin(), durations.end(), options.durations);
  insert_classes(problem, lattice == RNNT_LATTICE_TDT ? problem.classes : 0, options.duration_count);
  return problem;
}

void teach(Model& model, double sharpness) {
  const Problem& problem = model.problem;
  const auto is_blank = [&](int v) {
    return v <= problem.options.blank && v >= problem.options.blank - big_blanks(problem.options);
  };
  // A unit for each label that occurs raises its logit where it is the next.
  std::set<int> used;
  for (const Sample& sample : problem.samples) used.insert(sample.labels.begin(), sample.labels.end());
  for (const int label : used) {
    const auto is_next = [&](int b, int u) {
      const Sample& sample = problem.samples[b];
      return u < label_count(sample) && sample.labels[u] == label ? 1 : 0;
    };
    model.add_unit([](int /*b*/, int /*t*/) { return 0; }, is_next,
                   [&](int v) { return v == label ? sharpness : 0; });
  }
  // The blanks start level with it. One unit lowers them while a label is overdue, and one raises them until
  // then.
  const auto due = [&](int b, int t) {
    const Sample& sample = problem.samples[b];
    return t * (label_count(sample) + 1) / std::max(sample.frames, 1);
  };
  for (const int sign : {1, -1}) {
    model.add_unit([&](int b, int t) { return sign * 2 * due(b, t); },
                   [&](int /*b*/, int u) { return sign * (-2 * u - 1); },
                   [&](int v) { return is_blank(v) ? -sign * sharpness : 0; });
  }
  for (int v = 0; v < problem.classes; ++v) {
    double& bias = model.inputs[kBias][v];
    if (is_blank(v)) bias = round_to(problem.dtype, bias + sharpness);
  }
}

void vary_joiner(Random& random, Model& model) {
  model.joiner.activation = random.between(RNNT_ACTIVATION_TANH, RNNT_ACTIVATION_LEAKY_RELU);
  model.joiner.dropout = random.pick<double>({0, 0, 0.25});
  if (random.one_in(4)) model.inputs[kBias].clear();
}

Model plain_model(const std::vector<std::pair<int, int>>& lengths, int classes, int width, int dtype) {
  Random random(0);
  return {normal_transducer(lengths, classes, dtype), width, random};
}

Model taught_model(const std::vector<Sample>& samples, int lattice, int dtype, double sharpness) {
  Random random(0);
  Model model(with_lattice(zero_transducer(samples, 80, dtype), lattice), 2, random);
  model.joiner.activation = RNNT_ACTIVATION_RELU;
  teach(model, sharpness);
  return model;
}

}  // namespace test
