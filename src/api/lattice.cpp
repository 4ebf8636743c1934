// The entry points of the bare lattice, and of the pruning that its posteriors guide.
#include "api/guard.h"
#include "api/loss_call.h"
#include "api/problems.h"

using namespace rnnt;
using namespace rnnt::api;

namespace {

// The posteriors are minus the plain gradient of the arc scores.
Transducer describe_lattice(const rnnt_shape& shape, const rnnt_options& options) {
  if (options.input_kind != RNNT_ARC_SCORES)
    fail(RNNT_INVALID_ARGUMENT, "input_kind is %d, not RNNT_ARC_SCORES", options.input_kind);
  Transducer problem = describe_transducer(shape, options);
  problem.negated = true;
  problem.label_weight = 1;
  problem.clamp = 0;
  return problem;
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_lattice(const void* arc_scores, void* posteriors, const int32_t* input_lengths,
                                     const int32_t* label_lengths, const int64_t* row_offsets,
                                     const int32_t* band_starts, const int32_t* label_windows, void* costs,
                                     int32_t* outcomes, void* workspace, size_t workspace_bytes,
                                     const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    LossCall call(shape, options, describe_lattice);
    call.problem().label_windows = label_windows;
    call.loss(arc_scores, posteriors, nullptr,
              {nullptr, input_lengths, label_lengths, nullptr, row_offsets, band_starts, label_windows},
              costs, outcomes, workspace, workspace_bytes);
  });
}

RNNT_EXPORT rnnt_status rnnt_choose_bands(const void* posteriors, const int32_t* input_lengths,
                                          const int32_t* label_lengths, int32_t* band_starts,
                                          const rnnt_shape* given_shape, const rnnt_options* given_options) {
  return guarded([&] {
    const rnnt_options options = read_options(given_options);
    rnnt_shape shape = read_shape(given_shape);
    const int width = static_cast<int>(shape.band_width);
    require_range("band_width", width, 1, kMaxExtent);
    require_range("dtype of posteriors", shape.dtype, RNNT_FLOAT32, RNNT_FLOAT64);
    require_range("classes of posteriors", shape.classes, 2, 2);
    require_two_arcs(options, "choosing bands");
    require_plain_layout(shape, "posteriors");
    shape.band_width = 0;
    const Batch batch = describe_loss(shape, options, shape.max_labels + 1, 0).batch;
    require_array("posteriors", posteriors, batch.cells, real_bytes(shape.dtype));
    require_array("input_lengths", input_lengths, batch.size);
    require_array("label_lengths", label_lengths, batch.size);
    require_array("band_starts", band_starts, batch.cells);
    if (options.loc == RNNT_CPU) check_labels(batch, {nullptr, input_lengths, label_lengths, nullptr});
    const Engine& engine = engine_for(options);
    engine.require_available({{"posteriors", posteriors},
                              {"input_lengths", input_lengths},
                              {"label_lengths", label_lengths},
                              {"band_starts", band_starts}},
                             placement_of(options));
    const int steepest = options.lattice == RNNT_LATTICE_REGULAR ? width - 1 : 1;
    engine.prune({batch, shape.dtype, width, steepest, posteriors, input_lengths, label_lengths, band_starts},
                 placement_of(options));
  });
}
