// Lists the fused joiner's kept cells, and sums their slopes into gradients in a fixed order.
#pragma once

#include "gpu/kernels/joint_chunk.cuh"

namespace rnnt::gpu {

struct KeptCells {
  int64_t* frame_starts;  // B * T + 1: where each frame's cells begin in the list
  int64_t* list;
  int64_t* ranks;  // for each cell, its place in the list or -1
};

// Of the arithmetic type; all but the weights' are shaped as their inputs.
struct JointSums {
  void* encoder;
  void* predictor;
  void* weights;  // as JointChunk::weights
};

template <class Real>
RNNT_DEVICE bool is_kept_cell(const Joint& problem, int64_t cell) {
  const Place place = locate(problem.batch, cell);
  return !place.is_padding && place.outcome == RNNT_OUTCOME_OK && problem.is_kept<Real>(cell);
}

// A warp to a frame. Counts its kept cells into `counts`, or else lists them.
template <class Real>
RNNT_KERNEL(kBlock, 3)
list_frames(Joint problem, KeptCells kept, int64_t* counts) {
  const Batch& batch = problem.batch;
  for_each_warp_row(int64_t{batch.size} * batch.max_frames, [&](int64_t frame, int lane) {
    int64_t next = counts != nullptr ? 0 : kept.frame_starts[frame];
    for (int j = lane; j - lane < batch.width; j += kWarp) {
      const int64_t cell = frame * batch.width + j;
      const bool is_kept = j < batch.width && is_kept_cell<Real>(problem, cell);
      const unsigned keepers = __ballot_sync(kAllLanes, is_kept ? 1 : 0);
      const int64_t rank = next + __popc(keepers & ((1U << lane) - 1));
      if (counts == nullptr && j < batch.width) kept.ranks[cell] = is_kept ? rank : -1;
      if (counts == nullptr && is_kept) kept.list[rank] = cell;
      next += __popc(keepers);
    }
    if (counts != nullptr && lane == 0) counts[frame] = next;
  });
}

// Replaces `count` counts by their starts, and appends the total. One block.
static RNNT_KERNEL(kBlock, 3) accumulate_counts(int64_t* counts, int64_t count) {
  const int64_t share = ceil_div(count, kBlock);
  const int64_t begin = thread_index() * share;
  const int64_t end = lesser(begin + share, count);
  auto* totals = shared_memory<int64_t>();
  int64_t total = 0;
  for (int64_t i = begin; i < end; ++i) total += counts[i];
  totals[thread_index()] = total;
  __syncthreads();
  total = 0;
  for (int i = 0; i < thread_index(); ++i) total += totals[i];
  for (int64_t i = begin; i < end; ++i) {
    const int64_t own = counts[i];
    counts[i] = total;
    total += own;
  }
  if (thread_index() == kBlock - 1) counts[count] = total;
}

// `counts` has the kept cells of each frame.
static RNNT_KERNEL(kBlock, 3) report_counts(Joint problem, const int64_t* counts) {
  const Batch& batch = problem.batch;
  for_each_warp_row(batch.size, [&](int64_t job, int lane) {
    const int b = static_cast<int>(job);
    const Utterance utterance = batch.utterances[b];
    int64_t kept = 0;
    int64_t full = 0;
    for (int t = lane; t < utterance.frames; t += kWarp) {
      kept += counts[job * batch.max_frames + t];
      full += lesser(batch.width, utterance.labels + 1 - (batch.pruned ? batch.starts_of(b)[t] : 0));
    }
    kept = sum_of_warp(kept);
    full = sum_of_warp(full);
    if (lane == 0) problem.report_counts(b, kept, full);
  });
}

// Each job is a row of the encoder or of the predictor, and adds the chunk's cells that used it.
template <class Real>
RNNT_KERNEL(kBlock, 3)
sum_input_slopes(Joint problem, JointChunk chunk, KeptCells kept, JointSums sums) {
  const Batch& batch = problem.batch;
  const int rows = batch.max_frames + batch.max_labels + 1;
  const int64_t chunk_end = chunk.first + chunk.rows;
  for_each_job(int64_t{batch.size} * rows, [&](int64_t job) {
    const int b = static_cast<int>(quotient(job, rows));
    const int row = static_cast<int>(job - int64_t{b} * rows);
    const int64_t* starts = kept.frame_starts + int64_t{b} * batch.max_frames;
    const bool is_frame = row < batch.max_frames;
    const int64_t begin = greater(starts[is_frame ? row : 0], chunk.first);
    const int64_t end = lesser(starts[is_frame ? row + 1 : batch.max_frames], chunk_end);
    if (begin >= end) return;
    const int u = row - batch.max_frames;
    const int first_frame =
        is_frame ? 0 : first_where(batch.max_frames, [&](int t) { return starts[t + 1] > begin; });
    const int end_frame =
        is_frame ? 0 : first_where(batch.max_frames, [&](int t) { return starts[t] >= end; });
    Real* total = is_frame ? static_cast<Real*>(sums.encoder) + problem.encoder_row(b, row)
                           : static_cast<Real*>(sums.predictor) + problem.predictor_row(b, u);
    for (int d = thread_index(); d < problem.width; d += kBlock) {
      const auto slope = [&](int64_t rank) {
        if (rank < begin || rank >= end) return Real{0};
        return static_cast<const Real*>(chunk.input_slopes)[(rank - chunk.first) * chunk.padded_width + d];
      };
      Real sum = total[d];
#pragma unroll 4
      for (int64_t rank = begin; rank < (is_frame ? end : begin); ++rank) sum += slope(rank);
      const auto rank_at = [&](int t) -> int64_t {
        const int j = u - (batch.pruned ? batch.starts_of(b)[t] : 0);
        return is_within(j, 0, batch.width)
                   ? kept.ranks[(int64_t{b} * batch.max_frames + t) * batch.width + j]
                   : -1;
      };
      fetch_and_use(first_frame, end_frame, 1, rank_at, [&](int /*t*/, int64_t rank) { sum += slope(rank); });
      total[d] = sum;
    }
  });
}

// Writes or adds the sums, with NaN wherever a NaN utterance has a part. A warp to a row: those of
// the encoder, of the predictor, then of the weights with their bias.
template <class Storage>
RNNT_KERNEL(kBlock, 3)
hand_over_sums(Joint problem, JointSums sums, int padded_width) {
  using Real = RealOf<Storage>;
  const Batch& batch = problem.batch;
  const int64_t frames = int64_t{batch.size} * batch.max_frames;
  const int64_t inputs = frames + int64_t{batch.size} * (batch.max_labels + 1);
  const auto is_nan = [&](int64_t b, int position, bool is_frame) {
    const Utterance utterance = batch.utterances[b];
    if (utterance.stamp != batch.stamp || utterance.outcome == RNNT_OUTCOME_BAD_INPUT) return true;
    return utterance.outcome == RNNT_OUTCOME_NOT_FINITE &&
           position < (is_frame ? utterance.frames : utterance.labels + 1);
  };
  const auto put = [&](void* gradient, int64_t index, Real sum, bool spoiled) {
    if (gradient == nullptr) return;
    Storage& to = static_cast<Storage*>(gradient)[index];
    to = encode<Storage>(spoiled ? static_cast<Real>(kNaN) : problem.accumulate ? decode(to) + sum : sum);
  };
  for_each_warp_row(inputs + batch.classes, [&](int64_t row, int lane) {
    if (row < inputs) {
      const bool is_frame = row < frames;
      const int64_t own = is_frame ? row : row - frames;
      const int each = is_frame ? batch.max_frames : batch.max_labels + 1;
      const bool spoiled = is_nan(own / each, static_cast<int>(own % each), is_frame);
      void* gradient = is_frame ? problem.input_gradients[kEncoder] : problem.input_gradients[kPredictor];
      for (int64_t i = own * problem.width + lane; i < (own + 1) * problem.width; i += kWarp) {
        put(gradient, i, static_cast<const Real*>(is_frame ? sums.encoder : sums.predictor)[i], spoiled);
      }
      return;
    }
    int spoilers = 0;
    for (int b = lane; b < batch.size; b += kWarp) spoilers += is_nan(b, 0, false) ? 1 : 0;
    const bool spoiled = sum_of_warp(spoilers) > 0;
    const int64_t v = row - inputs;
    const Real* from = static_cast<const Real*>(sums.weights) + v * padded_width;
    for (int d = lane; d < problem.width; d += kWarp)
      put(problem.input_gradients[kWeight], v * problem.width + d, from[d], spoiled);
    if (lane == 0) put(problem.input_gradients[kBias], v, from[problem.width], spoiled);
  });
}

}  // namespace rnnt::gpu
