/* A program written against release 1.0, which passes every struct of it. Never edit this folder. */
#include <math.h>
#include <rnnt.h>
#include <rnnt_decode.h>
#include <rnnt_features.h>
#include <rnnt_ops.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "line %d failed; the last error is \"%s\"\n", line, rnnt_last_error());
  exit(1);
}

#define REQUIRE(condition) require(condition, __LINE__)
#define CALL(call) REQUIRE((call) == RNNT_SUCCESS)
#define NEAR(actual, expected) REQUIRE(fabs((actual) - (expected)) < 1e-5)

/* Two frames, one label, and three equally likely classes. */
static float zeros[12];
static int32_t label = 1, frames = 2, count = 1;
static const rnnt_shape shape = {
    .struct_size = sizeof shape, .batch = 1, .max_frames = 2, .max_labels = 1, .classes = 3};
static const rnnt_options options = {.struct_size = sizeof options, .num_threads = 1};
static uint64_t saved[1 << 10], workspace[1 << 20];

static void losses(void) {
  const rnnt_joiner joiner = {sizeof joiner, RNNT_ACTIVATION_RELU, 2, 0};
  float cost = 0, gradients[12];
  size_t bytes = 0;
  CALL(get_workspace_size(&shape, &options, &bytes));
  REQUIRE(bytes <= sizeof workspace);
  CALL(compute_rnnt_loss(zeros, gradients, &label, &frames, &count, &cost, NULL, workspace, bytes, &shape,
                         &options));
  NEAR(cost, log(27.0 / 2));
  NEAR(gradients[2], 1.0 / 3);
  CALL(rnnt_ctc_forward(zeros, &label, &frames, &count, NULL, &cost, NULL, saved, sizeof saved, workspace,
                        sizeof workspace, &shape, &options));
  CALL(rnnt_ctc_backward(zeros, gradients, NULL, saved, sizeof saved, &shape, &options));
  NEAR(cost, log(3));
  NEAR(gradients[1], -1.0 / 3);
  CALL(rnnt_joint_forward(zeros, zeros, zeros, NULL, NULL, &label, &frames, &count, NULL, NULL, NULL, &cost,
                          NULL, NULL, saved, sizeof saved, workspace, sizeof workspace, &joiner, &shape,
                          &options));
  NEAR(cost, log(27.0 / 2));
}

static int32_t forbid_class_1(void* context, const void* state, int32_t token, void* next_state,
                              double* score) {
  (void)context, (void)state, (void)next_state;
  *score = token == 1 ? -INFINITY : 0;
  return 0;
}

static void decoding(void) {
  const rnnt_language_model model = {.struct_size = sizeof model, .advance = forbid_class_1};
  const rnnt_search search = {.struct_size = sizeof search, .beam_width = 8};
  rnnt_scorer* scorer = NULL;
  int32_t tokens[2], length = 0, found = 0;
  double score = 0;
  CALL(rnnt_scorer_create(NULL, NULL, NULL, 0, &model, NULL, &scorer));
  CALL(rnnt_ctc_beam_search(zeros, &frames, scorer, tokens, NULL, &length, &score, NULL, &found, NULL,
                            &search, &shape, &options));
  rnnt_scorer_destroy(scorer);
  REQUIRE(found == 1 && length == 1 && tokens[0] == 2);
  NEAR(score, -log(3));
}

static void transforms(void) {
  const rnnt_step step = {sizeof step, RNNT_STEP_ADD_SHIFT, 1, 1};
  const float shift = 2;
  rnnt_transform_info info = {.struct_size = sizeof info};
  rnnt_transform* transform = NULL;
  float output = 0;
  CALL(rnnt_transform_create(1, &transform));
  CALL(rnnt_transform_append(transform, &step, NULL, &shift));
  CALL(rnnt_transform_get_info(transform, &info));
  CALL(rnnt_transform_forward(transform, NULL, zeros, NULL, &output, 1, 1, workspace, sizeof workspace,
                              &options));
  rnnt_transform_destroy(transform);
  REQUIRE(info.parameter_count == 1 && output == shift);
}

static void table(void) {
  const rnnt_op_info* info = rnnt_op_describe(0);
  int64_t of_logits[] = {1, 2, 2, 3}, ones[] = {1, 1};
  float cost = 0;
  const rnnt_tensor tensors[] = {{zeros, RNNT_DEVICE_CPU, 0, 4, RNNT_CODE_FLOAT, 32, 1, of_logits, NULL, 0},
                                 {&label, RNNT_DEVICE_CPU, 0, 2, RNNT_CODE_INT, 32, 1, ones, NULL, 0},
                                 {&frames, RNNT_DEVICE_CPU, 0, 1, RNNT_CODE_INT, 32, 1, ones, NULL, 0},
                                 {&count, RNNT_DEVICE_CPU, 0, 1, RNNT_CODE_INT, 32, 1, ones, NULL, 0},
                                 {&cost, RNNT_DEVICE_CPU, 0, 1, RNNT_CODE_FLOAT, 32, 1, ones, NULL, 0}};
  const rnnt_tensor* ports[] = {tensors, tensors + 1, tensors + 2, tensors + 3, tensors + 4};
  rnnt_op* op = NULL;
  REQUIRE(strcmp(info->inputs[0]->name, "logits") == 0 && strcmp(info->attributes[0]->name, "blank") == 0);
  CALL(rnnt_op_create(info->name, NULL, NULL, 0, &op));
  CALL(rnnt_op_forward(op, ports, 4, ports + 4, 1, workspace, sizeof workspace, NULL, 1));
  rnnt_op_destroy(op);
  NEAR(cost, log(27.0 / 2));
}

int main(void) {
  rnnt_capabilities capabilities = {.struct_size = sizeof capabilities};
  CALL(rnnt_get_capabilities(&options, &capabilities));
  REQUIRE(capabilities.threads == 1 && rnnt_version() / 10000 == RNNT_VERSION_MAJOR);
  losses();
  decoding();
  transforms();
  table();
  return 0;
}
