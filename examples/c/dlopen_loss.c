/* Loads librnnt at run time, as a plugin host would. Usage: dlopen_loss path/to/librnnt.so */
#include <dlfcn.h>
#include <rnnt.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  void* library = dlopen(argc > 1 ? argv[1] : "librnnt.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  __typeof__(get_workspace_size)* workspace_size = dlsym(library, "get_workspace_size");
  __typeof__(compute_rnnt_loss)* loss = dlsym(library, "compute_rnnt_loss");
  __typeof__(rnnt_last_error)* last_error = dlsym(library, "rnnt_last_error");

  static const float logits[100][21][32]; /* (T, U + 1, V) */
  int32_t labels[20];
  for (int u = 0; u < 20; ++u) labels[u] = u + 1;
  const int32_t input_lengths[] = {100};
  const int32_t label_lengths[] = {20};
  float cost = 0;

  const rnnt_shape shape = {
      .struct_size = sizeof shape, .batch = 1, .max_frames = 100, .max_labels = 20, .classes = 32};
  const rnnt_options options = {.struct_size = sizeof options};

  size_t bytes = 0;
  rnnt_status status = workspace_size(&shape, &options, &bytes);
  if (status == RNNT_SUCCESS) {
    void* workspace = malloc(bytes);
    /* Without gradients, only the cost is computed. */
    status = loss(logits, NULL, labels, input_lengths, label_lengths, &cost, NULL, workspace, bytes, &shape,
                  &options);
    free(workspace);
  }
  if (status != RNNT_SUCCESS) {
    fprintf(stderr, "%s\n", last_error());
    return 1;
  }
  printf("cost %.2f\n", cost);
  return dlclose(library);
}
