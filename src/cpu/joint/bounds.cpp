#include "cpu/joint/bounds.h"

#include <algorithm>
#include <numeric>

#include "core/joint_bound.h"

namespace rnnt::cpu {
namespace {

// Enough to fill whole vectors. More labels tighten a bound a little, which pays only where full rows are
// long.
int labels_per_group(const Joint& problem) {
  constexpr int kVector = 16;
  const int others = bound_columns(problem, 0);
  const int columns = others + (problem.batch.classes < 2048 ? 8 : 20);
  return static_cast<int>(ceil_div(columns, kVector)) * kVector - others;
}

}  // namespace

JointBounds::JointBounds(const Joint& problem, Carver& scratch)
    : problem_(problem),
      enabled_(may_bound(problem)),
      group_size_(labels_per_group(problem)),
      groups_(groups(problem.batch.max_labels)) {
  if (!enabled_) return;
  const Batch& batch = problem.batch;
  class_capacity_ = bound_columns(problem, batch.max_labels);
  classes_ = scratch.take<int32_t>(batch.size * class_capacity_);
  label_columns_ = scratch.take<int32_t>(batch.size * class_capacity_);
  const int64_t layers = int64_t{batch.size} * groups_;
  layers_ = scratch.take<JointLayer>(layers);
  column_capacity_ = whole_panels(bound_columns(problem, std::min(group_size_, batch.max_labels)));
  panels_ = carve_panels(problem, checked_product(layers, column_capacity_), scratch);
}

void JointBounds::build(const KernelSet& kernels, int b, double largest_hidden,
                        const JointStatistics& statistics, const JointScratch& scratch) const {
  if (!enabled_) return;
  const int labels = problem_.batch.utterances[b].labels;
  if (bound_columns(problem_, list_distinct_labels(b, 0, labels)) > most_bound_columns(problem_))
    return leave_unbounded(b);
  for (int group = 0; group < groups(labels); ++group) {
    const JointLayer& bound = layers_[int64_t{b} * groups_ + group] = choose_classes(b, group);
    kernels.joint_pack_bound(problem_, largest_hidden, statistics, classes_ + b * class_capacity_, bound,
                             scratch);
  }
}

// Sorts them into the utterance's classes, and returns how many there are.
int JointBounds::list_distinct_labels(int b, int first, int count) const {
  int32_t* classes = classes_ + b * class_capacity_;
  std::sort(classes, std::copy_n(problem_.batch.labels_of(b) + first, count, classes));
  return static_cast<int>(std::unique(classes, classes + count) - classes);
}

// Lists the classes of the columns that follow the mean's, and says where the blank and each label are.
JointLayer JointBounds::choose_classes(int b, int group) const {
  const Batch& batch = problem_.batch;
  const int first = group * group_size_;
  const int count = std::min(group_size_, batch.utterances[b].labels - first);
  const int distinct = list_distinct_labels(b, first, count);
  int32_t* const classes = classes_ + b * class_capacity_;
  int32_t* const labels_end = classes + distinct;
  int32_t* const blanks_end = labels_end + batch.big_blanks + 1;
  std::iota(labels_end, blanks_end, batch.blank - batch.big_blanks);
  std::iota(blanks_end, blanks_end + (batch.classes - batch.tokens), batch.tokens);

  const auto column_of = [&](const int32_t* listed) {
    return kMeanColumns + static_cast<int>(listed - classes);
  };
  int32_t* label_columns = label_columns_ + b * class_capacity_;
  for (int u = first; u < first + count; ++u)
    label_columns[u] = column_of(std::lower_bound(classes, labels_end, batch.labels_of(b)[u]));

  const int64_t first_column = (int64_t{b} * groups_ + group) * column_capacity_;
  const JointPanels panels{static_cast<float*>(panels_.weights) + first_column * whole_panels(problem_.width),
                           static_cast<float*>(panels_.bias) + first_column};
  return {panels, bound_columns(problem_, distinct), column_of(blanks_end - 1), label_columns, true};
}

}  // namespace rnnt::cpu
