// A CTC problem. A cell is a frame, and its row has a few slots: the log-scores of the classes that
// the transcript uses, which the lattice replaces by their posteriors.
#pragma once

#include "core/carver.h"
#include "core/loss.h"

namespace rnnt {

struct Ctc : Loss {
  void* slots;           // saved: slot_count() for each frame
  int32_t* class_slots;  // saved, by the GPU: for each utterance and class, its slot or -1
  bool checks_rows;      // the logits must be log-probabilities already, but for rounding
  float log_classes;     // for that check

  // Whether a row fails that check. bfloat16 rounds the log-sum of a row by up to 2^-8 (1 + its entropy), and
  // the entropy is near 0 when the peak holds most of the sum. NaN and a row of -inf have outcomes instead.
  template <class Real>
  RNNT_INLINE bool is_unnormalised(Real peak, Real log_sum) const {
    const Real allowed = static_cast<Real>(0x1p-7) * (1 + min<Real>(log_sum, 1) * log_classes);
    return log_sum >= 0 && max(peak + log_sum, -peak - log_sum) > allowed;
  }

  // A row has a slot for each class, or else one for the blank and one for each label, whichever is fewer.
  RNNT_INLINE bool slots_by_class() const { return batch.classes <= batch.max_labels + 1; }
  RNNT_INLINE int64_t slot_count() const { return Batch::even(min(batch.classes, batch.max_labels + 1)); }
  RNNT_INLINE int blank_slot() const { return slots_by_class() ? batch.blank : 0; }
  RNNT_INLINE int label_slot(const int32_t* labels, int u) const {
    return slots_by_class() ? labels[u] : u + 1;
  }
  RNNT_INLINE int used_slots(int labels) const { return slots_by_class() ? batch.classes : labels + 1; }

  RNNT_INLINE int slot_class(const int32_t* labels, int slot) const {
    return slots_by_class() ? slot : slot == 0 ? batch.blank : labels[slot - 1];
  }

  template <class Real>
  RNNT_INLINE Real* slots_of(int64_t cell) const {
    return static_cast<Real*>(slots) + cell * slot_count();
  }
};

inline void carve_saved(Ctc& problem, Carver& saved) {
  Batch& batch = problem.batch;
  const int64_t real = real_bytes(problem.dtype);
  batch.utterances = saved.take<Utterance>(batch.size);
  problem.normalisers = saved.take(batch.cells, 2 * real);
  problem.slots = saved.take(batch.cells, problem.slot_count() * real);
  batch.labels = saved.take<int32_t>(batch.size * Batch::even(batch.max_labels));
  problem.class_slots = saved.take<int32_t>(batch.size * Batch::even(batch.classes));
}

// The bytes that carve_saved takes, as a formula of the operator table (see rnnt_op_info).
constexpr const char* kCtcSavedFormula =
    "S = B*(24 + 8*((U + 1)//2) + 8*((V + 1)//2)) + 2*r*B*T*(1 + (min(U + 1, V) + 1)//2)";

}  // namespace rnnt
