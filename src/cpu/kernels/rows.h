// The softmax of one row, in its two halves: the normaliser, and later the probabilities.
#pragma once

#include "core/loss.h"
#include "cpu/kernels/columns.h"
#include "cpu/kernels/simd_math.h"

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

// How many rows on the one lies that is worth prefetching now.
template <class Storage>
RNNT_INLINE int rows_ahead(int classes) {
  return static_cast<int>(ceil_div(kPrefetchBytes, classes * int64_t{sizeof(Storage)}));
}

// It may wrap, as an axis of one element can have any stride.
template <class Storage>
RNNT_INLINE int64_t bytes_of(int64_t count, int64_t stride) {
  return static_cast<int64_t>(static_cast<uint64_t>(count) * static_cast<uint64_t>(stride) * sizeof(Storage));
}

template <class Storage>
RNNT_INLINE int64_t bytes_ahead(int classes, int64_t stride) {
  return bytes_of<Storage>(rows_ahead<Storage>(classes), stride);
}

// A row of -inf gets the peak 0.
template <class V>
RNNT_INLINE V usable_peaks(V peaks) {
  return peaks == static_cast<ElementOf<V>>(-kInfinity) ? V{} : peaks;
}

// Calls use(body), where `body` converts to the classes before a row's last vector. For a short row it is a
// constant, so that the loops over the row unroll.
template <class Real, int Vectors = 0, class Use>
RNNT_INLINE void with_body(int classes, Use use) {
  constexpr int kWidth = kLanes<Real>;
  constexpr int kMostUnrolled = RNNT_VECTOR_BYTES == 32 && sizeof(Real) == 4 ? 8 : 4;
  if constexpr (Vectors == kMostUnrolled) {
    use((classes - 1) / kWidth * kWidth);
  } else if (classes <= (Vectors + 1) * kWidth) {
    use(std::integral_constant<int, Vectors * kWidth>{});
  } else {
    with_body<Real, Vectors + 1>(classes, use);
  }
}

template <class Storage>
class RowNormaliser {
 public:
  using Real = RealOf<Storage>;
  using V = Vec<Real>;
  static constexpr int kWidth = kLanes<Real>;
  static constexpr int kMostRows = 64;

  RNNT_INLINE RowNormaliser(int classes, int64_t stride)
      : classes_(classes), body_((classes - 1) / kWidth * kWidth), stride_(stride) {
    const auto tail = static_cast<Real>(classes - body_);
    const auto counted = classes < kWidth ? iota<Real>() < tail : iota<Real>() >= kWidth - tail;
    tail_bias_ = counted ? V{} : splat(kMasked);
    ahead_ = bytes_ahead<Storage>(classes, stride);
  }

  RNNT_INLINE void prefetch_at(int64_t bytes) { ahead_ = bytes; }

  // How many rows to normalise at once. The prefetches must reach past them all.
  RNNT_INLINE int group() const {
    return static_cast<int>(
               clamped<int64_t>(kPrefetchBytes / (classes_ * kBytes * kWidth), 1, kMostRows / kWidth)) *
           kWidth;
  }

  // Normalises up to group() rows.
  RNNT_FLAT void operator()(const Storage* rows, int count, Normaliser<Real>* to) const {
    if (classes_ * kBytes * kWidth <= kPrefetchBytes)
      return with_body<Real>(classes_, [&](auto body) { short_rows(rows, count, body, to); });
    for (int r = 0; r < count; ++r) to[r] = one(rows + r * stride_);
  }

  RNNT_INLINE Normaliser<Real> one(const Storage* row) const {
    const V peak = usable_peaks(max_of_lanes(peaks(row, body_)));
    return {peak[0], sum_of_lanes(sums(row, body_, peak))[0]};
  }

 private:
  static constexpr int64_t kBytes = sizeof(Storage);
  static constexpr Real kMasked = -kInfinity;

