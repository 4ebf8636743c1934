// Launches the fused joiner's backward pass. It recomputes the kept cells' logits, and multiplies their
// gradient into those of the weight, the bias and the hidden layer.
#include "gpu/cuda_engine.cuh"
#include "gpu/joint.cuh"
#include "gpu/kernels/joint_sums.cuh"

namespace rnnt::gpu {
namespace {

class Backward {
 public:
  // Only carves the scratch.
  Backward(const Joint& problem, const Placement& placement, Carver& scratch)
      : problem_(problem),
        batch_(problem.batch),
        placement_(placement),
        joiner_(problem, scratch),
        kept_{scratch.take<int64_t>(frames_of(batch_) + 1), scratch.take<int64_t>(batch_.cells),
              scratch.take<int64_t>(batch_.cells)} {
    const int storage = storage_bytes(problem.dtype);
    const int real = real_bytes(problem.dtype);
    const int64_t width = sums_.width = joiner_.operands().width;
    const int64_t columns = joiner_.layer().columns;
    capacity_ = chunk_capacity(batch_.cells, (width + columns) * (storage + real));
    chunk_.hidden = scratch.take(capacity_ * width, storage);
    chunk_.logits = scratch.take(capacity_ * columns, real);
    hidden_gradients_ = scratch.take(capacity_ * width, real);
    gradients_ = {scratch.take(capacity_ * columns, storage),
                  scratch.take(int64_t{capacity_} * kJointPadding, storage),
                  problem.dtype == RNNT_FLOAT16 ? scratch.take<float>(1) : nullptr};

    const size_t before_sums = scratch.bytes();
    sums_.encoder = scratch.take(checked_product(frames_of(batch_), width), real);
    sums_.predictor = scratch.take(checked_product(predictor_rows(), width), real);
    sums_.weights = scratch.take(columns * width, real);
    sums_.bias = scratch.take(columns * kJointPadding, real);
    sums_bytes_ = scratch.bytes() - before_sums;
  }

  template <class Storage>
  void run() {
    joiner_.prepare(placement_);
    check(cudaMemsetAsync(sums_.encoder, 0, sums_bytes_, static_cast<cudaStream_t>(placement_.stream)),
          "clearing sums");
    if (gradients_.loss_scale != nullptr)
      launch("scaling gradients", choose_loss_scale, {1, kWarp}, placement_, problem_, gradients_.loss_scale);
    list_cells(problem_, IsKept<RealOf<Storage>>{}, kept_, nullptr, placement_);
    chunk_.list = kept_.cells;
    chunk_.listed = kept_.frame_starts + frames_of(batch_);
    int64_t cells = batch_.cells;
    if (may_wait(problem_, placement_)) read_counts(chunk_.listed, 1, &cells, placement_);

    const Blas blas = joiner_.blas(placement_);
    joiner_.for_each_chunk(chunk_, capacity_, cells, placement_, [&] { differentiate_chunk<Storage>(blas); });
    launch("writing gradients", write_gradients<Storage>,
           warp_rows(frames_of(batch_) + predictor_rows() + batch_.classes), placement_, problem_, sums_,
           gradients_);
  }

 private:
  int64_t predictor_rows() const { return int64_t{batch_.size} * (batch_.max_labels + 1); }
  bool wants(int input) const { return problem_.input_gradients[input] != nullptr; }

  template <class Storage>
  void differentiate_chunk(const Blas& blas) const {
    using Real = RealOf<Storage>;
    blas.multiply(joiner_.hidden(chunk_), joiner_.weights().t(), chunk_.logits, false);
    const auto limit = static_cast<Real>(problem_.clamp > 0 ? problem_.clamp : kInfinity);
    launch("differentiating logits", joint_logit_gradients<Storage>, warp_rows(chunk_.rows), placement_,
           problem_, joiner_.layer(), chunk_, limit, gradients_);
    const Matrix gradients{gradients_.gradients, chunk_.rows, joiner_.layer().columns};
    if (wants(kWeight)) blas.multiply(gradients.t(), joiner_.hidden(chunk_), sums_.weights, true);
    if (wants(kBias))
      blas.multiply(gradients.t(), {gradients_.ones, chunk_.rows, kJointPadding}, sums_.bias, true);
    if (!wants(kEncoder) && !wants(kPredictor)) return;

    blas.multiply(gradients, joiner_.weights(), hidden_gradients_, false);
    joiner_.differentiate_hidden(chunk_, hidden_gradients_, placement_);
    // Only the device knows how many rows there are, so the grid is merely large enough to fill any card.
    constexpr int64_t kMostBlocks = 1024;
    const Grid grid = warp_rows(chunk_.rows * ceil_div(sums_.width, kWarp * Vector<Real>::kSize));
    launch("summing gradients", sum_input_gradients<Real>, {min(grid.jobs, kMostBlocks), kBlock}, placement_,
           batch_, chunk_, static_cast<const Real*>(hidden_gradients_), kept_, sums_);
  }

  const Joint& problem_;
  const Batch& batch_;
  const Placement& placement_;
  Joiner joiner_;
  const CellList kept_;
  int capacity_;  // of a chunk
  JointChunk chunk_{};
  LogitGradients gradients_{};
  void* hidden_gradients_;  // (rows, width), of the arithmetic type
  JointSums sums_{};
  size_t sums_bytes_;
};

}  // namespace

void measure_joint_backward(const Joint& problem, Carver& scratch, const Placement& placement) {
  const Backward measured(problem, placement, scratch);
}

void CudaEngine::backward(const Joint& problem, Carver scratch, const Placement& placement) const {
  require_blas();
  with_storage(problem.dtype,
               [&](auto storage) { Backward(problem, placement, scratch).run<decltype(storage)>(); });
}

}  // namespace rnnt::gpu
