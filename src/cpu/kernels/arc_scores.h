// Turns the logits of arcs into log-probabilities, once their rows' normalisers are known.
#pragma once

#include "core/transducer.h"
#include "cpu/kernels/columns.h"
#include "cpu/kernels/rows.h"

namespace rnnt::cpu::RNNT_ISA {

// In a vector of (peak, sum) pairs, copies member 0 or 1 of each pair over the other.
template <int Member, class V, int... I>
RNNT_INLINE V spread_member(V pairs, std::integer_sequence<int, I...> /*lanes*/) {
  return __builtin_shufflevector(pairs, pairs, (I / 2 * 2 + Member)...);
}

template <class Real>
RNNT_INLINE void normalise_arcs(const Normaliser<Real>* normalisers, Arcs<Real>* arcs, int cells) {
  constexpr std::make_integer_sequence<int, kLanes<Real>> kEachLane{};
  const auto* from = reinterpret_cast<const Real*>(normalisers);
  auto* scores = reinterpret_cast<Real*>(arcs);
  const auto normalised = [&](Vec<Real> logits, Vec<Real> pairs) {
    return (logits - spread_member<0>(pairs, kEachLane)) - log(spread_member<1>(pairs, kEachLane));
  };
  int i = 0;
  for (; i + kLanes<Real> <= 2 * cells; i += kLanes<Real>) {
    store(scores + i, normalised(load(scores + i), load(from + i)));
  }
  if (const int rest = 2 * cells - i; rest > 0) {
    store_first(scores + i, normalised(load_first(scores + i, rest), load_first(from + i, rest)), rest);
  }
}

// Turns the logits of the durations' classes into scores, for up to a vector of rows that are `stride` apart.
// `of_tokens` are the rows' normalisers, and to(r) is where row r's scores go.
template <class Storage, class Real, class To>
void score_durations(const Transducer& problem, const Storage* logits, int64_t stride,
                     const Normaliser<Real>* of_tokens, int count, To to) {
  using V = Vec<Real>;
  constexpr int kWidth = kLanes<Real>;
  static_assert(RNNT_MAX_DURATIONS % kWidth == 0);
  const int durations = problem.duration_count;
  V columns[RNNT_MAX_DURATIONS];
  for (int first = 0; first < durations; first += kWidth)
    load_columns(logits + first, stride, count, min(kWidth, durations - first), V{}, columns + first);

  V peaks{};
  V sums = splat(Real{1});
  if (problem.from_logits && problem.kind.has_duration_softmax()) {
    peaks = columns[0];
    for (int i = 1; i < durations; ++i) peaks = max(peaks, columns[i]);
    peaks = usable_peaks(peaks);
    sums = V{};
    for (int i = 0; i < durations; ++i) sums = add_exp(sums, columns[i] - peaks);
  } else if (problem.from_logits) {
    load_pairs(reinterpret_cast<const Real*>(of_tokens), count, peaks, sums);
  }
  const V log_sums = log(sums);
  for (int first = 0; first < durations; first += kWidth) {
    store_columns(
        count, min(kWidth, durations - first), [&](int i) { return (columns[first + i] - peaks) - log_sums; },
        [&](int r) { return to(r) + first; });
  }
}

}  // namespace rnnt::cpu::RNNT_ISA
