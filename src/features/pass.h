// One pass of a chain over a batch: its workspace, and the order of its steps on an engine.
#pragma once

#include "core/engine.h"
#include "features/chain.h"

namespace rnnt::features {

class Pass {
 public:
  // Carves the workspace, and writes nothing.
  Pass(const Chain& chain, FeatureBatch batch, bool for_backward, const Engine& engine, Placement placement,
       Carver& workspace);

  void forward(const float* parameters, const float* input, float* output);
  void backward(const float* parameters, const float* input, const float* output_gradients,
                float* input_gradients, float* value_gradients, bool accumulate);

 private:
  // Runs the steps before `end`. A result is kept in results_ only where is_stored_ says so.
  void run_steps(const float* parameters, const float* input, size_t end);

  const Chain& chain_;
  FeatureBatch batch_;
  const Engine& engine_;
  Placement placement_;
  int32_t* indices_;
  float* values_;
  std::vector<FeatureStep> steps_;
  std::vector<bool> is_stored_;
  std::vector<float*> results_;
  float* scratch_ = nullptr;
  int64_t scratch_dim_ = 0;
  float* gradients_[2] = {};
  double* block_sums_ = nullptr;
};

}  // namespace rnnt::features
