// Builds each utterance's bound: the few classes that stand for all (see core/joint_bound.h).
#pragma once

#include "core/joint_bound.h"
#include "gpu/kernels/joint_chunk.cuh"

namespace rnnt::gpu {

// The classes whose statistics one block gathers.
constexpr int kStatisticsClasses = 64;
// The rows that one product multiplies by one utterance's bound.
constexpr int kBoundTile = 128;

struct Bounds {
  JointLayer layer;
  int class_blocks;
  WeightStatistics* statistics;
  double* weight_sums;       // (class_blocks, width), for the mean
  int32_t* class_of_column;  // (B, columns)
  int32_t* is_bounded;       // (B)
  int64_t* row_starts;       // (B + 1): each utterance's rows, whole tiles of them; then where they start
};

RNNT_DEVICE bool is_in_mean(const JointLayer& full, int v) {
  return static_cast<const float*>(full.token_bias)[v] > static_cast<float>(kMaskingBias);
}

template <class Storage>
RNNT_DEVICE float weight_of(const JointLayer& full, int width, int v, int d) {
  return decode(static_cast<const Storage*>(full.weights)[int64_t{v} * width + d]);
}

template <class Storage>
RNNT_KERNEL(kBlock, 3)
gather_statistics(Joint problem, int width, JointLayer full, Bounds bounds) {
  for_each_job(bounds.class_blocks, [&](int64_t job) {
    const int first = static_cast<int>(job) * kStatisticsClasses;
    const int end = min(first + kStatisticsClasses, problem.batch.classes);
    float magnitudes = 0;
    for (int d = thread_index(); d < width; d += kBlock) {
      double sum = 0;
#pragma unroll 8
      for (int v = first; v < end; ++v) {
        const float weight = weight_of<Storage>(full, width, v, d);
        magnitudes += fabs(weight);
        sum += is_in_mean(full, v) ? weight : 0;
      }
      bounds.weight_sums[job * width + d] = sum;
    }
    const int v = first + thread_index();
    const double bias = v < end ? static_cast<const float*>(full.bias)[v] : 0;
    const bool counts = v < end && is_in_mean(full, v);
    const WeightStatistics statistics{sum_of_block(counts ? bias : 0), sum_of_block(counts ? 1.0 : 0),
                                      sum_of_block(double{magnitudes}), sum_of_block(bias <= 0 ? 0 : bias)};
    if (thread_index() == 0) bounds.statistics[job] = statistics;
  });
}

// One utterance's bound, built by a block, of which every thread must make every call.
template <class Storage>
class BoundBuilder {
 public:
  RNNT_DEVICE BoundBuilder(const Joint& problem, const JointOperands& operands, const JointLayer& full,
                           const Bounds& bounds, int b)
      : problem_(problem),
        operands_(operands),
        full_(full),
        bounds_(bounds),
        b_(b),
        first_column_(int64_t{b} * bounds.layer.columns),
        classes_(bounds.class_of_column + first_column_),
        // The layer's weights are const for every kernel but this one.
        weights_(static_cast<Storage*>(const_cast<void*>(bounds.layer.weights)) +
                 first_column_ * operands.width) {}

  // False if the utterance needs every row in full.
  RNNT_DEVICE bool build() const {
    const int columns = choose_classes();
    if (columns > most_bound_columns(problem_)) return false;
    const WeightStatistics rest = statistics_of_the_rest(columns);
    const double hidden = largest_hidden();
    // This engine rounds the hidden layer to the dtype, in which it could overflow.
    constexpr double kLargestFloat16 = 65504;
    if (!rest.logits_are_safe(hidden) || (std::is_same_v<Storage, Float16> && hidden > kLargestFloat16))
      return false;
    const double weight_error = write_mean_weights(columns, rest);
    write_classes(columns, rest.mean_bias(problem_.batch.classes, log(rest.tokens), hidden, weight_error));
    return true;
  }

 private:
  static constexpr int kSize = Vector<Storage>::kSize;

