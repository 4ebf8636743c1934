// Drives the fused joiner's forward pass: scores for every cell, then rounds of a sweep and of full rows
// for the cells that it finds likely (see core/joint_bound.h).
#include <algorithm>
#include <cstring>

#include "core/joint_bound.h"
#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/joint_bounds.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

// The last round takes every row that is left.
constexpr int kMostRounds = 12;

// Collects cells into tiles, and scores each tile when it is full or its layer changes.
class TileQueue {
 public:
  TileQueue(const Joint& problem, const KernelSet& kernels, const JointRoom& room)
      : problem_(problem), kernels_(kernels), room_(room) {}

  void add(const JointLayer& layer, const JointCell& cell) {
    if (count_ == kJointTile || &layer != layer_) flush();
    layer_ = &layer;
    cells_[count_++] = cell;
  }

  void flush() {
    if (count_ > 0) kernels_.joint_scores(problem_, *layer_, room_, cells_, count_);
    count_ = 0;
  }

 private:
  const Joint& problem_;
  const KernelSet& kernels_;
  JointRoom room_;
  const JointLayer* layer_ = nullptr;
  JointCell cells_[kJointTile];
  int count_ = 0;
};

class Forward {
 public:
  // Only carves the scratch.
  Forward(const Joint& problem, const Placement& placement, Carver& scratch)
      : problem_(problem),
        batch_(problem.batch),
        kernels_(*choose_kernels(placement.max_kernels).kernels),
        team_(joint_team(problem, placement)),
        full_{carve_panels(problem, whole_panels(batch_.classes), scratch), batch_.classes, batch_.blank,
              nullptr},
        rooms_(problem, team_, joint_pitch(problem.width), scratch),
        bounds_(problem, scratch),
        scores_(problem) {
    if (may_bound(problem)) {
      scores_.arcs = scratch.take<Arcs<float>>(batch_.cells);
      scores_.extras =
          scratch.take(batch_.cells, Batch::even(problem.duration_count) * int64_t{sizeof(float)});
      unsettled_ = scratch.take<int32_t>(batch_.size);
      wanted_ = scratch.take<int64_t>(batch_.cells);
      wanted_ends_ = scratch.take<int64_t>(batch_.size);
    }
    lattice_scratch_ = scratch;
    measure_lattice(problem, scratch);
  }

  void run() {
    pack_weights();
    score_every_cell();
    if (may_bound(problem_)) {
      refine_until_settled();
    } else {
      run_lattice(problem_, lattice_scratch_, team_, kernels_, {nullptr, batch_.size});
    }
    if (problem_.kept_cells != nullptr || problem_.full_rows != nullptr)
      team_.for_each(batch_.size, [&](int64_t b, int /*thread*/) { report_counts(static_cast<int>(b)); });
  }

 private:
  void pack_weights() const {
    const JointSlab all{0, batch_.classes, 0, full_.panels, nullptr};
    team_.for_each(ceil_div(batch_.classes, kJointColumns), [&](int64_t block, int /*thread*/) {
      const int first = static_cast<int>(block) * kJointColumns;
      kernels_.joint_pack(problem_, all, first);
      bounds_.survey(kernels_, first);
    });
    bounds_.build(kernels_, team_, rooms_);
  }

  // By its utterance's bound, if that has one.
  void score_every_cell() const {
    const int64_t span =
        kJointTile * std::clamp<int64_t>(batch_.cells / (int64_t{kJointTile} * 16 * team_.size()), 1, 32);
    team_.for_each(ceil_div(batch_.cells, span), [&](int64_t task, int thread) {
      TileQueue queue(scores_, kernels_, rooms_[thread]);
      for_each_cell_in(problem_, task * span, std::min(batch_.cells, (task + 1) * span),
                       [&](const JointCell& cell) {
                         const JointLayer* bound = bounds_.of(cell.b);
                         queue.add(bound != nullptr ? *bound : full_, cell);
                       });
      queue.flush();
    });
  }

  void refine_until_settled() {
    int count = batch_.size;
    for (int b = 0; b < count; ++b) unsettled_[b] = b;
    for (int round = 1; count > 0; ++round) {
      team_.for_each(count, [&](int64_t i, int /*thread*/) { copy_scores(unsettled_[i]); });
      run_lattice(problem_, lattice_scratch_, team_, kernels_, {unsettled_, count});
      team_.for_each(
          count, [&](int64_t i, int /*thread*/) { wanted_ends_[i] = choose_cells(unsettled_[i], round); });
      count = drop_settled(count);
      score_wanted_cells(count);
    }
  }

