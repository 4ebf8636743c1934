// The softmax of one row, in its two halves, shared by part of a warp, a warp or a block.
#pragma once

#include "core/loss.h"
#include "gpu/kernels/elements.cuh"

namespace rnnt::gpu {

// Loads that each thread has in flight.
constexpr int kInFlight = 4;

struct RowTeams {
  int threads;  // for each row: a power of two up to a warp, or a block
  int shift;    // its logarithm

  template <class Storage>
  static RowTeams for_rows(int classes, int fewest_threads = 1) {
    const auto wanted = max<int64_t>(ceil_div(classes, kInFlight * Vector<Storage>::kSize), fewest_threads);
    RowTeams teams{1, 0};
    while (teams.threads < (wanted >= kBlock ? kBlock : min<int64_t>(wanted, kWarp)))
      teams = {2 * teams.threads, teams.shift + 1};
    return teams;
  }

  RNNT_INLINE int64_t jobs(int64_t rows) const { return ((rows << shift) + kBlock - 1) / kBlock; }
  Grid grid(int64_t rows) const { return {jobs(rows), kBlock, kWarps * sizeof(double)}; }
  RNNT_DEVICE int member() const { return thread_index() & (threads - 1); }

  // Calls visit(row) in every thread, also for rows past the last: teams share warps.
  template <class Visit>
  RNNT_DEVICE void for_each_row(int64_t rows, Visit visit) const {
    for_each_job(jobs(rows), [&](int64_t job) { visit((job * kBlock + thread_index()) >> shift); });
  }

  template <class Real, class Combine>
  RNNT_DEVICE Real reduce(Real value, Combine combine) const {
    return threads <= kWarp ? reduce_lanes(value, threads, combine) : reduce_block(value, combine);
  }

  template <class Real>
  RNNT_DEVICE Real sum(Real value) const {
    return reduce(value, [](Real a, Real b) { return a + b; });
  }

  // Orders the team's loads and stores. The whole block must call.
  RNNT_DEVICE void sync() const {
    if (threads <= kWarp) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }
};

// Online softmax: the sum is rescaled whenever the peak rises.
template <class Real>
struct RunningSum {
  static constexpr Real kMasked = -kInfinity;
  Real peak = kMasked;
  Real sum = 0;

  RNNT_DEVICE Real shift() const { return peak == kMasked ? 0 : peak; }

  RNNT_DEVICE void raise(Real candidate) {
    const Real old_peak = peak;
    peak = fmax(peak, candidate);
    sum *= fast_exp(old_peak - shift());
  }

  RNNT_DEVICE void add(Real value) {
    raise(value);
    sum += fast_exp(value - shift());
  }
};

// Finite for a row of -inf, so that the row keeps scores of -inf.
template <class Real>
RNNT_DEVICE Real log_sum_of(Normaliser<Real> normaliser) {
  return normaliser.sum == 0 ? 0 : log(normaliser.sum);
}

// Reads the row once. The whole block must call; a team with no row passes 0 classes. With a bias, which is
// added to the row, both must be whole, aligned vectors of the arithmetic type.
template <bool HasBias = false, class Storage, class Real = RealOf<Storage>>
RNNT_DEVICE Normaliser<Real> normalise_row(const Storage* row, int classes, RowTeams team,
                                           const Storage* bias = nullptr) {
  const RowParts<Storage> parts(row, classes);
  RunningSum<Real> running;
  for (int first = team.member(); first < parts.vectors; first += kInFlight * team.threads) {
    uint4 loaded[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int vector = first + k * team.threads;
      if (vector < parts.vectors) loaded[k] = Vector<Storage>::load_bits(row + parts.vector_start(vector));
    }
    if constexpr (HasBias) {
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const int vector = first + k * team.threads;
        if (vector >= parts.vectors) continue;
        auto biased = Vector<Storage>::load(bias + parts.vector_start(vector));
#pragma unroll
        for (int i = 0; i < parts.kSize; ++i) biased.element[i] += element_of<Storage>(loaded[k], i);
        loaded[k] = bit_cast<uint4>(biased);
      }
    }
    const auto for_each_value = [&](auto use) {
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (first + k * team.threads >= parts.vectors) continue;
#pragma unroll
        for (int i = 0; i < parts.kSize; ++i) use(element_of<Storage>(loaded[k], i));
      }
    };
    Real peak = running.peak;
    for_each_value([&](Real value) { peak = fmax(peak, value); });
    running.raise(peak);
    const Real shift = running.shift();
    Real partial = 0;
    for_each_value([&](Real value) { partial += fast_exp(value - shift); });
    running.sum += partial;
  }
  for (int i = team.member(); !HasBias && i < parts.edge; i += team.threads) {
    running.add(decode(row[parts.edge_element(i)]));
  }
  running.raise(team.reduce(running.peak, [](Real a, Real b) { return fmax(a, b); }));
  return {running.shift(), team.sum(running.sum)};
}

