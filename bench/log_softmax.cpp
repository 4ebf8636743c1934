#include "log_softmax.h"

#include <algorithm>
#include <cmath>

namespace bench {

void log_softmax(const float* logits, float* log_probs, size_t count, size_t classes) {
#pragma omp parallel for
  for (size_t row = 0; row < count; row += classes) {
    float peak = logits[row];
    for (size_t v = row; v < row + classes; ++v) peak = std::max(peak, logits[v]);
    float sum = 0;
    for (size_t v = row; v < row + classes; ++v) sum += std::exp(logits[v] - peak);
    const float shift = peak + std::log(sum);
    for (size_t v = row; v < row + classes; ++v) log_probs[v] = logits[v] - shift;
  }
}

void log_softmax_backward(const float* log_probs, float* gradients, size_t count, size_t classes) {
#pragma omp parallel for
  for (size_t row = 0; row < count; row += classes) {
    float total = 0;
    for (size_t v = row; v < row + classes; ++v) total += gradients[v];
    for (size_t v = row; v < row + classes; ++v) gradients[v] -= std::exp(log_probs[v]) * total;
  }
}

}  // namespace bench
