// Sums over the fused joiner's kept cells, in a fixed order, into its four gradients.
#pragma once

#include "gpu/kernels/joint_gradients.cuh"
#include "gpu/kernels/joint_lists.cuh"

namespace rnnt::gpu {

// Of the arithmetic type, in padded rows.
struct JointSums {
  int width;
  void* encoder;
  void* predictor;
  void* weights;
  void* bias;  // (V, kJointPadding), with equal columns
};

// The rows of the inputs that a chunk's cells use: a run of frames, and the predictor's rows of the
// utterances that those belong to. Only the device knows which they are.
struct RowsOfChunk {
  int64_t first_frame = 0;  // counted through the batch
  int64_t frames = 0;
  int64_t first_utterance = 0;
  int64_t predictor_rows = 0;

  RNNT_DEVICE RowsOfChunk(const Batch& batch, const JointChunk& chunk) {
    const int64_t end = min(chunk.first + chunk.rows, *chunk.listed);
    if (end <= chunk.first) return;
    first_frame = quotient(chunk.list[chunk.first], batch.width);
    const int64_t last_frame = quotient(chunk.list[end - 1], batch.width);
    frames = last_frame - first_frame + 1;
    first_utterance = quotient(first_frame, batch.max_frames);
    predictor_rows = (quotient(last_frame, batch.max_frames) - first_utterance + 1) * (batch.max_labels + 1);
  }
};

// Adds the chunk's `gradients` to the rows of the encoder and of the predictor that its cells used. A warp
// takes a piece of one such row, a vector to a lane.
template <class Real>
RNNT_KERNEL(kBlock, kResidentBlocks<Real>)
sum_input_gradients(Batch batch, JointChunk chunk, const Real* gradients, CellList kept, JointSums sums) {
  constexpr int kSize = Vector<Real>::kSize;
  const RowsOfChunk rows(batch, chunk);
  const int pieces = static_cast<int>(ceil_div(sums.width, int64_t{kWarp} * kSize));
  const int64_t chunk_end = chunk.first + chunk.rows;
  // The predictor's rows take longest, so they start first.
  for_each_warp_row((rows.predictor_rows + rows.frames) * pieces, [&](int64_t job, int lane) {
    const int64_t row = quotient(job, pieces);
    const int d = (static_cast<int>(job - row * pieces) * kWarp + lane) * kSize;
    if (d >= sums.width) return;
    const Real* own_gradients = gradients + d;
    const auto gradients_of = [&](int64_t rank) {
      return rank >= chunk.first && rank < chunk_end
                 ? Vector<Real>::load(own_gradients + (rank - chunk.first) * sums.width)
                 : Vector<Real>{};
    };
    const auto add_up = [&](void* totals, int64_t total_row, auto first, auto end, auto fetch) {
      Real* total = static_cast<Real*>(totals) + total_row * sums.width + d;
      auto sum = Vector<Real>::load(total);
      fetch_and_use(first, end, 1, fetch, [&](auto /*index*/, const Vector<Real>& term) {
#pragma unroll
        for (int i = 0; i < kSize; ++i) sum.element[i] += term.element[i];
      });
      sum.store(total);
    };

    if (row >= rows.predictor_rows) {
      const int64_t frame = rows.first_frame + row - rows.predictor_rows;
      return add_up(sums.encoder, frame, kept.frame_starts[frame], kept.frame_starts[frame + 1],
                    gradients_of);
    }
    const int64_t predictor_row = rows.first_utterance * (batch.max_labels + 1) + row;
    const int b = static_cast<int>(quotient(predictor_row, batch.max_labels + 1));
    const int u = static_cast<int>(predictor_row - int64_t{b} * (batch.max_labels + 1));
    const int64_t own_frames = int64_t{b} * batch.max_frames;
    // An utterance without kept cells may have bad labels or no saved bands.
    if (kept.frame_starts[own_frames] == kept.frame_starts[own_frames + batch.max_frames]) return;
    const auto t_of = [&](int64_t frame) {
      return static_cast<int>(clamped<int64_t>(frame - own_frames, 0, batch.utterances[b].frames));
    };
    add_up(sums.predictor, predictor_row, t_of(rows.first_frame), t_of(rows.first_frame + rows.frames),
           [&](int t) {
             const int j = u - (batch.pruned ? batch.starts_of(b)[t] : 0);
             return gradients_of(is_within(j, 0, batch.width) ? kept.ranks[(own_frames + t) * batch.width + j]
                                                              : -1);
           });
  });
}

// Writes or adds the sums, with NaN in whatever depends on an utterance that is bad or not finite. A warp to
// a row: those of the encoder, of the predictor, then of the weights with their bias.
template <class Storage>
RNNT_KERNEL(kBlock, 3)
write_gradients(Joint problem, JointSums sums, LogitGradients gradients) {
  using Real = RealOf<Storage>;
  const Batch& batch = problem.batch;
  const int64_t frames = int64_t{batch.size} * batch.max_frames;
  const int64_t inputs = frames + int64_t{batch.size} * (batch.max_labels + 1);
  const Real unscale = 1 / gradients.factor();
  const auto is_nan = [&](int64_t b, int position, bool is_frame) {
    const Utterance utterance = batch.utterances[b];
    if (!batch.has_stamped(utterance) || utterance.outcome == RNNT_OUTCOME_BAD_INPUT) return true;
    return utterance.outcome == RNNT_OUTCOME_NOT_FINITE &&
           position < (is_frame ? utterance.frames : utterance.labels + 1);
  };
  // One row of `count`, from rows that are `pitch` apart.
  const auto put = [&](void* gradient, const void* totals, int64_t row, int count, int pitch, bool spoiled) {
    if (gradient == nullptr) return;
    Storage* to = static_cast<Storage*>(gradient) + row * count;
    const Real* from = static_cast<const Real*>(totals) + row * pitch;
    const Real factor = spoiled ? static_cast<Real>(kNaN) : unscale;
    fetch_and_use(
        thread_index() % kWarp, count, kWarp, [&](int d) { return from[d]; },
        [&](int d, Real sum) {
          to[d] = encode<Storage>(problem.accumulate ? decode(to[d]) + sum * factor : sum * factor);
        });
  };
  for_each_warp_row(inputs + batch.classes, [&](int64_t row, int lane) {
    if (row < inputs) {
      const bool is_frame = row < frames;
      const int64_t own = is_frame ? row : row - frames;
      const int each = is_frame ? batch.max_frames : batch.max_labels + 1;
      const int64_t b = quotient(own, each);
      return put(is_frame ? problem.input_gradients[kEncoder] : problem.input_gradients[kPredictor],
                 is_frame ? sums.encoder : sums.predictor, own, problem.width, sums.width,
                 is_nan(b, static_cast<int>(own - b * each), is_frame));
    }
    int spoilers = 0;
    for (int b = lane; b < batch.size; b += kWarp) spoilers += is_nan(b, 0, false) ? 1 : 0;
    const bool spoiled = sum_of_warp(spoilers) > 0;
    put(problem.input_gradients[kWeight], sums.weights, row - inputs, problem.width, sums.width, spoiled);
    put(problem.input_gradients[kBias], sums.bias, row - inputs, 1, kJointPadding, spoiled);
  });
}

}  // namespace rnnt::gpu
