// Builds each utterance's bound: the few classes that stand for all (see core/joint_bound.h).
#pragma once

#include "cpu/joint/joint.h"
#include "cpu/kernels/kernel_set.h"

namespace rnnt::cpu {

class JointBounds {
 public:
  // Takes no scratch unless may_bound(problem).
  JointBounds(const Joint& problem, Carver& scratch);

  // Call gather_statistics for every block of kJointColumns classes, and then build.
  void gather_statistics(const KernelSet& kernels, int first_class) const;
  void build(const KernelSet& kernels, const threads::Team& team,
             const PerThreadScratch& thread_scratch) const;

  // Null if utterance b needs every row in full.
  const JointLayer* of(int b) const { return enabled_ && layers_[b].is_bound() ? layers_ + b : nullptr; }

 private:
  JointStatistics total_statistics() const;
  JointLayer choose_classes(int b, int32_t* classes) const;

  const Joint& problem_;
  bool enabled_;
  int blocks_ = 0;  // of kJointColumns classes
  JointStatistics* statistics_ = nullptr;
  double* weight_sums_ = nullptr;

  // These arrays have a part for each utterance.
  JointLayer* layers_ = nullptr;
  int64_t class_capacity_ = 0;
  int32_t* classes_ = nullptr;
  int32_t* label_columns_ = nullptr;
  int64_t column_capacity_ = 0;
  JointPanels panels_{};
};

}  // namespace rnnt::cpu
