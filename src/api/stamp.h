// Ties saved state to the settings of its forward pass, so that backward cannot run with others.
//
// The size of saved state is fixed, and leaves no room for the settings. So each utterance holds two
// checksums of their hashes: the plain sum, which detects a difference, and the sum weighted by position,
// which locates it. If only setting i differs, the second changes i + 1 times as much as the first.
#pragma once

#include <array>

#include "core/ctc.h"
#include "core/joint.h"

namespace rnnt::api {

struct Setting {
  const char* name;
  double value;
};

// All that backward reads, besides the saved state, the arrays and their layout. Unused ones have no name.
using BackwardSettings = std::array<Setting, 20>;

// The problem's arrays must be attached.
BackwardSettings settings_of(const Transducer& problem, bool on_host);
BackwardSettings settings_of(const Ctc& problem, bool on_host);
BackwardSettings settings_of(const Joint& problem, bool on_host);

void set_stamp(Batch& batch, const BackwardSettings& settings);

// Fails unless the saved state has the batch's stamp. The state must be on the host.
void check_stamp(const Batch& batch, const BackwardSettings& settings);

}  // namespace rnnt::api
