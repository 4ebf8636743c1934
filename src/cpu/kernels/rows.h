// The softmax of one row, in its two halves: the normaliser, and later the probabilities.
#pragma once

#include "core/loss.h"
#include "cpu/kernels/simd_math.h"
#include "cpu/kernels/simd_storage.h"

namespace rnnt::cpu::RNNT_ISA {

// How far ahead rows are prefetched.
constexpr int kPrefetchBytes = 8192;

// As __builtin_prefetch numbers them.
enum class Cache { kSecond = 2, kFirst = 3 };

// A prefetch never faults, so it may point past the array; a pointer may not.
template <Cache Into = Cache::kFirst>
RNNT_INLINE void prefetch(const void* near, int64_t bytes_ahead) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(near) + bytes_ahead), 0,
                     static_cast<int>(Into));
}

// The distance to the row that is worth prefetching now.
template <class Storage>
RNNT_INLINE int64_t bytes_ahead(int classes, int64_t stride) {
  constexpr int64_t kBytes = sizeof(Storage);
  return static_cast<int64_t>(ceil_div(kPrefetchBytes, classes * kBytes) *
                              static_cast<uint64_t>(stride * kBytes));
}

template <class Storage>
class RowNormaliser {
 public:
  using Real = RealOf<Storage>;
  using V = Vec<Real>;
  static constexpr int kWidth = kLanes<Real>;

  RNNT_INLINE RowNormaliser(int classes, int64_t stride)
      : classes_(classes), body_((classes - 1) / kWidth * kWidth), stride_(stride) {
    const auto tail = static_cast<Real>(classes - body_);
    const auto counted = classes < kWidth ? iota<Real>() < tail : iota<Real>() >= kWidth - tail;
    tail_bias_ = counted ? V{} : splat(kMasked);
    ahead_ = bytes_ahead<Storage>(classes, stride);
  }

  // Normalises up to kWidth rows.
  RNNT_INLINE void operator()(const Storage* rows, int count, Normaliser<Real>* to) const {
    switch (body_ / kWidth) {
      case 0: return short_rows<0>(rows, count, to);
      case 1: return short_rows<1>(rows, count, to);
      case 2: return short_rows<2>(rows, count, to);
      case 3: return short_rows<3>(rows, count, to);
      default: break;
    }
    // Narrower vectors unroll rows of up to 64 classes too.
    if constexpr (RNNT_VECTOR_BYTES == 32 && sizeof(Real) == 4) {
      switch (body_ / kWidth) {
        case 4: return short_rows<4>(rows, count, to);
        case 5: return short_rows<5>(rows, count, to);
        case 6: return short_rows<6>(rows, count, to);
        case 7: return short_rows<7>(rows, count, to);
        default: break;
      }
    }
    // Rows are taken as a group only if the prefetches reach past the whole group.
    if (classes_ * kBytes * kWidth <= kPrefetchBytes) return short_rows<-1>(rows, count, to);
    for (int r = 0; r < count; ++r) to[r] = one(rows + r * stride_);
  }

  RNNT_INLINE Normaliser<Real> one(const Storage* row) const {
    const V peak = usable(max_of_lanes(peaks(row, body_)));
    return {peak[0], sum_of_lanes(sums(row, body_, peak))[0]};
  }

 private:
  static constexpr int64_t kBytes = sizeof(Storage);
  static constexpr Real kMasked = -kInfinity;

  // One short row is a single chain of dependent instructions, so all rows take each step together.
  template <int BodyVectors>
  RNNT_INLINE void short_rows(const Storage* rows, int count, Normaliser<Real>* to) const {
    const int body = BodyVectors < 0 ? body_ : BodyVectors * kWidth;
    V partial[kWidth];
    for (int r = count; r < kWidth; ++r) partial[r] = V{};
    for (int r = 0; r < count; ++r) partial[r] = peaks(rows + r * stride_, body);
    Real peak[kWidth];
    store(peak, usable(reduce_each(partial, [](V a, V b) { return max(a, b); })));
    for (int r = 0; r < count; ++r) partial[r] = sums(rows + r * stride_, body, splat(peak[r]));
    Real sum[kWidth];
    store(sum, reduce_each(partial, [](V a, V b) { return a + b; }));
    for (int r = 0; r < count; ++r) to[r] = {peak[r], sum[r]};
  }

