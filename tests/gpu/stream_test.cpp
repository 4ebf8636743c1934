// What only GPU calls promise.
#include <cuda_runtime_api.h>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/reference.h"

using namespace test;

namespace {

// Captures one call on `problem`, then replays it with shorter and shorter utterances.
void check_replays(Problem problem) {
  Call call(problem);
  auto* stream = static_cast<cudaStream_t>(target::stream());
  const Array<char> workspace(1 << 20);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  const rnnt_status status = call.enqueue(workspace.data(), workspace.size());
  REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  REQUIRE(status == RNNT_SUCCESS);
  target::finish();
  CHECK(call.wrote_nothing());
  REQUIRE(cudaGraphInstantiate(&executable, graph, 0) == cudaSuccess);
  for (int replay = 0; replay < 3; ++replay) {
    REQUIRE(cudaGraphLaunch(executable, stream) == cudaSuccess);
    target::finish();
    check_close(problem, call.result(), reference(problem));
    for (int b = 0; b < problem.batch(); ++b) {
      call.input_lengths[b] = problem.samples[b].frames -= 2;
      problem.samples[b].labels.resize(--call.label_lengths[b]);
    }
  }
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

}  // namespace

TEST_CASE("A captured call replays with other lengths", "[small]") {
  check_replays(normal_transducer({{20, 6}, {15, 9}}, 13));
  check_replays(normal_ctc({{20, 6}, {15, 9}}, 13));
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
  call.row_offsets[2] = 4;
  call.row_offsets[3] = 8;
  REQUIRE(call.invoke() == RNNT_SUCCESS);
  CHECK(call.outcomes.values() == Labels{RNNT_OUTCOME_OK, RNNT_OUTCOME_BAD_INPUT, RNNT_OUTCOME_BAD_INPUT});
  check_cost(call.costs[0], 2.602690);
}