  // Gives columns to the labels, the blanks and the durations, in order of class, and returns how many.
  RNNT_DEVICE int choose_classes() const {
    const Batch& batch = problem_.batch;
    int32_t* column_of = bounds_.layer.column_of_class + int64_t{b_} * batch.classes;
    for (int v = thread_index(); v < batch.classes; v += kBlock) {
      const bool is_blank = is_within(v, batch.blank - batch.big_blanks, batch.big_blanks + 1);
      column_of[v] = is_blank || v >= batch.tokens ? 1 : 0;
    }
    __syncthreads();
    for (int u = thread_index(); u < batch.utterances[b_].labels; u += kBlock)
      column_of[batch.labels_of(b_)[u]] = 1;
    __syncthreads();
    const int64_t chosen = exclusive_scan(
        batch.classes, [&](int64_t v) { return column_of[v]; },
        [&](int64_t v, int64_t earlier) {
          const int column = kMeanColumns + static_cast<int>(earlier);
          if (column_of[v] != 0 && column < bounds_.layer.columns) classes_[column] = static_cast<int>(v);
          column_of[v] = column;
        });
    return kMeanColumns + static_cast<int>(chosen);
  }

  // The whole layer's statistics, with the chosen classes taken out of the mean.
  RNNT_DEVICE WeightStatistics statistics_of_the_rest(int columns) const {
    WeightStatistics own{};
    for (int i = thread_index(); i < bounds_.class_blocks; i += kBlock) own.add(bounds_.statistics[i]);
    for (int column = kMeanColumns + thread_index(); column < columns; column += kBlock) {
      if (!is_in_mean(full_, classes_[column])) continue;
      own.bias_sum -= static_cast<const float*>(full_.bias)[classes_[column]];
      own.tokens -= 1;
    }
    return {sum_of_block(own.bias_sum), sum_of_block(own.tokens), sum_of_block(own.weight_magnitudes),
            sum_of_block(own.positive_biases)};
  }

  // The largest magnitude in `rows` rows from `first_row`. NaN unless every element is finite.
  RNNT_DEVICE double largest_magnitude(const void* array, int64_t first_row, int rows) const {
    const Storage* from = static_cast<const Storage*>(array) + first_row * operands_.width;
    float largest = 0;
    float defects = 0;
    for (int64_t i = int64_t{thread_index()} * kSize; i < int64_t{rows} * operands_.width;
         i += int64_t{kBlock} * kSize) {
      const uint4 bits = Vector<Storage>::load_bits(from + i);
#pragma unroll
      for (int k = 0; k < kSize; ++k) {
        largest = fmax(largest, fabs(element_of<Storage>(bits, k)));
        defects += element_of<Storage>(bits, k) * 0;
      }
    }
    return max_of_block(double{largest}) + sum_of_block(double{defects});
  }

  RNNT_DEVICE double largest_hidden() const {
    const Batch& batch = problem_.batch;
    const Utterance utterance = batch.utterances[b_];
    const double of_encoder =
        largest_magnitude(operands_.encoder, int64_t{b_} * batch.max_frames, utterance.frames);
    const double of_predictor =
        largest_magnitude(operands_.predictor, int64_t{b_} * (batch.max_labels + 1), utterance.labels + 1);
    return problem_.largest_hidden(of_encoder + of_predictor);
  }

  // The second column holds the rounding error of the first. Returns the sum of the errors that remain.
  RNNT_DEVICE double write_mean_weights(int columns, const WeightStatistics& rest) const {
    const int width = operands_.width;
    double residual = 0;
    for (int d = thread_index(); d < width; d += kBlock) {
      double sum = 0;
#pragma unroll 8
      for (int64_t i = 0; i < bounds_.class_blocks; ++i) sum += bounds_.weight_sums[i * width + d];
#pragma unroll 4
      for (int column = kMeanColumns; column < columns; ++column) {
        const float weight = weight_of<Storage>(full_, width, classes_[column], d);
        sum -= is_in_mean(full_, classes_[column]) ? weight : 0;
      }
      double left = sum / max(rest.tokens, 1.0);
      for (int column = 0; column < kMeanColumns; ++column) {
        const auto part = encode<Storage>(static_cast<float>(left));
        weights_[int64_t{column} * width + d] = part;
        left -= decode(part);
      }
      residual += fabs(left);
    }
    return sum_of_block(residual);
  }

