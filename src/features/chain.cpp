#include "features/chain.h"

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <numeric>

#include "core/failure.h"

namespace rnnt::features {
namespace {

void require_dim(const char* name, int64_t dim) {
  if (dim < 1 || dim > kMaxDim)
    fail(RNNT_INVALID_ARGUMENT, "%s is %" PRId64 "; it must be in [1, %d]", name, dim, kMaxDim);
}

// The columns, then the outputs sorted by column, then where each column's outputs begin.
std::vector<int32_t> with_inverse(const int32_t* columns, int count, int input_dim) {
  std::vector<int32_t> table(columns, columns + count);
  table.resize(2 * count + input_dim + 1);
  const auto sorted = table.begin() + count;
  const auto starts = sorted + count;
  std::iota(sorted, starts, 0);
  std::stable_sort(sorted, starts, [&](int a, int b) { return columns[a] < columns[b]; });
  for (int j = 0; j < count; ++j) ++starts[columns[j] + 1];
  std::partial_sum(starts, table.end(), starts);
  return table;
}

template <class T>
void reserve_more(std::vector<T>& items, size_t more) {
  if (items.size() + more > items.capacity()) items.reserve(2 * items.size() + more);
}

}  // namespace

void require_finite(const char* name, const float* values, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(values[i]))
      fail(RNNT_INVALID_ARGUMENT, "%s[%" PRId64 "] is %g; it must be finite", name, i, values[i]);
  }
}

Chain::Chain(int dim) : input_dim(dim) { require_dim("the input dimension", dim); }

void Chain::append(int kind, int64_t count, const int32_t* step_indices, const float* step_values,
                   float learn_rate_coef) {
  constexpr size_t kMostSteps = 1024;
  constexpr int64_t kMostColumns = 1 << 24;
  constexpr int kFarthest = 1 << 29;
  const int dim = output_dim();
  const bool has_indices = kind == RNNT_STEP_SPLICE || kind == RNNT_STEP_COPY;
  const int64_t new_dim = kind == RNNT_STEP_SPLICE ? count * dim : kind == RNNT_STEP_COPY ? count : dim;
  require_dim("the output dimension", new_dim);
  const Step step{
      kind,           dim,          static_cast<int>(new_dim), static_cast<int>(count), learn_rate_coef,
      indices.size(), values.size()};
  if (const int wanted = step.is_learned() ? dim : 0; !has_indices && count != wanted) {
    fail(RNNT_INVALID_ARGUMENT, "%s has %" PRId64 " values, but needs %d", kMarkers[kind], count, wanted);
  }
  int64_t columns = dim + new_dim;
  for (const Step& earlier : steps) columns += earlier.input_dim + earlier.output_dim;
  if (steps.size() == kMostSteps || columns > kMostColumns) {
    fail(RNNT_INVALID_ARGUMENT,
         "the transform is past the limit of %zu steps, or of %" PRId64 " dimensions in all", kMostSteps,
         kMostColumns);
  }
  for (int i = 0; has_indices && i < count; ++i) {
    const int low = kind == RNNT_STEP_COPY ? 0 : -kFarthest;
    const int high = kind == RNNT_STEP_COPY ? dim - 1 : kFarthest;
    if (step_indices[i] < low || step_indices[i] > high) {
      fail(RNNT_INVALID_ARGUMENT, "%s: indices[%d] is %d; it must be in [%d, %d]", kMarkers[kind], i,
           step_indices[i], low, high);
    }
  }
  require_finite("learn_rate_coef", &learn_rate_coef, 1);
  require_finite("values", step_values, step.is_learned() ? count : 0);

  std::vector<int32_t> table;
  if (kind == RNNT_STEP_SPLICE) table.assign(step_indices, step_indices + count);
  if (kind == RNNT_STEP_COPY) table = with_inverse(step_indices, step.count, dim);
  reserve_more(indices, table.size());
  reserve_more(values, step.is_learned() ? count : 0);
  steps.push_back(step);
  indices.insert(indices.end(), table.begin(), table.end());
  if (step.is_learned()) values.insert(values.end(), step_values, step_values + count);
}

}  // namespace rnnt::features
