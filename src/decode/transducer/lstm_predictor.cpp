// A stack of LSTM layers. Its state is, for each layer, the hidden values and then the cells.
#include "decode/transducer/predictor.h"

namespace rnnt::decode::transducer {
namespace {

using cpu::kLstmUnits;
using cpu::kPanelColumns;

// One layer as PyTorch holds it.
struct LstmTensors {
  const Tensor& input;
  const Tensor& hidden;
  std::vector<float> bias;
};

std::string name_of(int layer, const char* part) { return "lstm." + std::to_string(layer) + "." + part; }

LstmTensors take_layer(WeightReader& weights, int layer, int64_t inputs, int64_t units) {
  LstmTensors tensors{weights.take(name_of(layer, "input_weight"), {4 * units, inputs}),
                      weights.take(name_of(layer, "hidden_weight"), {4 * units, units}),
                      weights.take_bias(name_of(layer, "input_bias"), 4 * units)};
  const std::vector<float> other = weights.take_bias(name_of(layer, "hidden_bias"), 4 * units);
  for (size_t i = 0; i < other.size(); ++i) tensors.bias[i] += other[i];
  return tensors;
}

class LstmPredictor final : public Predictor {
 public:
  LstmPredictor(WeightReader& weights, Embedding embedding, int bits, Multiplier& multiplier)
      : embedding_(std::move(embedding)) {
    constexpr int64_t kAny = WeightReader::kAny;
    constexpr int kMostLayers = 64;
    units_ = weights.take(name_of(0, "hidden_weight"), {kAny, kAny}).extent(1);
    const auto has_layer = [&](int k) {
      return weights.has(name_of(k, "input_weight")) || weights.has(name_of(k, "hidden_weight"));
    };
    for (int k = 0; k < kMostLayers && has_layer(k); ++k) {
      const LstmTensors tensors = take_layer(weights, k, k == 0 ? embedding_.width : units_, units_);
      if (k == 0 && bits == 32) tabulate(tensors, multiplier);
      const bool is_tabulated = k == 0 && is_tabulated_;
      layers_.push_back(pack(is_tabulated ? nullptr : &tensors.input, &tensors.hidden, &tensors.bias, bits));
    }
  }

  int state_floats() const override { return static_cast<int>(layers_.size()) * 2 * padded_units(); }
  int width() const override { return units_; }

  int64_t bytes() const override {
    int64_t total = embedding_.bytes();
    for (const Layer& layer : layers_) total += layer.bytes();
    return total;
  }

  void advance(const std::vector<PredictorStep>& steps, Multiplier& multiplier) const override {
    for (int k = 0; k < static_cast<int>(layers_.size()); ++k) advance_layer(k, steps, multiplier);
    for (const PredictorStep& step : steps) {
      std::copy_n(step.next_state + state_floats() - 2 * padded_units(), units_, step.output);
    }
  }

 private:
  int padded_units() const { return static_cast<int>(ceil_div(units_, kLstmUnits)) * kLstmUnits; }

  // Packs the tensors that are not null into one Layer, with all four gates of a unit in one panel.
  Layer pack(const Tensor* input, const Tensor* hidden, const std::vector<float>* bias, int bits) const {
    const int inputs = input != nullptr ? input->extent(1) : 0;
    const auto read = [&](int output, float* to) {
      const int unit = output / kPanelColumns * kLstmUnits + output % kLstmUnits;
      if (unit >= units_) return 0.0F;
      const int row = output % kPanelColumns / kLstmUnits * units_ + unit;
      if (input != nullptr) std::copy_n(input->row(row), inputs, to);
      if (hidden != nullptr) std::copy_n(hidden->row(row), units_, to + inputs);
      return bias != nullptr ? (*bias)[row] : 0.0F;
    };
    return {4 * padded_units(), inputs + (hidden != nullptr ? units_ : 0), bits, read};
  }

  // What a token adds to the first layer's gates depends on nothing else. A table of that, in place of the
  // embedding, halves the layer that each step must read.
  void tabulate(const LstmTensors& tensors, Multiplier& multiplier) {
    constexpr int64_t kMostFloats = 1 << 25;
    constexpr int kRowsPerPass = 96;
    const int rows = embedding_.labels + 1;
    const int gates = 4 * padded_units();
    if (int64_t{rows} * gates > kMostFloats) return;
    const Layer layer = pack(&tensors.input, nullptr, nullptr, 32);
    Embedding table{embedding_.labels, gates, std::vector<float>(int64_t{rows} * gates)};
    for (int first = 0; first < rows; first += kRowsPerPass) {
      multiplier.multiply_into(
          layer, min(kRowsPerPass, rows - first),
          [&](int row, float* to) { std::copy_n(embedding_.row(first + row), embedding_.width, to); },
          [&](int row) { return &table.rows[int64_t{first + row} * gates]; });
    }
    embedding_ = std::move(table);
    is_tabulated_ = true;
  }

  void advance_layer(int k, const std::vector<PredictorStep>& steps, Multiplier& multiplier) const {
    const int hidden = 2 * k * padded_units();
    const int cells = hidden + padded_units();
    const bool is_tabulated = k == 0 && is_tabulated_;
    const auto read = [&](int row, float* to) {
      const PredictorStep& step = steps[row];
      if (k > 0) {
        to = std::copy_n(step.next_state + hidden - 2 * padded_units(), units_, to);
      } else if (!is_tabulated) {
        to = std::copy_n(embedding_.row(step.token), embedding_.width, to);
      }
      std::copy_n(step.state + hidden, units_, to);
    };
    const auto use = [&](int row, int panel, float* gates) {
      const PredictorStep& step = steps[row];
      if (is_tabulated) {
        const float* from_token = embedding_.row(step.token) + panel * kPanelColumns;
        for (int i = 0; i < kPanelColumns; ++i) gates[i] += from_token[i];
      }
      const int unit = panel * kLstmUnits;
      multiplier.kernels().lstm_units(gates, step.state + cells + unit, step.next_state + cells + unit,
                                      step.next_state + hidden + unit);
    };
    multiplier.multiply(layers_[k], static_cast<int>(steps.size()), read, use);
  }

  Embedding embedding_;
  bool is_tabulated_ = false;
  int units_ = 0;
  std::vector<Layer> layers_;
};

}  // namespace

std::unique_ptr<Predictor> lstm_predictor(WeightReader& weights, Embedding embedding, int bits,
                                          Multiplier& multiplier) {
  return std::make_unique<LstmPredictor>(weights, std::move(embedding), bits, multiplier);
}

}  // namespace rnnt::decode::transducer
