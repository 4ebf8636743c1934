#include "api/problems.h"

#include <algorithm>
#include <cmath>

#include "api/loss_arguments.h"

namespace rnnt::api {
namespace {

void require_plain_layout(const rnnt_shape& shape, const char* arrays) {
  const auto is_set = [](const int64_t(&strides)[3]) { return std::count(strides, strides + 3, 0) < 3; };
  if (shape.total_rows > 0 || is_set(shape.strides) || is_set(shape.gradient_strides)) {
    fail(RNNT_UNSUPPORTED, "total_rows or strides is set, but %s must be padded and in C order", arrays);
  }
}

void describe_durations(Transducer& problem, const rnnt_options& options) {
  const int count = problem.duration_count = options.duration_count;
  // Big blanks count down from the blank, so their classes are in the reverse order of their durations.
  const bool reversed = problem.batch.big_blanks > 0;
  check_durations(options, kMaxExtent);
  for (int i = 0; i < count; ++i) problem.durations[reversed ? count - 1 - i : i] = options.durations[i];
  problem.sigma = options.sigma;
}

Transducer describe_transducer(const Request& request) {
  const rnnt_shape& shape = request.shape;
  const rnnt_options& options = request.options;
  if (shape.total_rows > 0 && shape.band_width > 0) {
    fail(RNNT_UNSUPPORTED, "total_rows and band_width are both set, but pruned logits cannot be packed");
  }
  Transducer problem{};
  const int64_t width = shape.band_width > 0 ? shape.band_width : shape.max_labels + 1;
  static_cast<Loss&>(problem) = describe_loss(shape, options, width);
  problem.kind = kind_of(options);
  if (problem.batch.pruned) require_two_arcs(problem.kind, "band_width");
  if (problem.batch.unlabelled) require_two_arcs(problem.kind, "arc scores");
  problem.label_weight = 1 + options.fastemit_lambda;
  problem.delay_penalty = options.delay_penalty;
  describe_durations(problem, options);
  return problem;
}

Ctc describe_ctc(const Request& request) {
  const rnnt_options& options = request.options;
  const auto refuse = [](const char* name, auto value) {
    if (value != 0)
      fail(RNNT_UNSUPPORTED, "%s is %g, but it is only for transducers", name, static_cast<double>(value));
  };
  refuse("total_rows", request.shape.total_rows);
  refuse("band_width", request.shape.band_width);
  refuse("fastemit_lambda", options.fastemit_lambda);
  refuse("delay_penalty", options.delay_penalty);
  refuse("lattice", options.lattice);
  refuse("input_kind", options.input_kind == RNNT_ARC_SCORES ? options.input_kind : 0);
  return {describe_loss(request.shape, options, 1), nullptr, nullptr, false, 0};
}

// The element type of an alignment's real results. It refuses a GPU first, so that the message is the same on
// a machine without one.
RealResults alignment_results(const Request& request) {
  if (request.options.loc != RNNT_CPU) refuse_gpu_alignment();
  return {nullptr, real_bytes(request.from_table ? request.shape.dtype : RNNT_FLOAT64)};
}

}  // namespace

Request read_request(const rnnt_shape* shape, const rnnt_options* options, const rnnt_joiner* joiner) {
  const rnnt_options checked = read_options(options);
  return {read_shape(shape), checked, joiner, false};
}

Problem transducer_loss(const Request& request) { return describe_transducer(request); }

// The posteriors are minus the plain gradient of the arc scores.
Problem bare_lattice(const Request& request) {
  if (request.options.input_kind != RNNT_ARC_SCORES)
    fail(RNNT_INVALID_ARGUMENT, "input_kind is %d, not RNNT_ARC_SCORES", request.options.input_kind);
  Transducer problem = describe_transducer(request);
  problem.negated = true;
  problem.label_weight = 1;
  problem.clamp = 0;
  return problem;
}

Problem ctc_loss(const Request& request) { return describe_ctc(request); }

Problem checked_ctc_loss(const Request& request) {
  Ctc problem = describe_ctc(request);
  problem.checks_rows = true;
  problem.log_classes = std::log(static_cast<float>(problem.batch.classes));
  return problem;
}

Problem joint_loss(const Request& request) {
  const rnnt_joiner joiner = read_struct("joiner", request.joiner);
  const rnnt_shape& shape = request.shape;
  require_range("activation", joiner.activation, RNNT_ACTIVATION_TANH, RNNT_ACTIVATION_LEAKY_RELU);
  require_range("width", joiner.width, 1, kMaxExtent);
  require_real_range("dropout", joiner.dropout, 0, 0.999);
  require_range("every_row", joiner.every_row, 0, 1);
  require_range("allow_tf32", joiner.allow_tf32, 0, 1);
  require_plain_layout(shape, "the joiner's arrays");
  if (request.options.input_kind != RNNT_LOGITS)
    fail(RNNT_UNSUPPORTED, "input_kind is %d, but a joiner makes logits", request.options.input_kind);
  Joint problem{};
  static_cast<Transducer&>(problem) = describe_transducer(request);
  problem.width = static_cast<int>(joiner.width);
  problem.activation = joiner.activation;
  problem.every_row = joiner.every_row != 0;
  problem.allow_tf32 = joiner.allow_tf32 != 0;
  problem.drop_below = static_cast<uint32_t>(std::ldexp(joiner.dropout, 32));
  problem.keep_scale = 1 / (1 - joiner.dropout);
  checked_product(shape.batch * (shape.max_frames + shape.max_labels + 1), joiner.width * 8);
  return problem;
}

Problem ctc_alignment(const Request& request) {
  const RealResults reals = alignment_results(request);
  return CtcAlignment{describe_ctc(request), reals, reals, reals, nullptr, nullptr};
}

Problem transducer_alignment(const Request& request) {
  const RealResults reals = alignment_results(request);
  return TransducerAlignment{describe_transducer(request), reals, {nullptr, nullptr, reals}};
}

Problem joint_alignment(const Request& request) {
  const RealResults reals = alignment_results(request);
  JointAlignment problem{std::get<Joint>(joint_loss(request)), reals, {nullptr, nullptr, reals}};
  if (problem.drop_below > 0) fail(RNNT_UNSUPPORTED, "dropout is set, but it is only for training");
  // In the constrained lattice a label also pays the blank of a cell that its path does not visit, so the
  // bounds cannot prove a path best.
  if (problem.kind.label_pays_blank) problem.every_row = true;
  return problem;
}

Problem band_choice(const Request& request) {
  rnnt_shape full = request.shape;
  full.band_width = 0;
  require_range("band_width", request.shape.band_width, 1, kMaxExtent);
  require_range("dtype of posteriors", full.dtype, RNNT_FLOAT32, RNNT_FLOAT64);
  require_range("classes of posteriors", full.classes, 2, 2);
  const LatticeKind& kind = kind_of(request.options);
  require_two_arcs(kind, "choosing bands");
  require_plain_layout(full, "posteriors");
  Pruning problem{};
  problem.batch = describe_loss(full, request.options, full.max_labels + 1).batch;
  problem.dtype = full.dtype;
  problem.width = static_cast<int>(request.shape.band_width);
  problem.steepest = kind.label_keeps_frame ? problem.width - 1 : 1;
  return problem;
}

}  // namespace rnnt::api
