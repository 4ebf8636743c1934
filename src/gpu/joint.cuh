// What the launchers of the fused joiner's two passes share.
//
// Both list some cells, and take them in chunks: a kernel builds a chunk's hidden layer, and cuBLAS
// multiplies it by the output layer. The host must know how many cells there are, so it synchronises the
// stream after each list.
#pragma once

#include "gpu/blas.cuh"
#include "gpu/kernels/joint_lists.cuh"
#include "gpu/launch.cuh"

namespace rnnt::gpu {

// What a chunk's buffers may take together. A smaller chunk would stay in the cache, but cost more launches.
constexpr int64_t kChunkBytes = 256 << 20;

// How many rows of `row_bytes` a chunk has, to take `cells` cells.
int chunk_capacity(int64_t cells, int64_t row_bytes);

inline int64_t frames_of(const Batch& batch) { return int64_t{batch.size} * batch.max_frames; }

// Whether a pass may synchronise the stream to learn how many cells are listed. Without a floor, and during
// the capture of a CUDA graph, it multiplies as if every cell were listed.
bool may_wait(const Joint& problem, const Placement& placement);

// Waits for the stream, and copies `count` numbers to the host.
void read_counts(const int64_t* from, int count, int64_t* to, const Placement& placement);

// Replaces `count` counts by their exclusive prefix sums, and appends their total, which also goes to `total`
// unless null.
void scan_counts(int64_t* counts, int64_t count, int64_t* total, const Placement& placement);

template <class IsChosen>
void list_cells(const Joint& problem, IsChosen is_chosen, const CellList& list, int64_t* total,
                const Placement& placement) {
  const Grid grid = warp_rows(frames_of(problem.batch));
  launch("counting cells", list_frames<IsChosen>, grid, placement, problem, is_chosen, list, true);
  scan_counts(list.frame_starts, frames_of(problem.batch), total, placement);
  launch("listing cells", list_frames<IsChosen>, grid, placement, problem, is_chosen, list, false);
}

// The joiner up to its logits.
class Joiner {
 public:
  // Only carves the scratch.
  Joiner(const Joint& problem, Carver& scratch);

  // Call this first. It copies the inputs whose rows are not yet whole, aligned vectors.
  void prepare(const Placement& placement);

  const JointOperands& operands() const { return operands_; }
  const JointLayer& layer() const { return layer_; }
  Blas blas(const Placement& placement) const;

  Matrix weights() const { return {layer_.weights, layer_.columns, operands_.width}; }
  Matrix hidden(const JointChunk& chunk) const { return {chunk.hidden, chunk.rows, operands_.width}; }

  // Calls use() once the hidden layer of each chunk of `cells` listed cells is enqueued.
  template <class Use>
  void for_each_chunk(JointChunk& chunk, int capacity, int64_t cells, const Placement& placement,
                      Use use) const {
    for (chunk.first = 0; chunk.first < cells; chunk.first += capacity) {
      chunk.rows = static_cast<int>(min<int64_t>(capacity, cells - chunk.first));
      build_hidden(chunk, placement);
      use();
    }
  }

  // Backpropagates the gradient of the chunk's hidden layer through the activation and the dropout.
  void differentiate_hidden(const JointChunk& chunk, void* gradients, const Placement& placement) const;

 private:
  void build_hidden(const JointChunk& chunk, const Placement& placement) const;

  const Joint& problem_;
  JointOperands operands_{};
  JointLayer layer_{};
  void* copies_[kBias]{};  // of the inputs before the bias
  void* blas_workspace_;
};

void measure_joint_backward(const Joint& problem, Carver& scratch, const Placement& placement);

}  // namespace rnnt::gpu
