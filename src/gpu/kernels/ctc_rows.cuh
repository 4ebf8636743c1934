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
    defects = team.sum(defects);
    if (place.is_padding || team.member() != 0) return;
    if (problem.checks_rows && problem.is_unnormalised(normaliser.peak, log_sum)) defects = kNaN;
    static_cast<Normaliser<Real>*>(problem.normalisers)[cell] = normaliser;
    problem.slots_of<Real>(cell)[problem.blank_slot()] =
        defects == kMasked ? decode(row[batch.blank]) - normaliser.peak - log_sum : defects;
  });
}

// A row may have more classes with posteriors than its team has threads, and in place their logits are gone
// once it is written. So each class looks up its own, and only a confident peak is corrected afterwards.
template <class Storage>
RNNT_KERNEL(kBlock, 2)
ctc_gradients(Ctc problem, RowTeams team) {
  using Real = RealOf<Storage>;
  const Batch& batch = problem.batch;
  team.for_each_row(batch.cells, [&](int64_t cell) {
    const Place place = locate(batch, cell);
    Storage* to = static_cast<Storage*>(problem.gradients) +
                  problem.offset(problem.gradient_strides, place.b, place.t, 0, cell);
    RowGradient<Real> row;
    Real others = 0;
    int peak_class = -1;  // in the thread that wrote it
    if (!place.is_padding && place.outcome == RNNT_OUTCOME_OK) {
      const Storage* logits = static_cast<const Storage*>(problem.logits) +
                              problem.offset(problem.logit_strides, place.b, place.t, 0, cell);
      const int32_t* class_slots = problem.class_slots + place.b * Batch::even(batch.classes);
      const Real* slots = held_in_registers(problem.slots_of<Real>(cell));
      row = {problem, cell, place.b, 1};
      const Real held_back = row.balances ? row.peak : static_cast<Real>(kNaN);
      map_row(to, problem.from_logits ? logits : nullptr, batch.classes, problem.accumulate,
              row.scaled_limit(), team, [&](Real logit, int64_t v) {
                const int slot = class_slots[v];
                Real gradient = row.softmax_term(logit);
                if (slot >= 0) gradient -= slots[slot];
                if (logit == held_back) {
                  peak_class = static_cast<int>(v);
                  gradient = 0;
                }
                others += gradient;
                return gradient * row.scale;
              });
    } else if (cell < batch.cells) {
      write_constant_row(problem, to, place.fill_value<Real>(), team);
    }
    const Real balance = 0 - team.sum(others);
    if (peak_class >= 0) to[peak_class] = encode<Storage>(decode(to[peak_class]) + row.finished(balance));
  });
}

}  // namespace rnnt::gpu
