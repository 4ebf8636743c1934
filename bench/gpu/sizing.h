// Cuts workloads down to what the card can hold.
#pragma once

#include <algorithm>
#include <cstdio>

#include "device.h"

namespace bench {

// Set by --tiny, for the PTX runner.
inline bool tiny = false;

inline Lengths shortened_if_tiny(Lengths lengths) {
  if (!tiny) return lengths;
  for (auto& [frames, labels] : lengths) {
    frames = 1 + frames / 64;
    labels = 1 + labels / 32;
  }
  return lengths;
}

// The first utterances that fit, under a name that says how many. If none does, prints a row that says so.
inline Workload fit_to_card(Workload workload, size_t bytes_per_utterance) {
  const size_t wanted = workload.lengths.size();
  const size_t count = std::min(wanted, usable_device_bytes() / bytes_per_utterance);
  if (count == 0) {
    std::printf("| %-14s | | | | skipped: one utterance exceeds the free memory |\n", workload.name.c_str());
  } else if (count < wanted) {
    workload.name += ", " + std::to_string(count) + " of " + std::to_string(wanted) + " utterances";
  }
  workload.lengths.resize(count);
  return workload;
}

}  // namespace bench
