// How the scores of two sets of paths to one text merge.
#pragma once

#include <cmath>

#include "core/platform.h"

namespace rnnt::decode {

// log(exp(a) + exp(b))
inline double log_add(double a, double b) {
  const double high = max(a, b);
  const double low = min(a, b);
  // exp(-38) is below half the last place of any number beyond 1.
  if (low == -kInfinity || (low - high < -38 && high < -1)) return high;
  return high + std::log1p(std::exp(low - high));
}

}  // namespace rnnt::decode
