/* Finds when each label of a known transcript is spoken, from a CTC model's probabilities. */
#include <math.h>
#include <rnnt.h>
#include <stdio.h>
#include <stdlib.h>

enum { kFrames = 6, kLabels = 2, kClasses = 3 };

int main(void) {
  const char alphabet[] = "-hi";
  float scores[kFrames][kClasses] = {{.8F, .1F, .1F}, {.1F, .8F, .1F},   {.3F, .6F, .1F},
                                     {.8F, .1F, .1F}, {.05F, .05F, .9F}, {.8F, .1F, .1F}};
  for (int t = 0; t < kFrames; ++t) {
    for (int v = 0; v < kClasses; ++v) scores[t][v] = logf(scores[t][v]);
  }
  const int32_t labels[kLabels] = {1, 2};
  const int32_t input_lengths[] = {kFrames};
  const int32_t label_lengths[] = {kLabels};
  const rnnt_shape shape = {.struct_size = sizeof shape,
                            .batch = 1,
                            .max_frames = kFrames,
                            .max_labels = kLabels,
                            .classes = kClasses};
  const rnnt_options options = {.struct_size = sizeof options, .input_kind = RNNT_LOG_PROBS};

  int32_t spans[kLabels][2];
  double confidences[kLabels];
  double score = 0;
  int32_t outcome = RNNT_OUTCOME_OK;
  size_t bytes = 0;
  rnnt_status status = rnnt_ctc_align_workspace_size(&shape, &options, &bytes);
  if (status == RNNT_SUCCESS) {
    void* workspace = malloc(bytes);
    status = rnnt_ctc_align(scores, labels, input_lengths, label_lengths, NULL, NULL, NULL, spans[0],
                            confidences, &score, &outcome, workspace, bytes, &shape, &options);
    free(workspace);
  }
  if (status != RNNT_SUCCESS || outcome != RNNT_OUTCOME_OK) {
    fprintf(stderr, "%s\n",
            status != RNNT_SUCCESS ? rnnt_last_error() : "the transcript does not fit the audio");
    return 1;
  }
  for (int u = 0; u < kLabels; ++u) {
    printf("%c: frames [%d, %d), confidence %.2f\n", alphabet[labels[u]], spans[u][0], spans[u][1],
           confidences[u]);
  }
  return 0;
}
