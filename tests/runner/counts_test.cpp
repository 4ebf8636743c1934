// How much work the sweeps do. `test_runner "[counts]"` prints the counts, which are not times.
#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "runner.h"
#include "support/call.h"
#include "support/catch.h"
#include "support/generate.h"
#include "support/joint_call.h"

using namespace test;

namespace {

std::vector<runner::Profile> sweeps_of(const std::function<void()>& work) {
  std::vector<runner::Profile> all;
  runner::profiles = &all;
  const std::shared_ptr<void> stop(nullptr, [](void* /*unused*/) { runner::profiles = nullptr; });
  work();
  std::vector<runner::Profile> sweeps;
  std::copy_if(all.begin(), all.end(), std::back_inserter(sweeps), [](const runner::Profile& launch) {
    return launch.kernel.find("sweep_") != std::string::npos;
  });
  return sweeps;
}

int64_t longest_thread(const runner::Profile& launch) {
  return *std::max_element(launch.longest_threads.begin(), launch.longest_threads.end());
}

runner::Profile printed_sweep(const char* name, const Problem& problem) {
  const std::vector<runner::Profile> sweeps = sweeps_of([&] { run(problem); });
  REQUIRE(sweeps.size() == 1);
  std::printf("%s: %" PRId64
              " PTX instructions in the longest thread; %.1f lines a warp and step, and at most %" PRId64
              "\n",
              name, longest_thread(sweeps[0]), sweeps[0].mean_lines, sweeps[0].most_lines);
  return sweeps[0];
}

}  // namespace

TEST_CASE("TDT's sweep is short", "[runner][counts]") {
  Problem problem = normal_transducer({{275, 104}}, 17);
  problem.options.lattice = RNNT_LATTICE_TDT;
  problem.options.duration_count = 5;
  for (int i = 0; i < 5; ++i) problem.options.durations[i] = i;
  for (int32_t& label : problem.samples[0].labels) label = 1 + label % 11;
  CHECK(longest_thread(printed_sweep("TDT, T = 275, U = 104, durations 0 to 4", problem)) <= 130000);
}

TEST_CASE("RNN-T's sweep touches few lines", "[runner][counts]") {
  CHECK(printed_sweep("RNN-T, T = 275, U = 104", normal_transducer({{275, 104}}, 12)).mean_lines <= 6);
}

TEST_CASE("The joiner does not sweep a settled utterance again", "[runner][counts]") {
  // The first utterance has too many different labels for a bound, so its first sweep settles it.
  const Model model = taught_model({{40, cycling_labels(70, 79)}, {20, cycling_labels(9, 4)}},
                                   RNNT_LATTICE_TDT, RNNT_FLOAT32);
  const std::vector<runner::Profile> sweeps = sweeps_of([&] { JointCall(model).answer(); });
  REQUIRE(sweeps.size() > 1);
  for (size_t round = 0; round < sweeps.size(); ++round) {
    // Each utterance has a block for each direction.
    const std::vector<int64_t>& blocks = sweeps[round].longest_threads;
    const int64_t settled = std::max(blocks.at(0), blocks.at(1));
    const int64_t unsettled = std::min(blocks.at(2), blocks.at(3));
    std::printf("The joiner's sweep %zu: %" PRId64
                " PTX instructions for an utterance that the first settles, and %" PRId64 " for another\n",
                round + 1, settled, unsettled);
    CHECK(unsettled > 1000);
    CHECK((round == 0 ? settled > 1000 : settled < 200));
  }
}
