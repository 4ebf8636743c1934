// The host runner must catch the mistakes that it exists to catch.
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <utility>

#include "gpu/kernels/elements.cuh"
#include "support/call.h"
#include "support/catch.h"
#include "support/joint_call.h"
#include "support/joint_compare.h"

using namespace rnnt::gpu;

namespace {

template <class... Parameters, class... Arguments>
cudaError_t run_kernel(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, size_t shared_bytes,
                       Arguments... arguments) {
  const cudaLaunchConfig_t config{dim3(blocks), dim3(threads), shared_bytes, nullptr, nullptr, 0};
  const cudaError_t error = cudaLaunchKernelEx(&config, kernel, arguments...);
  return error != cudaSuccess ? error : cudaStreamSynchronize(nullptr);
}

// Passes values one thread along, twice. The shuffle gives a round-robin schedule a point at which
// to switch warps, which is how such a schedule hides either missing barrier.
__global__ void shift_twice(int* values, int direction, int missing_barrier) {
  int* slots = shared_memory<int>();
  int value = values[thread_index()];
  for (int round = 0; round < 2; ++round) {
    slots[thread_index()] = value;
    if (missing_barrier != 1) __syncthreads();
    __syncwarp();
    value = slots[rnnt::clamped(thread_index() + direction, 0, 63)];
    __syncwarp();
    if (missing_barrier != 2) __syncthreads();
  }
  values[thread_index()] = value;
}

int orders_that_fail(int direction, int missing_barrier) {
  const runner::Order original = runner::order;
  int failures = 0;
  for (const runner::Order order : {runner::Order::kAscending, runner::Order::kDescending}) {
    runner::order = order;
    std::vector<int> values(64);
    std::vector<int> expected(64);
    for (int i = 0; i < 64; ++i) {
      values[i] = i;
      expected[i] = rnnt::clamped(i + 2 * direction, 0, 63);
    }
    REQUIRE(run_kernel(shift_twice, 1, 64, 64 * sizeof(int), values.data(), direction, missing_barrier) ==
            cudaSuccess);
    failures += values == expected ? 0 : 1;
  }
  runner::order = original;
  return failures;
}

__global__ void nothing() {}

__global__ void barrier_for_some() {
  if (thread_index() < 32) __syncthreads();
}

__global__ void shuffle_for_some() {
  if (thread_index() < 5) sum_of_warp(1);
}

__global__ void copy_vector(float* values, int offset) { Vector<float>::load(values + offset).store(values); }

}  // namespace

TEST_CASE("The runner catches a missing barrier, before a read or before a write", "[runner]") {
  for (const int direction : {-1, 1}) {
    CHECK(orders_that_fail(direction, 0) == 0);
    // Each race shows in only one order, so both are needed.
    CHECK(orders_that_fail(direction, 1) == 1);
    CHECK(orders_that_fail(direction, 2) == 1);
  }
}

TEST_CASE("The runner catches a barrier or shuffle that only some threads reach", "[runner]") {
  CHECK(run_kernel(barrier_for_some, 1, 64, 0) == cudaErrorLaunchFailure);
  CHECK(run_kernel(shuffle_for_some, 1, 32, 0) == cudaErrorLaunchFailure);
}

TEST_CASE("The runner enforces the limits of a launch", "[runner]") {
  CHECK(run_kernel(nothing, 1, 1024, 48 << 10) == cudaSuccess);
  CHECK(run_kernel(nothing, 0, 32, 0) == cudaErrorInvalidConfiguration);
  CHECK(run_kernel(nothing, 1U << 31, 32, 0) == cudaErrorInvalidConfiguration);
  CHECK(run_kernel(nothing, 1, 1056, 0) == cudaErrorInvalidConfiguration);
  CHECK(run_kernel(nothing, 1, 32, 49 << 10) == cudaErrorInvalidConfiguration);
}

TEST_CASE("The runner catches a misaligned vector", "[runner]") {
  alignas(16) float values[8] = {};
  CHECK(run_kernel(copy_vector, 1, 32, 0, &values[0], 4) == cudaSuccess);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGILL, [](int /*signal*/) { _exit(77); });
    _exit(run_kernel(copy_vector, 1, 32, 0, &values[0], 1));
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == 77);
}

