// The part of race.h that is the same on a CPU and a GPU.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "race.h"
#include "rnnt.h"

namespace bench {
namespace {

std::vector<std::string> selected;

std::vector<void (*)()>& suites() {
  static std::vector<void (*)()> all;
  return all;
}

}  // namespace

Suite::Suite(void (*run)()) { suites().push_back(run); }

void run_suites(const std::vector<std::string>& workloads) {
  selected = workloads;
  for (const auto suite : suites()) suite();
}

bool is_selected(const std::string& workload) {
  return selected.empty() || std::find(selected.begin(), selected.end(), workload) != selected.end();
}

void require(bool holds, const std::string& what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s %s\n", what.c_str(), rnnt_last_error());
  std::exit(1);
}

}  // namespace bench
