// The losses in plain float64: an explicit graph of arcs, summed forward and backward.
#pragma once

#include "support/problem.h"

namespace test {

Result reference(const Problem& problem);
double best_path_score(const Problem& problem, int b);

// The scores of utterance b as log-probabilities, (T, width, V).
std::vector<double> log_probabilities(const Problem& problem, int b);

double log_add(double a, double b);

}  // namespace test
