// What sets the transducer lattices apart. Code asks a kind about a trait, never which kind it is, so a
// new lattice is a new row of the table below.
#pragma once

#include "core/platform.h"

namespace rnnt {

// What the classes that come with `durations` are.
enum class DurationClasses {
  kNone,        // a cell has two arcs, the blank and the label
  kOwnSoftmax,  // the last of a row, outside the tokens' softmax; an arc takes a token and a duration
  kBigBlanks    // tokens just below the blank, each a blank that advances several frames
};

struct LatticeKind {
  const char* name;
  // Of the two-arc lattices: whether a label leaves the path on its frame, and whether it also pays the
  // blank of the cell above.
  bool label_keeps_frame;
  bool label_pays_blank;
  DurationClasses duration_classes;
  int fewest_durations;
  int shortest_duration;

  RNNT_INLINE bool has_durations() const { return duration_classes != DurationClasses::kNone; }
  RNNT_INLINE bool has_duration_softmax() const { return duration_classes == DurationClasses::kOwnSoftmax; }
};

// In the order of the RNNT_LATTICE_ values.
inline constexpr LatticeKind kLatticeKinds[] = {
    {"regular", true, false, DurationClasses::kNone, 0, 0},
    {"modified", false, false, DurationClasses::kNone, 0, 0},
    {"constrained", false, true, DurationClasses::kNone, 0, 0},
    {"TDT", false, false, DurationClasses::kOwnSoftmax, 1, 0},
    {"multi-blank", false, false, DurationClasses::kBigBlanks, 0, 2},
};

}  // namespace rnnt
