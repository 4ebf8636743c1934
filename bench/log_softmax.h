// A threaded, vectorised log-softmax for peers that have none, standing in for a framework's.
#pragma once

#include <cstddef>

namespace bench {

void log_softmax(const float* logits, float* log_probs, size_t count, size_t classes);
void log_softmax_backward(const float* log_probs, float* gradients, size_t count, size_t classes);

}  // namespace bench
