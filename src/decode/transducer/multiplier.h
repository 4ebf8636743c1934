// Multiplies some rows by a layer, in one pass over its weights. Threads share the layer's panels of columns.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/dispatch.h"
#include "decode/transducer/layer.h"
#include "threads/cancellation.h"
#include "threads/team.h"

namespace rnnt::decode::transducer {

// For one thread at a time, as it keeps its scratch from pass to pass.
class Multiplier {
 public:
  Multiplier(int num_threads, int max_kernels)
      : num_threads_(num_threads), kernels_(*cpu::choose_kernels(max_kernels).kernels) {}

  const cpu::KernelSet& kernels() const { return kernels_; }

  // Multiplications stop once cancellation is requested. `cancellation` must outlive them.
  void watch(threads::Cancellation* cancellation) { cancellation_ = cancellation; }

  // For `work` in elements, as threads::Team counts it.
  threads::Team team(int64_t work) const { return {num_threads_, work, cancellation_}; }

  // read(row, inputs) writes a row's inputs. use(row, panel, sums) gets kPanelColumns of its outputs, which
  // it may change. Both run on any thread.
  template <class Read, class Use>
  void multiply(const Layer& layer, int rows, const Read& read, const Use& use) {
    const int inputs = layer.inputs();
    const auto count = static_cast<int>(ceil_div(rows, cpu::kDenseRows));
    if (static_cast<int>(tiles_.size()) < count) tiles_.resize(count);
    for (int i = 0; i < count; ++i) {
      // Tiles of about equal size, since a tile of a single row is the least efficient.
      const int first = rows * i / count;
      tiles_[i].prepare(first, rows * (i + 1) / count - first, inputs);
    }
    const threads::Team threads = team(int64_t{rows} * inputs * layer.outputs() / kProductsPerElement);
    threads.for_each(count, [&](int64_t i, int /*thread*/) {
      Tile& tile = tiles_[i];
      for (int r = 0; r < tile.rows; ++r) read(tile.first_row + r, &tile.given[int64_t{r} * inputs]);
      tile.drop_zeros(inputs);
    });
    threads.for_each(layer.panels(), [&](int64_t panel, int /*thread*/) {
      alignas(64) float sums[cpu::kDenseRows][cpu::kPanelColumns];
      for (int i = 0; i < count; ++i) {
        const Tile& tile = tiles_[i];
        kernels_.dense_product(layer.panel(panel),
                               {tile.rows, tile.count, tile.kept.data(), tile.values.data()}, sums[0]);
        for (int r = 0; r < tile.rows; ++r) use(tile.first_row + r, static_cast<int>(panel), sums[r]);
      }
    });
  }

  // The same, with each row's outputs written to output_of(row).
  template <class Read, class OutputOf>
  void multiply_into(const Layer& layer, int rows, const Read& read, const OutputOf& output_of) {
    multiply(layer, rows, read, [&](int row, int panel, const float* sums) {
      const int first = panel * cpu::kPanelColumns;
      std::copy_n(sums, min(cpu::kPanelColumns, layer.outputs() - first), output_of(row) + first);
    });
  }

 private:
  static constexpr int kProductsPerElement = 6;

  struct Tile {
    int first_row = 0;
    int rows = 0;
    int count = 0;
    std::vector<float> given;   // (rows, inputs)
    std::vector<int32_t> kept;  // the `count` inputs that are not 0 in every row
    std::vector<float> values;  // (count, rows)

    void prepare(int first, int row_count, int inputs);
    void drop_zeros(int inputs);
  };

  int num_threads_;
  const cpu::KernelSet& kernels_;
  threads::Cancellation* cancellation_ = nullptr;
  std::vector<Tile> tiles_;
};

}  // namespace rnnt::decode::transducer