  // One short row is a single chain of dependent instructions, so all rows take each step together.
  RNNT_INLINE void short_rows(const Storage* rows, int count, int body, Normaliser<Real>* to) const {
    const RowNormaliser own = *this;  // which no store can change
    V partial[kMostRows];
    Real peak[kMostRows];
    for (int r = 0; r < count; ++r) partial[r] = own.peaks(rows + r * own.stride_, body);
    for (int r = count; r % kWidth != 0; ++r) partial[r] = V{};
    for (int r = 0; r < count; r += kWidth)
      store(peak + r, usable_peaks(reduce_each(partial + r, [](V a, V b) { return max(a, b); })));
    for (int r = 0; r < count; ++r) partial[r] = own.sums(rows + r * own.stride_, body, splat(peak[r]));
    for (int r = 0; r < count; r += kWidth) {
      const V sums = reduce_each(partial + r, [](V a, V b) { return a + b; });
      store_pairs(reinterpret_cast<Real*>(to + r), min(kWidth, count - r), load(peak + r), sums);
    }
  }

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
    const auto shifted = [&](int v) { return load(row + v) - peak; };
    prefetch(row + body, ahead_);
    V totals[2] = {tail(row, body) - peak, V{}};
    const int first_pair = body % (2 * kWidth);
    if (first_pair == 0) {
      totals[0] = exp(totals[0]);
    } else {
      prefetch(row, ahead_);
      totals[1] = shifted(0);
      exp_of_both(totals[0], totals[1]);
    }
    // Short partial sums keep small terms from vanishing beside the peak's 1.
    constexpr int kSpan = 64 * kWidth;
    const auto add_span = [&](int begin, V(&sums)[2]) {
      for (int v = begin; v < min(body, begin + kSpan); v += 2 * kWidth) {
        for (int line = 0; line < 2 * kWidth * kBytes; line += kLineBytes) prefetch(row + v, ahead_ + line);
        add_exp_of_both(sums, shifted(v), shifted(v + kWidth));
      }
    };
    if (body <= 8 * kWidth) {
      add_span(first_pair, totals);
    } else {
      for (int begin = first_pair; begin < body; begin += kSpan) {
        V partial[2] = {};
        add_span(begin, partial);
        totals[0] += partial[0] + partial[1];
      }
    }
    return totals[0] + totals[1];
  }

  int classes_;
  int body_;
  int64_t stride_;
  int64_t ahead_;
  V tail_bias_;
};

// to[i] = weight * exp(row[i] - peak). May write up to a vector past `count`. Meanwhile it prefetches the
// same part of the row `ahead` bytes on. `to` may be `row`. See with_body for `body`.
template <class Storage, class Real>
RNNT_INLINE void weighted_exp(const Storage* row, int count, int body, Real peak, Real weight, Real* to,
                              int64_t ahead) {
  constexpr int kWidth = kLanes<Real>;
  if (body == 0) return store(to, exp(load_first(row, count) - peak) * weight);
  const auto two_vectors = [&](int v, int w, Vec<Real> second) {
    prefetch(row + v, ahead);
    if (sizeof(Storage) * kWidth == kLineBytes) prefetch(row + w, ahead);
    Vec<Real> first = load(row + v) - peak;
    exp_of_both(first, second);
    store(to + v, first * weight);
    store(to + w, second * weight);
  };
  const int last = count - kWidth;
  const Vec<Real> tail = load(row + last) - peak;
  int v = 0;
  for (; v + kWidth < body; v += 2 * kWidth) two_vectors(v, v + kWidth, load(row + v + kWidth) - peak);
  if (v < body) return two_vectors(v, last, tail);
  prefetch(row + last, ahead);
  store(to + last, exp(tail) * weight);
}

template <class Storage, class Real>
RNNT_INLINE void weighted_exp(const Storage* row, int count, Real peak, Real weight, Real* to,
                              int64_t ahead) {
  weighted_exp(row, count, (count - 1) / kLanes<Real> * kLanes<Real>, peak, weight, to, ahead);
}

// The same for `rows` rows, into neighbouring rows of `to`.
template <class Storage, class Real>
RNNT_FLAT void weighted_exps(const Storage* logits, int64_t stride, int rows, int count,
                             const Normaliser<Real>* normalisers, const Real* weights, Real* to,
                             int64_t ahead) {
  with_body<Real>(count, [=](auto body) {
    for (int64_t r = 0; r < rows; ++r)
      weighted_exp(logits + r * stride, count, body, normalisers[r].peak, weights[r], to + r * count, ahead);
  });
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
