// What the drivers of the fused joiner's two passes share.
#pragma once

#include "cpu/kernels/cell_runs.h"
#include "cpu/kernels/joint_task.h"
#include "threads/team.h"

namespace rnnt::cpu {

inline threads::Team joint_team(const Joint& problem, const Placement& placement,
                                threads::Cancellation* cancellation = nullptr) {
  const int64_t each = problem.batch.classes + int64_t{problem.batch.classes} * problem.width / 16;
  return {placement.num_threads, min<int64_t>(problem.batch.cells, 1 << 16) * min<int64_t>(each, 1 << 16),
          cancellation};
}

inline JointPanels carve_panels(const Joint& problem, int64_t columns, Carver& scratch) {
  const int real = real_bytes(problem.dtype);
  return {scratch.take(checked_product(columns, whole_panels(problem.width)), real),
          scratch.take(columns, real)};
}

// Scratch for each thread, with a tile of rows that are `tile_pitch` apart.
class PerThreadScratch {
 public:
  PerThreadScratch(const Joint& problem, const threads::Team& team, int64_t tile_pitch, Carver& scratch)
      : rows_bytes_(2 * joint_pitch(problem.width) * real_bytes(problem.dtype)),
        tile_bytes_(kJointTile * tile_pitch * real_bytes(problem.dtype)),
        bytes_each_(rows_bytes_ + tile_bytes_ +
                    int64_t{sizeof(JointMask)} * kJointTile * mask_words(problem.width)),
        memory_(static_cast<char*>(scratch.take(team.size(), bytes_each_))) {}

  JointScratch operator[](int thread) const {
    char* own = memory_ + thread * bytes_each_;
    return {own, own + rows_bytes_, reinterpret_cast<JointMask*>(own + rows_bytes_ + tile_bytes_)};
  }

 private:
  int64_t rows_bytes_;
  int64_t tile_bytes_;
  int64_t bytes_each_;
  char* memory_;
};

// Calls visit(cell) for the cells [begin, end) of the batch, in order, without the padding.
template <class Visit>
void for_each_cell_in(const Joint& problem, int64_t begin, int64_t end, Visit visit) {
  const auto visit_run = [&](const Run& run) {
    for (int i = 0; i < run.count; ++i) visit(CellAt{run.cell + i, run.b, run.t, run.u + i});
  };
  for_each_run(problem.batch, begin, end, visit_run, [](const Run& /*padding*/) {});
}

// The same for the cells of utterance b.
template <class Visit>
void for_each_cell(const Joint& problem, int b, Visit visit) {
  const Utterance& utterance = problem.batch.utterances[b];
  const int64_t cells = int64_t{utterance.frames} * problem.batch.width;
  if (cells > 0) for_each_cell_in(problem, utterance.first_cell, utterance.first_cell + cells, visit);
}

// The same for the cells that backward visits. The floor must be compared in the kernels' floating-point
// mode.
template <class Visit>
void for_each_kept_cell(const Joint& problem, int b, Visit visit) {
  if (problem.batch.utterances[b].outcome != RNNT_OUTCOME_OK) return;
  with_real(problem.dtype, [&](auto real) {
    for_each_cell(problem, b, [&](const CellAt& cell) {
      if (problem.is_kept<decltype(real)>(cell.cell)) visit(cell);
    });
  });
}

void measure_joint_backward(const Joint& problem, const threads::Team& team, Carver& scratch);

}  // namespace rnnt::cpu
