/* librnnt: feature transforms, compatible with Kaldi's nnet1. The rules at the top of rnnt.h hold
 * here too.
 * SPDX-License-Identifier: Apache-2.0
 *
 * Limits: a frame has at most 2^20 numbers, and a transform at most 1024 steps, whose input and
 * output dimensions sum to at most 2^24. */
#ifndef RNNT_FEATURES_H_
#define RNNT_FEATURES_H_

#include "rnnt.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  RNNT_STEP_SPLICE = 0,      /* the frames at `indices` from this one, side by side; edge frames repeat */
  RNNT_STEP_COPY = 1,        /* the columns `indices`, counted from 0 */
  RNNT_STEP_LENGTH_NORM = 2, /* each frame to unit length; a zero frame stays zero */
  RNNT_STEP_ADD_SHIFT = 3,   /* adds the learned vector `values` */
  RNNT_STEP_RESCALE = 4      /* multiplies by the learned vector `values` */
};

typedef struct rnnt_step {
  uint32_t struct_size;
  int32_t kind;          /* an RNNT_STEP_ value */
  int32_t count;         /* of its indices or values */
  float learn_rate_coef; /* scales the updates of its values; 0 freezes them */
} rnnt_step;

/* A chain of steps. Threads may share one while none changes it. */
typedef struct rnnt_transform rnnt_transform;

/* With no steps yet. */
rnnt_status rnnt_transform_create(int32_t input_dim, rnnt_transform** transform);

/* Copies whichever of the two arrays the step has; values must be finite. */
rnnt_status rnnt_transform_append(rnnt_transform* transform, const rnnt_step* step, const int32_t* indices,
                                  const float* values);

/* From the bytes of a Kaldi model, text or binary, or of a prototype. A message names the line, or
 * in binary the byte, that is wrong. */
rnnt_status rnnt_transform_read(const void* bytes, size_t size, rnnt_transform** transform);

/* NULL is ignored. */
void rnnt_transform_destroy(rnnt_transform* transform);

enum { RNNT_FORMAT_BINARY = 0, RNNT_FORMAT_TEXT = 1, RNNT_FORMAT_SUMMARY = 2 };

/* A Kaldi model, or a short description with the statistics of the parameters. *size is the bytes
 * that it takes, with no terminating zero; a NULL buffer asks only for that. */
rnnt_status rnnt_transform_write(const rnnt_transform* transform, int32_t format, void* buffer,
                                 size_t capacity, size_t* size);

typedef struct rnnt_transform_info {
  uint32_t struct_size;
  int32_t input_dim;
  int32_t output_dim;
  int32_t step_count;
  int64_t parameter_count; /* the values of all steps, in order */
} rnnt_transform_info;

rnnt_status rnnt_transform_get_info(const rnnt_transform* transform, rnnt_transform_info* info);

/* indices is optional; it gets step->count of them if the step has any. */
rnnt_status rnnt_transform_get_step(const rnnt_transform* transform, int32_t index, rnnt_step* step,
                                    int32_t* indices);

/* These three take `count` = parameter_count numbers on the host. The last takes one SGD step:
 * each value falls by learn_rate * learn_rate_coef * its gradient. */
rnnt_status rnnt_transform_get_parameters(const rnnt_transform* transform, float* parameters, int64_t count);
rnnt_status rnnt_transform_set_parameters(rnnt_transform* transform, const float* parameters, int64_t count);
rnnt_status rnnt_transform_update(rnnt_transform* transform, const float* gradient, int64_t count,
                                  double learn_rate);

/* Of the options, transforms use loc, stream, num_threads and gradient_mode. */
rnnt_status rnnt_transform_sizes(const rnnt_transform* transform, int64_t batch, int64_t max_frames,
                                 const rnnt_options* options, size_t* forward_bytes, size_t* backward_bytes);

/*   parameters  Optional: used in place of the transform's own, as a framework's would be.
 *   input       (B, T, input_dim), in C order. Padding may hold anything.
 *   lengths     (B), each in [0, T]; NULL means T. On a GPU a bad one makes its utterance NaN.
 *   output      (B, T, output_dim), apart from the input. Padding gets 0. */
rnnt_status rnnt_transform_forward(const rnnt_transform* transform, const float* parameters,
                                   const float* input, const int32_t* lengths, float* output, int64_t batch,
                                   int64_t max_frames, void* workspace, size_t workspace_bytes,
                                   const rnnt_options* options);

/* The true gradients of the input and of the parameters; each is optional. It needs no forward call. */
rnnt_status rnnt_transform_backward(const rnnt_transform* transform, const float* parameters,
                                    const float* input, const int32_t* lengths, const float* output_gradient,
                                    float* input_gradient, float* parameter_gradient, int64_t batch,
                                    int64_t max_frames, void* workspace, size_t workspace_bytes,
                                    const rnnt_options* options);

#ifdef __cplusplus
}
#endif

#endif /* RNNT_FEATURES_H_ */
