// The prediction network, which reads the tokens so far. It never changes; its state belongs to the search.
#pragma once

#include <memory>
#include <vector>

#include "core/edge_table.h"
#include "decode/transducer/multiplier.h"
#include "decode/transducer/weights.h"
#include "rnnt_transducer.h"

namespace rnnt::decode::transducer {

// The first step of an utterance has the token kNone, and a state of zeros.
struct PredictorStep {
  int token;
  const float* state;
  float* next_state;
  float* output;
};

class Predictor {
 public:
  virtual ~Predictor() = default;

  virtual int state_floats() const = 0;
  virtual int width() const = 0;
  virtual int64_t bytes() const = 0;

  virtual void advance(const std::vector<PredictorStep>& steps, Multiplier& multiplier) const = 0;
};

// A row for each token that can be a label. The row after them is the input of the first step.
struct Embedding {
  int labels;
  int width;
  std::vector<float> rows;

  int index(int token) const { return token == kNone ? labels : token; }
  const float* row(int token) const { return &rows[int64_t{index(token)} * width]; }
  int64_t bytes() const { return static_cast<int64_t>(rows.size() * sizeof(float)); }
};

std::unique_ptr<Predictor> lstm_predictor(WeightReader& weights, Embedding embedding, int bits,
                                          Multiplier& multiplier);
std::unique_ptr<Predictor> stateless_predictor(WeightReader& weights, Embedding embedding);
std::unique_ptr<Predictor> callback_predictor(const rnnt_predictor& table, void* context, int width);

}  // namespace rnnt::decode::transducer