  // A warp to a column. token_bias masks the mean's two columns: joint_scores adds them up, and then adds
  // that logit to the softmax.
  RNNT_DEVICE void write_classes(int columns, float mean_bias) const {
    constexpr auto kMasked = static_cast<float>(-kInfinity);
    const int width = operands_.width;
    const int lane = thread_index() % kWarp;
    for (int column = thread_index() / kWarp; column < bounds_.layer.columns; column += kWarps) {
      const int v = column >= kMeanColumns && column < columns ? classes_[column] : -1;
      if (lane == 0) {
        static_cast<float*>(bounds_.layer.bias)[first_column_ + column] =
            v >= 0 ? static_cast<const float*>(full_.bias)[v] : mean_bias;
        static_cast<float*>(bounds_.layer.token_bias)[first_column_ + column] =
            v >= 0 ? static_cast<const float*>(full_.token_bias)[v] : kMasked;
      }
      for (int d = lane * kSize; column >= kMeanColumns && d < width; d += kWarp * kSize) {
        const auto* from = static_cast<const Storage*>(full_.weights);
        (v >= 0 ? Vector<Storage>::load(from + int64_t{v} * width + d) : Vector<Storage>{})
            .store(weights_ + int64_t{column} * width + d);
      }
    }
  }

  const Joint& problem_;
  const JointOperands& operands_;
  const JointLayer& full_;
  const Bounds& bounds_;
  int b_;
  int64_t first_column_;
  int32_t* classes_;
  Storage* weights_;
};

// The rows of a frame that may be cells.
RNNT_DEVICE int rows_in_use(const Batch& batch, const Utterance& utterance) {
  return min(batch.width, utterance.labels + 1);
}

template <class Storage>
RNNT_KERNEL(kBlock, 2)
build_bounds(Joint problem, JointOperands operands, JointLayer full, Bounds bounds) {
  for_each_job(problem.batch.size, [&](int64_t b) {
    const bool is_bounded =
        BoundBuilder<Storage>(problem, operands, full, bounds, static_cast<int>(b)).build();
    if (thread_index() != 0) return;
    const Utterance utterance = problem.batch.utterances[b];
    const int64_t rows = int64_t{utterance.frames} * rows_in_use(problem.batch, utterance);
    bounds.is_bounded[b] = is_bounded ? 1 : 0;
    bounds.row_starts[b] = is_bounded ? ceil_div(rows, kBoundTile) * kBoundTile : 0;
  });
}

// The bounded utterances' cells in whole tiles, and the three matrices of each tile's product.
struct BoundTiles {
  int64_t* cells;
  const void** weights;
  int chunk_tiles;  // these two are the same for every chunk
  const void** hidden;
  void** logits;
};

// A block to an utterance.
static RNNT_KERNEL(kBlock, 3)
    list_bound_tiles(Joint problem, int width, Bounds bounds, JointChunk chunk, BoundTiles tiles) {
  const Batch& batch = problem.batch;
  const int64_t row_bytes = int64_t{width} * storage_bytes(problem.dtype);
  for_each_job(batch.size, [&](int64_t b) {
    for (int64_t tile = thread_index(); b == 0 && tile < tiles.chunk_tiles; tile += kBlock) {
      tiles.hidden[tile] = static_cast<const char*>(chunk.hidden) + tile * kBoundTile * row_bytes;
      tiles.logits[tile] = static_cast<float*>(chunk.logits) + tile * kBoundTile * bounds.layer.columns;
    }
    const Utterance utterance = batch.utterances[b];
    const int span = rows_in_use(batch, utterance);
    const int64_t first = bounds.row_starts[b];
    const int64_t rows = bounds.row_starts[b + 1] - first;
    for (int64_t row = thread_index(); row < rows; row += kBlock) {
      const int64_t t = quotient(row, span);
      tiles.cells[first + row] =
          t < utterance.frames ? utterance.first_cell + t * batch.width + (row - t * span) : batch.cells;
      if (row % kBoundTile == 0) {
        tiles.weights[(first + row) / kBoundTile] =
            static_cast<const char*>(bounds.layer.weights) + b * bounds.layer.columns * row_bytes;
      }
    }
  });
}

}  // namespace rnnt::gpu
