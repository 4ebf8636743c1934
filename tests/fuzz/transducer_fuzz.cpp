// Transducers of any weights, and their searches. A stream must equal the batch.
#include "rnnt_transducer.h"
#include "text.h"

using namespace fuzz;

namespace {

// Now and then a tensor is left out, or has another shape.
void draw_tensor(Draw& draw, rnnt_weights* weights, const std::string& name, std::vector<int64_t> extents) {
  if (draw.one_in(name.find("bias") != std::string::npos ? 3 : 128)) return;
  if (draw.one_in(128)) extents.resize(draw.below(5), 1);
  for (int64_t& extent : extents) extent = draw.one_in(128) ? draw.integer<int64_t>(0, 9) : extent;
  if (elements(extents) > kMostElements) return;
  const int dtype = draw.below(RNNT_BFLOAT16 + 1);
  Buffer values = draw.scores(dtype, elements(extents));
  succeeded(rnnt_weights_set(weights, name.c_str(), values.data(), dtype, extents.data(),
                             static_cast<int32_t>(extents.size())));
}

void draw_linear(Draw& draw, rnnt_weights* weights, const std::string& prefix, int64_t outputs,
                 int64_t inputs) {
  draw_tensor(draw, weights, prefix + "weight", {outputs, inputs});
  draw_tensor(draw, weights, prefix + "bias", {outputs});
}

// Gives the width of its output.
int64_t draw_predictor(Draw& draw, rnnt_weights* weights, int tokens) {
  int64_t width = 1 + draw.below(6);
  draw_tensor(draw, weights, "embedding", {tokens - draw.among({0, 0, 0, 1}), width});
  const int64_t units = 1 + draw.below(18);
  const int layers = draw.below(3);
  for (int k = 0; k < layers; ++k, width = units) {
    draw_linear(draw, weights, "lstm." + std::to_string(k) + ".input_", 4 * units, width);
    draw_linear(draw, weights, "lstm." + std::to_string(k) + ".hidden_", 4 * units, units);
  }
  if (layers == 0 && draw.one_in(2)) {
    draw_tensor(draw, weights, "convolution.weight",
                {width, draw.among<int64_t>({1, width, 2}), 1 + draw.below(3)});
  }
  return width;
}

// Its context is the width of its output, and its state one byte.
int32_t advance(void* context, int32_t count, const int32_t* tokens, const void* states, void* next,
                float* outputs) {
  const int32_t width = static_cast<const rnnt_transducer_info*>(context)->predictor_width;
  for (int i = 0; i < count; ++i) {
    const auto hash = static_cast<uint8_t>(static_cast<const uint8_t*>(states)[i] * 3 + tokens[i]);
    static_cast<uint8_t*>(next)[i] = hash;
    std::fill_n(outputs + i * width, width, static_cast<float>(hash % 5));
  }
  return 0;
}

Owned<rnnt_transducer_model> draw_model(Draw& draw, int tokens, rnnt_options& options,
                                        rnnt_transducer_info& info) {
  options.lattice = draw.among({0, 3, 1, 4, 3, 2});
  options.duration_count = options.lattice >= RNNT_LATTICE_TDT ? draw.integer(1, 3) : 0;
  for (int i = 0, duration = options.lattice == RNNT_LATTICE_TDT ? 0 : 2; i < 3; ++i, ++duration) {
    options.durations[i] = draw.integer(duration, duration + draw.among({0, 0, 3}));
  }
  rnnt_weights* weights = nullptr;
  require(succeeded(rnnt_weights_create(&weights)), "weights");
  const bool has_callbacks = draw.one_in(8);
  const int64_t predicted = has_callbacks ? 3 : draw_predictor(draw, weights, tokens);
  const int64_t joint = draw.one_in(2) ? 1 + draw.below(20) : predicted;
  if (joint != predicted) draw_linear(draw, weights, "predictor_projection.", joint, predicted);
  if (draw.one_in(2)) draw_linear(draw, weights, "encoder_projection.", joint, 1 + draw.below(9));
  const int durations = options.lattice == RNNT_LATTICE_TDT ? std::clamp(options.duration_count, 0, 3) : 0;
  draw_linear(draw, weights, "output.", tokens + durations, joint);

  auto design = draw.sized<rnnt_transducer_design>();
  design.activation = draw.integer(RNNT_ACTIVATION_TANH, RNNT_ACTIVATION_LEAKY_RELU);
  design.starts_from_zeros = draw.integer(0, 1);
  design.weight_bits = draw.among({0, 16, 8, 32});
  design.rescue = draw.integer(RNNT_RESCUE_DEFAULT, RNNT_RESCUE_OFF);
  design.blank_penalty = draw.among({0, 0, 2, -2});
  const int32_t suppressed = draw.integer(0, tokens - 1);
  design.suppress = &suppressed;
  design.suppress_count = draw.one_in(4) ? 1 : 0;
  const rnnt_predictor predictor{sizeof predictor, 1, advance};
  rnnt_transducer_model* made = nullptr;
  succeeded(rnnt_transducer_model_create(weights, has_callbacks ? &predictor : nullptr, &info, &design,
                                         &options, &made));
  rnnt_weights_destroy(weights);
  return {made, rnnt_transducer_model_destroy};
}

}  // namespace

FUZZ(bytes, size) {
  Draw draw(bytes, size);
  const int tokens = 2 + draw.below(8);
  rnnt_options options = draw.options(tokens);
  rnnt_transducer_info info{sizeof info, 0, 0, 0, 0};
  const auto model = draw_model(draw, tokens, options, info);
  if (!model) return 0;
  require(succeeded(rnnt_transducer_model_get_info(model.get(), &info)), "info");
  const auto scorer = draw_text_scorer(draw, draw_vocabulary(draw, tokens, options.blank).get());
  const rnnt_search search = draw_search(draw);
  const int max_symbols = draw.integer(1, 3);
  rnnt_shape shape = draw.shape();
  if (!draw.one_in(32)) shape.classes = info.encoder_width;
  if (!draw.one_in(8)) shape.batch = 1;
  const int64_t count = elements({shape.batch, shape.max_frames, shape.classes});
  if (std::max(count, elements({shape.batch})) > kMostElements) return 0;
  Buffer lengths = draw.integers(elements({shape.batch}), 0, elements({shape.max_frames}));
  Buffer frames = draw.scores(shape.dtype, count);

  rnnt_transcripts* transcripts = nullptr;
  if (!succeeded(rnnt_transducer_decode(frames.data(), lengths.data<int32_t>(), model.get(), scorer.get(),
                                        &search, max_symbols, &shape, &options, &transcripts))) {
    return 0;
  }
  if (shape.batch == 0) {
    rnnt_transcripts_destroy(transcripts);
    return 0;
  }
  rnnt_text_stream* stream = nullptr;
  require(succeeded(rnnt_transducer_stream_create(model.get(), scorer.get(), &search, max_symbols, &options,
                                                  &stream)),
          "create");
  require(
      stream_first(draw, stream, frames.data(), *lengths.data<int32_t>(), shape) == take_first(transcripts),
      "a stream gives the bits of the batch");
  return 0;
}
