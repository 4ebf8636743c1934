// Launches the fused joiner and loss: chunks of cells, with cuBLAS for their products.
#include "gpu/blas.cuh"
#include "gpu/cuda_engine.cuh"
#include "gpu/kernels/joint_sums.cuh"
#include "gpu/launch.cuh"

namespace rnnt::gpu {
namespace {

// Tensor cores want rows of whole 16-byte vectors.
int padded(int count) { return (count + 7) / 8 * 8; }

int64_t frames_of(const Batch& batch) { return int64_t{batch.size} * batch.max_frames; }

struct Layout {
  JointChunk chunk{};
  int capacity;  // of a chunk
  void* blas_workspace;
  KeptCells kept{};
  JointSums sums{};
  size_t sums_bytes = 0;

  Layout(const Joint& problem, bool for_backward, Carver& scratch) {
    const Batch& batch = problem.batch;
    const int storage = storage_bytes(problem.dtype);
    const int real = real_bytes(problem.dtype);
    const int64_t width = chunk.padded_width = padded(problem.width + 1);
    const int64_t classes = chunk.padded_classes = padded(batch.classes);
    // Forward's logits should fit the second-level cache; backward has more launches a chunk to repay.
    const int64_t budget = (for_backward ? 192 : 48) << 20;
    capacity = static_cast<int>(
        lesser(batch.cells, clamped<int64_t>(budget / ((width + classes) * real) / 256 * 256, 256, 1 << 15)));
    blas_workspace = scratch.take<char>(kBlasWorkspaceBytes);
    chunk.weights = scratch.take(classes * width, storage);
    chunk.hidden = scratch.take(capacity * width, storage);
    chunk.logits = scratch.take(capacity * classes, real);
    kept.frame_starts = scratch.take<int64_t>(frames_of(batch) + 1);
    if (!for_backward) return;
    chunk.logit_slopes = scratch.take(capacity * classes, storage);
    chunk.input_slopes = scratch.take(capacity * width, real);
    chunk.list = kept.list = scratch.take<int64_t>(batch.cells);
    kept.ranks = scratch.take<int64_t>(batch.cells);
    sums_bytes = scratch.bytes();
    sums = {scratch.take(problem.encoder_row(batch.size, 0), real),
            scratch.take(problem.predictor_row(batch.size, 0), real), scratch.take(classes * width, real)};
    sums_bytes = scratch.bytes() - sums_bytes;
  }

