// Adds the offsets to a lattice's scores, and writes its posteriors out (see core/arc_offsets.h).
#pragma once

#include "core/arc_offsets.h"
#include "gpu/kernels/cells.cuh"

namespace rnnt::gpu {

// Whether the cell has no row: it is padding, or both its arcs are closed.
template <class Real>
RNNT_DEVICE bool lacks_row(const Transducer& problem, int64_t cell, const Place& place) {
  return place.is_padding || is_closed<Real>(problem, {cell, place.b, place.t, place.u});
}

// A thread to a cell.
template <class Real>
RNNT_KERNEL(kBlock, 3)
add_arc_offsets(Transducer problem, const int32_t* is_settled) {
  for_each_job(ceil_div(problem.batch.cells, kBlock), [&](int64_t job) {
    const int64_t cell = job * kBlock + thread_index();
    const Place place = locate(problem.batch, cell);
    if (place.is_padding || (is_settled != nullptr && is_settled[place.b] != 0)) return;
    add_offsets<Real>(problem, {cell, place.b, place.t, place.u});
  });
}

// batch.cells for a pair that lies outside its frame's band.
RNNT_DEVICE int64_t cell_of_pair(const Batch& batch, int64_t pair) {
  if (!batch.pruned) return pair;
  const int64_t frame = quotient(pair, batch.max_labels + 1);
  const Place first = locate(batch, frame * batch.width);
  if (first.is_padding) return frame * batch.width;
  const int row = static_cast<int>(pair - frame * (batch.max_labels + 1)) - first.u;
  return is_within(row, 0, batch.width) ? frame * batch.width + row : batch.cells;
}

// A thread to a pair.
template <class Real>
RNNT_KERNEL(kBlock, 3)
write_arc_output(Transducer problem, ArcOutput output) {
  const int64_t pairs = arc_pairs(problem.batch);
  for_each_job(ceil_div(pairs, kBlock), [&](int64_t job) {
    const int64_t pair = job * kBlock + thread_index();
    if (pair >= pairs) return;
    const int64_t cell = cell_of_pair(problem.batch, pair);
    const Place place = locate(problem.batch, cell);
    const Real fill = place.fill_value<Real>();
    const bool has_posteriors = !place.is_padding && place.outcome == RNNT_OUTCOME_OK;
    output.write(problem, pair,
                 has_posteriors ? output.values<Real>(problem, cell, place.b) : Arcs<Real>{fill, fill});
  });
}

}  // namespace rnnt::gpu
