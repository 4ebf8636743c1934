// The fused joiner's kernels around the products of one chunk of cells.
//
// Hidden rows end in a 1 and the weights in the bias, so the products add the bias and sum its
// gradient too. Rows without a cell are zeros, which add nothing.
#pragma once

#include "core/joint.h"
#include "gpu/kernels/transducer_rows.cuh"

namespace rnnt::gpu {

struct JointChunk {
  int padded_width;
  int padded_classes;
  int64_t first;  // of the list
  int rows;
  const int64_t* list;  // of cells; null for all, in order
  const int64_t* listed;

  void* weights;       // (padded V, padded D)
  void* hidden;        // (rows, padded D)
  void* logits;        // (rows, padded V), of the arithmetic type
  void* logit_slopes;  // (rows, padded V)
  void* input_slopes;  // (rows, padded D), of the arithmetic type

  // Past the last cell if the row has none.
  RNNT_DEVICE int64_t cell(const Batch& batch, int64_t row) const {
    if (row >= rows) return batch.cells;
    if (list == nullptr) return first + row;
    return first + row < *listed ? list[first + row] : batch.cells;
  }
};

template <class Real>
struct Unit {
  Real value;
  Real slope;
};

template <class Storage, class Real = RealOf<Storage>>
struct HiddenRow {
  const Storage* encoder;
  const Storage* predictor;
  CellNoise noise;

  RNNT_DEVICE HiddenRow(const Joint& problem, const Place& place)
      : encoder(static_cast<const Storage*>(problem.inputs[kEncoder]) +
                problem.encoder_row(place.b, place.t)),
        predictor(static_cast<const Storage*>(problem.inputs[kPredictor]) +
                  problem.predictor_row(place.b, place.u)),
        noise(problem.seed, place.b, place.t, place.u) {}

  struct Inputs {
    Storage of_encoder;
    Storage of_predictor;
  };

  RNNT_DEVICE Inputs inputs(int d) const { return {encoder[d], predictor[d]}; }

  RNNT_DEVICE Unit<Real> unit(const Joint& problem, int d, Inputs inputs) const {
    Unit<Real> unit{decode(inputs.of_encoder) + decode(inputs.of_predictor), 1};
    if (problem.activation == RNNT_ACTIVATION_TANH) {
      unit.value = tanh(unit.value);
      unit.slope = 1 - unit.value * unit.value;
    } else if (problem.activation == RNNT_ACTIVATION_RELU && unit.value <= 0) {
      unit = {0, 0};
    }
    if (problem.seed == nullptr) return unit;
    const Real factor = noise.draw(static_cast<uint32_t>(d)) >= problem.drop_below
                            ? static_cast<Real>(problem.keep_scale)
                            : 0;
    return {unit.value * factor, unit.slope * factor};
  }
};

template <class Storage>
RNNT_KERNEL(kBlock, 3)
pad_weights(Joint problem, JointChunk chunk) {
  const auto* weights = static_cast<const Storage*>(problem.inputs[kWeight]);
  const auto* bias = static_cast<const Storage*>(problem.inputs[kBias]);
  for_each_warp_row(chunk.padded_classes, [&](int64_t v, int lane) {
    for (int d = lane; d < chunk.padded_width; d += kWarp) {
      Storage value{};
      if (v < problem.batch.classes && d < problem.width) value = weights[v * problem.width + d];
      if (v < problem.batch.classes && d == problem.width && bias != nullptr) value = bias[v];
      static_cast<Storage*>(chunk.weights)[v * chunk.padded_width + d] = value;
    }
  });
}

template <class Storage>
RNNT_KERNEL(kBlock, 3)
joint_hidden(Joint problem, JointChunk chunk) {
  for_each_warp_row(chunk.rows, [&](int64_t row, int lane) {
    const Place place = locate(problem.batch, chunk.cell(problem.batch, row));
    const HiddenRow<Storage> hidden(problem, place);
    Storage* units = static_cast<Storage*>(chunk.hidden) + row * chunk.padded_width;
    const int width = place.is_padding ? 0 : problem.width;
    fetch_and_use(
        lane, width, kWarp, [&](int d) { return hidden.inputs(d); },
        [&](int d, auto inputs) { units[d] = encode<Storage>(hidden.unit(problem, d, inputs).value); });
    for (int d = width + lane; d < chunk.padded_width; d += kWarp)
      units[d] = encode<Storage>(d == problem.width && !place.is_padding ? 1 : 0);
  });
}

template <class Real>
RNNT_KERNEL(kBlock, kResidentBlocks<Real>)
joint_scores(Joint problem, JointChunk chunk, RowTeams team) {
  team.for_each_row(chunk.rows, [&](int64_t row) {
    const int64_t cell = chunk.cell(problem.batch, row);
    const Place place = locate(problem.batch, cell);
    score_cell(problem, cell, place,
               static_cast<const Real*>(chunk.logits) + (place.is_padding ? 0 : row * chunk.padded_classes),
               team);
  });
}

template <class Storage>
RNNT_KERNEL(kBlock, 3)
joint_logit_slopes(Joint problem, JointChunk chunk) {
  using Real = RealOf<Storage>;
  for_each_warp_row(chunk.rows, [&](int64_t row, int lane) {
    const int64_t cell = chunk.cell(problem.batch, row);
    const Place place = locate(problem.batch, cell);
    const Real* logits = static_cast<const Real*>(chunk.logits) + row * chunk.padded_classes;
    Storage* slopes = static_cast<Storage*>(chunk.logit_slopes) + row * chunk.padded_classes;
    if (!place.is_padding) {
      const auto slope = cell_slopes<Real>(problem, cell, place);
      fetch_and_use(
          lane, problem.batch.classes, kWarp, [&](int v) { return logits[v]; },
          [&](int v, Real logit) { slopes[v] = encode<Storage>(slope(logit, v)); });
    }
    for (int v = (place.is_padding ? 0 : problem.batch.classes) + lane; v < chunk.padded_classes; v += kWarp)
      slopes[v] = Storage{};
  });
}

// Takes the slopes from the hidden layer's output to its input.
template <class Storage>
RNNT_KERNEL(kBlock, 3)
joint_input_slopes(Joint problem, JointChunk chunk) {
  for_each_warp_row(chunk.rows, [&](int64_t row, int lane) {
    const Place place = locate(problem.batch, chunk.cell(problem.batch, row));
    if (place.is_padding) return;
    const HiddenRow<Storage> hidden(problem, place);
    auto* slopes = static_cast<RealOf<Storage>*>(chunk.input_slopes) + row * chunk.padded_width;
    struct Fetched {
      typename HiddenRow<Storage>::Inputs inputs;
      RealOf<Storage> slope;
    };
    fetch_and_use(
        lane, problem.width, kWarp,
        [&](int d) {
          return Fetched{hidden.inputs(d), slopes[d]};
        },
        [&](int d, Fetched own) { slopes[d] = own.slope * hidden.unit(problem, d, own.inputs).slope; });
  });
}

}  // namespace rnnt::gpu
