// The entry points of the fused joiner and loss.
#include <algorithm>
#include <cmath>

#include "api/guard.h"
#include "api/loss_arguments.h"
#include "api/problems.h"

using namespace rnnt;
using namespace rnnt::api;

namespace {

constexpr const char* kInputNames[] = {"encoder", "predictor", "weight", "bias"};
constexpr const char* kGradientNames[] = {"encoder_gradient", "predictor_gradient", "weight_gradient",
                                          "bias_gradient"};

Joint describe_joint(const rnnt_joiner& joiner, const rnnt_shape& shape, const rnnt_options& options) {
  require_range("activation", joiner.activation, RNNT_ACTIVATION_TANH, RNNT_ACTIVATION_IDENTITY);
  require_range("width", joiner.width, 1, kMaxExtent);
  require_real_range("dropout", joiner.dropout, 0, 0.999);
  require_plain_layout(shape, "the joiner's arrays");
  require_two_arcs(options, "the joiner");
  if (options.input_kind != RNNT_LOGITS)
    fail(RNNT_UNSUPPORTED, "input_kind is %d, but a joiner makes logits", options.input_kind);
  Joint problem{};
  static_cast<Transducer&>(problem) = describe_transducer(shape, options);
  problem.width = static_cast<int>(joiner.width);
  problem.activation = joiner.activation;
  problem.drop_below = static_cast<uint32_t>(std::ldexp(joiner.dropout, 32));
  problem.keep_scale = 1 / (1 - joiner.dropout);
  problem.batch.stamp ^= stamp_of({joiner.width, joiner.activation, problem.drop_below}) << 1;
  checked_product(shape.batch * (shape.max_frames + shape.max_labels + 1), joiner.width * 8);
  return problem;
}

struct JointCall {
  rnnt_options options;
  Placement placement;
  Joint problem;
  const Engine& engine;

  JointCall(const rnnt_joiner* joiner, const rnnt_shape* shape, const rnnt_options* given)
      : options(read_options(given)),
        placement(placement_of(options)),
        problem(describe_joint(read_struct("joiner", joiner), read_shape(shape), options)),
        engine(engine_for(options)) {}

  size_t attach_saved(const void* base) {
    Carver saved = Carver::for_saved(const_cast<void*>(base));
    carve_saved(problem, saved);
    return saved.bytes();
  }

  size_t scratch_bytes(bool for_backward) const {
    Carver scratch = Carver::for_scratch(nullptr);
    engine.measure(problem, for_backward, scratch, placement);
    return scratch.bytes();
  }

  void attach(std::initializer_list<const void*> inputs, const uint32_t* seed, const void* saved,
              size_t saved_bytes, void* scratch, size_t bytes, bool for_backward) {
    const int64_t counts[] = {problem.encoder_row(problem.batch.size, 0),
                              problem.predictor_row(problem.batch.size, 0), 1, 0};
    std::copy(inputs.begin(), inputs.end(), problem.inputs);
    for (int i = 0; i < kJointInputs; ++i) {
      require_array(kInputNames[i], problem.inputs[i], counts[i], storage_bytes(problem.dtype));
      require_array(kGradientNames[i], problem.input_gradients[i], 0, storage_bytes(problem.dtype));
      if (counts[i] > 0 && problem.input_gradients[i] == problem.inputs[i]) {
        fail(RNNT_UNSUPPORTED, "%s is %s, but the joiner cannot work in place", kGradientNames[i],
             kInputNames[i]);
      }
    }
    require_array("seed", seed, problem.drop_below > 0 ? 2 : 0);
    problem.seed = problem.drop_below > 0 ? seed : nullptr;
    require_buffer("saved", saved, saved_bytes, attach_saved(nullptr), 8);
    require_buffer("scratch", scratch, bytes, scratch_bytes(for_backward), 1);
    attach_saved(saved);
    for (int i = 0; i < kJointInputs; ++i) {
      engine.require_available(
          {{kInputNames[i], problem.inputs[i]}, {kGradientNames[i], problem.input_gradients[i]}}, placement);
    }
    engine.require_available({{"seed", problem.seed}, {"kept_cells", problem.kept_cells}}, placement);
  }
};

}  // namespace

RNNT_EXPORT rnnt_status rnnt_joint_sizes(const rnnt_joiner* joiner, const rnnt_shape* shape,
                                         const rnnt_options* options, size_t* saved_bytes,
                                         size_t* scratch_bytes) {
  return guarded([&] {
    require_array("saved_bytes", saved_bytes, 1);
    require_array("scratch_bytes", scratch_bytes, 1);
    JointCall call(joiner, shape, options);
    const size_t scratch = std::max(call.scratch_bytes(false), call.scratch_bytes(true));
    *saved_bytes = call.attach_saved(nullptr);
    *scratch_bytes = scratch;
  });
}

RNNT_EXPORT rnnt_status rnnt_joint_forward(const void* encoder, const void* predictor, const void* weight,
                                           const void* bias, const uint32_t* seed, const int32_t* labels,
                                           const int32_t* input_lengths, const int32_t* label_lengths,
                                           const int64_t* label_offsets, const int32_t* band_starts,
                                           const int32_t* label_windows, void* costs, int32_t* outcomes,
                                           int32_t* kept_cells, void* saved, size_t saved_bytes,
                                           void* scratch, size_t scratch_bytes, const rnnt_joiner* joiner,
                                           const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    JointCall call(joiner, shape, options);
    Joint& problem = call.problem;
    const Transcripts given{labels,  input_lengths, label_lengths, label_offsets,
                            nullptr, band_starts,   label_windows};
    require_array("kept_cells", kept_cells, 0);
    problem.kept_cells = kept_cells;
    problem.label_windows = label_windows;
    attach_results(problem, costs, outcomes);
    check_transcripts(problem.batch, given, call.options.loc == RNNT_CPU);
    call.attach({encoder, predictor, weight, bias}, seed, saved, saved_bytes, scratch, scratch_bytes, false);
    require_reachable(call.engine, problem, given, saved, scratch, call.placement);
    if (problem.batch.size > 0)
      call.engine.forward(problem, given, Carver::for_scratch(scratch), call.placement);
  });
}

RNNT_EXPORT rnnt_status rnnt_joint_backward(const void* encoder, const void* predictor, const void* weight,
                                            const void* bias, const uint32_t* seed, void* encoder_gradient,
                                            void* predictor_gradient, void* weight_gradient,
                                            void* bias_gradient, const void* scales, const void* saved,
                                            size_t saved_bytes, void* scratch, size_t scratch_bytes,
                                            const rnnt_joiner* joiner, const rnnt_shape* shape,
                                            const rnnt_options* options) {
  return guarded([&] {
    JointCall call(joiner, shape, options);
    Joint& problem = call.problem;
    const auto gradients = {encoder_gradient, predictor_gradient, weight_gradient, bias_gradient};
    std::copy(gradients.begin(), gradients.end(), problem.input_gradients);
    require_array("scales", scales, 0, real_bytes(problem.dtype));
    problem.scales = scales;
    call.attach({encoder, predictor, weight, bias}, seed, saved, saved_bytes, scratch, scratch_bytes, true);
    if (call.options.loc == RNNT_CPU) check_saved(problem.batch);
    require_reachable(call.engine, problem, {}, saved, scratch, call.placement);
    call.engine.backward(problem, Carver::for_scratch(scratch), call.placement);
  });
}
