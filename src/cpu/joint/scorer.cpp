#include "cpu/joint/scorer.h"

#include <algorithm>

namespace rnnt::cpu {
namespace {

// Collects cells into tiles, and scores each tile when it is full or its layer changes.
class TileQueue {
 public:
  TileQueue(const Joint& problem, const KernelSet& kernels, const JointScratch& scratch)
      : problem_(problem), kernels_(kernels), scratch_(scratch) {}

  void add(const JointLayer& layer, const JointCell& cell) {
    if (count_ == kJointTile || &layer != layer_) flush();
    layer_ = &layer;
    cells_[count_++] = cell;
  }

  void flush() {
    if (count_ > 0) kernels_.joint_scores(problem_, *layer_, scratch_, cells_, count_);
    count_ = 0;
  }

 private:
  const Joint& problem_;
  const KernelSet& kernels_;
  JointScratch scratch_;
  const JointLayer* layer_ = nullptr;
  JointCell cells_[kJointTile];
  int count_ = 0;
};

}  // namespace

JointScorer::JointScorer(const Joint& problem, const threads::Team& team, const KernelSet& kernels,
                         Carver& scratch)
    : problem_(problem),
      batch_(problem.batch),
      kernels_(kernels),
      team_(team),
      full_{carve_panels(problem, whole_panels(batch_.classes), scratch), batch_.classes, batch_.blank,
            nullptr},
      thread_scratch_(problem, team, joint_pitch(problem.width), scratch),
      bounds_(problem, scratch) {
  if (!may_bound(problem)) return;
  unsettled_ = scratch.take<int32_t>(batch_.size);
  wanted_ = scratch.take<int64_t>(batch_.cells);
  wanted_ends_ = scratch.take<int64_t>(batch_.size);
}

void JointScorer::pack_weights() const {
  const JointSlab all{0, batch_.classes, 0, full_.panels, nullptr};
  team_.for_each(ceil_div(batch_.classes, kJointColumns), [&](int64_t block, int /*thread*/) {
    const int first = static_cast<int>(block) * kJointColumns;
    kernels_.joint_pack(problem_, all, first);
    bounds_.gather_statistics(kernels_, first);
  });
  bounds_.build(kernels_, team_, thread_scratch_);
}

void JointScorer::score_every_cell() const {
  pack_weights();
  const int64_t span =
      kJointTile * std::clamp<int64_t>(batch_.cells / (int64_t{kJointTile} * 16 * team_.size()), 1, 32);
  team_.for_each(ceil_div(batch_.cells, span), [&](int64_t task, int thread) {
    TileQueue queue(problem_, kernels_, thread_scratch_[thread]);
    for_each_cell_in(problem_, task * span, std::min(batch_.cells, (task + 1) * span),
                     [&](const JointCell& cell) {
                       const JointLayer* bound = bounds_.of(cell.b);
                       queue.add(bound != nullptr ? *bound : full_, cell);
                     });
    queue.flush();
  });
}

// Keeps the utterances that want cells, and turns their counts into running totals.
int JointScorer::drop_settled(int count) const {
  int kept = 0;
  int64_t total = 0;
  for (int i = 0; i < count; ++i) {
    if (wanted_ends_[i] == 0) continue;
    total += wanted_ends_[i];
    unsettled_[kept] = unsettled_[i];
    wanted_ends_[kept++] = total;
  }
  return kept;
}

// A tile may mix utterances: no row depends on another. Tiles are made equal, and enough for each thread.
void JointScorer::score_wanted_cells(int utterances) const {
  const int64_t total = utterances > 0 ? wanted_ends_[utterances - 1] : 0;
  if (total == 0) return;
  const int64_t tiles = ceil_div(total, int64_t{kJointTile} * team_.size()) * team_.size();
  const int64_t rows = ceil_div(total, tiles * kJointMicroRows) * kJointMicroRows;
  team_.for_each(ceil_div(total, rows), [&](int64_t tile, int thread) {
    TileQueue queue(problem_, kernels_, thread_scratch_[thread]);
    for (int64_t rank = tile * rows; rank < std::min(total, (tile + 1) * rows); ++rank) {
      const int i = first_where(utterances, [&](int j) { return wanted_ends_[j] > rank; });
      const int64_t own_rank = rank - (i > 0 ? wanted_ends_[i - 1] : 0);
      const int64_t cell = wanted_[batch_.utterances[unsettled_[i]].first_cell + own_rank];
      for_each_cell_in(problem_, cell, cell + 1, [&](const JointCell& found) { queue.add(full_, found); });
    }
    queue.flush();
  });
}

int64_t JointScorer::count_full_rows(int b) const {
  int64_t full = 0;
  for_each_cell(problem_, b, [&](const JointCell& cell) {
    full += is_bounded(b) && is_bound_only(problem_, cell.cell) ? 0 : 1;
  });
  return full;
}

}  // namespace rnnt::cpu
