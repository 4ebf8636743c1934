// Builds each utterance's bounds: the few classes that stand for all (see core/joint_bound.h).
//
// Any subset of the classes gives a bound. So the label positions are taken in groups, and a group's bound
// has only its own labels: with a small V, all of the utterance's would cost a large share of a full row.
#pragma once

#include "cpu/joint/joint.h"
#include "cpu/kernels/kernel_set.h"

namespace rnnt::cpu {

class JointBounds {
 public:
  // Takes no scratch unless may_bound(problem).
  JointBounds(const Joint& problem, Carver& scratch);

  // For each utterance, and only if its logits are safe.
  void build(const KernelSet& kernels, int b, double largest_hidden, const JointStatistics& statistics,
             const JointScratch& scratch) const;
  void leave_unbounded(int b) const {
    if (enabled_) layers_[int64_t{b} * groups_] = {};
  }

  // Otherwise utterance b needs every row in full.
  bool is_bounded(int b) const { return enabled_ && of(b, 0).is_bound(); }

  // The label positions that share a bound. The last group also has the position after the last label.
  int group_size() const { return group_size_; }
  int groups(int labels) const { return max(1, static_cast<int>(ceil_div(labels, group_size_))); }
  const JointLayer& of(int b, int group) const { return layers_[int64_t{b} * groups_ + group]; }

 private:
  int list_distinct_labels(int b, int first, int count) const;
  JointLayer choose_classes(int b, int group) const;

  const Joint& problem_;
  bool enabled_;
  int group_size_;
  int groups_;  // of the longest transcript

  // These arrays have a part for each utterance.
  int64_t class_capacity_ = 0;
  int32_t* classes_ = nullptr;
  int32_t* label_columns_ = nullptr;
  // And these for each group.
  JointLayer* layers_ = nullptr;
  int64_t column_capacity_ = 0;
  JointPanels panels_{};
};

}  // namespace rnnt::cpu
