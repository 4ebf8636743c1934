// A joiner and its inputs in one plain form, and ways to make them.
#pragma once

#include <array>
#include <functional>

#include "support/generate.h"

namespace test {

using Values = std::vector<double>;
using Four = std::array<Values, 4>;  // one for each JointInput

enum JointInput { kEncoder, kPredictor, kWeight, kBias };

constexpr int kNarrowTypes[] = {RNNT_FLOAT32, RNNT_FLOAT16, RNNT_BFLOAT16};

struct Model {
  using OfPosition = std::function<double(int b, int position)>;

  Problem problem;  // without logits
  rnnt_joiner joiner{sizeof joiner, RNNT_ACTIVATION_TANH, 0, 0, 0, 0};
  std::vector<uint32_t> seed{7, 9};
  Four inputs;  // already rounded to the dtype; padding is not finite

  // No hidden units yet, and biases of 0.
  explicit Model(Problem given);
  // Logits that are about standard normal.
  Model(Problem given, int width, Random& random);

  void add_unit(const OfPosition& of_frame, const OfPosition& of_label_count,
                const std::function<double(int v)>& of_class);

  // A ReLU unit that is 1 in the cells of frames [first_frame, end_frame) whose u is one of `rows`.
  void add_patch(int first_frame, int end_frame, const Labels& rows,
                 const std::function<double(int v)>& of_class);

  int64_t encoder(int b, int t) const { return (int64_t{b} * problem.max_frames + t) * joiner.width; }
  int64_t predictor(int b, int u) const { return (int64_t{b} * (problem.max_labels + 1) + u) * joiner.width; }
  int cells(int b) const;  // without padding
};

// Adds `count` tokens that no transcript uses, before class `position`.
void insert_classes(Problem& problem, int position, int count);

// Any of the five, with their options.
void choose_any_lattice(Random& random, Problem& problem);

// A problem whose blank is 0 gets this lattice. Durations are {0, 1, 2}, or big blanks of {2, 3}, and add
// classes.
Problem with_lattice(Problem problem, int lattice);

// Adds units that make the model act as a trained one: each utterance's labels are due at even intervals, and
// with ReLU a step away from that alignment costs `sharpness`.
void teach(Model& model, double sharpness);

// Any activation, with or without dropout and a bias.
void vary_joiner(Random& random, Model& model);

// With default options.
Model plain_model(const std::vector<std::pair<int, int>>& lengths, int classes, int width,
                  int dtype = RNNT_FLOAT32);

// ReLU, taught, with a little noise. The tokens from 9 to 79 are in no transcript, in any lattice.
Model taught_model(const std::vector<Sample>& samples, int lattice, int dtype, double sharpness = 32);

}  // namespace test
