#include "cpu/joint/scorer.h"

#include <algorithm>
#include <cmath>

namespace rnnt::cpu {
namespace {

// Collects cells into tiles, and scores each tile when it is full or its layer changes.
class TileQueue {
 public:
  TileQueue(const Joint& problem, const KernelSet& kernels, const JointScratch& scratch)
      : problem_(problem), kernels_(kernels), scratch_(scratch) {}

  void add(const JointLayer& layer, const CellAt& cell) {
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
  CellAt cells_[kJointTile];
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
            nullptr, false},
      thread_scratch_(problem, team, joint_pitch(problem.width), scratch),
      bounds_(problem, scratch),
      open_cells_(problem, scratch),
      blocks_(whole_panels(batch_.classes) / kJointColumns),
      statistics_(scratch.take<JointStatistics>(blocks_)),
      weight_sums_(scratch.take<double>(int64_t{blocks_} * whole_panels(problem.width))) {
  if (!may_bound(problem)) return;
  unsettled_ = scratch.take<int32_t>(batch_.size);
  wanted_ = scratch.take<int64_t>(batch_.cells);
  wanted_ends_ = scratch.take<int64_t>(batch_.size);
}

// Returns their statistics.
JointStatistics JointScorer::pack_weights() const {
  const JointSlab all{0, batch_.classes, 0, full_.panels, nullptr};
  team_.for_each(blocks_, [&](int64_t block, int /*thread*/) {
    const int first = static_cast<int>(block) * kJointColumns;
    kernels_.joint_pack(problem_, all, first);
    statistics_[block].weight_sums = weight_sums_ + block * whole_panels(problem_.width);
    kernels_.joint_statistics(problem_, first, statistics_[block]);
  });
  // The blocks are added in order, so that the sums do not depend on the threads, and as a task, to get the
  // kernels' floating-point mode.
  JointStatistics total = statistics_[0];
  team_.for_each(1, [&](int64_t /*index*/, int /*thread*/) {
    for (const JointStatistics* block = statistics_ + 1; block != statistics_ + blocks_; ++block) {
      for (int d = 0; d < problem_.width; ++d) total.weight_sums[d] += block->weight_sums[d];
      total.add(*block);
    }
  });
  return total;
}

void JointScorer::prepare_utterances(const JointStatistics& statistics) const {
  if (!may_bound(problem_) && !open_cells_.closes_any()) return;
  team_.for_each(batch_.size, [&](int64_t index, int thread) {
    const int b = static_cast<int>(index);
    const double largest_hidden = kernels_.joint_largest_hidden(problem_, b);
    const bool is_safe = statistics.logits_are_safe(largest_hidden);
    open_cells_.find(b, is_safe);
    if (!is_safe) return bounds_.leave_unbounded(b);
    bounds_.build(kernels_, b, largest_hidden, statistics, thread_scratch_[thread]);
  });
}

void JointScorer::score_every_cell() {
  const JointStatistics statistics = pack_weights();
  full_.is_finite = std::isfinite(statistics.weight_magnitudes);
  prepare_utterances(statistics);
  const int64_t span =
      kJointTile * std::clamp<int64_t>(batch_.cells / (int64_t{kJointTile} * 16 * team_.size()), 1, 32);
  team_.for_each(ceil_div(batch_.cells, span), [&](int64_t task, int thread) {
    score_cells(task * span, std::min(batch_.cells, (task + 1) * span), thread);
  });
}

// Takes one group of label positions at a time, so that a tile has one bound.
void JointScorer::score_cells(int64_t begin, int64_t end, int thread) const {
  TileQueue queue(problem_, kernels_, thread_scratch_[thread]);
  const int size = bounds_.group_size();
  for (int group = 0; group < (may_bound(problem_) ? bounds_.groups(batch_.max_labels) : 1); ++group) {
    const auto score_run = [&](const Run& run) {
      const bool is_bounded = bounds_.is_bounded(run.b);
      const int groups = is_bounded ? bounds_.groups(batch_.utterances[run.b].labels) : 1;
      if (group >= groups) return;
      const int count = group + 1 < groups ? std::min(run.count, (group + 1) * size - run.u) : run.count;
      for (int i = std::max(0, group * size - run.u); i < count; ++i) {
        const CellAt cell{run.cell + i, run.b, run.t, run.u + i};
        if (open_cells_.is_open(cell)) {
          queue.add(is_bounded ? bounds_.of(run.b, group) : full_, cell);
        } else {
          open_cells_.close(cell);
        }
      }
    };
    for_each_run(batch_, begin, end, score_run, [](const Run& /*padding*/) {});
  }
  queue.flush();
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
      for_each_cell_in(problem_, cell, cell + 1, [&](const CellAt& found) { queue.add(full_, found); });
    }
    queue.flush();
  });
}

int64_t JointScorer::count_full_rows(int b) const {
  int64_t full = 0;
  with_real(problem_.dtype, [&](auto real) {
    for_each_cell(problem_, b, [&](const CellAt& cell) {
      full += is_bound_only<decltype(real)>(problem_, cell.cell) ? 0 : 1;
    });
  });
  return full;
}

}  // namespace rnnt::cpu