template <class Real>
RNNT_DEVICE Real clipped(Real value, Real limit) {
  return fmin(fmax(value, -limit), limit);
}

// to[v] = value(from[v], v), or is increased by it. A finite `limit` clamps the value. `from` may be `to`, or
// null to read nothing. Options are tested once a vector, so that an element pays only for those in use.
template <class Storage, class Value>
RNNT_DEVICE void map_row(Storage* to, const Storage* from, int classes, bool accumulate,
                         RealOf<Storage> limit, RowTeams team, Value value) {
  using Real = RealOf<Storage>;
  constexpr int kSize = Vector<Storage>::kSize;
  const RowParts<Storage> parts(to, classes);
  const bool aligned_alike = from != nullptr && is_vector_aligned(from + parts.head);
  const bool is_clamped = limit < static_cast<Real>(kInfinity);
  const int step = team.threads * kSize;
  const int end = parts.vector_start(parts.vectors);
  for (int first = parts.vector_start(team.member()); first < end; first += kInFlight * step) {
    // Kept as raw bits: unpacking a half type here would wait for each load in turn.
    uint4 loaded[kInFlight] = {};
    const auto load_all = [&](auto load) {
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (k == 0 || first + k * step < end) loaded[k] = load(from + (first + k * step));
      }
    };
    if (aligned_alike) {
      load_all([](const Storage* at) { return Vector<Storage>::load_bits(at); });
    } else if (from != nullptr) {
      load_all([](const Storage* at) { return Vector<Storage>::load_unaligned_bits(at); });
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int start = first + k * step;
      if (k > 0 && start >= end) break;
      Real values[kSize];
#pragma unroll
      for (int i = 0; i < kSize; ++i)
        values[i] = value(element_of<Storage>(loaded[k], i), int64_t{start} + i);
      if (is_clamped || accumulate) {
        const uint4 earlier = accumulate ? Vector<Storage>::load_bits(to + start) : uint4{};
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
          if (is_clamped) values[i] = clipped(values[i], limit);
          if (accumulate) values[i] += element_of<Storage>(earlier, i);
        }
      }
      Vector<Storage>::store_bits(to + start, encode_vector<Storage>(values));
    }
  }
#pragma unroll 1
  for (int i = team.member(); i < parts.edge; i += team.threads) {
    const int v = parts.edge_element(i);
    Real element = value(from != nullptr ? decode(from[v]) : 0, v);
    if (is_clamped) element = clipped(element, limit);
    to[v] = encode<Storage>(accumulate ? decode(to[v]) + element : element);
  }
}

// A row of 0 or NaN.
template <class Storage, class Real = RealOf<Storage>>
RNNT_DEVICE void write_constant_row(const Loss& loss, Storage* to, Real value, RowTeams team) {
  if (loss.accumulate && value == 0) return;
  map_row<Storage>(to, nullptr, loss.batch.classes, false, static_cast<Real>(kInfinity), team,
                   [=](Real /*logit*/, int64_t /*v*/) { return value; });
}

// The gradient of a row's classes: `total` times the softmax, or 0 for log-probabilities, less the posterior
// of each class's arcs; clamped, then scaled.
template <class Real>
struct RowGradient {
  Real peak = 0;
  Real weight = 0;
  Real scale = 0;
  Real limit = 0;
  bool balances = false;  // the peak class gets minus the sum of the other gradients; see kConfidentSum

  RowGradient() = default;

  RNNT_DEVICE RowGradient(const Loss& loss, int64_t cell, int b, Real total) {
    const Normaliser<Real> normaliser = static_cast<const Normaliser<Real>*>(loss.normalisers)[cell];
    peak = normaliser.peak;
    weight = loss.from_logits ? total / normaliser.sum : 0;
    scale = loss.scale<Real>(b);
    limit = static_cast<Real>(loss.clamp > 0 ? loss.clamp : kInfinity);
    balances = loss.from_logits && is_confident(normaliser);
  }

  RNNT_DEVICE Real softmax_term(Real logit) const { return weight * fast_exp(logit - peak); }
  RNNT_DEVICE Real finished(Real gradient) const { return clipped(gradient, limit) * scale; }
  // Not finite without a clamp.
  RNNT_DEVICE Real scaled_limit() const { return limit * fabs(scale); }
};

}  // namespace rnnt::gpu
