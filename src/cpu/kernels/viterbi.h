// One frame of the Viterbi search for the best CTC path. Lane i holds label i and the blank before it.
#pragma once

#include "core/platform.h"

namespace rnnt::cpu {

struct ViterbiFrame {
  double* blanks;
  double* labels;           // entry -1 is -inf
  const double* skip_bias;  // -inf where label i repeats label i - 1, else 0
  const int32_t* classes;   // of each label
  const double* scores;     // of each class, on this frame
  int class_count;          // with the -inf that the lanes past the last label use
  int blank;
};

// Back-pointers: how the best path entered a lane's states. On a tie it comes from the nearest state.
enum ViterbiChoice : uint8_t { kBlankFromLabel = 1, kLabelFromBlank = 2, kLabelFromLabel = 4 };

// Lanes are advanced in whole blocks.
constexpr int kViterbiBlock = 8;

// Tables this small are looked up in registers, so `scores` has at least this many entries.
constexpr int kSmallTable = 48;

}  // namespace rnnt::cpu
