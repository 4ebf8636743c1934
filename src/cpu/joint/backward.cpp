// Drives the fused joiner's backward pass.
//
// The kept cells are taken in chunks of tiles, and the classes in slabs. For each slab, the threads first
// differentiate a tile each, and then sum a block of the weights each over all the tiles, in order. So they
// never share a sum, and nothing that a thread or a tile holds grows with V.
#include <algorithm>
#include <cstring>

#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/joint/entry_floor.h"
#include "threads/float_mode.h"

namespace rnnt::cpu {
namespace {

// Initialises the gradients, to which the sums are added: 0, or NaN in whatever depends on an utterance that
// is not finite.
void start_gradients(const Joint& problem) {
  const Batch& batch = problem.batch;
  const int64_t bytes = storage_bytes(problem.dtype);
  const auto set = [&](int input, int64_t first, int64_t count, int byte) {
    auto* gradient = static_cast<char*>(problem.input_gradients[input]);
    if (gradient != nullptr) std::memset(gradient + first * bytes, byte, count * bytes);
  };
  const auto set_parameters = [&](int byte) {
    set(kWeight, 0, int64_t{batch.classes} * problem.width, byte);
    set(kBias, 0, batch.classes, byte);
  };
  if (!problem.accumulate) {
    set(kEncoder, 0, problem.encoder_row(batch.size, 0), 0);
    set(kPredictor, 0, problem.predictor_row(batch.size, 0), 0);
    set_parameters(0);
  }
  constexpr int kNaNByte = 0xff;  // in every type
  bool any_nan = false;
  for (int b = 0; b < batch.size; ++b) {
    const Utterance& utterance = batch.utterances[b];
    if (utterance.outcome != RNNT_OUTCOME_NOT_FINITE) continue;
    set(kEncoder, problem.encoder_row(b, 0), problem.encoder_row(0, utterance.frames), kNaNByte);
    set(kPredictor, problem.predictor_row(b, 0), problem.predictor_row(0, utterance.labels + 1), kNaNByte);
    any_nan = true;
  }
  if (any_nan) set_parameters(kNaNByte);
}

// Enough tiles to balance the threads, and few enough to be still in the cache when they are summed.
int tiles_per_chunk(const Joint& problem, const threads::Team& team) {
  const int each = std::clamp(128 / team.size(), 1, 6);
  return static_cast<int>(std::min<int64_t>(each * team.size(), ceil_div(problem.batch.cells, kJointTile)));
}

class Backward {
 public:
  // Only carves the scratch.
  Backward(const Joint& problem, const threads::Team& team, Carver& scratch)
      : problem_(problem),
        team_(team),
        slab_columns_(whole_panels(std::min(problem.batch.classes, kJointSlab))),
        thread_scratch_(problem, team, joint_pitch(slab_columns_), scratch),
        panels_(carve_panels(problem, slab_columns_, scratch)),
        width_panels_(carve_panels(problem, slab_columns_, scratch).weights),
        capacity_(tiles_per_chunk(problem, team)),
        tiles_(scratch.take<JointTile>(capacity_)),
        cells_(scratch.take<CellAt>(int64_t{capacity_} * kJointTile)),
        droppable_(scratch.take<float>(int64_t{capacity_} * kJointTile)) {
    const auto take = [&](int64_t rows, int count) {
      return scratch.take(checked_product(rows, joint_pitch(count)), real_bytes(problem.dtype));
    };
    const auto take_masks_across = [&](int64_t rows) {
      return scratch.take<JointMask>(rows * mask_words(kJointTile));
    };
    const int classes = problem.batch.classes;
    for (int i = 0; i < capacity_; ++i) {
      JointTile tile{};
      tile.hidden = take(kJointTile, problem.width);
      tile.hidden_panels = take(kJointTile, problem.width);
      tile.hidden_masks = scratch.take<JointMask>(int64_t{kJointTile} * mask_words(problem.width));
      tile.hidden_by_unit = take(kJointTile, problem.width);
      tile.unit_masks = take_masks_across(whole_panels(problem.width));
      tile.input_gradients = take(kJointTile, problem.width);
      tile.hidden_gradients = take(classes > kJointSlab ? kJointTile : 0, problem.width);
      tile.logit_gradients = take(kJointTile, slab_columns_);
      tile.class_masks = take_masks_across(slab_columns_);
      tile.bias_gradients = take(1, slab_columns_);
      if (tiles_ != nullptr) tiles_[i] = tile;
    }
    // The first chunk clears the weights' sums; the others begin as zeros.
    chunk_.sums.weight = take(padded_classes(classes), problem.width);
    chunk_.sums.bias = take(1, classes);
    chunk_.sums.encoder = take(1, problem.width);
    chunk_.sums.predictor = take(problem.batch.max_labels + 1, problem.width);
    sums_end_ = scratch.take<char>(0);
  }

