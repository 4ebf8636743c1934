#include "race.h"

#include <benchmark/benchmark.h>

#include <cstdio>
#include <map>

#include "rnnt.h"

namespace bench {
namespace {

class MedianReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name == "median")
        milliseconds[run.run_name.function_name] = run.GetAdjustedRealTime();
    }
  }

  std::map<std::string, double> milliseconds;
};

}  // namespace

void race(const std::string& workload, const std::vector<Contender>& contenders) {
  for (const Contender& contender : contenders) {
    contender.run();
    const auto loop = [&](benchmark::State& state) {
      while (state.KeepRunning()) contender.run();
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
    benchmark::RegisterBenchmark(contender.name.c_str(), loop)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond)
        ->MinTime(0.05);
  }
  MedianReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::ClearRegisteredBenchmarks();
  for (const Contender& contender : contenders) {
    const double time = reporter.milliseconds[contender.name];
    if (time == 0) continue;
    std::printf("| %-14s | %-36s | %10.3f | %7.2f |\n", workload.c_str(), contender.name.c_str(), time,
                time / reporter.milliseconds[contenders[0].name]);
  }
  std::fflush(stdout);
}

}  // namespace bench

// Arguments are workload names, and Google Benchmark's flags.
int main(int argc, char** argv) {
  std::string repetitions = "--benchmark_repetitions=11";
  std::string interleaving = "--benchmark_enable_random_interleaving=true";
  std::vector<char*> arguments{argv[0], repetitions.data(), interleaving.data()};
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());

  rnnt_capabilities capabilities{};
  capabilities.struct_size = sizeof capabilities;
  rnnt_get_capabilities(nullptr, &capabilities);
  std::printf("kernels %s, %d threads\n\n", capabilities.kernels_name, capabilities.threads);
  std::printf("| %-14s | %-36s | %10s | %7s |\n|---|---|---|---|\n", "workload", "contender", "median ms",
              "ratio");
  bench::run_suites({arguments.begin() + 1, arguments.begin() + count});
}
