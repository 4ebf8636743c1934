/* Trains the output layer of a TDT model on one utterance. The fused joiner never builds the logits. */
#include <math.h>
#include <rnnt.h>
#include <stdio.h>
#include <stdlib.h>

/* The output layer has a row for each token, of which the last is the blank, then one for each duration. */
enum { T = 12, U = 3, D = 16, TOKENS = 5, DURATIONS = 3, V = TOKENS + DURATIONS };

static void check(rnnt_status status) {
  if (status == RNNT_SUCCESS) return;
  fprintf(stderr, "%s\n", rnnt_last_error());
  exit(1);
}

int main(void) {
  /* Stand-ins for the outputs of an encoder and a predictor, projected to the joiner's width. */
  float encoder[T * D], predictor[(U + 1) * D];
  for (int i = 0; i < T * D; ++i) encoder[i] = sinf((float)(i * i));
  for (int i = 0; i < (U + 1) * D; ++i) predictor[i] = cosf((float)(i * i));
  const int32_t labels[U] = {2, 0, 3}, frames = T, label_count = U;
  float weight[V * D] = {0}, bias[V] = {0}, weight_gradient[V * D], bias_gradient[V];

  const rnnt_joiner joiner = {.struct_size = sizeof joiner, .activation = RNNT_ACTIVATION_RELU, .width = D};
  const rnnt_shape shape = {
      .struct_size = sizeof shape, .batch = 1, .max_frames = T, .max_labels = U, .classes = V};
  const rnnt_options options = {.struct_size = sizeof options,
                                .blank = TOKENS - 1,
                                .lattice = RNNT_LATTICE_TDT,
                                .duration_count = DURATIONS,
                                .durations = {0, 1, 2}};

  /* `saved` passes from forward to backward; the scratch serves both. */
  size_t saved_bytes = 0, scratch_bytes = 0;
  check(rnnt_joint_sizes(&joiner, &shape, &options, &saved_bytes, &scratch_bytes));
  void* saved = malloc(saved_bytes);
  void* scratch = malloc(scratch_bytes);

  for (int step = 0; step <= 100; ++step) {
    float cost = 0;
    check(rnnt_joint_forward(encoder, predictor, weight, bias, /*seed=*/NULL, labels, &frames, &label_count,
                             /*label_offsets=*/NULL, /*band_starts=*/NULL, /*label_windows=*/NULL, &cost,
                             /*outcomes=*/NULL, /*kept_cells=*/NULL, saved, saved_bytes, scratch,
                             scratch_bytes, &joiner, &shape, &options));
    if (step % 50 == 0) printf("step %d: cost %.3f\n", step, cost);

    /* A whole model would also ask for the gradients of the encoder and the predictor. */
    check(rnnt_joint_backward(encoder, predictor, weight, bias, /*seed=*/NULL, /*encoder_gradient=*/NULL,
                              /*predictor_gradient=*/NULL, weight_gradient, bias_gradient, /*scales=*/NULL,
                              saved, saved_bytes, scratch, scratch_bytes, &joiner, &shape, &options));
    for (int i = 0; i < V * D; ++i) weight[i] -= 0.05F * weight_gradient[i];
    for (int i = 0; i < V; ++i) bias[i] -= 0.05F * bias_gradient[i];
  }
  free(scratch);
  free(saved);
  return 0;
}
