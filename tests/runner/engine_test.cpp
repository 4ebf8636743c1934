// What only the runner can see of the engine.
#include <cmath>
#include <utility>

#include "runner.h"
#include "support/call.h"
#include "support/catch.h"
#include "support/generate.h"
#include "support/joint_call.h"
#include "support/joint_compare.h"

namespace {

std::string fault_of(test::Call& call) {
  const test::Array<char> workspace(1 << 20);
  REQUIRE(call.enqueue(workspace.data(), workspace.size()) == RNNT_SUCCESS);
  const cudaError_t error = runner::finish_all();
  return error == cudaSuccess ? "" : cudaGetErrorString(error);
}

}  // namespace

TEST_CASE("The runner knows every instruction of every kernel", "[runner]") {
  CHECK(runner::parse_every_kernel() > 50);
}

TEST_CASE("A sweep fails without its barriers", "[runner]") {
  for (const test::Problem& problem :
       {test::normal_transducer({{50, 40}}, 5), test::normal_ctc({{90, 40}}, 5)}) {
    test::Call call(problem);
    CHECK(fault_of(call).empty());
    runner::tamper = [](std::string ptx) {
      if (ptx.find("sweep_") == std::string::npos) return ptx;
      for (size_t at = 0; (at = ptx.find("bar.sync", at)) != std::string::npos;)
        ptx.erase(at, ptx.find(';', at) + 1 - at);
      return ptx;
    };
    const std::string fault = fault_of(call);
    runner::tamper = nullptr;
    CHECK(fault.substr(0, 5) == "race:");
  }
}

TEST_CASE("A kernel fails if it reads one element past the end of the logits", "[runner]") {
  const test::Problem problem = test::normal_transducer({{3, 2}}, 5);
  test::Call call(problem);
  CHECK(fault_of(call).empty());
  ++call.logit_rows.origin;
  CHECK(fault_of(call).substr(0, 28) == "access out of bounds at `ld.");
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
  ++runner::resets;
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
