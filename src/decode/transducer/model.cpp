#include "decode/transducer/model.h"

#include "core/failure.h"

namespace rnnt::decode::transducer {
namespace {

constexpr int64_t kAny = WeightReader::kAny;

Layer linear(const Tensor& weight, const std::vector<float>& bias, int bits) {
  return {weight.extent(0), weight.extent(1), bits, [&](int output, float* to) {
            std::copy_n(weight.row(output), weight.extent(1), to);
            return bias[output];
          }};
}

std::optional<Layer> take_projection(WeightReader& weights, const std::string& name, const Extents& extents,
                                     int bits) {
  if (!weights.has(name + ".weight") && !weights.has(name + ".bias")) return {};
  const Tensor& weight = weights.take(name + ".weight", extents);
  return linear(weight, weights.take_bias(name + ".bias", weight.extent(0)), bits);
}

Classes classes_of(int outputs, const rnnt_options& options) {
  const LatticeKind& kind = kLatticeKinds[options.lattice];
  Classes classes{kind,
                  outputs - (kind.has_duration_softmax() ? options.duration_count : 0),
                  options.blank,
                  {options.durations, options.durations + options.duration_count}};
  if (classes.blank < classes.big_blanks() || classes.blank >= classes.tokens) {
    fail(RNNT_INVALID_ARGUMENT,
         "blank is %d, but the tensor \"output.weight\" has %d rows, which with %d durations puts it in [%d, "
         "%d]",
         classes.blank, outputs, options.duration_count, classes.big_blanks(), classes.tokens - 1);
  }
  return classes;
}

// The output layer's bias, which also holds the blank penalty and masks the suppressed classes.
std::vector<float> take_output_bias(WeightReader& weights, int outputs, const Classes& classes,
                                    const rnnt_transducer_design& design) {
  std::vector<float> bias = weights.take_bias("output.bias", outputs);
  for (int blank = classes.blank - classes.big_blanks(); blank <= classes.blank; ++blank)
    bias[blank] -= static_cast<float>(design.blank_penalty);
  for (int i = 0; i < design.suppress_count; ++i) {
    const int token = design.suppress[i];
    if (token < 0 || token >= classes.tokens || classes.is_blank(token)) {
      fail(RNNT_INVALID_ARGUMENT, "suppress[%d] is %d; it must be in [0, %d), and not a blank", i, token,
           classes.tokens);
    }
    bias[token] = static_cast<float>(-kInfinity);
  }
  return bias;
}

bool has_lstm(const WeightReader& weights) {
  return weights.has("lstm.0.input_weight") || weights.has("lstm.0.hidden_weight");
}

Embedding take_embedding(WeightReader& weights, const Classes& classes, bool starts_from_zeros) {
  const Tensor& given = weights.take("embedding", {kAny, kAny});
  const int width = given.extent(1);
  const bool ends_with_blank = classes.blank == classes.tokens - 1;
  const int labels = ends_with_blank ? classes.blank - classes.big_blanks() : classes.tokens;
  const int fewest = starts_from_zeros ? labels : classes.tokens;
  if (given.extent(0) < fewest || given.extent(0) > classes.tokens) {
    fail(RNNT_INVALID_ARGUMENT,
         R"(the tensor "embedding" has %d rows, but "output.weight" has %d tokens; are the durations right?)",
         given.extent(0), classes.tokens);
  }
  Embedding embedding{labels, width, std::vector<float>(int64_t{labels + 1} * width)};
  float* first_input = std::copy(given.row(0), given.row(labels), embedding.rows.data());
  if (!starts_from_zeros) std::copy_n(given.row(classes.blank), width, first_input);
  return embedding;
}

std::unique_ptr<Predictor> take_predictor(WeightReader& weights, const ModelRecipe& recipe,
                                          const Classes& classes, int joint_width) {
  if (recipe.callbacks) {
    const char* projection = "predictor_projection.weight";
    const int width =
        weights.has(projection) ? weights.take(projection, {kAny, kAny}).extent(1) : joint_width;
    return callback_predictor(*recipe.callbacks, recipe.context, width);
  }
  Embedding embedding = take_embedding(weights, classes, recipe.design.starts_from_zeros != 0);
  if (!has_lstm(weights)) return stateless_predictor(weights, std::move(embedding));
  threads::Cancellation cancellation;
  Multiplier multiplier(recipe.options.num_threads, recipe.options.max_kernels);
  multiplier.watch(&cancellation);
  return lstm_predictor(weights, std::move(embedding), recipe.design.weight_bits, multiplier);
}

}  // namespace

int64_t Model::bytes() const {
  return output.bytes() + predictor->bytes() + (encoder_projection ? encoder_projection->bytes() : 0) +
         (predictor_projection ? predictor_projection->bytes() : 0);
}

Model pack_model(const ModelRecipe& recipe) {
  WeightReader weights(recipe.tensors);
  const int bits = recipe.design.weight_bits;
  const Tensor& output = weights.take("output.weight", {kAny, kAny});
  const int width = output.extent(1);
  const Classes classes = classes_of(output.extent(0), recipe.options);
  const std::vector<float> bias = take_output_bias(weights, output.extent(0), classes, recipe.design);
  const bool is_known_to_stall = classes.kind.has_duration_softmax() && has_lstm(weights);
  Model model{classes,
              recipe.design.activation,
              recipe.design.rescue,
              is_known_to_stall,
              {recipe.design.suppress, recipe.design.suppress + recipe.design.suppress_count},
              linear(output, bias, bits),
              {},
              {},
              {}};
  model.encoder_projection = take_projection(weights, "encoder_projection", {width, kAny}, bits);
  model.predictor = take_predictor(weights, recipe, model.classes, width);
  const int predicted = model.predictor->width();
  model.predictor_projection = take_projection(weights, "predictor_projection", {width, predicted}, bits);
  if (!model.predictor_projection && predicted != width) {
    fail(RNNT_INVALID_ARGUMENT,
         "the tensor \"predictor_projection.weight\" is missing: the predictor gives %d numbers, and "
         "\"output.weight\" takes %d",
         predicted, width);
  }
  weights.require_all_taken();
  return model;
}

}  // namespace rnnt::decode::transducer
