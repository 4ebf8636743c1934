#include "decode/transducer/layer.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <limits>

#include "os/pages.h"

namespace rnnt::decode::transducer {
namespace {

// Writes one output's weights down a column of its panel, and returns their scale.
template <class Weight>
float pack_column(const std::vector<float>& weights, void* panel, int column) {
  float scale = 1;
  if constexpr (std::is_integral_v<Weight>) {
    float largest = 0;
    for (const float weight : weights) largest = max(largest, std::abs(weight));
    scale = max(largest / std::numeric_limits<Weight>::max(), FLT_MIN);
  }
  Weight* to = static_cast<Weight*>(panel) + column;
  for (const float weight : weights) {
    *to = static_cast<Weight>(std::is_integral_v<Weight> ? std::rint(weight / scale) : weight);
    to += cpu::kPanelColumns;
  }
  return scale;
}

}  // namespace

// Every token reads the whole layer. With small pages, much of that time would go to TLB misses.
Layer::Memory Layer::allocate(size_t bytes) {
  const size_t alignment = bytes >= os::kLargePage / 2 ? os::kLargePage : 64;
  bytes = (bytes + alignment - 1) / alignment * alignment;
  Memory memory(static_cast<char*>(operator new (bytes, std::align_val_t{alignment})), {alignment});
  os::prefer_large_pages(memory.get(), bytes);
  return memory;
}

Layer::Layer(int outputs, int inputs, int bits, const ReadOutput& read)
    : outputs_(outputs),
      inputs_(inputs),
      bits_(bits),
      weights_(allocate(bytes())),
      scales_(int64_t{panels()} * cpu::kPanelColumns),
      biases_(scales_.size()) {
  const auto pack = bits == 8 ? pack_column<int8_t> : bits == 16 ? pack_column<int16_t> : pack_column<float>;
  std::vector<float> weights(inputs);
  for (int output = 0; output < static_cast<int>(scales_.size()); ++output) {
    std::fill(weights.begin(), weights.end(), 0);
    if (output < outputs) biases_[output] = read(output, weights.data());
    char* panel = weights_.get() + output / cpu::kPanelColumns * panel_bytes();
    scales_[output] = pack(weights, panel, output % cpu::kPanelColumns);
  }
}

}  // namespace rnnt::decode::transducer
