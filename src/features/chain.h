// A chain of feature transforms, as the host keeps it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rnnt_features.h"

namespace rnnt::features {

constexpr int kMaxDim = 1 << 20;

// In the order of the RNNT_STEP_ values.
constexpr const char* kMarkers[] = {"<Splice>", "<Copy>", "<LengthNormComponent>", "<AddShift>", "<Rescale>"};

struct Step {
  int kind;
  int input_dim;
  int output_dim;
  int count;
  float learn_rate_coef;
  size_t first_index;
  size_t first_value;

  bool is_learned() const { return kind >= RNNT_STEP_ADD_SHIFT; }
};

struct Chain {
  int input_dim;
  std::vector<Step> steps;
  std::vector<int32_t> indices;  // of all steps, as FeatureStep wants them
  std::vector<float> values;

  explicit Chain(int dim);

  int output_dim() const { return steps.empty() ? input_dim : steps.back().output_dim; }

  // Changes nothing if it fails.
  void append(int kind, int64_t count, const int32_t* step_indices, const float* step_values,
              float learn_rate_coef);
};

void require_finite(const char* name, const float* values, int64_t count);

// A model or a prototype.
Chain read_kaldi(std::string_view bytes);
std::string write_kaldi(const Chain& chain, bool binary);
std::string summarise(const Chain& chain);

}  // namespace rnnt::features
