#include "cpu/joint/bounds.h"

#include <algorithm>
#include <numeric>

#include "core/joint_bound.h"

namespace rnnt::cpu {

JointBounds::JointBounds(const Joint& problem, Carver& scratch)
    : problem_(problem), enabled_(may_bound(problem)) {
  if (!enabled_) return;
  const Batch& batch = problem.batch;
  blocks_ = whole_panels(batch.classes) / kJointColumns;
  statistics_ = scratch.take<JointStatistics>(blocks_);
  weight_sums_ = scratch.take<double>(int64_t{blocks_} * whole_panels(problem.width));
  layers_ = scratch.take<JointLayer>(batch.size);
  class_capacity_ = bound_columns(problem, batch.max_labels);
  classes_ = scratch.take<int32_t>(batch.size * class_capacity_);
  label_columns_ = scratch.take<int32_t>(batch.size * class_capacity_);
  column_capacity_ =
      whole_panels(std::min(bound_columns(problem, batch.max_labels), most_bound_columns(problem)));
  panels_ = carve_panels(problem, batch.size * column_capacity_, scratch);
}

void JointBounds::gather_statistics(const KernelSet& kernels, int first_class) const {
  if (!enabled_) return;
  const int64_t block = first_class / kJointColumns;
  statistics_[block].weight_sums = weight_sums_ + block * whole_panels(problem_.width);
  kernels.joint_statistics(problem_, first_class, statistics_[block]);
}

void JointBounds::build(const KernelSet& kernels, const threads::Team& team,
                        const PerThreadScratch& thread_scratch) const {
  if (!enabled_) return;
  JointStatistics total{};
  // Run as a task, to get the kernels' floating-point mode.
  team.for_each(1, [&](int64_t /*index*/, int /*thread*/) { total = total_statistics(); });
  team.for_each(problem_.batch.size, [&](int64_t index, int thread) {
    const int b = static_cast<int>(index);
    int32_t* classes = classes_ + b * class_capacity_;
    const JointLayer bound = choose_classes(b, classes);
    const bool is_usable =
        bound.columns <= most_bound_columns(problem_) &&
        kernels.joint_pack_bound(problem_, b, total, classes, bound, thread_scratch[thread]);
    layers_[b] = is_usable ? bound : JointLayer{};
  });
}

// Adds the blocks in order, so that the sums do not depend on the threads. The sums overwrite the first
// block's.
JointStatistics JointBounds::total_statistics() const {
  JointStatistics total = statistics_[0];
  for (const JointStatistics* block = statistics_ + 1; block != statistics_ + blocks_; ++block) {
    for (int d = 0; d < problem_.width; ++d) total.weight_sums[d] += block->weight_sums[d];
    total.add(*block);
  }
  return total;
}

// Lists the classes of the columns that follow the mean's, and says where the blank and each label are.
JointLayer JointBounds::choose_classes(int b, int32_t* classes) const {
  const Batch& batch = problem_.batch;
  const int32_t* labels = batch.labels_of(b);
  const int count = batch.utterances[b].labels;
  std::sort(classes, std::copy_n(labels, count, classes));
  int32_t* const labels_end = std::unique(classes, classes + count);
  int32_t* const blanks_end = labels_end + batch.big_blanks + 1;
  std::iota(labels_end, blanks_end, batch.blank - batch.big_blanks);
  std::iota(blanks_end, blanks_end + (batch.classes - batch.tokens), batch.tokens);

  const auto column_of = [&](const int32_t* listed) {
    return kMeanColumns + static_cast<int>(listed - classes);
  };
  int32_t* label_columns = label_columns_ + b * class_capacity_;
  for (int u = 0; u < count; ++u)
    label_columns[u] = column_of(std::lower_bound(classes, labels_end, labels[u]));

  const int64_t first_column = b * column_capacity_;
  const JointPanels panels{static_cast<float*>(panels_.weights) + first_column * whole_panels(problem_.width),
                           static_cast<float*>(panels_.bias) + first_column};
  return {panels, bound_columns(problem_, static_cast<int>(labels_end - classes)), column_of(blanks_end - 1),
          label_columns};
}

}  // namespace rnnt::cpu
