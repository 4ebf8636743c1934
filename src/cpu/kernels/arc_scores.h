// Turns the logits of arcs into log-probabilities, once their rows' normalisers are known.
#pragma once

#include "core/transducer.h"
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
  const int durations = problem.duration_count;
  Normaliser<Real> own[kLanes<Real>];
  const Normaliser<Real>* normalisers = of_tokens;
  if (problem.from_logits && problem.kind.has_duration_softmax()) {
    RowNormaliser<Storage>(durations, stride)(logits, count, own);
    normalisers = own;
  }
  const Vec<Real> log_sums = problem.from_logits ? log_sums_of(normalisers, count) : Vec<Real>{};
  for (int r = 0; r < count; ++r) {
    const Real peak = problem.from_logits ? normalisers[r].peak : 0;
    for (int i = 0; i < durations; i += kLanes<Real>) {
      store_some(to(r) + i, (load_some(logits + r * stride + i, durations - i) - peak) - log_sums[r],
                 durations - i);
    }
  }
}

}  // namespace rnnt::cpu::RNNT_ISA
