// The caller's tensors by name, and the checks of their shapes.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace rnnt::decode::transducer {

using Extents = std::vector<int64_t>;

struct Tensor {
  Extents extents;
  std::vector<float> values;

  int extent(int axis) const { return static_cast<int>(extents[axis]); }
  const float* row(int64_t index) const { return values.data() + index * extents[1]; }
};

using Tensors = std::map<std::string, Tensor>;

// Hands the tensors out, and remembers which were taken, since an unused tensor is a mistake.
class WeightReader {
 public:
  static constexpr int64_t kAny = -1;

  explicit WeightReader(const Tensors& tensors) : tensors_(tensors) {}

  bool has(const std::string& name) const { return tensors_.count(name) != 0; }

  // Fails unless the tensor is there, with these extents.
  const Tensor& take(const std::string& name, const Extents& extents);

  // Zeros if the tensor is not there.
  std::vector<float> take_bias(const std::string& name, int64_t size);

  void require_all_taken() const;

 private:
  const Tensors& tensors_;
  std::set<std::string> taken_;
};

}  // namespace rnnt::decode::transducer
