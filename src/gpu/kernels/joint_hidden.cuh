// The fused joiner's hidden layer, in both directions, sixteen bytes at a time.
#pragma once

#include "gpu/kernels/joint_chunk.cuh"

namespace rnnt::gpu {

// The threads that share a row. Together they fill a cache line, and each takes several vectors, to repay
// finding its cell.
constexpr int kHiddenThreads = 8;

inline Grid hidden_grid(int rows) { return {ceil_div(int64_t{rows} * kHiddenThreads, kBlock), kBlock}; }

// Calls visit(row, place, first), where `first` is this thread's first unit.
template <class Storage, class Visit>
RNNT_DEVICE void for_each_hidden_row(const Batch& batch, const JointChunk& chunk, Visit visit) {
  for_each_job(ceil_div(int64_t{chunk.rows} * kHiddenThreads, kBlock), [&](int64_t job) {
    const int64_t row = job * (kBlock / kHiddenThreads) + thread_index() / kHiddenThreads;
    if (row >= chunk.rows) return;
    visit(row, locate(batch, chunk.cell(batch, row)),
          thread_index() % kHiddenThreads * Vector<Storage>::kSize);
  });
}

// The error is absolute, about 1e-7, as on the CPU.
RNNT_DEVICE float fast_tanh(float x) {
  return fmaf(fast_reciprocal(fast_exp2(x * (2 * kLog2OfE)) + 1), -2, 1);
}
RNNT_DEVICE double fast_tanh(double x) { return tanh(x); }
RNNT_DEVICE float fast_sigmoid(float x) { return fast_reciprocal(1 + fast_exp(-x)); }
RNNT_DEVICE double fast_sigmoid(double x) { return 1 / (1 + exp(-x)); }

template <class Storage>
class HiddenRow {
 public:
  using Real = RealOf<Storage>;
  static constexpr int kSize = Vector<Storage>::kSize;
  static constexpr int kStep = kHiddenThreads * kSize;

  // Raw bits: unpacking a half type would wait for each load in turn.
  struct Inputs {
    uint4 of_encoder;
    uint4 of_predictor;
  };

  struct Units {
    Reals<Storage> values;
    Reals<Storage> derivatives;
  };

  RNNT_DEVICE HiddenRow(const Joint& problem, const JointOperands& operands, Real keep_scale,
                        const Place& place)
      : encoder_(static_cast<const Storage*>(operands.encoder) +
                 (int64_t{place.b} * problem.batch.max_frames + place.t) * operands.width),
        predictor_(static_cast<const Storage*>(operands.predictor) +
                   (int64_t{place.b} * (problem.batch.max_labels + 1) + place.u) * operands.width),
        noise_(problem.batch.seed, place.b, place.t, place.u),
        activation_(problem.activation),
        drops_(problem.batch.seed != nullptr),
        drop_below_(problem.drop_below),
        keep_scale_(keep_scale) {}

  RNNT_DEVICE Inputs inputs(int first) const {
    return {Vector<Storage>::load_bits(encoder_ + first), Vector<Storage>::load_bits(predictor_ + first)};
  }

