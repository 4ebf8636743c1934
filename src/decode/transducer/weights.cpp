#include "decode/transducer/weights.h"

#include <algorithm>

#include "core/failure.h"

namespace rnnt::decode::transducer {
namespace {

std::string shown(const Extents& extents) {
  std::string text;
  for (const int64_t extent : extents) {
    text += (text.empty() ? "" : ", ") + (extent == WeightReader::kAny ? "any" : std::to_string(extent));
  }
  return "(" + text + ")";
}

}  // namespace

const Tensor& WeightReader::take(const std::string& name, const Extents& extents) {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) fail(RNNT_INVALID_ARGUMENT, "the tensor \"%s\" is missing", name.c_str());
  const Extents& own = found->second.extents;
  const auto fits = [](int64_t wanted, int64_t extent) { return wanted == kAny || wanted == extent; };
  if (!std::equal(extents.begin(), extents.end(), own.begin(), own.end(), fits)) {
    fail(RNNT_INVALID_ARGUMENT, "the tensor \"%s\" has the shape %s, but the rest of the model needs %s",
         name.c_str(), shown(own).c_str(), shown(extents).c_str());
  }
  taken_.insert(name);
  return found->second;
}

std::vector<float> WeightReader::take_bias(const std::string& name, int64_t size) {
  return has(name) ? take(name, {size}).values : std::vector<float>(size);
}

void WeightReader::require_all_taken() const {
  for (const auto& [name, tensor] : tensors_) {
    if (taken_.count(name) == 0) {
      fail(RNNT_INVALID_ARGUMENT, "the tensor \"%.100s\" has no place in this model", name.c_str());
    }
  }
}

}  // namespace rnnt::decode::transducer
