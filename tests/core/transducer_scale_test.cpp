// The transducer at full size: the benchmark's workloads, and offsets past 2^31.
#include "../bench/workloads.h"
#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/reference.h"

using namespace test;

namespace {

size_t workspace_bytes(int64_t batch, int64_t frames, int64_t labels) {
  const rnnt_options options = default_options();
  rnnt_shape shape = zero_transducer({}, 500).shape();
  shape.batch = batch;
  shape.max_frames = frames;
  shape.max_labels = labels;
  size_t bytes = 0;
  REQUIRE(get_workspace_size(&shape, &options, &bytes) == RNNT_SUCCESS);
  return bytes;
}

}  // namespace

TEST_CASE("Transducer: accuracy on the benchmark's workloads", "[slow]") {
  for (const bench::Workload& workload : bench::transducer_workloads()) {
    // A few utterances at a time, to bound the memory of the float64 copies.
    for (size_t first = 0; first < workload.lengths.size(); first += 4) {
      CAPTURE(workload.name, first);
      const auto begin = workload.lengths.begin() + static_cast<int64_t>(first);
      check_against_reference(
          normal_transducer({begin, std::min(begin + 4, workload.lengths.end())}, workload.classes));
    }
  }
}

TEST_CASE("Transducer: past 2^31 elements, in place", "[slow]") {
  constexpr int kBatch = 33;
  constexpr int64_t kEach = int64_t{256} * 64 * 4096;
  const rnnt_options options = default_options();
  const rnnt_shape shape{sizeof shape, RNNT_FLOAT16, kBatch, 256, 63, 4096, {}, {}, 0, 0, 0};
  const Array<uint16_t> logits(kBatch * kEach);
  target::fill(logits.data(), 0, logits.bytes());
  const Array<int32_t> labels(Labels(size_t{kBatch} * 63, 7));
  const Array<int32_t> input_lengths(Labels(kBatch, 256));
  const Array<int32_t> label_lengths(Labels(kBatch, 63));
  const Array<float> costs(kBatch);
  const Array<char> workspace(workspace_bytes(kBatch, 256, 63));
  REQUIRE(compute_rnnt_loss(logits.data(), logits.data(), labels.data(), input_lengths.data(),
                            label_lengths.data(), costs.data(), nullptr, workspace.data(), workspace.size(),
                            &shape, &options) == RNNT_SUCCESS);
  target::finish();
  for (const float cost : costs.values()) check_cost(cost, 2497.956259);
  const std::vector<uint16_t> last = logits.read((kBatch - 1) * kEach, kEach);
  CHECK((logits.read(0, kEach) == last));
  CHECK(read_element(RNNT_FLOAT16, last.data(), kEach - 4096) == round_to(RNNT_FLOAT16, 1.0 / 4096 - 1));
}

TEST_CASE("Transducer: the workspace is at most 32 bytes a cell, plus lower-order terms") {
  for (const auto& [frames, labels] :
       {std::pair{433, 101}, {4330, 101}, {15000, 3000}, {2, 100000}, {100000, 0}}) {
    CAPTURE(frames, labels);
    const int64_t lower_order = 4 * labels + 128 * std::min(frames, labels + 1) + 4096;
    CHECK(static_cast<int64_t>(workspace_bytes(4, frames, labels)) <=
          4 * (32 * int64_t{frames} * (labels + 1) + lower_order));
  }
}

TEST_CASE("Transducer: saved state has its published size, at any thread count") {
  for (int seed = 0; seed < 50; ++seed) {
    Random random(seed);
    Problem problem = random_transducer(random, {5, 9, 9, 4});
    vary_lattice(random, problem);
    const rnnt_shape shape = problem.shape();
    size_t saved = 0;
    size_t scratch = 0;
    REQUIRE(rnnt_transducer_sizes(&shape, &problem.options, &saved, &scratch) == RNNT_SUCCESS);
    const int64_t r = problem.dtype == RNNT_FLOAT64 ? 8 : 4;
    const int64_t words =
        (shape.max_labels + 1) / 2 + (shape.band_width > 0 ? (shape.max_frames + 1) / 2 : 0);
    CHECK(static_cast<int64_t>(saved) ==
          shape.batch * (24 + 8 * words) + 4 * r * problem.size() / problem.classes);
  }
}