  RNNT_INLINE static V usable(V peak) { return peak == kMasked ? V{} : peak; }

  // The last vector overlaps the body rather than the next row.
  RNNT_INLINE V tail(const Storage* row, int body) const {
    return (body == 0 ? load_first(row, classes_) : load(row + classes_ - kWidth)) + tail_bias_;
  }

  RNNT_INLINE V peaks(const Storage* row, int body) const {
    V peak = tail(row, body);
    int v = 0;
    for (; v + 4 * kWidth <= body; v += 4 * kWidth) {
      peak = max(peak, max(max(load(row + v), load(row + v + kWidth)),
                           max(load(row + v + 2 * kWidth), load(row + v + 3 * kWidth))));
    }
    for (; v < body; v += kWidth) peak = max(peak, load(row + v));
    return peak;
  }

  RNNT_INLINE V sums(const Storage* row, int body, V peak) const {
    prefetch(row + body, ahead_);
    V total = exp(tail(row, body) - peak);
    int v = 0;
    while (v + 4 * kWidth <= body) {
      // Short partial sums keep small terms from vanishing beside the peak's 1.
      const int end = min(body, v + 64 * kWidth);
      V partial{};
      V other{};
      for (; v + 4 * kWidth <= end; v += 4 * kWidth) {
        for (int line = 0; line < 4 * kWidth * kBytes; line += kLineBytes) prefetch(row + v, ahead_ + line);
        const auto shifted = [&](int i) { return load(row + v + i * kWidth) - peak; };
        partial = add_exp(add_exp(partial, shifted(0)), shifted(1));
        other = add_exp(add_exp(other, shifted(2)), shifted(3));
      }
      total += partial + other;
    }
    for (; v < body; v += kWidth) {
      prefetch(row + v, ahead_);
      total = add_exp(total, load(row + v) - peak);
    }
    return total;
  }

  int classes_;
  int body_;
  int64_t stride_;
  int64_t ahead_;
  V tail_bias_;
};

// The logarithms of up to a vector of normalisers' sums.
template <class Real>
RNNT_INLINE Vec<Real> log_sums_of(const Normaliser<Real>* normalisers, int count) {
  Real sums[kLanes<Real>] = {};
  for (int r = 0; r < count; ++r) sums[r] = normalisers[r].sum;
  return log(load(sums));
}

// to[i] = weight * exp(row[i] - peak). May write up to a vector past `count`. Meanwhile it prefetches the
// same part of the row `ahead` bytes on.
template <class Storage, class Real>
RNNT_INLINE void weighted_exp(const Storage* row, int count, Real peak, Real weight, Real* to,
                              int64_t ahead) {
  constexpr int kWidth = kLanes<Real>;
  if (count < kWidth) return store(to, exp(load_first(row, count) - peak) * weight);
  const int last = count - kWidth;
  for (int v = 0; v < last; v += kWidth) {
    prefetch(row + v, ahead);
    store(to + v, exp(load(row + v) - peak) * weight);
  }
  prefetch(row + last, ahead);
  store(to + last, exp(load(row + last) - peak) * weight);
}

// May write up to a vector past `count`.
template <class Real>
RNNT_INLINE void fill(Real* to, int count, Real value) {
  for (int v = 0; v < count; v += kLanes<Real>) store(to + v, splat(value));
}

// May change up to a vector past `count`.
template <class Real>
RNNT_INLINE void clamp_and_scale(Real* values, int count, Real limit, Real scale) {
  for (int v = 0; v < count; v += kLanes<Real>)
    store(values + v, min(splat(limit), max(splat(-limit), load(values + v))) * scale);
}

}  // namespace rnnt::cpu::RNNT_ISA