  void run(const KernelSet& kernels) {
    std::fill(static_cast<char*>(chunk_.sums.bias), sums_end_, 0);
    const threads::KernelFloatMode mode;
    for (int b = 0; b < problem_.batch.size; ++b) {
      const EntryFloor floor(problem_, b);
      for_each_kept_cell(problem_, b, [&](const CellAt& cell) {
        if (floor.is_negligible(cell.cell)) return;
        if (listed_ == capacity_ * kJointTile) run_chunk(kernels);
        droppable_[listed_] = floor.droppable(cell.cell);
        cells_[listed_++] = cell;
      });
    }
    chunk_.is_last = true;
    if (listed_ > 0) run_chunk(kernels);
  }

 private:
  JointSlab slab_from(int first) const {
    return {first, std::min(kJointSlab, problem_.batch.classes - first), joint_pitch(slab_columns_), panels_,
            width_panels_};
  }

  static int pack_tasks(const JointSlab& slab) { return whole_panels(slab.count) / kJointColumns; }

  void run_chunk(const KernelSet& kernels) {
    chunk_.tiles = tiles_;
    chunk_.count = static_cast<int>(ceil_div(listed_, kJointTile));
    for (int i = 0; i < chunk_.count; ++i) {
      tiles_[i].cells = cells_ + int64_t{i} * kJointTile;
      tiles_[i].droppable = droppable_ + int64_t{i} * kJointTile;
      tiles_[i].count = std::min(kJointTile, listed_ - i * kJointTile);
    }
    if (chunk_.is_first()) {
      const JointSlab slab = slab_from(0);
      team_.for_each(pack_tasks(slab), [&](int64_t task, int /*thread*/) {
        kernels.joint_pack(problem_, slab, static_cast<int>(task) * kJointColumns);
      });
    }
    for (int first = 0; first < problem_.batch.classes; first += kJointSlab) {
      const JointSlab slab = slab_from(first);
      team_.for_each(chunk_.count, [&](int64_t i, int thread) {
        kernels.joint_differentiate(problem_, slab, thread_scratch_[thread], tiles_[i]);
      });
      sum_slab(kernels, slab);
    }
    chunk_.previous = cells_[listed_ - 1];
    listed_ = 0;
  }

  // Sums the gradients of a slab's weights, and after the last slab those of the encoder and predictor. The
  // panels are free meanwhile, so the next slab is packed in the same stage.
  void sum_slab(const KernelSet& kernels, const JointSlab& slab) const {
    const int panels = whole_panels(problem_.width) / kJointColumns;
    const int class_blocks = static_cast<int>(ceil_div(slab.count, kJointBlock));
    const int unit_blocks =
        static_cast<int>(std::min<int64_t>(panels, ceil_div(int64_t{3} * team_.size(), class_blocks)));
    const bool is_last = slab.first + slab.count == problem_.batch.classes;
    const JointSlab next = slab_from(is_last ? 0 : slab.first + slab.count);
    const bool packs = next.first != slab.first && !(is_last && chunk_.is_last);

    const int weights_end = class_blocks * unit_blocks;
    const int inputs_end = weights_end + (is_last ? panels : 0);
    team_.for_each(inputs_end + (packs ? pack_tasks(next) : 0), [&](int64_t index, int /*thread*/) {
      const int task = static_cast<int>(index);
      if (task >= inputs_end) return kernels.joint_pack(problem_, next, (task - inputs_end) * kJointColumns);
      if (task >= weights_end)
        return kernels.joint_sum_inputs(problem_, chunk_, (task - weights_end) * kJointColumns);
      const auto first_unit = [&](int64_t block) {
        return std::min(problem_.width, static_cast<int>(block * panels / unit_blocks) * kJointColumns);
      };
      const JointBlock block{slab.first + task / unit_blocks * kJointBlock, first_unit(task % unit_blocks),
                             first_unit(task % unit_blocks + 1)};
      kernels.joint_sum_weights(problem_, slab, chunk_, block);
    });
  }

  const Joint& problem_;
  const threads::Team& team_;
  const int slab_columns_;
  const PerThreadScratch thread_scratch_;
  const JointPanels panels_;
  void* const width_panels_;
  const int capacity_;  // of a chunk, in tiles
  JointTile* const tiles_;
  CellAt* const cells_;
  float* const droppable_;
  char* sums_end_;

  JointChunk chunk_{nullptr, 0, {0, -1, 0, 0}, false, {}};
  int listed_ = 0;  // of cells_
};

}  // namespace

void measure_joint_backward(const Joint& problem, const threads::Team& team, Carver& scratch) {
  const Backward measured(problem, team, scratch);
}

void CpuEngine::backward(const Joint& problem, Carver scratch, const Placement& placement) const {
  start_gradients(problem);
  if (problem.batch.cells == 0) return;
  const threads::Team team = joint_team(problem, placement);
  Backward(problem, team, scratch).run(*choose_kernels(placement.max_kernels).kernels);
}

}  // namespace rnnt::cpu
