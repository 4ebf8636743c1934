// Times several ways of doing one job in one interleaved run, and prints their medians.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace bench {

struct Contender {
  std::string name;
  std::function<void()> run;
};

// Whether the command line asks for this workload.
bool is_selected(const std::string& workload);

// Ratios are to the first contender.
void race(const std::string& workload, const std::vector<Contender>& contenders);

// Ends the program unless `holds`: a wrong answer must not be timed.
void require(bool holds, const std::string& what);

// A function for run_suites() to call.
struct Suite {
  explicit Suite(void (*run)());
};

// Runs the workloads of these names, or all if there are none.
void run_suites(const std::vector<std::string>& workloads);

}  // namespace bench
