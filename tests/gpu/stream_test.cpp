// What only GPU calls promise.
#include <cuda_runtime_api.h>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/joint_call.h"
#include "support/joint_compare.h"
#include "support/reference.h"

using namespace test;

namespace {

// The work that `enqueue` puts on the target's stream, captured as a graph and not yet run.
class Captured {
 public:
  explicit Captured(const std::function<rnnt_status()>& enqueue) {
    REQUIRE(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal) == cudaSuccess);
    const rnnt_status status = enqueue();
    REQUIRE(cudaStreamEndCapture(stream_, &graph_) == cudaSuccess);
    INFO(rnnt_last_error());
    REQUIRE(status == RNNT_SUCCESS);
    REQUIRE(cudaGraphInstantiate(&executable_, graph_, 0) == cudaSuccess);
  }

  Captured(const Captured&) = delete;
  Captured& operator=(const Captured&) = delete;

  ~Captured() {
    cudaGraphExecDestroy(executable_);
    cudaGraphDestroy(graph_);
  }

  void replay() const {
    REQUIRE(cudaGraphLaunch(executable_, stream_) == cudaSuccess);
    target::finish();
  }

 private:
  cudaStream_t stream_ = static_cast<cudaStream_t>(target::stream());
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

// Captures one call on `problem`, then replays it with shorter and shorter utterances.
void check_replays(Problem problem) {
  Call call(problem);
  const Array<char> workspace(1 << 20);
  const Captured captured([&] { return call.enqueue(workspace.data(), workspace.size()); });
  CHECK(call.wrote_nothing());
  for (int replay = 0; replay < 3; ++replay) {
    captured.replay();
    check_close(problem, call.result(), reference(problem));
    for (int b = 0; b < problem.batch(); ++b) {
      problem.samples[b].frames -= 2;
      problem.samples[b].labels.pop_back();
      call.input_lengths.set(b, problem.samples[b].frames);
      call.label_lengths.set(b, call.label_lengths[b] - 1);
    }
  }
}

}  // namespace

TEST_CASE("A captured call replays with other lengths", "[small]") {
  check_replays(normal_transducer({{20, 6}, {15, 9}}, 13));
  check_replays(normal_ctc({{20, 6}, {15, 9}}, 13));
}

TEST_CASE("A captured joiner replays with other data", "[small]") {
  for (const int lattice : {RNNT_LATTICE_REGULAR, RNNT_LATTICE_TDT}) {
    CAPTURE(lattice);
    const auto model_of = [&](double sharpness) {
      return taught_model({{12, {1, 2, 3}}, {7, {2}}}, lattice, RNNT_FLOAT32, sharpness);
    };
    const Model peaked = model_of(32);
    JointCall(peaked).answer();  // the first call makes cuBLAS's handle, which a capture cannot
    JointCall call(peaked);
    const JointCall::Memory memory(call);
    const Captured step([&] {
      const rnnt_status status = call.enqueue_forward(memory);
      return status != RNNT_SUCCESS ? status : call.enqueue_backward(memory);
    });
    CHECK(call.call.wrote_nothing());
    // The flat model needs rows that the peaked one does not.
    for (Model model : {peaked, model_of(1)}) {
      const Expected expected = unfused(model);
      for (int i = 0; i < 4; ++i) call.inputs[i]->write(0, model.inputs[i]);
      step.replay();
      check_answer(model, call.written(), expected);
    }
  }
}

TEST_CASE("A host array is refused before a kernel can fault on it") {
  int reads_host_memory = 0;
  REQUIRE(cudaDeviceGetAttribute(&reads_host_memory, cudaDevAttrPageableMemoryAccess, 0) == cudaSuccess);
  const Problem problem = zero_transducer({{2, {1}}}, 3);
  const Call call(problem);
  const Array<char> workspace(1 << 16);
  float cost = 0;
  const rnnt_status status = compute_rnnt_loss(
      call.logits.data(), nullptr, call.labels.data(), call.input_lengths.data(), call.label_lengths.data(),
      &cost, nullptr, workspace.data(), workspace.size(), &call.shape, &call.options);
  target::finish();
  if (reads_host_memory != 0) return check_cost(cost, 2.602690);
  CHECK(status == RNNT_INVALID_ARGUMENT);
  CHECK(last_error_has("costs is"));
}

TEST_CASE("A packed span that overlaps an earlier one is bad input", "[small]") {
  const Problem problem = zero_transducer({{2, {1}}, {2, {1}}, {2, {1}}}, 3);
  Call call(problem, {Style::kPacked});
  call.row_offsets.set(2, 4);
  call.row_offsets.set(3, 8);
  REQUIRE(call.invoke() == RNNT_SUCCESS);
  CHECK(call.outcomes.values() == Labels{RNNT_OUTCOME_OK, RNNT_OUTCOME_BAD_INPUT, RNNT_OUTCOME_BAD_INPUT});
  check_cost(call.costs[0], 2.602690);
}