TEST_CASE("The runner catches the host reading device memory", "[runner]") {
  const test::Array<float> array(std::vector<float>{1, 2, 3, 4});
  REQUIRE(run_kernel(copy_vector, 1, 32, 0, array.data(), 0) == cudaSuccess);
  CHECK(array[1] == 2);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, [](int /*signal*/) { _exit(77); });
    _exit(static_cast<int>(array.data()[1]));
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == 77);
}

TEST_CASE("A card or a driver that cannot run the kernels is named", "[runner]") {
  const auto check_refused = [](int& setting, int value, const char* message) {
    CAPTURE(value);
    const test::Problem problem = test::zero_transducer({{2, {1}}}, 3);
    test::Call call(problem);
    const int original = std::exchange(setting, value);
    const rnnt_status status = call.invoke();
    setting = original;
    CHECK(status == RNNT_GPU_UNAVAILABLE);
    CHECK(test::last_error_has(message));
    CHECK(call.wrote_nothing());
  };
  check_refused(runner::compute_capability, 61, "capability 6.1, but this build of librnnt needs 7.5");
  check_refused(runner::compute_capability, 87, "Build it again with RNNT_CUDA_ARCHITECTURES=87");
  check_refused(runner::driver_version, 11080, "the NVIDIA driver supports only CUDA 11.8");
  check_refused(runner::driver_version, 0, "no NVIDIA driver is installed");
}

TEST_CASE("Each context gets its own cuBLAS, which a capture cannot start", "[runner]") {
  using namespace test;
  const Model model = plain_model({{9, 4}}, 12, 24);
  const Answer before = JointCall(model).answer();
  ++runner::context_id;
  JointCall call(model);
  const JointCall::Memory memory(call);
  auto* const stream = static_cast<cudaStream_t>(target::stream());
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  CHECK(call.enqueue_forward(memory) == RNNT_UNSUPPORTED);
  CHECK(last_error_has("call the joiner once before the capture"));
  cudaGraph_t graph = nullptr;
  REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  cudaGraphDestroy(graph);
  CHECK(JointCall(model).answer().costs == before.costs);
}

TEST_CASE("Only the joiner synchronises, and no more than the header says", "[runner]") {
  using namespace test;
  // The test's own copies synchronise too, so these count one call of the library alone.
  const auto synchronisations = [](const std::function<rnnt_status()>& enqueue) {
    const int64_t before = runner::counts.synchronisations;
    REQUIRE(enqueue() == RNNT_SUCCESS);
    const int64_t made = runner::counts.synchronisations - before;
    target::finish();
    return made;
  };
  const Problem problem = normal_transducer({{20, 6}}, 13);
  Call plain(problem);
  const Array<char> workspace(1 << 16);
  CHECK(synchronisations([&] { return plain.enqueue(workspace.data(), workspace.size()); }) == 0);

  for (const double sharpness : {0, 2, 32}) {
    const Model model = taught_model({{20, cycling_labels(9, 4)}}, RNNT_LATTICE_TDT, RNNT_FLOAT32, sharpness);
    JointCall call(model);
    const JointCall::Memory memory(call);
    const auto forward = [&] { return call.enqueue_forward(memory); };
    const int64_t bounded = synchronisations(forward);
    CHECK((bounded >= 2 && bounded <= 6));
    CHECK(synchronisations([&] { return call.enqueue_backward(memory); }) == 1);
    call.joiner.every_row = 1;
    CHECK(synchronisations(forward) == 0);
  }
}

TEST_CASE("The joiner uses TF32 only when it is allowed to", "[runner]") {
  using namespace test;
  Model model = plain_model({{9, 4}}, 12, 24);
  const Answer exact = check_against_unfused(model);
  model.joiner.allow_tf32 = 1;
  const Answer rounded = JointCall(model).answer();
  const double error = std::abs(rounded.costs[0] / exact.costs[0] - 1);
  CHECK((error > 1e-7 && error < 0x1p-10));
  for (int i = 0; i < 4; ++i) CHECK(rounded.gradients[i] != exact.gradients[i]);
}

TEST_CASE("A CUDA error becomes a status with its message", "[runner]") {
  const test::Problem problem = test::zero_transducer({{2, {1}}}, 3);
  test::Call call(problem);
  call.options.stream = &call;
  CHECK(call.invoke() == RNNT_GPU_ERROR);
  CHECK(test::last_error_has("invalid resource handle"));
  CHECK(call.wrote_nothing());
}
