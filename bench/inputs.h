// The integers of a workload, and what every suite does with them.
#pragma once

#include <cstdint>
#include <vector>

#include "race.h"
#include "rnnt.h"
#include "workloads.h"

namespace bench {

struct Inputs {
  explicit Inputs(const Workload& workload);

  rnnt_shape shape{};
  std::vector<int32_t> labels;
  std::vector<int32_t> input_lengths;
  std::vector<int32_t> label_lengths;
};

rnnt_options default_options();

std::vector<float> normal_values(size_t count);
std::vector<uint16_t> to_bfloat16(const std::vector<float>& values);

// One memcpy a thread: the stand-in for the memory limit.
void threaded_copy(void* to, const void* from, size_t bytes);

void require_same_costs(const std::vector<float>& a, const std::vector<float>& b, double tolerance,
                        const char* what);

// Runs each contender, which must leave in `costs` what the first did.
void require_agreement(const std::vector<Contender>& contenders, std::vector<float>& costs);

void* open_library(const char* path);

// The library named by an environment variable, or null if that is unset or empty.
void* open_peer(const char* variable);

}  // namespace bench