  // The sweep replaces scores by posteriors, so it is given a copy. Padding stays as the caller had it.
  void copy_scores(int b) const {
    for_each_cell(problem_, b, [&](const JointCell& cell) { copy_arc_scores(scores_, problem_, cell.cell); });
  }

  // Lists the cells of utterance b that get their full rows next, and returns how many. None settles it.
  int64_t choose_cells(int b, int round) const {
    const Utterance& utterance = batch_.utterances[b];
    if (bounds_.of(b) == nullptr) return 0;
    Doubt doubt;
    for_each_cell(problem_, b, [&](const JointCell& cell) {
      if (is_doubtful(problem_, cell.cell)) doubt.add(problem_.occupancy<float>(cell.cell));
    });
    const double threshold = doubt.threshold(problem_, utterance.outcome, round == kMostRounds);
    if (threshold == Doubt::kNoCell) {
      for_each_cell(problem_, b, [&](const JointCell& cell) { drop_if_doubtful(problem_, cell.cell); });
      return 0;
    }
    int64_t count = 0;
    for_each_cell(problem_, b, [&](const JointCell& cell) {
      if (is_doubtful(problem_, cell.cell) && is_wanted(problem_.occupancy<float>(cell.cell), threshold))
        wanted_[utterance.first_cell + count++] = cell.cell;
    });
    return count;
  }

  // Keeps the utterances that want cells, and turns their counts into running totals.
  int drop_settled(int count) const {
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
  void score_wanted_cells(int utterances) const {
    const int64_t total = utterances > 0 ? wanted_ends_[utterances - 1] : 0;
    if (total == 0) return;
    const int64_t tiles = ceil_div(total, int64_t{kJointTile} * team_.size()) * team_.size();
    const int64_t rows = ceil_div(total, tiles * kJointMicroRows) * kJointMicroRows;
    team_.for_each(ceil_div(total, rows), [&](int64_t tile, int thread) {
      TileQueue queue(scores_, kernels_, rooms_[thread]);
      for (int64_t rank = tile * rows; rank < std::min(total, (tile + 1) * rows); ++rank) {
        const int i = first_where(utterances, [&](int j) { return wanted_ends_[j] > rank; });
        const int64_t own_rank = rank - (i > 0 ? wanted_ends_[i - 1] : 0);
        const int64_t cell = wanted_[batch_.utterances[unsettled_[i]].first_cell + own_rank];
        for_each_cell_in(problem_, cell, cell + 1, [&](const JointCell& found) { queue.add(full_, found); });
      }
      queue.flush();
    });
  }

  void report_counts(int b) const {
    int64_t kept = 0;
    int64_t full = 0;
    for_each_kept_cell(problem_, b, [&](const JointCell& /*cell*/) { ++kept; });
    const bool is_bounded = bounds_.of(b) != nullptr;
    for_each_cell(problem_, b, [&](const JointCell& cell) {
      full += is_bounded && is_doubtful(problem_, cell.cell) ? 0 : 1;
    });
    problem_.report_counts(b, kept, full);
  }

  const Joint& problem_;
  const Batch& batch_;
  const KernelSet& kernels_;
  const Team team_;
  const JointLayer full_;
  const JointRooms rooms_;
  const JointBounds bounds_;
  Joint scores_;  // the problem, with its arcs and extras where the sweeps leave them alone
  Carver lattice_scratch_ = Carver::for_scratch(nullptr);

  int32_t* unsettled_ = nullptr;    // the utterances that are still being refined
  int64_t* wanted_ = nullptr;       // the cells that each wants, from its own first cell on
  int64_t* wanted_ends_ = nullptr;  // how many the unsettled ones want, up to and including each
};

}  // namespace

void CpuEngine::measure(const Joint& problem, Pass pass, Carver& scratch, const Placement& placement) const {
  if (pass == Pass::kBackward)
    return measure_joint_backward(problem, joint_team(problem, placement), scratch);
  const Forward measured(problem, placement, scratch);
}

void CpuEngine::forward(const Joint& problem, const Transcripts& given, Carver scratch,
                        const Placement& placement) const {
  record_batch(problem.batch, given);
  Forward(problem, placement, scratch).run();
}

}  // namespace rnnt::cpu
