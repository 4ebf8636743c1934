// Turns the logits of arcs into log-probabilities, once their rows' normalisers are known.
#pragma once

#include "core/transducer.h"
#include "cpu/kernels/simd_math.h"
#include "cpu/kernels/simd_storage.h"

namespace rnnt::cpu::RNNT_ISA {

// Copies one member of each pair over the other.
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

}  // namespace rnnt::cpu::RNNT_ISA
