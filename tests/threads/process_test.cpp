// The library as a guest in someone else's process.
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cfenv>
#include <set>
#include <thread>
#include <utility>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/skip.h"

using namespace test;

namespace {

Problem threaded_problem() {
  Problem problem = normal_transducer({{40, 20}, {31, 17}}, 50);
  problem.options.num_threads = 3;
  return problem;
}

rnnt_capabilities capabilities_for(const rnnt_options* options) {
  rnnt_capabilities capabilities{};
  capabilities.struct_size = sizeof capabilities;
  REQUIRE(rnnt_get_capabilities(options, &capabilities) == RNNT_SUCCESS);
  return capabilities;
}

__attribute__((noinline)) Result run_deeper_by(volatile size_t bytes, const Problem& problem) {
  static_cast<volatile char*>(__builtin_alloca(bytes))[0] = 0;
  return run(problem);
}

}  // namespace

TEST_CASE("Calls from several threads at once, each with its own error message", "[cpu]") {
  const Problem problem = threaded_problem();
  std::vector<std::unique_ptr<Call>> calls;
  std::vector<std::thread> threads;
  std::vector<int> failures(4);
  for (int i = 0; i < 4; ++i) {
    calls.push_back(std::make_unique<Call>(problem));
    threads.emplace_back([&failures, i, call = calls.back().get()] {
      for (int round = 0; round < 10; ++round) {
        call->options.blank = 100 + i;
        call->invoke();
        call->options.blank = 0;
        if (call->invoke() != RNNT_SUCCESS || !last_error_has("blank is " + std::to_string(100 + i)))
          ++failures[i];
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(failures == std::vector<int>(4));
  for (const auto& call : calls) check_identical(call->result(), run(problem));
}

TEST_CASE("A forked child can call after its parent used threads", "[cpu][fork]") {
#ifdef _WIN32
  skip_test("Windows has no fork");
#else
  const Problem problem = threaded_problem();
  const Result expected = run(problem);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    Call call(problem);
    _exit(call.invoke() == RNNT_SUCCESS && call.gradients.values() == expected.gradients ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
#endif
}

TEST_CASE("A call does not depend on how far its caller's stack is aligned", "[cpu]") {
  // Windows promises 16 bytes, and the widest vectors have 64.
  Problem problem = threaded_problem();
  problem.options.num_threads = 1;
  for (const int level : kernel_levels()) {
    problem.options.max_kernels = level;
    const Result expected = run(problem);
    for (const size_t bytes : {16, 32, 48, 64}) check_identical(run_deeper_by(bytes, problem), expected);
  }
}

TEST_CASE("A call neither depends on the floating-point mode nor changes it, or the thread count", "[cpu]") {
  const Problem problem = threaded_problem();
  const int threads = capabilities_for(nullptr).threads;
  Call call(problem);
  std::fesetround(FE_UPWARD);
  const rnnt_status status = call.invoke();
  const volatile float smallest_normal = 0x1p-126F;
  const volatile float third = smallest_normal / 3;
  std::fesetround(FE_TONEAREST);
  CHECK(status == RNNT_SUCCESS);
  CHECK(third == 0x2aaaabp-149F);
  check_identical(call.result(), run(problem));
  CHECK(capabilities_for(nullptr).threads == threads);
}

TEST_CASE("The library describes itself", "[cpu]") {
  CHECK(rnnt_version() == RNNT_VERSION_MAJOR * 10000 + RNNT_VERSION_MINOR * 100 + RNNT_VERSION_PATCH);
  std::set<std::string> texts;
  for (rnnt_status status = -1; status <= RNNT_CANCELLED; ++status) {
    CHECK(texts.insert(rnnt_status_string(status)).second);
  }
  rnnt_options options = default_options();
  options.num_threads = 5;
  for (const int level : kernel_levels()) {
    options.max_kernels = level;
    const rnnt_capabilities capabilities = capabilities_for(&options);
    CHECK(capabilities.kernels == level);
    CHECK(texts.insert(capabilities.kernels_name).second);
    CHECK(capabilities.threads == (RNNT_THREADS ? 5 : 1));
  }
}

#ifdef __x86_64__
// The other tests try only the sets that kernel_levels() lists.
TEST_CASE("Each kernel set is tested, or reported as skipped", "[cpu]") {
  const std::vector<int> tested = kernel_levels();
  for (const auto& [level, name] : {std::pair{RNNT_KERNELS_BASELINE, "sse2"},
                                    {RNNT_KERNELS_AVX2, "avx2"},
                                    {RNNT_KERNELS_AVX512, "avx512"},
                                    {RNNT_KERNELS_AVX512_BF16, "avx512bf16"}}) {
    rnnt_options options = default_options();
    options.max_kernels = level;
    const bool runs = std::string(capabilities_for(&options).kernels_name) == name;
    CHECK(std::count(tested.begin(), tested.end(), level) == (runs ? 1 : 0));
    if (!runs)
      report_skipped(std::string("every test on ") + name, "This processor or build lacks the kernel set");
  }
}
#endif

TEST_CASE("A GPU call that cannot run says why", "[cpu]") {
  Problem problem = threaded_problem();
  problem.options.loc = RNNT_GPU;
  const rnnt_capabilities capabilities = capabilities_for(&problem.options);
  if (capabilities.gpu_count > 0) return skip_test("This machine has a usable GPU");
  Call call(problem);
  CHECK(call.invoke() == RNNT_GPU_UNAVAILABLE);
  CHECK(last_error_has(capabilities.cuda_version == 0 ? "without CUDA" : "no usable GPU"));
  if (capabilities.cuda_version == 0) CHECK(last_error_has("-DRNNT_CUDA=ON"));
  CHECK(call.wrote_nothing());
}
