#include "support/tiny_transducer.h"

#include <algorithm>
#include <cmath>

#include "support/catch.h"

namespace test {
namespace {

using Vector = std::vector<double>;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double activated(int activation, double x) {
  switch (activation) {
    case RNNT_ACTIVATION_TANH: return std::tanh(x);
    case RNNT_ACTIVATION_RELU: return std::max(x, 0.0);
    case RNNT_ACTIVATION_SIGMOID: return sigmoid(x);
    case RNNT_ACTIVATION_GELU: return x * std::erfc(-x / std::sqrt(2)) / 2;
    case RNNT_ACTIVATION_LEAKY_RELU: return x > 0 ? x : 0.01 * x;
    default: return x;
  }
}

// The identity if the model has no such layer.
Vector linear(const TinyTransducer& model, const std::string& prefix, const Vector& input) {
  const auto weight = model.tensors.find(prefix + "weight");
  const auto bias = model.tensors.find(prefix + "bias");
  if (weight == model.tensors.end()) return input;
  Vector output = bias != model.tensors.end() ? bias->second.values : Vector(weight->second.extents[0]);
  for (size_t i = 0; i < weight->second.values.size(); ++i) {
    output[i / input.size()] += weight->second.values[i] * input[i % input.size()];
  }
  return output;
}

std::vector<Vector> run_lstm_layer(const TinyTransducer& model, const std::string& prefix,
                                   const std::vector<Vector>& inputs) {
  const size_t units = model.tensors.at(prefix + "hidden_weight").extents[1];
  Vector hidden(units);
  Vector cells(units);
  std::vector<Vector> outputs;
  for (const Vector& input : inputs) {
    const Vector from_input = linear(model, prefix + "input_", input);
    const Vector from_hidden = linear(model, prefix + "hidden_", hidden);
    for (size_t u = 0; u < units; ++u) {
      const auto gate = [&](size_t k) { return from_input[k * units + u] + from_hidden[k * units + u]; };
      cells[u] = sigmoid(gate(1)) * cells[u] + sigmoid(gate(0)) * std::tanh(gate(2));
      hidden[u] = sigmoid(gate(3)) * std::tanh(cells[u]);
    }
    outputs.push_back(hidden);
  }
  return outputs;
}

Vector convolve(const TinyTransducer& model, const std::vector<Vector>& inputs) {
  const NamedTensor& kernel = model.tensors.at("convolution.weight");
  const int64_t outputs = kernel.extents[0];
  const int64_t group = kernel.extents[1];
  const int64_t context = kernel.extents[2];
  const int64_t groups = static_cast<int64_t>(inputs[0].size()) / group;
  Vector output = model.tensors.count("convolution.bias") != 0 ? model.tensors.at("convolution.bias").values
                                                               : Vector(outputs);
  for (int64_t i = 0; i < outputs * group * context; ++i) {
    const int64_t out = i / context / group;
    const int64_t step = static_cast<int64_t>(inputs.size()) - context + i % context;
    if (step >= 0)
      output[out] += kernel.values[i] * inputs[step][out * groups / outputs * group + i / context % group];
  }
  for (double& value : output) value = std::max(value, 0.0);
  return output;
}

void choose_lattice(Random& random, TinyTransducer& model, int lattice, int labels) {
  Tokens durations;
  if (lattice == RNNT_LATTICE_TDT)
    durations = random.pick<Tokens>({{0, 1, 2}, {1}, {3, 0, 1}, {0, 1, 2, 3, 4}});
  if (lattice == RNNT_LATTICE_MULTI_BLANK) durations = random.pick<Tokens>({{2}, {4, 2}});
  const int big_blanks = lattice == RNNT_LATTICE_MULTI_BLANK ? static_cast<int>(durations.size()) : 0;
  model.tokens = labels + 1 + big_blanks;
  model.options.lattice = lattice;
  model.options.blank = random.pick<int>({big_blanks, model.tokens - 1});
  model.options.duration_count = static_cast<int>(durations.size());
  std::copy(durations.begin(), durations.end(), model.options.durations);
}

}  // namespace

bool TinyTransducer::is_blank(int token) const {
  const int big_blanks = options.lattice == RNNT_LATTICE_MULTI_BLANK ? options.duration_count : 0;
  return token <= options.blank && token >= options.blank - big_blanks;
}

Vector TinyTransducer::predict(const Tokens& labels) const {
  const NamedTensor& embedding = tensors.at("embedding");
  const auto row = [&](int token) {
    const auto first = embedding.values.begin() + token * embedding.extents[1];
    return Vector(first, first + embedding.extents[1]);
  };
  std::vector<Vector> steps{design.starts_from_zeros != 0 ? Vector(embedding.extents[1])
                                                          : row(options.blank)};
  for (const int label : labels) steps.push_back(row(label));
  for (int k = 0; tensors.count("lstm." + std::to_string(k) + ".input_weight") != 0; ++k) {
    steps = run_lstm_layer(*this, "lstm." + std::to_string(k) + ".", steps);
  }
  return tensors.count("convolution.weight") != 0 ? convolve(*this, steps) : steps.back();
}

Vector TinyTransducer::logits(const Vector& frame, const Tokens& labels) const {
  Vector hidden = linear(*this, "encoder_projection.", frame);
  const Vector prediction = linear(*this, "predictor_projection.", predict(labels));
  for (size_t i = 0; i < hidden.size(); ++i)
    hidden[i] = activated(design.activation, hidden[i] + prediction[i]);
  return linear(*this, "output.", hidden);
}

Scoring TinyTransducer::scoring() const {
  Scoring scoring{{}, options.blank, RNNT_TOKENS_WORDS};
  for (int token = 0; token < tokens; ++token) scoring.tokens.push_back("w" + std::to_string(token));
  return scoring;
}

TinyTransducer random_transducer(Random& random, int lattice, int widest, int most_labels) {
  TinyTransducer model;
  choose_lattice(random, model, lattice, random.between(2, most_labels));
  model.design.activation = random.between(RNNT_ACTIVATION_TANH, RNNT_ACTIVATION_LEAKY_RELU);
  model.design.starts_from_zeros = random.between(0, 1);
  const auto add = [&](const std::string& name, const std::vector<int64_t>& extents, double deviation) {
    int64_t count = 1;
    for (const int64_t extent : extents) count *= extent;
    model.tensors[name] = {extents, random.normals(count, RNNT_FLOAT32, deviation)};
  };
  const auto add_linear = [&](const std::string& prefix, int64_t outputs, int64_t inputs) {
    add(prefix + "weight", {outputs, inputs}, 1.5 / std::sqrt(inputs));
    if (!random.one_in(4)) add(prefix + "bias", {outputs}, 0.3);
  };

  int64_t width = int64_t{2} * random.between(1, widest / 2);
  add("embedding", {model.tokens, width}, 1);
  if (random.one_in(2)) {
    const int64_t units = random.between(1, widest);
    for (int k = 0, layers = random.between(1, 3); k < layers; ++k, width = units) {
      add_linear("lstm." + std::to_string(k) + ".input_", 4 * units, width);
      add_linear("lstm." + std::to_string(k) + ".hidden_", 4 * units, units);
    }
  } else if (!random.one_in(4)) {
    const auto group = random.pick<int64_t>({1, 2, width});
    width *= random.between(1, 2);
    add("convolution.weight", {width, group, random.between(1, 3)}, 1 / std::sqrt(group));
    if (random.one_in(2)) add("convolution.bias", {width}, 0.3);
  }
  const int64_t joint = random.one_in(4) ? width : random.between(2, widest);
  if (joint != width) add_linear("predictor_projection.", joint, width);
  model.encoder_width = random.one_in(2) ? static_cast<int>(joint) : random.between(1, widest);
  if (model.encoder_width != joint) add_linear("encoder_projection.", joint, model.encoder_width);
  const int outputs = model.tokens + (lattice == RNNT_LATTICE_TDT ? model.options.duration_count : 0);
  add_linear("output.", outputs, joint);
  add("output.bias", {outputs}, 0.3);
  // So that blanks win about as often as labels.
  model.tensors["output.bias"].values[model.options.blank] = std::round(std::log2(model.tokens)) / 2;
  return model;
}

Rows random_frames(Random& random, const TinyTransducer& model, int frames) {
  Rows rows(frames);
  for (auto& row : rows) row = random.normals(model.encoder_width, RNNT_FLOAT32);
  return rows;
}

rnnt_status create_model(const TinyTransducer& model, rnnt_transducer_model** made,
                         const rnnt_predictor* predictor, void* context) {
  rnnt_weights* weights = nullptr;
  REQUIRE(rnnt_weights_create(&weights) == RNNT_SUCCESS);
  const Owned<rnnt_weights> owner(weights, rnnt_weights_destroy);
  for (const auto& [name, tensor] : model.tensors) {
    const rnnt_status status =
        rnnt_weights_set(weights, name.c_str(), tensor.values.data(), RNNT_FLOAT64, tensor.extents.data(),
                         static_cast<int>(tensor.extents.size()));
    if (status != RNNT_SUCCESS) return status;
  }
  return rnnt_transducer_model_create(weights, predictor, context, &model.design, &model.options, made);
}

Owned<rnnt_transducer_model> make_model(const TinyTransducer& model) {
  rnnt_transducer_model* made = nullptr;
  require_success(create_model(model, &made));
  return {made, rnnt_transducer_model_destroy};
}

std::vector<Transcripts> transduce(const std::vector<Rows>& utterances, const rnnt_transducer_model* model,
                                   const rnnt_text_scorer* scorer, const rnnt_search& search, int max_symbols,
                                   const rnnt_options& options) {
  rnnt_transducer_info info{sizeof info, 0, 0, 0, 0};
  require_success(rnnt_transducer_model_get_info(model, &info));
  Tokens lengths;
  for (const Rows& rows : utterances) lengths.push_back(static_cast<int32_t>(rows.size()));
  const rnnt_shape shape = rows_shape(static_cast<int64_t>(lengths.size()),
                                      *std::max_element(lengths.begin(), lengths.end()), info.encoder_width);
  Vector padded;
  for (size_t b = 0; b < utterances.size(); ++b) {
    for (const auto& row : utterances[b]) padded.insert(padded.end(), row.begin(), row.end());
    padded.resize((b + 1) * shape.max_frames * shape.classes, NAN);
  }
  rnnt_transcripts* made = nullptr;
  require_success(rnnt_transducer_decode(padded.data(), lengths.data(), model, scorer, &search, max_symbols,
                                         &shape, &options, &made));
  const Owned<rnnt_transcripts> owner(made, rnnt_transcripts_destroy);
  std::vector<Transcripts> results(shape.batch);
  for (int b = 0; b < shape.batch; ++b) results[b] = read_transcripts(made, b);
  return results;
}

}  // namespace test
