/* librnnt: a table that describes the losses, the forced alignments and the transforms, so that one
 * generic adapter gives a framework all of them. The rules at the top of rnnt.h hold here too.
 * SPDX-License-Identifier: Apache-2.0
 *
 * Look operators, attributes and ports up by name: later releases append to each list. Appended
 * inputs are optional, and a shorter array of tensors leaves them out.
 *
 * The operators named open_ give a transducer's arcs to the caller. Their two arrays have a pair, the blank's
 * and the label's, for each cell of the whole lattice, even with bands; for packed logits, for each row. A
 * big blank counts as a blank, and TDT's arcs share their token's entry, whatever their duration.
 *
 *   arc_offsets  Added to the arcs' log-scores, after the softmax. -inf closes an arc, and a cell with no
 *                open arc is as padding: its row is not read. NaN or +inf gives RNNT_OUTCOME_NOT_FINITE.
 *                Padding, and the label of a top row, may hold anything. The gradient is minus the
 *                posteriors, times the scale; FastEmit, the clamp and the floor do not apply.
 *   posteriors   The share of the total that takes each arc. 0 for padding and without a path, and NaN
 *                where the gradient is. A joiner gives 0 for the cells that it left to its bound. */
#ifndef RNNT_OPS_H_
#define RNNT_OPS_H_

#include "rnnt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Descriptions, all static and owned by the library ----------------------------------------- */

enum {
  RNNT_ATTRIBUTE_INT = 0,
  RNNT_ATTRIBUTE_FLOAT = 1,
  RNNT_ATTRIBUTE_BOOL = 2,   /* "true" or "false"; also "True", "False", "1" and "0" */
  RNNT_ATTRIBUTE_CHOICE = 3, /* one of `choices` */
  RNNT_ATTRIBUTE_INTS = 4    /* separated by commas, with or without brackets */
};

typedef struct rnnt_attribute_info {
  uint32_t struct_size;
  int32_t type; /* an RNNT_ATTRIBUTE_ value */
  const char* name;
  const char* default_value; /* NULL if a value must be given */
  const char* choices;       /* separated by '|'; empty for other types */
  const char* help;
} rnnt_attribute_info;

/* The element type of an input or output. */
enum {
  RNNT_PORT_FLOAT = 0, /* any of the four, but the same in all such ports */
  RNNT_PORT_REAL = 1,  /* float64 if those are, otherwise float32 */
  /* An input may be int64. On the CPU all but the labels' padding must fit; on a GPU a value
   * saturates, and the copy adds to the workspace. */
  RNNT_PORT_INT32 = 2,
  RNNT_PORT_INT64 = 3,
  RNNT_PORT_UINT8 = 4
};

enum {
  RNNT_PORT_OPTIONAL = 1,       /* an input that may be NULL */
  RNNT_PORT_HIDDEN = 2,         /* an output that is only for backward; these come last */
  RNNT_PORT_DIFFERENTIABLE = 4, /* has a gradient; ports without this flag have none */
  RNNT_PORT_BACKWARD_READS = 8, /* backward needs its data; of other inputs, only the shape */
  RNNT_PORT_STRIDED = 16,       /* only its last axis need be contiguous; others are in C order */
  RNNT_PORT_IN_PLACE = 32       /* its gradient may be written over it; no other buffers may alias */
};

typedef struct rnnt_port_info {
  uint32_t struct_size;
  int32_t type;   /* an RNNT_PORT_ element type */
  uint64_t flags; /* RNNT_PORT_ flags */
  const char* name;
  /* Such as "B,T,U+1,V". Each axis is a digit, a capital letter, or a letter plus one; a letter has
   * one value throughout a call. */
  const char* axes;
  const char* help;
} rnnt_port_info;

typedef struct rnnt_op_info {
  uint32_t struct_size;
  int32_t attribute_count;
  int32_t input_count;
  int32_t output_count;
  const char* name;
  const char* description;
  const rnnt_attribute_info* const* attributes;
  const rnnt_port_info* const* inputs;
  const rnnt_port_info* const* outputs;
  /* For hosts with symbolic shapes: the letters that only outputs have, as "S = 24*B + ...",
   * separated by ';'. Python expressions of the inputs' letters, the attributes, min, len, and r,
   * the bytes of an RNNT_PORT_REAL. */
  const char* formulas;
} rnnt_op_info;

