/* The RNN-T loss and gradient of one utterance: two frames, one label, three classes. */
#include <rnnt.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const float logits[2][2][3] = {{{0}}}; /* (T, U + 1, V) */
  const int32_t labels[] = {1};
  const int32_t input_lengths[] = {2};
  const int32_t label_lengths[] = {1};
  float gradients[2][2][3];
  float cost = 0;

  const rnnt_shape shape = {
      .struct_size = sizeof shape, .batch = 1, .max_frames = 2, .max_labels = 1, .classes = 3};
  const rnnt_options options = {.struct_size = sizeof options, .loc = RNNT_CPU, .blank = 0};

  size_t bytes = 0;
  rnnt_status status = get_workspace_size(&shape, &options, &bytes);
  if (status == RNNT_SUCCESS) {
    void* workspace = malloc(bytes);
    status = compute_rnnt_loss(logits, gradients, labels, input_lengths, label_lengths, &cost, NULL,
                               workspace, bytes, &shape, &options);
    free(workspace);
  }
  if (status != RNNT_SUCCESS) {
    fprintf(stderr, "%s\n", rnnt_last_error());
    return 1;
  }
  printf("cost %.5f, gradient of the first blank %.5f\n", cost, gradients[0][0][0]);
  return 0;
}
