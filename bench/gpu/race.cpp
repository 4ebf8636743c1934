// ../race.h for a GPU: contenders enqueue on the default stream, and CUDA events time them.
#include "../race.h"

#include <algorithm>
#include <cstdio>

#include "device.h"
#include "sizing.h"

namespace bench {
namespace {

float milliseconds_of(const Contender& contender) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  check(cudaEventRecord(start, nullptr));
  contender.run();
  check(cudaEventRecord(stop, nullptr));
  finish();
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  return milliseconds;
}

float median(std::vector<float> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

void race(const std::string& workload, const std::vector<Contender>& contenders) {
  // A first run also loads the kernels.
  for (const Contender& contender : contenders) milliseconds_of(contender);
  std::vector<std::vector<float>> times(contenders.size());
  for (int turn = 0; turn < (tiny ? 1 : 21); ++turn) {
    for (size_t i = 0; i < contenders.size(); ++i) times[i].push_back(milliseconds_of(contenders[i]));
  }
  for (size_t i = 0; i < contenders.size(); ++i) {
    std::printf("| %-14s | %-32s | %10.3f | %7.2f | |\n", workload.c_str(), contenders[i].name.c_str(),
                median(times[i]), median(times[i]) / median(times[0]));
  }
  std::fflush(stdout);
}

}  // namespace bench

// Arguments are workload names, and --tiny.
int main(int argc, char** argv) {
  std::vector<std::string> workloads;
  for (const std::string& argument : std::vector<std::string>(argv + 1, argv + argc)) {
    if (argument == "--tiny") {
      bench::tiny = true;
    } else {
      workloads.push_back(argument);
    }
  }
  std::printf("| %-14s | %-32s | %10s | %7s | |\n|---|---|---|---|---|\n", "workload", "contender",
              "median ms", "ratio");
  bench::run_suites(workloads);
}
