// A linear layer, packed as cpu/kernels/dense.h describes.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/platform.h"
#include "cpu/kernels/dense.h"

namespace rnnt::decode::transducer {

class Layer {
 public:
  // Writes the weights of one output, and returns its bias. The weights start as zeros.
  using ReadOutput = std::function<float(int output, float* weights)>;

  Layer(int outputs, int inputs, int bits, const ReadOutput& read);

  int outputs() const { return outputs_; }
  int inputs() const { return inputs_; }
  int panels() const { return static_cast<int>(ceil_div(outputs_, cpu::kPanelColumns)); }
  int64_t bytes() const { return panels() * panel_bytes(); }

  cpu::DensePanel panel(int64_t index) const {
    const int64_t first = index * cpu::kPanelColumns;
    return {weights_.get() + index * panel_bytes(), bits_, &scales_[first], &biases_[first]};
  }

 private:
  struct Release {
    size_t alignment;
    void operator()(char* memory) const { operator delete (memory, std::align_val_t{alignment}); }
  };
  using Memory = std::unique_ptr<char, Release>;

  static Memory allocate(size_t bytes);
  int64_t panel_bytes() const { return int64_t{inputs_} * cpu::kPanelColumns * bits_ / 8; }

  int outputs_;
  int inputs_;
  int bits_;
  Memory weights_;
  std::vector<float> scales_;
  std::vector<float> biases_;
};

}  // namespace rnnt::decode::transducer
