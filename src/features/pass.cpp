#include "features/pass.h"

#include <algorithm>

namespace rnnt::features {

Pass::Pass(const Chain& chain, FeatureBatch batch, bool for_backward, const Engine& engine,
           Placement placement, Carver& workspace)
    : chain_(chain),
      batch_(batch),
      engine_(engine),
      placement_(placement),
      indices_(workspace.take<int32_t>(static_cast<int64_t>(chain.indices.size()))),
      values_(workspace.take<float>(static_cast<int64_t>(chain.values.size()))) {
  const int threads = for_backward ? 0 : engine.fusing_threads(placement);
  int64_t widest_between = 0;
  int64_t widest_learned = 0;
  for (size_t i = 0; i < chain.steps.size(); ++i) {
    const Step& step = chain.steps[i];
    const bool is_last = i + 1 == chain.steps.size();
    const int64_t elements = checked_product(batch.frames(), step.output_dim);
    is_stored_.push_back(is_last || threads == 0 || chain.steps[i + 1].kind == RNNT_STEP_SPLICE);
    results_.push_back(workspace.take<float>(is_stored_.back() && !is_last ? elements : 0));
    widest_between = std::max<int64_t>(widest_between, is_last ? 0 : step.output_dim);
    widest_learned = std::max<int64_t>(widest_learned, step.is_learned() ? step.count : 0);
  }
  // The threads' frames lie a page apart, or one core's prefetcher steals the lines that its neighbour is
  // writing.
  scratch_dim_ = ceil_div(widest_between, 16) * 16 + 1024;
  scratch_ = workspace.take<float>(scratch_dim_ * 2 * threads);
  if (!for_backward) return;
  for (float*& gradients : gradients_) gradients = workspace.take<float>(batch.frames() * widest_between);
  block_sums_ = workspace.take<double>(ceil_div(batch.frames(), StepBackward::kBlockFrames) * widest_learned);
}

void Pass::run_steps(const float* parameters, const float* input, size_t end) {
  for (const Step& step : chain_.steps) {
    const float* values = (parameters != nullptr ? parameters : values_) + step.first_value;
    steps_.push_back(
        {step.kind, step.input_dim, step.output_dim, step.count, indices_ + step.first_index, values});
  }
  engine_.upload(indices_, chain_.indices.data(), chain_.indices.size() * sizeof(int32_t), placement_);
  if (parameters == nullptr)
    engine_.upload(values_, chain_.values.data(), chain_.values.size() * sizeof(float), placement_);
  for (size_t first = 0, last = 0; last < end; ++last) {
    if (!is_stored_[last]) continue;
    engine_.forward(StepRun{&steps_[first], static_cast<int>(last + 1 - first), batch_, input, results_[last],
                            scratch_, scratch_dim_},
                    placement_);
    input = results_[last];
    first = last + 1;
  }
}

void Pass::forward(const float* parameters, const float* input, float* output) {
  results_.back() = output;
  run_steps(parameters, input, results_.size());
}

void Pass::backward(const float* parameters, const float* input, const float* output_gradients,
                    float* input_gradients, float* value_gradients, bool accumulate) {
  // Only these steps read their input again.
  size_t end = 0;
  for (size_t i = 0; i < chain_.steps.size(); ++i) {
    const int kind = chain_.steps[i].kind;
    if (kind == RNNT_STEP_LENGTH_NORM || (kind == RNNT_STEP_RESCALE && value_gradients != nullptr)) end = i;
  }
  run_steps(parameters, input, end);
  for (size_t i = steps_.size(); i-- > 0;) {
    float* gradients = output_gradients == gradients_[0] ? gradients_[1] : gradients_[0];
    // A shift passes its gradients on as they are.
    if (steps_[i].kind == RNNT_STEP_ADD_SHIFT) gradients = nullptr;
    if (i == 0) gradients = input_gradients;
    float* of_values = steps_[i].is_learned() && value_gradients != nullptr
                           ? value_gradients + chain_.steps[i].first_value
                           : nullptr;
    engine_.backward(StepBackward{steps_[i], batch_, i == 0 ? input : results_[i - 1], output_gradients,
                                  gradients, of_values, block_sums_, accumulate && i == 0, accumulate},
                     placement_);
    if (gradients != nullptr) output_gradients = gradients;
  }
}

}  // namespace rnnt::features