  Matrix weights() const { return {chunk.weights, chunk.padded_classes, chunk.padded_width}; }
  Matrix hidden() const { return {chunk.hidden, chunk.rows, chunk.padded_width}; }
  Matrix logit_slopes() const { return {chunk.logit_slopes, chunk.rows, chunk.padded_classes}; }
};

// Calls finish() once the logits of each chunk of `cells` listed cells are enqueued.
template <class Storage, class Finish>
void for_each_chunk(const Joint& problem, Layout& layout, int64_t cells, const Blas& blas,
                    const Placement& placement, Finish finish) {
  JointChunk& chunk = layout.chunk;
  launch("padding the weights", pad_weights<Storage>, warp_rows(chunk.padded_classes), placement, problem,
         chunk);
  for (chunk.first = 0; chunk.first < cells; chunk.first += layout.capacity) {
    chunk.rows = static_cast<int>(lesser<int64_t>(layout.capacity, cells - chunk.first));
    launch("joining", joint_hidden<Storage>, warp_rows(chunk.rows), placement, problem, chunk);
    blas.multiply(layout.hidden(), layout.weights().t(), chunk.logits, false);
    finish();
  }
}

template <class Real>
void list_frames_of(const Joint& problem, const KeptCells& kept, int64_t* counts,
                    const Placement& placement) {
  launch("finding kept cells", list_frames<Real>, warp_rows(frames_of(problem.batch)), placement, problem,
         kept, counts);
}

// The one synchronisation. Without a floor, or during capture, all cells are assumed.
int64_t cells_to_visit(const Joint& problem, const int64_t* listed, const Placement& placement) {
  if (problem.floor == 0 || is_capturing(placement)) return problem.batch.cells;
  int64_t count = 0;
  auto* stream = static_cast<cudaStream_t>(placement.stream);
  check(cudaMemcpyAsync(&count, listed, sizeof count, cudaMemcpyDeviceToHost, stream),
        "reading the number of kept cells");
  check(cudaStreamSynchronize(stream), "waiting for the number of kept cells");
  return count;
}

template <class Storage>
void run_backward(const Joint& problem, Layout layout, const Placement& placement) {
  using Real = RealOf<Storage>;
  const Batch& batch = problem.batch;
  const KeptCells& kept = layout.kept;
  JointChunk& chunk = layout.chunk;
  chunk.listed = kept.frame_starts + frames_of(batch);
  check(
      cudaMemsetAsync(layout.sums.encoder, 0, layout.sums_bytes, static_cast<cudaStream_t>(placement.stream)),
      "clearing sums");
  list_frames_of<Real>(problem, kept, kept.frame_starts, placement);
  launch("placing kept cells", accumulate_counts, {1, kBlock, kBlock * sizeof(int64_t)}, placement,
         kept.frame_starts, frames_of(batch));
  list_frames_of<Real>(problem, kept, nullptr, placement);
  const int64_t cells = cells_to_visit(problem, chunk.listed, placement);
  const int64_t input_rows = frames_of(batch) + int64_t{batch.size} * (batch.max_labels + 1);
  const auto wants = [&](int input) { return problem.input_gradients[input] != nullptr; };

  const Blas blas(problem.dtype, layout.blas_workspace, placement);
  for_each_chunk<Storage>(problem, layout, cells, blas, placement, [&] {
    launch("differentiating logits", joint_logit_slopes<Storage>, warp_rows(chunk.rows), placement, problem,
           chunk);
    if (wants(kWeight) || wants(kBias))
      blas.multiply(layout.logit_slopes().t(), layout.hidden(), layout.sums.weights, true);
    if (!wants(kEncoder) && !wants(kPredictor)) return;
    blas.multiply(layout.logit_slopes(), layout.weights(), chunk.input_slopes, false);
    launch("differentiating the activation", joint_input_slopes<Storage>, warp_rows(chunk.rows), placement,
           problem, chunk);
    launch("summing slopes", sum_input_slopes<Real>, {input_rows, kBlock}, placement, problem, chunk, kept,
           layout.sums);
  });
  launch("writing gradients", hand_over_sums<Storage>, warp_rows(input_rows + batch.classes), placement,
         problem, layout.sums, chunk.padded_width);
}

}  // namespace

void CudaEngine::measure(const Joint& problem, Pass pass, Carver& scratch,
                         const Placement& /*placement*/) const {
  if (problem.kind.has_durations())
    fail(RNNT_UNSUPPORTED, "lattice is %s, which the joiner supports only on the CPU", problem.kind.name);
  const Layout layout(problem, pass == Pass::kBackward, scratch);
  if (pass == Pass::kForward) measure_lattice(problem, scratch);
}

// The host does not know the lengths, so the products cover padding too; the other kernels skip it.
void CudaEngine::forward(const Joint& problem, const Transcripts& given, Carver scratch,
                         const Placement& placement) const {
  Layout layout(problem, false, scratch);
  const Blas blas(problem.dtype, layout.blas_workspace, placement);
  record_batch(problem.batch, given, placement);
  with_storage(problem.dtype, [&](auto storage) {
    using Real = RealOf<decltype(storage)>;
    const RowTeams teams = RowTeams::for_rows<Real>(problem.batch.classes);
    for_each_chunk<decltype(storage)>(problem, layout, problem.batch.cells, blas, placement, [&] {
      launch("scoring arcs", joint_scores<Real>, teams.grid(layout.chunk.rows), placement, problem,
             layout.chunk, teams);
    });
    run_lattice(problem, scratch, placement);
    if (problem.kept_cells == nullptr && problem.full_rows == nullptr) return;
    list_frames_of<Real>(problem, layout.kept, layout.kept.frame_starts, placement);
    launch("counting kept cells", report_counts, warp_rows(problem.batch.size), placement, problem,
           layout.kept.frame_starts);
  });
}

void CudaEngine::backward(const Joint& problem, Carver scratch, const Placement& placement) const {
  with_storage(problem.dtype, [&](auto storage) {
    run_backward<decltype(storage)>(problem, Layout(problem, true, scratch), placement);
  });
}

}  // namespace rnnt::gpu
