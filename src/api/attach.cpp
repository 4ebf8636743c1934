#include "api/attach.h"

#include "api/loss_arguments.h"
#include "api/transcripts.h"

namespace rnnt::api {
namespace {

constexpr int64_t kOptional = Arrays::kOptional;

void attach_logits(Loss& loss, Arrays& arrays) {
  loss.logits = arrays.take(Array::kLogits, loss.batch.cells, storage_bytes(loss.dtype));
}

void attach_scales(Loss& loss, Arrays& arrays) {
  loss.scales = arrays.take(Array::kScales, kOptional, real_bytes(loss.dtype));
}

void attach_gradients(Loss& loss, Arrays& arrays) {
  loss.gradients = arrays.take(Array::kGradients, loss.batch.cells, storage_bytes(loss.dtype));
  attach_scales(loss, arrays);
  check_gradient_rows(loss);
}

void attach_costs(Loss& loss, Arrays& arrays) {
  const int64_t count = loss.gradients != nullptr ? kOptional : loss.batch.size;
  loss.costs = arrays.take(Array::kCosts, count, real_bytes(loss.dtype));
  loss.outcomes = arrays.take<int32_t>(Array::kOutcomes, kOptional);
}

// The arrays of a loss that is computed from logits.
void attach_rows_and_costs(Loss& loss, Arrays& arrays) {
  attach_logits(loss, arrays);
  if (arrays.has(Array::kGradients)) attach_gradients(loss, arrays);
  // Saved state is for a backward pass to come.
  loss.wants_posteriors =
      arrays.has(Array::kGradients) || arrays.has(Array::kSaved) || arrays.has(Array::kPosteriors);
  attach_costs(loss, arrays);
}

Transcripts attach_transcripts(Transducer& problem, Arrays& arrays) {
  const Transcripts given = take_transcripts(problem.batch, arrays);
  problem.arc_offsets = arrays.take(Array::kArcOffsets, kOptional, real_bytes(problem.dtype));
  problem.label_windows = given.label_windows;
  return given;
}

void attach_reals(RealResults& results, Arrays& arrays, Array array, int64_t count) {
  results.data = arrays.take(array, count, results.element_bytes);
}

template <class Alignment>
void attach_scores(Alignment& problem, Arrays& arrays) {
  attach_reals(problem.scores, arrays, Array::kScores, problem.batch.size);
  problem.outcomes = arrays.take<int32_t>(Array::kOutcomes, kOptional);
}

void attach_label_results(LabelResults& results, Arrays& arrays) {
  results.frames = arrays.take<int32_t>(Array::kLabelFrames, kOptional);
  results.durations = arrays.take<int32_t>(Array::kLabelDurations, kOptional);
  attach_reals(results.confidences, arrays, Array::kConfidences, kOptional);
}

// The four inputs, and the gradients of those that have been given one.
void attach_joiner(Joint& problem, Arrays& arrays) {
  struct Input {
    Array values;
    Array gradient;
    int64_t count;
  };
  const int batch = problem.batch.size;
  const Input inputs[kJointInputs] = {
      {Array::kEncoder, Array::kEncoderGradient, problem.encoder_row(batch, 0)},
      {Array::kPredictor, Array::kPredictorGradient, problem.predictor_row(batch, 0)},
      {Array::kWeight, Array::kWeightGradient, int64_t{problem.batch.classes} * problem.width},
      {Array::kBias, Array::kBiasGradient, kOptional}};
  for (int i = 0; i < kJointInputs; ++i) {
    const Input& input = inputs[i];
    problem.inputs[i] = arrays.take(input.values, input.count, storage_bytes(problem.dtype));
    problem.input_gradients[i] = arrays.take(input.gradient, kOptional, storage_bytes(problem.dtype));
    if (input.count > 0 && problem.input_gradients[i] == problem.inputs[i]) {
      fail(RNNT_UNSUPPORTED, "%s is %s, but the joiner cannot work in place", name_of(input.gradient),
           name_of(input.values));
    }
  }
  if (problem.drop_below > 0) problem.batch.seed = arrays.take<uint32_t>(Array::kSeed, 2);
}

}  // namespace

Transcripts attach_forward(Transducer& problem, Arrays& arrays) {
  attach_rows_and_costs(problem, arrays);
  return attach_transcripts(problem, arrays);
}

Transcripts attach_forward(Ctc& problem, Arrays& arrays) {
  attach_rows_and_costs(problem, arrays);
  return take_transcripts(problem.batch, arrays);
}

Transcripts attach_forward(Joint& problem, Arrays& arrays) {
  attach_joiner(problem, arrays);
  attach_costs(problem, arrays);
  problem.kept_cells = arrays.take<int32_t>(Array::kKeptCells, kOptional);
  problem.full_rows = arrays.take<int32_t>(Array::kFullRows, kOptional);
  return attach_transcripts(problem, arrays);
}

Transcripts attach_forward(CtcAlignment& problem, Arrays& arrays) {
  attach_logits(problem, arrays);
  attach_scores(problem, arrays);
  attach_reals(problem.frame_scores, arrays, Array::kFrameScores, kOptional);
  attach_reals(problem.confidences, arrays, Array::kConfidences, kOptional);
  problem.paths = arrays.take<int32_t>(Array::kPaths, kOptional);
  problem.spans = arrays.take<int32_t>(Array::kSpans, kOptional);
  return take_transcripts(problem.batch, arrays);
}

Transcripts attach_forward(TransducerAlignment& problem, Arrays& arrays) {
  attach_logits(problem, arrays);
  attach_scores(problem, arrays);
  attach_label_results(problem.of_labels, arrays);
  return attach_transcripts(problem, arrays);
}

Transcripts attach_forward(JointAlignment& problem, Arrays& arrays) {
  attach_joiner(problem, arrays);
  attach_scores(problem, arrays);
  attach_label_results(problem.of_labels, arrays);
  problem.full_rows = arrays.take<int32_t>(Array::kFullRows, kOptional);
  return attach_transcripts(problem, arrays);
}

Transcripts attach_forward(Pruning& problem, Arrays& arrays) {
  const Batch& batch = problem.batch;
  problem.posteriors = arrays.take(Array::kPosteriors, batch.cells, real_bytes(problem.dtype));
  problem.input_lengths = arrays.take<int32_t>(Array::kInputLengths, batch.size);
  problem.label_lengths = arrays.take<int32_t>(Array::kLabelLengths, batch.size);
  problem.band_starts = arrays.take<int32_t>(Array::kBandStarts, batch.cells);
  return {nullptr, problem.input_lengths, problem.label_lengths, nullptr};
}

void attach_backward(Loss& problem, Arrays& arrays) {
  attach_logits(problem, arrays);
  if (arrays.has(Array::kOffsetGradient) && !arrays.has(Array::kGradients))
    return attach_scales(problem, arrays);
  attach_gradients(problem, arrays);
}

void attach_backward(Joint& problem, Arrays& arrays) {
  attach_joiner(problem, arrays);
  attach_scales(problem, arrays);
}

}  // namespace rnnt::api
