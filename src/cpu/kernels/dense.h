// What the kernels of a transducer's decoder work on: a few rows of input times a large, packed matrix.
//
// Such a product is bound by memory, so the matrix is stored in the order in which it is read: in panels of
// kPanelColumns outputs, each holding the weights of the first input, then those of the second, and so on.
// An input that is 0, as half are after ReLU, then saves whole cache lines.
#pragma once

#include <cstdint>

namespace rnnt::cpu {

constexpr int kPanelColumns = 64;
constexpr int kDenseRows = 6;

// How many inputs ahead the kernel prefetches weights.
constexpr int kDenseLookAhead = 12;

// An LSTM's panel holds its four gates for so many units.
constexpr int kLstmUnits = kPanelColumns / 4;

struct DensePanel {
  const void* weights;  // (inputs, kPanelColumns)
  int bits;             // 32 for floats; else signed integers
  const float* scales;  // (kPanelColumns): what each sum is multiplied by
  const float* biases;  // (kPanelColumns)
};

// At most kDenseRows rows, without the inputs that are 0 in all of them.
struct DenseTile {
  int rows;
  int count;
  const int32_t* inputs;  // (count + kDenseLookAhead), rising; the extra ones are any valid input
  const float* values;    // (count, rows)
};

// `sums` is (rows, kPanelColumns). Each adds its terms in the order of the inputs, so its bits do not depend
// on the other rows.
using DenseProduct = void(const DensePanel& panel, const DenseTile& tile, float* sums);

// One panel's gates, for one row.
using LstmUnits = void(const float* gates, const float* cells, float* next_cells, float* hidden);

using JoinRows = void(const float* frame, const float* prediction, int count, int activation, float* to);

// False if the row holds NaN or an infinity, or overflows.
using RowAsFloats = bool(const void* row, int dtype, int64_t count, float* to);

}  // namespace rnnt::cpu
