// Launches the fused joiner's forward pass: scores for every cell, then rounds of forward-backward, each
// followed by full rows for the likely cells (see core/joint_bound.h).
#include "gpu/cuda_engine.cuh"
#include "gpu/joint.cuh"
#include "gpu/kernels/joint_bounds.cuh"
#include "gpu/kernels/joint_rounds.cuh"
#include "gpu/kernels/joint_scores.cuh"

namespace rnnt::gpu {
namespace {

// Fewer than on the CPU, because the host waits once in each. rnnt.h promises the number.
constexpr int kMostDeviceRounds = 5;

// The numbers that the host waits for, side by side for one copy.
enum Count { kFullRows, kBoundRows, kCounts };

class Forward {
 public:
  // Only carves the scratch.
  Forward(const Joint& problem, const Placement& placement, Carver& scratch)
      : problem_(problem),
        batch_(problem.batch),
        placement_(placement),
        joiner_(problem, scratch),
        scores_(problem),
        counts_(scratch.take<int64_t>(kCounts)),
        wanted_{scratch.take<int64_t>(frames_of(batch_) + 1), scratch.take<int64_t>(batch_.cells), nullptr},
        capacity_(chunk_capacity(batch_.cells, row_bytes(joiner_.layer().columns))) {
    if (may_bound(problem)) carve_bounds(scratch);
    // Chunks of full rows and chunks of bound-only rows take turns in one buffer.
    chunk_memory_ = scratch.take<char>(max(capacity_ * row_bytes(joiner_.layer().columns),
                                           bound_capacity_ * row_bytes(bounds_.layer.columns)));
    lattice_scratch_ = scratch;
    measure_lattice(problem, scratch);
  }

  void run() {
    joiner_.prepare(placement_);
    if (problem_.every_row || !may_wait(problem_, placement_)) {
      score_in_full(problem_, nullptr, batch_.cells);
      run_lattice(problem_, lattice_scratch_, placement_);
    } else {
      score_listed_cells();
    }
    if (problem_.kept_cells == nullptr && problem_.full_rows == nullptr) return;
    with_real(problem_.dtype, [&](auto real) {
      launch("counting rows", report_counts<decltype(real)>, whole_blocks(batch_.size), placement_, problem_);
    });
  }

 private:
  int64_t hidden_bytes() const { return int64_t{joiner_.operands().width} * storage_bytes(problem_.dtype); }
  int64_t row_bytes(int64_t columns) const { return hidden_bytes() + columns * real_bytes(problem_.dtype); }

  Grid each_cell() const { return {ceil_div(batch_.cells, kBlock), kBlock}; }

  JointChunk chunk_of(int capacity, const int64_t* list, Count count) const {
    return {list, counts_ + count, 0, 0, chunk_memory_, chunk_memory_ + capacity * hidden_bytes()};
  }

  void carve_bounds(Carver& scratch) {
    const int columns = padded(min(bound_columns(problem_, batch_.max_labels), most_bound_columns(problem_)));
    const int64_t all_columns = int64_t{batch_.size} * columns;
    bounds_.layer = {columns, scratch.take(all_columns, hidden_bytes()), scratch.take<float>(all_columns),
                     scratch.take<float>(all_columns),
                     scratch.take<int32_t>(int64_t{batch_.size} * batch_.classes)};
    bounds_.class_blocks = static_cast<int>(ceil_div(batch_.classes, kStatisticsClasses));
    bounds_.statistics = scratch.take<WeightStatistics>(bounds_.class_blocks);
    bounds_.weight_sums = scratch.take<double>(int64_t{bounds_.class_blocks} * joiner_.operands().width);
    bounds_.class_of_column = scratch.take<int32_t>(all_columns);
    bounds_.is_bounded = scratch.take<int32_t>(batch_.size);
    bounds_.row_starts = scratch.take<int64_t>(batch_.size + int64_t{1});
    thresholds_ = scratch.take<double>(batch_.size);
    is_settled_ = scratch.take<int32_t>(batch_.size);

    const int64_t tiles = batch_.size * ceil_div(int64_t{batch_.max_frames} * batch_.width, kBoundTile);
    // Whole pairs of tiles, so that each chunk's part of the weights' pointers is aligned to 16 bytes.
    constexpr int kPair = 2 * kBoundTile;
    const int most_rows = chunk_capacity(tiles * kBoundTile, row_bytes(columns));
    bound_capacity_ = static_cast<int>(ceil_div(most_rows, kPair)) * kPair;
    const int chunk_tiles = bound_capacity_ / kBoundTile;
    tiles_ = {scratch.take<int64_t>(tiles * kBoundTile), scratch.take<const void*>(tiles), chunk_tiles,
              scratch.take<const void*>(chunk_tiles), scratch.take<void*>(chunk_tiles)};
    scores_.arcs = scratch.take<Arcs<float>>(batch_.cells);
    scores_.duration_scores =
        scratch.take<float>(checked_product(batch_.cells, Batch::even(problem_.duration_count)));
  }

