// The caller's own predictor, with its answers checked.
#include <cmath>
#include <cstring>

#include "core/failure.h"
#include "decode/transducer/predictor.h"

namespace rnnt::decode::transducer {
namespace {

class CallbackPredictor final : public Predictor {
 public:
  CallbackPredictor(const rnnt_predictor& table, void* context, int width)
      : table_(table), context_(context), width_(width) {}

  // Never 0, so that there are real pointers to copy from.
  int state_floats() const override { return table_.state_bytes / static_cast<int>(sizeof(float)) + 1; }
  int width() const override { return width_; }
  int64_t bytes() const override { return 0; }

  void advance(const std::vector<PredictorStep>& steps, Multiplier& /*multiplier*/) const override {
    const size_t count = steps.size();
    const size_t bytes = table_.state_bytes;
    std::vector<int32_t> tokens(count);
    std::vector<char> states(count * bytes + 1);
    std::vector<char> next_states(states.size());
    std::vector<float> outputs(count * width_, NAN);
    for (size_t i = 0; i < count; ++i) {
      tokens[i] = steps[i].token;
      std::memcpy(&states[i * bytes], steps[i].state, bytes);
    }
    const int32_t code = table_.advance(context_, static_cast<int32_t>(count), tokens.data(), states.data(),
                                        next_states.data(), outputs.data());
    if (code != 0) fail(RNNT_CALLBACK_FAILED, "predictor.advance returned %d", code);
    for (const float output : outputs) {
      if (!std::isfinite(output)) fail(RNNT_CALLBACK_FAILED, "predictor.advance gave the output %g", output);
    }
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(steps[i].next_state, &next_states[i * bytes], bytes);
      std::copy_n(&outputs[i * width_], width_, steps[i].output);
    }
  }

 private:
  rnnt_predictor table_;
  void* context_;
  int width_;
};

}  // namespace

std::unique_ptr<Predictor> callback_predictor(const rnnt_predictor& table, void* context, int width) {
  return std::make_unique<CallbackPredictor>(table, context, width);
}

}  // namespace rnnt::decode::transducer
