/* Lists the operators, then runs a loss forward and backward through dlopen and the table alone, as
 * a framework's generic adapter would. Usage: operator_table path/to/librnnt.so */
#include <dlfcn.h>
#include <rnnt_ops.h>
#include <stdio.h>
#include <stdlib.h>

static void* library;
#define CALL(function) ((__typeof__(function)*)dlsym(library, #function))

static void check(rnnt_status status) {
  if (status == RNNT_SUCCESS) return;
  fprintf(stderr, "%s\n", CALL(rnnt_last_error)());
  exit(1);
}

static rnnt_tensor tensor(void* data, uint8_t code, int32_t ndim, int64_t* shape) {
  return (rnnt_tensor){data, RNNT_DEVICE_CPU, 0, ndim, code, 32, 1, shape, NULL, 0};
}

static void list_operators(void) {
  const rnnt_op_info* info = NULL;
  for (int i = 0; (info = CALL(rnnt_op_describe)(i)) != NULL; ++i) {
    printf("%s: %s\n", info->name, info->description);
    for (int p = 0; p < info->input_count; ++p)
      printf("  %s (%s)\n", info->inputs[p]->name, info->inputs[p]->axes);
  }
}

int main(int argc, char** argv) {
  library = dlopen(argc > 1 ? argv[1] : "librnnt.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  list_operators();

  rnnt_op* op = NULL;
  check(CALL(rnnt_op_create)("ctc_loss", (const char*[]){"blank"}, (const char*[]){"0"}, 1, &op));

  float scores[2][3] = {{0}};
  const rnnt_tensor logits = tensor(scores, RNNT_CODE_FLOAT, 3, (int64_t[]){1, 2, 3});
  const rnnt_tensor labels = tensor((int32_t[]){1}, RNNT_CODE_INT, 2, (int64_t[]){1, 1});
  const rnnt_tensor input_lengths = tensor((int32_t[]){2}, RNNT_CODE_INT, 1, (int64_t[]){1});
  const rnnt_tensor label_lengths = tensor((int32_t[]){1}, RNNT_CODE_INT, 1, (int64_t[]){1});
  const rnnt_tensor* inputs[] = {&logits, &labels, &input_lengths, &label_lengths};

  int64_t shapes[3][RNNT_MAX_RANK];
  rnnt_tensor results[3] = {{.shape = shapes[0]}, {.shape = shapes[1]}, {.shape = shapes[2]}};
  check(CALL(rnnt_op_infer)(op, inputs, 4, (rnnt_tensor*[]){&results[0], &results[1], &results[2]}, 3));
  for (int i = 0; i < 3; ++i) results[i].data = calloc(results[i].shape[0], results[i].bits / 8);
  const rnnt_tensor* outputs[] = {&results[0], &results[1], &results[2]};

  size_t bytes = 0;
  check(CALL(rnnt_op_workspace_size)(op, RNNT_PASS_FORWARD, inputs, 4, 0, &bytes));
  void* workspace = malloc(bytes);
  check(CALL(rnnt_op_forward)(op, inputs, 4, outputs, 3, workspace, bytes, NULL, 0));
  free(workspace);

  float gradient_values[2][3];
  const rnnt_tensor gradient = tensor(gradient_values, RNNT_CODE_FLOAT, 3, logits.shape);
  const rnnt_tensor upstream = tensor((float[]){3}, RNNT_CODE_FLOAT, 1, (int64_t[]){1});
  check(CALL(rnnt_op_workspace_size)(op, RNNT_PASS_BACKWARD, inputs, 4, 0, &bytes));
  workspace = bytes > 0 ? malloc(bytes) : NULL;
  check(CALL(rnnt_op_backward)(op, inputs, (const rnnt_tensor*[]){&gradient, NULL, NULL, NULL}, NULL, 4,
                               outputs, (const rnnt_tensor*[]){&upstream, NULL, NULL}, 3, workspace, bytes,
                               NULL, 0));
  free(workspace);
  printf("cost %.5f, gradient of the label %.5f\n", *(float*)results[0].data, gradient_values[0][1]);

  for (int i = 0; i < 3; ++i) free(results[i].data);
  CALL(rnnt_op_destroy)(op);
  return 0;
}
