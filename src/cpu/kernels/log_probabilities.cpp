// One row as float64 log-probabilities, for searches that look classes up one by one.
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/rows.h"
#include "cpu/kernels/widened.h"

namespace rnnt::cpu::RNNT_ISA {

bool row_log_probabilities(const void* row, int dtype, int classes, bool from_logits, double* to) {
  bool finite = true;
  with_storage(dtype, [&](auto storage) {
    using Storage = decltype(storage);
    using Real = RealOf<Storage>;
    constexpr Real kMasked = -kInfinity;
    const auto* scores = static_cast<const Storage*>(row);
    Normaliser<Real> normaliser{0, 1};
    if (from_logits) normaliser = RowNormaliser<Storage>(classes, classes).one(scores);
    const double log_sum = normaliser.sum > 0 ? __builtin_log(normaliser.sum) : 0;
    Vec<Real> defects = splat(kMasked);
    for (int v = 0; v < classes; v += kLanes<Real>) {
      const Vec<Real> values = load_some(scores + v, classes - v);
      defects += values + kMasked;
      (Widened<Real>::widen(values) + -double{normaliser.peak} + -log_sum).store(to + v);
    }
    finite = sum_of_lanes(defects)[0] == kMasked;
  });
  return finite;
}

}  // namespace rnnt::cpu::RNNT_ISA
