// All of a transducer but its encoder, packed for decoding. It never changes.
#pragma once

#include <optional>

#include "decode/transducer/classes.h"
#include "decode/transducer/predictor.h"

namespace rnnt::decode::transducer {

// The arguments of rnnt_transducer_model_create, all checked except the tensors.
struct ModelRecipe {
  const Tensors& tensors;
  std::optional<rnnt_predictor> callbacks;
  void* context;
  rnnt_transducer_design design;
  rnnt_options options;
};

struct Model {
  Classes classes;
  int activation;
  int rescue;              // an RNNT_RESCUE_ value
  bool is_known_to_stall;  // TDT with an LSTM, as Parakeet is
  std::vector<int32_t> suppressed;
  Layer output;
  std::optional<Layer> encoder_projection;
  std::optional<Layer> predictor_projection;
  std::unique_ptr<const Predictor> predictor;

  int joint_width() const { return output.inputs(); }
  int encoder_width() const { return encoder_projection ? encoder_projection->inputs() : joint_width(); }
  int64_t bytes() const;
};

Model pack_model(const ModelRecipe& recipe);

}  // namespace rnnt::decode::transducer