  void score_listed_cells() const {
    const bool bounds = may_bound(problem_);
    if (bounds) build_each_bound();
    list_cells(problem_, HasNoBound{bounds_.is_bounded}, wanted_, counts_ + kFullRows, placement_);
    int64_t counts[kCounts] = {};
    read_counts(counts_, bounds ? kCounts : 1, counts, placement_);
    if (counts[kBoundRows] == 0) {
      score_in_full(problem_, wanted_.cells, counts[kFullRows]);
      return run_lattice(problem_, lattice_scratch_, placement_);
    }
    score_in_full(scores_, wanted_.cells, counts[kFullRows]);
    score_by_bounds(counts[kBoundRows]);
    sweep_scores(nullptr);
    for (int round = 1; round <= kMostDeviceRounds && refine(round == kMostDeviceRounds); ++round)
      sweep_scores(is_settled_);
    launch("dropping bound-only cells", drop_bound_only_cells, each_cell(), placement_, problem_);
  }

  void build_each_bound() const {
    with_narrow_storage(problem_.dtype, [&](auto storage) {
      using Storage = decltype(storage);
      launch("gathering weight statistics", gather_statistics<Storage>, whole_blocks(bounds_.class_blocks),
             placement_, problem_, joiner_.operands().width, joiner_.layer(), bounds_);
      launch("building bounds", build_bounds<Storage>, whole_blocks(batch_.size), placement_, problem_,
             joiner_.operands(), joiner_.layer(), bounds_);
    });
    scan_counts(bounds_.row_starts, batch_.size, counts_ + kBoundRows, placement_);
  }

  // Writes the arc and duration scores of `target`. A null list is every cell, padding too.
  void score_in_full(const Joint& target, const int64_t* list, int64_t cells) const {
    const Blas blas = joiner_.blas(placement_);
    JointChunk chunk = chunk_of(capacity_, list, kFullRows);
    joiner_.for_each_chunk(chunk, capacity_, cells, placement_, [&] {
      blas.multiply(joiner_.hidden(chunk), joiner_.weights().t(), chunk.logits, false);
      score_chunk(target, joiner_.layer(), chunk);
    });
  }

  void score_by_bounds(int64_t rows) const {
    const int width = joiner_.operands().width;
    const Blas blas = joiner_.blas(placement_);
    JointChunk chunk = chunk_of(bound_capacity_, tiles_.cells, kBoundRows);
    launch("listing tiles", list_bound_tiles, whole_blocks(batch_.size), placement_, problem_, width, bounds_,
           chunk, tiles_);
    joiner_.for_each_chunk(chunk, bound_capacity_, rows, placement_, [&] {
      const Matrix weights{tiles_.weights + chunk.first / kBoundTile, bounds_.layer.columns, width};
      blas.multiply_each({tiles_.hidden, kBoundTile, width}, weights.t(), tiles_.logits,
                         chunk.rows / kBoundTile);
      score_chunk(scores_, bounds_.layer, chunk);
    });
  }

  void score_chunk(const Joint& target, const JointLayer& layer, const JointChunk& chunk) const {
    with_real(problem_.dtype, [&](auto real) {
      const RowTeams teams = RowTeams::for_rows<decltype(real)>(layer.columns);
      launch("scoring arcs", joint_scores<decltype(real)>, teams.grid(chunk.rows), placement_, target, layer,
             chunk, teams);
    });
  }

  // The sweep replaces scores by posteriors, so it is given a copy. A settled utterance keeps its posteriors.
  void sweep_scores(const int32_t* is_settled) const {
    launch("copying arc scores", copy_scores, each_cell(), placement_, scores_, problem_, is_settled);
    run_lattice(problem_, lattice_scratch_, placement_, is_settled);
  }

  // False if every utterance is settled.
  bool refine(bool is_last_round) const {
    launch("weighing bound-only cells", choose_thresholds, whole_blocks(batch_.size), placement_, problem_,
           is_last_round, thresholds_, is_settled_);
    list_cells(problem_, IsWanted{thresholds_}, wanted_, counts_ + kFullRows, placement_);
    int64_t cells = 0;
    read_counts(counts_ + kFullRows, 1, &cells, placement_);
    score_in_full(scores_, wanted_.cells, cells);
    return cells > 0;
  }

  const Joint& problem_;
  const Batch& batch_;
  const Placement& placement_;
  Joiner joiner_;
  Joint scores_;  // the problem, with its arc and duration scores in scratch, which sweeps do not overwrite
  int64_t* const counts_;
  const CellList wanted_;  // the cells that get their full rows next
  const int capacity_;     // of a chunk of full rows
  char* chunk_memory_;
  Carver lattice_scratch_ = Carver::for_scratch(nullptr);

  // These are carved only if may_bound.
  Bounds bounds_{};
  BoundTiles tiles_{};
  int bound_capacity_ = 0;
  double* thresholds_ = nullptr;
  int32_t* is_settled_ = nullptr;
};

}  // namespace

void CudaEngine::measure(const Joint& problem, Pass pass, Carver& scratch, const Placement& placement) const {
  if (pass == Pass::kBackward) return measure_joint_backward(problem, scratch, placement);
  const Forward measured(problem, placement, scratch);
}

void CudaEngine::forward(const Joint& problem, const Transcripts& given, Carver scratch,
                         const Placement& placement) const {
  require_blas();
  record_batch(problem.batch, given, placement);
  Forward(problem, placement, scratch).run();
}

}  // namespace rnnt::gpu
