// The first and last stages of CTC: rows to slots, and slots to rows.
#pragma once

#include "core/ctc.h"
#include "gpu/kernels/cells.cuh"
#include "gpu/kernels/rows.cuh"

namespace rnnt::gpu {

// The lattice checks only the blank's slot for NaN and +inf, so one in any slot makes the blank's NaN.
template <class Storage>
RNNT_KERNEL(kBlock, kResidentBlocks<Storage>)
ctc_scores(Ctc problem, RowTeams team) {
  using Real = RealOf<Storage>;
  constexpr Real kMasked = -kInfinity;
  const Batch& batch = problem.batch;
  team.for_each_row(batch.cells, [&](int64_t cell) {
    const Place place = locate(batch, cell);
    const auto* row = static_cast<const Storage*>(problem.logits);
    if (!place.is_padding) row += problem.offset(problem.logit_strides, place.b, place.t, 0, cell);
    Normaliser<Real> normaliser{0, 1};
    if (problem.from_logits) normaliser = normalise_row(row, place.is_padding ? 0 : batch.classes, team);
    const Real log_sum = log_sum_of(normaliser);
    const int used = place.is_padding ? 0 : problem.used_slots(place.labels);
    Real defects = kMasked;
    for (int slot = team.member(); slot < used; slot += team.threads) {
      const Real score =
          decode(row[problem.slot_class(batch.labels_of(place.b), slot)]) - normaliser.peak - log_sum;
      defects += score + kMasked;
      if (slot != problem.blank_slot()) problem.slots_of<Real>(cell)[slot] = score;
    }
    defects = team.reduce(defects, [](Real a, Real b) { return a + b; });
    if (place.is_padding || team.member() != 0) return;
    if (problem.checks_rows && problem.is_unnormalised(normaliser.peak, log_sum)) defects = kNaN;
    static_cast<Normaliser<Real>*>(problem.normalisers)[cell] = normaliser;
    problem.slots_of<Real>(cell)[problem.blank_slot()] =
        defects == kMasked ? decode(row[batch.blank]) - normaliser.peak - log_sum : defects;
  });
}

template <class Storage>
RNNT_KERNEL(kBlock, 2)
ctc_gradients(Ctc problem, RowTeams team) {
  using Real = RealOf<Storage>;
  const Batch& batch = problem.batch;
  write_gradient_rows<Storage>(problem, team, [&](int64_t cell, RowBalance<Storage>& balance) {
    const Place place = locate(batch, cell);
    Storage* to = static_cast<Storage*>(problem.gradients) +
                  problem.offset(problem.gradient_strides, place.b, place.t, 0, cell);
    if (place.is_padding || place.outcome != RNNT_OUTCOME_OK) {
      return write_constant_row(problem, to, place.fill_value<Real>(), team);
    }
    const Storage* row = static_cast<const Storage*>(problem.logits) +
                         problem.offset(problem.logit_strides, place.b, place.t, 0, cell);
    const int32_t* class_slots = problem.class_slots + place.b * Batch::even(batch.classes);
    const Real* slots = problem.slots_of<Real>(cell);
    const auto taken = [=](int v) {
      const int slot = class_slots[v];
      return slot < 0 ? Real{0} : slots[slot];
    };
    balance.template write</*HasMoreClasses=*/false>(
        problem, to, row, cell, team, {problem, cell, place.b, 1}, taken, [](int /*v*/) { return Real{0}; });
  });
}

}  // namespace rnnt::gpu
