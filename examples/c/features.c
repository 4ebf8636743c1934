/* Applies a Kaldi feature transform to three frames of ones. Usage: features final.feature_transform */
#include <rnnt_features.h>
#include <stdio.h>
#include <stdlib.h>

static void check(rnnt_status status) {
  if (status == RNNT_SUCCESS) return;
  fprintf(stderr, "%s\n", rnnt_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  static char bytes[1 << 24];
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (file == NULL) {
    perror(argc == 2 ? argv[1] : "usage: features FILE");
    return 1;
  }
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);

  rnnt_transform* transform = NULL;
  check(rnnt_transform_read(bytes, size, &transform));
  check(rnnt_transform_write(transform, RNNT_FORMAT_SUMMARY, bytes, sizeof bytes, &size));
  fwrite(bytes, 1, size, stdout);

  enum { kFrames = 3 };
  const rnnt_options options = {.struct_size = sizeof options};
  rnnt_transform_info info = {.struct_size = sizeof info};
  size_t forward_bytes = 0;
  size_t backward_bytes = 0;
  check(rnnt_transform_get_info(transform, &info));
  check(rnnt_transform_sizes(transform, 1, kFrames, &options, &forward_bytes, &backward_bytes));
  float* input = malloc(sizeof(float) * kFrames * info.input_dim);
  float* output = malloc(sizeof(float) * kFrames * info.output_dim);
  void* workspace = malloc(forward_bytes);
  for (int i = 0; input != NULL && i < kFrames * info.input_dim; ++i) input[i] = 1;
  check(rnnt_transform_forward(transform, NULL, input, NULL, output, 1, kFrames, workspace, forward_bytes,
                               &options));
  printf("first output %.5f\n", output[0]);

  free(workspace);
  free(output);
  free(input);
  rnnt_transform_destroy(transform);
  return 0;
}
