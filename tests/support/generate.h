// Seeded random problems.
#pragma once

#include "support/problem.h"

namespace test {

struct Limits {
  int batch;
  int frames;
  int labels;
  int classes;
};

// Any type, blank, input kind and options, with ragged lengths, spare padding and masked classes.
Problem random_transducer(Random& random, const Limits& limits);

Problem random_ctc(Random& random, const Limits& limits);

// Adds any lattice type, delay penalty, band and label windows.
void vary_lattice(Random& random, Problem& problem);

// Makes it TDT or multi-blank, with more classes for the durations.
void add_durations(Random& random, Problem& problem);

// Adds any delay penalty and label windows.
void vary_timing(Random& random, Problem& problem);

// Standard normal logits at the given (frames, labels), with default options.
Problem normal_transducer(const std::vector<std::pair<int, int>>& lengths, int classes,
                          int dtype = RNNT_FLOAT32);

Problem normal_ctc(const std::vector<std::pair<int, int>>& lengths, int classes, int dtype = RNNT_FLOAT32);

}  // namespace test
