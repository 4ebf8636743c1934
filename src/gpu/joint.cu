#include "gpu/joint.cuh"
#include "gpu/kernels/joint_hidden.cuh"
#include "gpu/kernels/joint_operands.cuh"

namespace rnnt::gpu {
namespace {

// One block.
RNNT_KERNEL(kBlock, 3) accumulate_counts(int64_t* counts, int64_t count, int64_t* total) {
  const int64_t sum = exclusive_scan(
      count, [&](int64_t i) { return counts[i]; }, [&](int64_t i, int64_t start) { counts[i] = start; });
  if (thread_index() != 0) return;
  counts[count] = sum;
  if (total != nullptr) *total = sum;
}

Extents extents_of(const Joint& problem, int input) {
  const Batch& batch = problem.batch;
  const int64_t rows[] = {frames_of(batch), int64_t{batch.size} * (batch.max_labels + 1), batch.classes};
  return {rows[input], problem.width};
}

Extents padded_extents_of(const Joint& problem, int input) {
  return {input == kWeight ? padded(problem.batch.classes) : extents_of(problem, input).rows,
          padded(problem.width)};
}

}  // namespace

int chunk_capacity(int64_t cells, int64_t row_bytes) {
  constexpr int64_t kRowsTogether = 256;  // whole tiles for cuBLAS
  constexpr int64_t kMostRows = 1 << 17;
  const int64_t rows = kChunkBytes / row_bytes / kRowsTogether * kRowsTogether;
  return static_cast<int>(min(cells, clamped(rows, kRowsTogether, kMostRows)));
}

bool may_wait(const Joint& problem, const Placement& placement) {
  return problem.floor > 0 && !is_capturing(placement);
}

void read_counts(const int64_t* from, int count, int64_t* to, const Placement& placement) {
  auto* stream = static_cast<cudaStream_t>(placement.stream);
  check(cudaMemcpyAsync(to, from, count * sizeof *to, cudaMemcpyDeviceToHost, stream),
        "reading the number of cells");
  check(cudaStreamSynchronize(stream), "waiting for the number of cells");
}

void scan_counts(int64_t* counts, int64_t count, int64_t* total, const Placement& placement) {
  launch("placing cells", accumulate_counts, whole_blocks(1), placement, counts, count, total);
}

Joiner::Joiner(const Joint& problem, Carver& scratch)
    : problem_(problem), blas_workspace_(scratch.take<char>(kBlasWorkspaceBytes)) {
  operands_.width = padded(problem.width);
  layer_.columns = padded(problem.batch.classes);
  layer_.bias = scratch.take(layer_.columns, real_bytes(problem.dtype));
  layer_.token_bias = scratch.take(layer_.columns, real_bytes(problem.dtype));
  for (int input = 0; input < kBias; ++input) {
    const Extents extents = padded_extents_of(problem, input);
    copies_[input] =
        scratch.take(checked_product(extents.rows, extents.columns), storage_bytes(problem.dtype));
  }
}

void Joiner::prepare(const Placement& placement) {
  with_storage(problem_.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    const auto in_padded_rows = [&](int input) -> const void* {
      const auto* given = static_cast<const Storage*>(problem_.inputs[input]);
      const Extents from = extents_of(problem_, input);
      const Extents to = padded_extents_of(problem_, input);
      if (from.rows == to.rows && from.columns == to.columns && is_vector_aligned(given)) return given;
      launch("padding an input", pad_rows<Storage>, warp_rows(to.rows), placement, given, from,
             static_cast<Storage*>(copies_[input]), to);
      return copies_[input];
    };
    operands_.encoder = in_padded_rows(kEncoder);
    operands_.predictor = in_padded_rows(kPredictor);
    layer_.weights = in_padded_rows(kWeight);
    launch("reading the bias", spread_bias<Storage>, {ceil_div(layer_.columns, kBlock), kBlock}, placement,
           problem_, layer_);
  });
}

Blas Joiner::blas(const Placement& placement) const {
  return {problem_.dtype, problem_.allow_tf32, blas_workspace_, placement};
}

void Joiner::build_hidden(const JointChunk& chunk, const Placement& placement) const {
  with_storage(problem_.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    launch("joining", joint_hidden<Storage>, hidden_grid(chunk.rows), placement, problem_, operands_,
           static_cast<RealOf<Storage>>(problem_.keep_scale), chunk);
  });
}

void Joiner::differentiate_hidden(const JointChunk& chunk, void* gradients,
                                  const Placement& placement) const {
  with_storage(problem_.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    launch("differentiating the activation", joint_input_gradients<Storage>, hidden_grid(chunk.rows),
           placement, problem_, operands_, static_cast<RealOf<Storage>>(problem_.keep_scale), chunk,
           static_cast<RealOf<Storage>*>(gradients));
  });
}

}  // namespace rnnt::gpu