/* Operators are numbered from 0; past the last, this returns NULL. */
const rnnt_op_info* rnnt_op_describe(int32_t index);

/* ---- Running an operator ----------------------------------------------------------------------- */

enum { RNNT_DEVICE_CPU = 1, RNNT_DEVICE_CUDA = 2 };
enum { RNNT_CODE_INT = 0, RNNT_CODE_UINT = 1, RNNT_CODE_FLOAT = 2, RNNT_CODE_BFLOAT = 4 };
enum { RNNT_MAX_RANK = 4 };

/* DLPack's DLTensor, field for field: cast a pointer to one. */
typedef struct rnnt_tensor {
  void* data;
  int32_t device_type; /* an RNNT_DEVICE_ value; a CUDA tensor is on the current device */
  int32_t device_id;
  int32_t ndim;
  uint8_t code; /* an RNNT_CODE_ value */
  uint8_t bits;
  uint16_t lanes; /* 1 */
  int64_t* shape;
  int64_t* strides; /* in elements; NULL means C order */
  uint64_t byte_offset;
} rnnt_tensor;

/* An operator with its attributes. It never changes, so threads may share one. */
typedef struct rnnt_op rnnt_op;

/* Attributes that are not among the `count` pairs take their defaults. */
rnnt_status rnnt_op_create(const char* name, const char* const* keys, const char* const* values,
                           int32_t count, rnnt_op** op);

/* NULL is ignored. */
void rnnt_op_destroy(rnnt_op* op);

/* Below, inputs and input gradients are arrays of input_count pointers, and outputs and output
 * gradients of output_count, in the order of the description. */

/* Checks the inputs' ranks, types and extents, and fills in all but the data of each output, whose
 * shape has room for RNNT_MAX_RANK. It reads no data, and takes the device from the first input. */
rnnt_status rnnt_op_infer(const rnnt_op* op, const rnnt_tensor* const* inputs, int32_t input_count,
                          rnnt_tensor* const* outputs, int32_t output_count);

/* As rnnt_check_labels, on the lengths and labels that are on the CPU. Useful before copying them
 * to a GPU, where bad ones would give an outcome and no message. */
rnnt_status rnnt_op_check_labels(const rnnt_op* op, const rnnt_tensor* const* inputs, int32_t input_count);

enum {
  RNNT_PASS_INFERENCE = 0, /* forward with the hidden outputs NULL, which is faster */
  RNNT_PASS_FORWARD = 1,
  RNNT_PASS_BACKWARD = 2
};

rnnt_status rnnt_op_workspace_size(const rnnt_op* op, int32_t pass, const rnnt_tensor* const* inputs,
                                   int32_t input_count, int32_t num_threads, size_t* bytes);

/* stream and num_threads are as in rnnt_options. */
rnnt_status rnnt_op_forward(const rnnt_op* op, const rnnt_tensor* const* inputs, int32_t input_count,
                            const rnnt_tensor* const* outputs, int32_t output_count, void* workspace,
                            size_t workspace_bytes, void* stream, int32_t num_threads);

/* A NULL input gradient is skipped; each other is written or added to, as its entry of `modes`,
 * RNNT_OVERWRITE or RNNT_ACCUMULATE, says. NULL modes overwrites all. Outputs that backward does not
 * read may be NULL; every differentiable output needs its gradient. */
rnnt_status rnnt_op_backward(const rnnt_op* op, const rnnt_tensor* const* inputs,
                             const rnnt_tensor* const* input_gradients, const int32_t* modes,
                             int32_t input_count, const rnnt_tensor* const* outputs,
                             const rnnt_tensor* const* output_gradients, int32_t output_count,
                             void* workspace, size_t workspace_bytes, void* stream, int32_t num_threads);

#ifdef __cplusplus
}
#endif

#endif /* RNNT_OPS_H_ */
