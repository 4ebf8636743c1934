#include "cpu/joint/open_cells.h"

#include <algorithm>

#include "core/duration_lattice.h"
#include "core/lattice.h"

namespace rnnt::cpu {

template <class Real>
void OpenCells::follow_open_arcs(int b) const {
  const Lattice<Real> lattice(problem_, b);
  const DurationLattice<Real> durations(problem_, b);
  DurationArc arcs[2 * RNNT_MAX_DURATIONS + 2];
  int count = 0;
  for (int i = 0; i < durations.arc_count(); ++i) {
    if (durations.arc(i).exists) arcs[count++] = durations.arc(i);
  }
  if (!problem_.kind.has_durations() && !lattice.diagonal) arcs[1].frames = 1;

  uint8_t* const marks = marks_ + durations.first_cell;
  uint8_t of_end = kReachesEnd;
  uint8_t of_nowhere = 0;
  const auto marks_at = [&](int t, int u) -> uint8_t& {
    if (t >= lattice.frames) return t == lattice.frames && u == lattice.labels ? of_end : of_nowhere;
    return u >= lattice.band_begin(t) && u < lattice.band_end(t) ? marks[lattice.cell(t, u)] : of_nowhere;
  };
  const auto for_each_successor = [&](int t, int u, const auto& visit) {
    const Arcs<Real> offsets =
        offsets_of<Real>(problem_, {durations.first_cell + lattice.cell(t, u), b, t, u});
    for (const DurationArc* arc = arcs; arc < arcs + count; ++arc) {
      if ((arc->labels == 1 ? offsets.label : offsets.blank) != -kInfinity)
        visit(marks_at(t + arc->frames, u + arc->labels), *arc);
    }
  };

  marks_at(0, 0) |= kIsReached;
  for (int t = 0; t < lattice.frames; ++t) {
    for (int u = lattice.band_begin(t), end = lattice.band_end(t); u < end; ++u) {
      if (marks[lattice.cell(t, u)] != 0)
        for_each_successor(t, u, [](uint8_t& next, const DurationArc& /*arc*/) { next |= kIsReached; });
    }
  }
  for (int t = lattice.frames - 1; t >= 0; --t) {
    for (int u = lattice.band_end(t) - 1, first = lattice.band_begin(t); u >= first; --u) {
      uint8_t& own = marks[lattice.cell(t, u)];
      if (own == 0) continue;
      for_each_successor(t, u, [&](uint8_t next, const DurationArc& arc) {
        if ((next & kReachesEnd) == 0) return;
        own |= kReachesEnd | kNeedsRow;
        // A constrained label also pays the blank of the cell above.
        if (lattice.constrained && arc.labels == 1) marks_at(t, u + 1) |= kNeedsRow;
      });
    }
  }
}

void OpenCells::find(int b, bool are_logits_safe) const {
  if (!closes_any()) return;
  with_real(problem_.dtype, [&](auto real) {
    using Real = decltype(real);
    const Utterance& utterance = problem_.batch.utterances[b];
    const int64_t cells = int64_t{utterance.frames} * problem_.batch.width;
    bool has_closed_arc = problem_.label_windows != nullptr;
    if (!has_closed_arc && cells > 0) {
      const Real* offsets = static_cast<const Real*>(problem_.arc_offsets) +
                            2 * arc_pair_of(problem_.batch, {utterance.first_cell, b, 0, 0});
      const Real* end = offsets + int64_t{2} * utterance.frames * (problem_.batch.max_labels + 1);
      has_closed_arc = std::find(offsets, end, -kInfinity) != end;
    }
    const bool are_all_open = !are_logits_safe || !has_closed_arc;
    std::fill_n(marks_ + utterance.first_cell, cells, are_all_open ? kNeedsRow : 0);
    if (!are_all_open) follow_open_arcs<Real>(b);
  });
}

void OpenCells::close(const CellAt& at) const {
  with_real(problem_.dtype, [&](auto real) {
    close_cell<decltype(real)>(problem_, at.cell);
    // A NaN among the offsets counts wherever it is.
    if (problem_.arc_offsets != nullptr) add_offsets<decltype(real)>(problem_, at);
  });
}

}  // namespace rnnt::cpu
