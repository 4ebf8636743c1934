// What the outputs of a transducer stand for.
#pragma once

#include <algorithm>
#include <vector>

#include "core/lattice_kind.h"

namespace rnnt::decode::transducer {

struct Classes {
  LatticeKind kind;
  int tokens;  // blanks included
  int blank;
  // In frames: of each TDT class after the tokens, or of each big blank from blank - 1 down.
  std::vector<int> durations;

  int big_blanks() const { return kind.has_duration_softmax() ? 0 : static_cast<int>(durations.size()); }
  bool is_blank(int token) const { return is_within(blank - token, 0, 1 + big_blanks()); }

  bool labels_may_share_frame() const { return kind.label_keeps_frame || kind.has_durations(); }

  // The frames that a blank or a big blank advances, in a model other than TDT.
  int frames_of(int token) const { return token == blank ? 1 : durations[blank - 1 - token]; }

  int longest_duration() const {
    return durations.empty() ? 0 : *std::max_element(durations.begin(), durations.end());
  }
};

}  // namespace rnnt::decode::transducer
