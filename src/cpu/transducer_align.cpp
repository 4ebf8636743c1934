// The best transducer path, on the arc scores of the loss.
#include <algorithm>

#include "core/lattice.h"
#include "cpu/cancellation.h"
#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

// Returns the best path's score. `to_end` gets that of the best path onward from each cell.
template <class Real>
double find_best_path(const Lattice<Real>& lattice, double* to_end, int32_t* label_frames,
                      Cancellation& cancellation) {
  constexpr int kFramesPerCheck = 64;
  const auto onward = [&](int t, int u) {
    if (t == lattice.frames) return u == lattice.labels ? 0 : -kInfinity;
    return u >= lattice.band_begin(t) && u < lattice.band_end(t) ? to_end[lattice.cell(t, u)] : -kInfinity;
  };
  const int label_advance = lattice.diagonal ? 0 : 1;
  const auto by_blank = [&](int t, int u) {
    return lattice.arcs[lattice.cell(t, u)].blank + onward(t + 1, u);
  };
  const auto by_label = [&](int t, int u) {
    return double{lattice.arcs[lattice.cell(t, u)].label} + lattice.label_adjustment(t, u) +
           lattice.delay_bonus(t) + onward(t + label_advance, u + 1);
  };
  for (int t = lattice.frames - 1; t >= 0; --t) {
    if (t % kFramesPerCheck == 0 && cancellation.is_requested()) return kNaN;
    for (int u = lattice.band_end(t) - 1; u >= lattice.band_begin(t); --u) {
      const double blank = by_blank(t, u);
      const double label = by_label(t, u);
      if (!(blank < kInfinity && label < kInfinity)) return kNaN;
      to_end[lattice.cell(t, u)] = std::max(blank, label);
    }
  }
  const double best = onward(0, 0);
  for (int t = 0, u = 0; label_frames != nullptr && best > -kInfinity && u < lattice.labels;) {
    if (by_label(t, u) >= by_blank(t, u)) {
      label_frames[u++] = t;
      t += label_advance;
    } else {
      ++t;
    }
  }
  return best;
}

double* carve_sums(const Batch& batch, Carver& scratch) { return scratch.take<double>(batch.cells); }

}  // namespace

void CpuEngine::measure(const TransducerAlignment& problem, Pass /*pass*/, Carver& scratch,
                        const Placement& /*placement*/) const {
  carve_sums(problem.batch, scratch);
}

void CpuEngine::forward(const TransducerAlignment& problem, const Transcripts& given, Carver scratch,
                        const Placement& placement) const {
  const Batch& batch = problem.batch;
  double* sums = carve_sums(batch, scratch);
  Cancellation cancellation;
  const Team team(placement.num_threads, batch.cells * batch.classes, &cancellation);
  record_batch(batch, given);
  for_each_row<Transducer>(team, problem, choose_kernels(placement.max_kernels).kernels->transducer_scores);
  team.for_each(batch.size, [&](int64_t index, int /*thread*/) {
    const int b = static_cast<int>(index);
    int32_t* frames =
        problem.label_frames != nullptr ? problem.label_frames + index * batch.max_labels : nullptr;
    if (frames != nullptr) std::fill_n(frames, batch.max_labels, -1);
    with_real(problem.dtype, [&](auto real) {
      const Lattice<decltype(real)> lattice(problem, b);
      conclude_alignment(
          problem, b, find_best_path(lattice, sums + batch.utterances[b].first_cell, frames, cancellation));
    });
  });
}

}  // namespace rnnt::cpu