  // Each option is tested once for a whole vector.
  RNNT_DEVICE Units units(int first, const Inputs& inputs) const {
    Units units;
    const auto for_each_unit = [&](auto use) {
#pragma unroll
      for (int i = 0; i < kSize; ++i) use(i, units.values[i], units.derivatives[i]);
    };
    for_each_unit([&](int i, Real& value, Real& derivative) {
      value = element_of<Storage>(inputs.of_encoder, i) + element_of<Storage>(inputs.of_predictor, i);
      derivative = 1;
    });
    if (activation_ == RNNT_ACTIVATION_TANH) {
      for_each_unit([](int /*i*/, Real& value, Real& derivative) {
        value = fast_tanh(value);
        derivative = 1 - value * value;
      });
    } else if (activation_ == RNNT_ACTIVATION_RELU) {
      for_each_unit([](int /*i*/, Real& value, Real& derivative) {
        if (value <= 0) value = derivative = 0;
      });
    } else if (activation_ == RNNT_ACTIVATION_SIGMOID) {
      for_each_unit([](int /*i*/, Real& value, Real& derivative) {
        value = fast_sigmoid(value);
        derivative = value - value * value;
      });
    } else if (activation_ == RNNT_ACTIVATION_GELU) {
      for_each_unit([](int /*i*/, Real& value, Real& derivative) {
        const Real below = (1 + erf(value * static_cast<Real>(kRootOfHalf))) / 2;
        derivative = below + value * static_cast<Real>(kNormalDensityAt0) * fast_exp(value * value / -2);
        value *= below;
      });
    } else if (activation_ == RNNT_ACTIVATION_LEAKY_RELU) {
      for_each_unit([](int /*i*/, Real& value, Real& derivative) {
        if (value <= 0) derivative = static_cast<Real>(kLeakySlope);
        value *= derivative;
      });
    }
    if (!drops_) return units;
    for_each_unit([&](int i, Real& value, Real& derivative) {
      const Real factor = noise_.draw(static_cast<uint32_t>(first + i)) >= drop_below_ ? keep_scale_ : 0;
      value *= factor;
      derivative *= factor;
    });
    return units;
  }

 private:
  const Storage* encoder_;
  const Storage* predictor_;
  CellNoise noise_;
  int activation_;
  bool drops_;
  uint32_t drop_below_;
  Real keep_scale_;
};

// `keep_scale` is problem.keep_scale, already converted: the compiler would convert a double again for every
// vector.
template <class Storage>
RNNT_KERNEL(kBlock, kResidentBlocks<Storage>)
joint_hidden(Joint problem, JointOperands operands, RealOf<Storage> keep_scale, JointChunk chunk) {
  using Row = HiddenRow<Storage>;
  for_each_hidden_row<Storage>(problem.batch, chunk, [&](int64_t row, const Place& place, int first) {
    Storage* to = static_cast<Storage*>(chunk.hidden) + row * operands.width;
    if (place.is_padding) {
      for (int d = first; d < operands.width; d += Row::kStep) Vector<Storage>{}.store(to + d);
      return;
    }
    const Row hidden(problem, operands, keep_scale, place);
    fetch_and_use<2>(
        first, operands.width, Row::kStep, [&](int d) { return hidden.inputs(d); },
        [&](int d, const auto& inputs) { hidden.units(d, inputs).values.store_as_storage(to + d); });
  });
}

// Backpropagates `gradients`, (rows, width) of the arithmetic type, from the hidden layer's output to its
// input. In float64, GELU needs more registers than two resident blocks would leave it.
template <class Storage>
RNNT_KERNEL(kBlock, sizeof(Storage) == sizeof(double) ? 1 : kResidentBlocks<Storage>)
joint_input_gradients(Joint problem, JointOperands operands, RealOf<Storage> keep_scale, JointChunk chunk,
                      RealOf<Storage>* gradients) {
  using Row = HiddenRow<Storage>;
  struct Fetched {
    typename Row::Inputs inputs;
    Reals<Storage> gradients;
  };
  for_each_hidden_row<Storage>(problem.batch, chunk, [&](int64_t row, const Place& place, int first) {
    if (place.is_padding) return;
    const Row hidden(problem, operands, keep_scale, place);
    RealOf<Storage>* own = gradients + row * operands.width;
    fetch_and_use<2>(
        first, operands.width, Row::kStep,
        [&](int d) {
          return Fetched{hidden.inputs(d), Reals<Storage>::load(own + d)};
        },
        [&](int d, Fetched fetched) {
          auto units = hidden.units(d, fetched.inputs);
#pragma unroll
          for (int i = 0; i < Row::kSize; ++i) fetched.gradients[i] *= units.derivatives[i];
          fetched.gradients.store(own + d);
        });
  });
}

}  // namespace rnnt::gpu
