/* Times the loss and gradient of a batch with the lengths of eight LibriSpeech utterances. */
#include <rnnt.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kBatch = 8, kFrames = 433, kLabels = 101, kClasses = 500, kRuns = 5 };

static uint32_t next_random(void) {
  static uint32_t state = 1;
  state = state * 1664525U + 1013904223U;
  return state >> 8;
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void check(int holds, const char* why) {
  if (holds) return;
  fprintf(stderr, "%s\n", why ? why : rnnt_last_error());
  exit(1);
}

int main(void) {
  const int32_t input_lengths[kBatch] = {433, 288, 325, 342, 381, 360, 419, 396};
  const int32_t label_lengths[kBatch] = {101, 73, 92, 83, 77, 73, 73, 77};
  const rnnt_shape shape = {.struct_size = sizeof shape,
                            .batch = kBatch,
                            .max_frames = kFrames,
                            .max_labels = kLabels,
                            .classes = kClasses};
  const rnnt_options options = {.struct_size = sizeof options};
  rnnt_capabilities capabilities = {.struct_size = sizeof capabilities};
  size_t bytes = 0;
  check(rnnt_get_capabilities(&options, &capabilities) == RNNT_SUCCESS, NULL);
  check(get_workspace_size(&shape, &options, &bytes) == RNNT_SUCCESS, NULL);

  const size_t count = (size_t)kBatch * kFrames * (kLabels + 1) * kClasses;
  float* logits = malloc(count * sizeof(float));
  float* gradients = malloc(count * sizeof(float));
  void* workspace = malloc(bytes);
  check(logits && gradients && workspace, "the demo needs 1.5 GB of memory");
  for (size_t i = 0; i < count; ++i) logits[i] = (float)next_random() * 0x1p-22F - 2;
  int32_t labels[kBatch * kLabels];
  for (int i = 0; i < kBatch * kLabels; ++i) labels[i] = 1 + (int32_t)(next_random() % (kClasses - 1));

  float costs[kBatch];
  double best = 0;
  for (int run = 0; run < kRuns; ++run) {
    const double start = seconds();
    check(compute_rnnt_loss(logits, gradients, labels, input_lengths, label_lengths, costs, NULL, workspace,
                            bytes, &shape, &options) == RNNT_SUCCESS,
          NULL);
    const double elapsed = seconds() - start;
    if (run == 0 || elapsed < best) best = elapsed;
  }

  printf("logits (%d, %d, %d, %d), kernels %s, threads %d\n", kBatch, kFrames, kLabels + 1, kClasses,
         capabilities.kernels_name, capabilities.threads);
  for (int b = 0; b < kBatch; ++b) {
    printf("  %d frames, %3d labels: cost %.3f\n", input_lengths[b], label_lengths[b], costs[b]);
  }
  printf("loss and gradient in %.1f ms, best of %d: %.0f utterances/s, %.1f GB of logits/s\n", 1e3 * best,
         kRuns, kBatch / best, 1e-9 * (double)(count * sizeof(float)) / best);
  free(workspace);
  free(gradients);
  free(logits);
  return 0;
}
