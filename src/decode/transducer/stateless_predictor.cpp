// A predictor that sees only the last few tokens. Its state is the embeddings of all but the newest.
#include "core/failure.h"
#include "decode/transducer/predictor.h"

namespace rnnt::decode::transducer {
namespace {

class StatelessPredictor final : public Predictor {
 public:
  StatelessPredictor(WeightReader& weights, Embedding embedding)
      : embedding_(std::move(embedding)), width_(embedding_.width) {
    constexpr int64_t kAny = WeightReader::kAny;
    constexpr int kLongestContext = 64;
    if (!weights.has("convolution.weight")) return;
    const Tensor& kernel = weights.take("convolution.weight", {kAny, kAny, kAny});
    width_ = kernel.extent(0);
    group_inputs_ = kernel.extent(1);
    context_ = kernel.extent(2);
    if (embedding_.width % group_inputs_ != 0 || width_ % (embedding_.width / group_inputs_) != 0 ||
        context_ > kLongestContext) {
      fail(RNNT_INVALID_ARGUMENT,
           "the tensor \"convolution.weight\" has the shape (%d, %d, %d), but it must take embeddings of %d "
           "in "
           "whole groups, over at most %d tokens",
           width_, group_inputs_, context_, embedding_.width, kLongestContext);
    }
    kernel_ = kernel.values;
    bias_ = weights.take_bias("convolution.bias", width_);
  }

  int state_floats() const override { return (context_ - 1) * embedding_.width; }
  int width() const override { return width_; }
  int64_t bytes() const override {
    return embedding_.bytes() + static_cast<int64_t>(kernel_.size() * sizeof(float));
  }

  void advance(const std::vector<PredictorStep>& steps, Multiplier& /*multiplier*/) const override {
    const int inputs = embedding_.width;
    std::vector<float> window(int64_t{context_} * inputs);
    for (const PredictorStep& step : steps) {
      std::copy_n(embedding_.row(step.token), inputs, std::copy_n(step.state, state_floats(), window.data()));
      std::copy_n(window.data() + inputs, state_floats(), step.next_state);
      if (kernel_.empty()) {
        std::copy(window.begin(), window.end(), step.output);
      } else {
        convolve(window.data(), step.output);
      }
    }
  }

 private:
  // Released models have groups of one or four channels, so the convolution is tiny beside the projection.
  void convolve(const float* window, float* output) const {
    const int group_outputs = width_ / (embedding_.width / group_inputs_);
    const float* weight = kernel_.data();
    for (int first = 0, out = 0; out < width_; first += group_inputs_) {
      for (const int end = out + group_outputs; out < end; ++out) {
        float sum = bias_[out];
        for (int in = first; in < first + group_inputs_; ++in) {
          for (int age = 0; age < context_; ++age) sum += *weight++ * window[age * embedding_.width + in];
        }
        output[out] = max(sum, 0.0F);
      }
    }
  }

  Embedding embedding_;
  int width_;
  int group_inputs_ = 1;
  int context_ = 1;
  std::vector<float> kernel_;
  std::vector<float> bias_;
};

}  // namespace

std::unique_ptr<Predictor> stateless_predictor(WeightReader& weights, Embedding embedding) {
  return std::make_unique<StatelessPredictor>(weights, std::move(embedding));
}

}  // namespace rnnt::decode::transducer
