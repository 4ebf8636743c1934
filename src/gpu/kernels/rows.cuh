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
  static RowTeams for_rows(int classes) {
    const int64_t wanted = ceil_div(classes, kInFlight * Vector<Storage>::kSize);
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
    Vector<Storage> loaded[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int vector = first + k * team.threads;
      if (vector < parts.vectors) loaded[k] = Vector<Storage>::load(row + parts.vector_start(vector));
    }
    if constexpr (HasBias) {
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const int vector = first + k * team.threads;
        if (vector >= parts.vectors) continue;
        const auto own = Vector<Storage>::load(bias + parts.vector_start(vector));
#pragma unroll
        for (int i = 0; i < parts.kSize; ++i) loaded[k].element[i] += own.element[i];
      }
    }
    const auto for_each_value = [&](auto use) {
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (first + k * team.threads >= parts.vectors) continue;
#pragma unroll
        for (int i = 0; i < parts.kSize; ++i) use(decode(loaded[k].element[i]));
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
  return {running.shift(), team.reduce(running.sum, [](Real a, Real b) { return a + b; })};
}

// to[v] = value(from[v], v), or is increased by it. `from` may be `to`, or null to read nothing.
template <class Storage, class Value>
RNNT_DEVICE void map_row(Storage* to, const Storage* from, int classes, bool accumulate, RowTeams team,
                         Value value) {
  using Real = RealOf<Storage>;
  const RowParts<Storage> parts(to, classes);
  const bool aligned_alike = from != nullptr && is_vector_aligned(from + parts.head);
  for (int first = team.member(); first < parts.vectors; first += kInFlight * team.threads) {
    // Kept as raw bits: unpacking a half type here would wait for each load in turn.
    uint4 loaded[kInFlight] = {};
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int vector = first + k * team.threads;
      if (aligned_alike && vector < parts.vectors)
        loaded[k] = Vector<Storage>::load_bits(from + parts.vector_start(vector));
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int vector = first + k * team.threads;
      if (vector >= parts.vectors) continue;
      const int start = parts.vector_start(vector);
      const auto logits = aligned_alike || from == nullptr ? bit_cast<Vector<Storage>>(loaded[k])
                                                           : Vector<Storage>::load_unaligned(from + start);
      Vector<Storage> result = accumulate ? Vector<Storage>::load(to + start) : Vector<Storage>{};
#pragma unroll
      for (int i = 0; i < parts.kSize; ++i) {
        const Real element = value(decode(logits.element[i]), start + i);
        result.element[i] = encode<Storage>(accumulate ? decode(result.element[i]) + element : element);
      }
      result.store(to + start);
    }
  }
  for (int i = team.member(); i < parts.edge; i += team.threads) {
    const int v = parts.edge_element(i);
    const Real element = value(from != nullptr ? decode(from[v]) : 0, v);
    to[v] = encode<Storage>(accumulate ? decode(to[v]) + element : element);
  }
}

// A row of 0 or NaN.
template <class Storage>
RNNT_DEVICE void write_constant_row(const Loss& loss, Storage* to, RealOf<Storage> value, RowTeams team) {
  if (loss.accumulate && value == 0) return;
  map_row<Storage>(to, nullptr, loss.batch.classes, false, team,
                   [=](auto /*logit*/, int /*v*/) { return value; });
}

// The gradient of a row's classes: `total` times the softmax, or 0 for log-probabilities, less the posterior
// of each class's arcs; clamped, then scaled.
template <class Real>
struct RowGradient {
  Real peak;
  Real weight;
  Real scale;
  Real limit;

  RNNT_DEVICE RowGradient(const Loss& loss, int64_t cell, int b, Real total) {
    const Normaliser<Real> normaliser = static_cast<const Normaliser<Real>*>(loss.normalisers)[cell];
    peak = normaliser.peak;
    weight = loss.from_logits ? total / normaliser.sum : 0;
    scale = loss.scale<Real>(b);
    limit = static_cast<Real>(loss.clamp > 0 ? loss.clamp : kInfinity);
  }

  RNNT_DEVICE Real softmax_term(Real logit) const { return weight * fast_exp(logit - peak); }
  RNNT_DEVICE Real finished(Real gradient) const { return fmin(fmax(gradient, -limit), limit) * scale; }
};

// Gives the peak class of a confident row minus the sum of the other gradients; see kConfidentSum.
template <class Storage>
class RowBalance {
 public:
  using Real = RealOf<Storage>;

  // Writes the row, with 0 for such a peak. taken(v) is the posterior to subtract from token v, and beyond(v)
  // the gradient of a class after the tokens.
  template <bool HasMoreClasses, class Taken, class Beyond>
  RNNT_DEVICE void write(const Loss& loss, Storage* to, const Storage* logits, int64_t cell, RowTeams team,
                         const RowGradient<Real>& row_gradient, Taken taken, Beyond beyond) {
    is_needed_ =
        loss.from_logits && is_confident(static_cast<const Normaliser<Real>*>(loss.normalisers)[cell]);
    int peak_class = -1;
    map_row(to, loss.from_logits ? logits : nullptr, loss.batch.classes, loss.accumulate, team,
            [&](Real logit, int v) {
              if (HasMoreClasses && v >= loss.batch.tokens) return beyond(v);
              const bool is_held_back = is_needed_ && logit == row_gradient.peak;
              const Real gradient = is_held_back ? 0 : row_gradient.softmax_term(logit) - taken(v);
              if (is_held_back) peak_class = v;
              others_ += gradient;
              return row_gradient.finished(gradient);
            });
    if (peak_class >= 0) peak_ = to + peak_class;
    scale_ = row_gradient.scale;
  }

  // Every thread of the block must call, whether or not it wrote a row.
  RNNT_DEVICE void finish(const Loss& loss, RowTeams team) const {
    // Teams that share a warp must shuffle together. A larger team has one row, so all its threads take the
    // same branch.
    if (team.threads >= kWarp && !is_needed_) return;
    const Real gradient = 0 - team.reduce(others_, [](Real a, Real b) { return a + b; });
    if (peak_ == nullptr) return;
    const auto limit = static_cast<Real>(loss.clamp > 0 ? loss.clamp : kInfinity);
    *peak_ = encode<Storage>(decode(*peak_) + fmin(fmax(gradient, -limit), limit) * scale_);
  }

 private:
  bool is_needed_ = false;
  Real others_ = 0;
  Real scale_ = 0;
  Storage* peak_ = nullptr;  // in the thread that wrote it
};

// Calls write_row(cell, balance) for each cell of the batch.
template <class Storage, class WriteRow>
RNNT_DEVICE void write_gradient_rows(const Loss& loss, RowTeams team, WriteRow write_row) {
  team.for_each_row(loss.batch.cells, [&](int64_t cell) {
    RowBalance<Storage> balance;
    if (cell < loss.batch.cells) write_row(cell, balance);
    balance.finish(loss, team);
  });
}

}  // namespace rnnt::gpu
