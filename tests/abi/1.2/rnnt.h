/* librnnt: RNN-Transducer and CTC losses for the CPU and NVIDIA GPUs.
 * SPDX-License-Identifier: Apache-2.0
 *
 * This header is the reference manual. It is valid C99 and C++.
 *
 * Names. B is the batch size, T the frames, U the labels and V the classes, blank included. A cell
 * is a pair (t, u) with t < T and u <= U; a row is the V scores of one cell.
 *
 * Structs. Zero the struct, set struct_size to its sizeof, then set the fields you need: zero is
 * every default. Structs only grow at the end, so a program built with an older header keeps
 * working, and one built with a newer header works as long as the fields unknown here are zero.
 *
 * Memory. The caller owns all of it. Arrays need only the alignment of their elements. A pointer
 * may be NULL where its array is empty, and where it is called optional.
 *
 * Errors. A call that fails returns a status, has written nothing, and leaves a message for
 * rnnt_last_error(). The library never prints, aborts or throws.
 *
 * Threads. Any number of threads may call at once. A loss runs on its caller's OpenMP team, unless the
 * cores are crowded. The library may also start helper threads, which end with their caller, and does
 * with fewer threads if the system refuses them. A child that is forked after the library was loaded
 * runs on one thread. A call changes no setting of the process. The same input gives the same bits on
 * every run with the same kernel set and any thread count; on the CPU, also at any alignment, with any
 * padding, and at any position in the batch.
 *
 * GPU. With loc = RNNT_GPU every array, lengths and costs too, is in the memory of the current
 * device, which needs compute capability 7.5 (Turing) or later. Work is enqueued on options.stream,
 * and a CUDA graph can capture it. A call does not wait for the stream, except that the fused
 * joiner's do outside a capture, as they describe. */
#ifndef RNNT_H_
#define RNNT_H_

#include <stddef.h>
#include <stdint.h>

#define RNNT_VERSION_MAJOR 1
#define RNNT_VERSION_MINOR 2
#define RNNT_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t rnnt_status;
enum {
  RNNT_SUCCESS = 0,
  RNNT_INVALID_ARGUMENT = 1,
  RNNT_BUFFER_TOO_SMALL = 2,
  RNNT_UNSUPPORTED = 3,     /* each argument is valid, but not together */
  RNNT_GPU_UNAVAILABLE = 4, /* a build without CUDA, or no driver or device */
  RNNT_GPU_ERROR = 5,
  RNNT_OUT_OF_MEMORY = 6,
  RNNT_INTERNAL_ERROR = 7,
  RNNT_CALLBACK_FAILED = 8,
  RNNT_CANCELLED = 9 /* see rnnt_set_cancel_check */
};

/* What became of one utterance. No utterance disturbs another, and the gradient of padding is 0.
 * A cost of 1e12 or more, as when every path crosses a mask of -1e30, counts as no path. */
enum {
  RNNT_OUTCOME_OK = 0,
  RNNT_OUTCOME_NO_PATH = 1,    /* cost +inf (0 with zero_infinity), gradient 0 */
  RNNT_OUTCOME_NOT_FINITE = 2, /* NaN or +inf among its scores: cost and gradient NaN */
  RNNT_OUTCOME_BAD_INPUT = 3   /* GPU only, where the CPU fails the call: cost and gradient NaN */
};

enum { RNNT_CPU = 0, RNNT_GPU = 1 };

/* The half types are storage: their arithmetic, costs and scales are float. Those of RNNT_FLOAT64
 * are double. */
enum { RNNT_FLOAT32 = 0, RNNT_FLOAT64 = 1, RNNT_FLOAT16 = 2, RNNT_BFLOAT16 = 3 };

/* Each input gets its true gradient. -inf masks a class. */
enum {
  RNNT_LOGITS = 0,    /* the log-softmax is part of the loss */
  RNNT_LOG_PROBS = 1, /* used as given; a loss need not read classes that the labels do not use */
  RNNT_ARC_SCORES = 2 /* for transducers: V = 2, the log-scores of the blank and the label; no labels */
};

enum { RNNT_OVERWRITE = 0, RNNT_ACCUMULATE = 1 };

/* CPU kernel sets, slowest first. The baseline is SSE2 on x86-64 and NEON on AArch64. */
enum {
  RNNT_KERNELS_BEST = 0,
  RNNT_KERNELS_BASELINE = 1,
  RNNT_KERNELS_AVX2 = 2,
  RNNT_KERNELS_AVX512 = 3,
  RNNT_KERNELS_AVX512_BF16 = 4
};

/* Which paths a transducer has. */
enum {
  RNNT_LATTICE_REGULAR = 0,     /* any number of labels a frame, then a blank */
  RNNT_LATTICE_MODIFIED = 1,    /* one label or one blank a frame */
  RNNT_LATTICE_CONSTRAINED = 2, /* modified, and a label also pays the blank of the cell above */
  /* A row is the tokens, then one class for each duration, with a softmax of their own. An arc takes
   * a token and a duration; a blank needs one above 0, and ends a path by landing exactly on T. */
  RNNT_LATTICE_TDT = 3,
  /* Regular, and class blank - 1 - i is a blank that advances durations[i] frames, at least 2. */
  RNNT_LATTICE_MULTI_BLANK = 4
};

enum { RNNT_NO_FLOOR = -1, RNNT_MAX_DURATIONS = 16 };

typedef struct rnnt_options {
  uint32_t struct_size;
  int32_t loc;           /* RNNT_CPU or RNNT_GPU */
  void* stream;          /* a cudaStream_t; the CPU ignores it */
  int32_t blank;         /* the blank's class, in [0, V) */
  int32_t num_threads;   /* at most 1024; 0 takes OMP_NUM_THREADS, or else the cores within any quota */
  int32_t input_kind;    /* RNNT_LOGITS, RNNT_LOG_PROBS or RNNT_ARC_SCORES */
  int32_t gradient_mode; /* RNNT_OVERWRITE or RNNT_ACCUMULATE */
  int32_t zero_infinity; /* 1: an utterance with no path costs 0 */
  int32_t max_kernels;   /* use no kernel set above this RNNT_KERNELS_ value */
  /* Positive: clip each element of the gradient to [-clamp, clamp], before the scale. */
  double clamp;

  /* The rest is for transducers. */
  /* A cell that paths visit with less than this probability gets a zero gradient, and its row is
   * not read again. That drops at most 2 * floor * (1 + fastemit_lambda) * |scale| from the L1 norm
   * of the row's tokens, and 2 * floor * |scale| from TDT's durations; the cost stays exact. 0 means
   * 2^-30, or no floor for RNNT_FLOAT64; RNNT_NO_FLOOR means none. */
  double occupancy_floor;
  /* FastEmit: weigh the gradient of label arcs by 1 + fastemit_lambda. The cost is unchanged. */
  double fastemit_lambda;
  /* Add delay_penalty * ((frames - 1) / 2 - t) to the score of a label emitted at frame t. */
  double delay_penalty;
  int32_t lattice; /* an RNNT_LATTICE_ value */
  /* For TDT and multi-blank, which take no band. */
  int32_t duration_count;
  int32_t durations[RNNT_MAX_DURATIONS]; /* all different, in any order */
  double sigma;                          /* subtracted from the log-score of every arc */
} rnnt_options;

/* The extents of the arrays, which may exceed what the longest utterance needs. B, T, U and V are
 * each at most 2^29; their products are limited only by memory. */
typedef struct rnnt_shape {
  uint32_t struct_size;
  int32_t dtype;      /* of the logits and the gradients */
  int64_t batch;      /* B */
  int64_t max_frames; /* T */
  int64_t max_labels; /* U; a transducer's logits have U + 1 rows a frame */
  int64_t classes;    /* V */
  /* In elements, along B, T and U; classes are always adjacent. All zero means C order. Strides may
   * be negative, and rows of the logits, but not of the gradients, may overlap. */
  int64_t strides[3];
  int64_t gradient_strides[3];
  /* Nonzero selects packed logits, (total_rows, V) in C order, which come with row_offsets. */
  int64_t total_rows;
  /* The length of concatenated labels, which come with label_offsets. */
  int64_t total_labels;
  /* Nonzero selects pruned logits, (B, T, band_width, V), which come with band_starts. */
  int64_t band_width;
} rnnt_shape;

/* ---- The RNN-T loss ---------------------------------------------------------------------------- */

/* warp-transducer has two functions of these names, with other signatures. A program written for it takes
 * the drop-in instead, which is installed in lib/rnnt/warp-transducer and include/rnnt/warp-transducer. */

/* The bytes of workspace that compute_rnnt_loss needs. They depend on the shape and the options,
 * never on the data. */
rnnt_status get_workspace_size(const rnnt_shape* shape, const rnnt_options* options, size_t* bytes);

/* The cost, -log P(labels), of each utterance, and its gradient.
 *
 *   logits         (B, T, U + 1, V). Padding may hold anything.
 *   gradients      Like logits. NULL computes costs only; passing logits itself overwrites them.
 *   labels         (B, U), each in [0, V) and not the blank. Padding may hold anything.
 *   input_lengths  (B), each in [0, T].
 *   label_lengths  (B), each in [0, U].
 *   costs          (B), float or double. Optional if there are gradients.
 *   outcomes       (B) RNNT_OUTCOME_ values. Optional.
 *   workspace      Any alignment, any contents. */
rnnt_status compute_rnnt_loss(const void* logits, void* gradients, const int32_t* labels,
                              const int32_t* input_lengths, const int32_t* label_lengths, void* costs,
                              int32_t* outcomes, void* workspace, size_t workspace_bytes,
                              const rnnt_shape* shape, const rnnt_options* options);

/* ---- The transducer loss in full --------------------------------------------------------------- */

/* The bytes that pass from forward to backward, and the bytes of scratch that forward needs. One
 * call that does both needs their sum as its workspace. Always ask: the sizes may change between releases. */
rnnt_status rnnt_transducer_sizes(const rnnt_shape* shape, const rnnt_options* options, size_t* saved_bytes,
                                  size_t* scratch_bytes);

/* compute_rnnt_loss with five more arrays, all optional.
 *
 *   scales         (B), of the costs' type: each multiplies the gradient of its utterance.
 *   label_offsets  (B + 1), for concatenated labels. Each utterance fills its span exactly.
 *   row_offsets    (B + 1), for packed logits. Cell (t, u) of utterance b is row
 *                  row_offsets[b] + t * (label_lengths[b] + 1) + u, and each utterance fills its
 *                  span exactly. Rows outside every span are padding.
 *   band_starts    (B, T), for pruned logits. Row j of frame t is cell (t, band_starts[b][t] + j);
 *                  other cells have no arcs. Each is in [0, label_lengths[b]], and none is below
 *                  the one before.
 *   label_windows  (B, U, 2): the first and the last frame at which each label may be emitted. */
rnnt_status rnnt_transducer_loss(const void* logits, void* gradients, const void* scales,
                                 const int32_t* labels, const int32_t* input_lengths,
                                 const int32_t* label_lengths, const int64_t* label_offsets,
                                 const int64_t* row_offsets, const int32_t* band_starts,
                                 const int32_t* label_windows, void* costs, int32_t* outcomes,
                                 void* workspace, size_t workspace_bytes, const rnnt_shape* shape,
                                 const rnnt_options* options);

/* The first half of rnnt_transducer_loss. `saved` is an array of 8-byte words, aligned as such; it
 * may be moved or copied before backward, but belongs to this build of the library: do not store it. */
rnnt_status rnnt_transducer_forward(const void* logits, const int32_t* labels, const int32_t* input_lengths,
                                    const int32_t* label_lengths, const int64_t* label_offsets,
                                    const int64_t* row_offsets, const int32_t* band_starts,
                                    const int32_t* label_windows, void* costs, int32_t* outcomes, void* saved,
                                    size_t saved_bytes, void* scratch, size_t scratch_bytes,
                                    const rnnt_shape* shape, const rnnt_options* options);

/* The second half, given the logits, shape and options of forward. Only the strides, stream,
 * num_threads, gradient_mode and max_kernels are its own. If another field would change the gradient,
 * the call fails and names it; a GPU writes NaN gradients instead. It only reads `saved`, so it may
 * run again unless it overwrote the logits. */
rnnt_status rnnt_transducer_backward(const void* logits, void* gradients, const void* scales,
                                     const void* saved, size_t saved_bytes, const rnnt_shape* shape,
                                     const rnnt_options* options);

/* ---- The lattice alone, and pruning ------------------------------------------------------------ */

/* rnnt_transducer_loss for input_kind RNNT_ARC_SCORES, with the arcs' posteriors in place of the
 * gradient, of which they are the negative. FastEmit and the clamp do not apply. */
rnnt_status rnnt_lattice(const void* arc_scores, void* posteriors, const int32_t* input_lengths,
                         const int32_t* label_lengths, const int64_t* row_offsets, const int32_t* band_starts,
                         const int32_t* label_windows, void* costs, int32_t* outcomes, void* workspace,
                         size_t workspace_bytes, const rnnt_shape* shape, const rnnt_options* options);

/* From posteriors (B, T, U + 1, 2), float or double and in C order, finds the band_starts (B, T) of
 * bands of shape.band_width for options.lattice. They hold a path whenever bands of that width can. */
rnnt_status rnnt_choose_bands(const void* posteriors, const int32_t* input_lengths,
                              const int32_t* label_lengths, int32_t* band_starts, const rnnt_shape* shape,
                              const rnnt_options* options);

/* ---- The joiner and the transducer loss, fused ------------------------------------------------- */

enum {
  RNNT_ACTIVATION_TANH = 0,
  RNNT_ACTIVATION_RELU = 1,
  RNNT_ACTIVATION_IDENTITY = 2,
  RNNT_ACTIVATION_SIGMOID = 3,
  RNNT_ACTIVATION_GELU = 4,      /* by the error function, not its approximation by tanh */
  RNNT_ACTIVATION_LEAKY_RELU = 5 /* with a slope of 0.01 below 0 */
};

/* The logits of cell (t, u) are weight * dropout(activation(encoder[t] + predictor[u])) + bias. They
 * are never all in memory. Half types may round the hidden layer and the logits' gradient before a
 * product, as an unfused layer would; sums are float. Any lattice works, and for TDT the last rows of
 * the weight and the bias are those of the durations.
 *
 * Forward is bounded: it computes in full only the rows that paths are likely to visit, and the others get
 * upper bounds. It stops once every other cell is below the occupancy floor and all of them together have
 * less than 2^-24 of the total. So the cost is within 2^-24 of that from every row, for any weights and any
 * floor, as docs/losses.md proves. Only the time depends on the data.
 *
 * Every row is computed with every_row, with no floor, in RNNT_FLOAT64, for an utterance whose distinct
 * labels and blanks are more than about a quarter of V, wherever a logit might be NaN or +inf, and
 * during the capture of a CUDA graph. Even so the CPU leaves out the cells that closed arcs put
 * beyond every path's reach, unless every_row is set or a logit might be NaN or +inf. The operator
 * table's joiners report how many rows were computed, in their output full_rows. */
typedef struct rnnt_joiner {
  uint32_t struct_size;
  int32_t activation; /* an RNNT_ACTIVATION_ value */
  int64_t width;      /* D */
  double dropout;     /* the probability of dropping a hidden unit, at most 0.999 */
  int32_t every_row;  /* 1: forward computes every row in full, and uses no bounds */
  int32_t allow_tf32; /* 1: on a GPU, products of RNNT_FLOAT32 may round their factors to TF32 */
} rnnt_joiner;

/* saved_bytes is that of rnnt_transducer_sizes. The scratch serves either pass; it grows with the
 * threads and with the arguments, but has no term in cells * V, cells * D or threads * V. */
rnnt_status rnnt_joint_sizes(const rnnt_joiner* joiner, const rnnt_shape* shape, const rnnt_options* options,
                             size_t* saved_bytes, size_t* scratch_bytes);

/* As rnnt_transducer_forward, with these in place of the logits, all in C order and of the dtype.
 *
 *   encoder     (B, T, D)
 *   predictor   (B, U + 1, D)
 *   weight      (V, D)
 *   bias        (V). Optional.
 *   seed        (2). Needed only for dropout, which is a function of it and the position alone.
 *   kept_cells  (B): how many cells lie above the occupancy floor, at most 2^31 - 1. Optional.
 *
 * On a GPU the first call loads cuBLAS 12 or 13, preferring a copy that is already in the process,
 * and the first in each context allocates its handle; make it before capturing a graph. The call
 * synchronises the stream to learn how many rows to multiply: once, and then once in each of at most
 * five rounds. With every_row, with no floor, or during capture, it never does, and multiplies padding
 * too. */
rnnt_status rnnt_joint_forward(const void* encoder, const void* predictor, const void* weight,
                               const void* bias, const uint32_t* seed, const int32_t* labels,
                               const int32_t* input_lengths, const int32_t* label_lengths,
                               const int64_t* label_offsets, const int32_t* band_starts,
                               const int32_t* label_windows, void* costs, int32_t* outcomes,
                               int32_t* kept_cells, void* saved, size_t saved_bytes, void* scratch,
                               size_t scratch_bytes, const rnnt_joiner* joiner, const rnnt_shape* shape,
                               const rnnt_options* options);

/* Computes again only the cells above the floor. Each gradient is optional. Those of the weight and
 * the bias sum over the batch, so they are NaN if any utterance's is.
 *
 * It is held to forward as rnnt_transducer_backward is, and also in the joiner, the seed's value and
 * the presence of the bias. It may have its own floor, but a lower one adds no cell whose row forward
 * left out.
 *
 * On the CPU the floor also applies within a kept cell, whose smallest entries count as 0. That drops
 * at most 128 * f * min(1, 16 * r) * (1 + fastemit_lambda) * |scale| from the L1 norm of the gradient
 * of the cell's logits. f is the floor, but at most 2^-30. With q as the probability of all tokens but
 * a cell's likeliest, r is the lesser of the cell's own q and the utterance's largest occupancy * q, so
 * a confident row and a nearly converged model keep their relative accuracy. With no floor, and in
 * RNNT_FLOAT64, no entry is dropped.
 *
 * On a GPU it synchronises the stream once, to learn how many cells there are. With no floor, or
 * during capture, it does not, and multiplies as if all cells were kept, which may round otherwise. */
rnnt_status rnnt_joint_backward(const void* encoder, const void* predictor, const void* weight,
                                const void* bias, const uint32_t* seed, void* encoder_gradient,
                                void* predictor_gradient, void* weight_gradient, void* bias_gradient,
                                const void* scales, const void* saved, size_t saved_bytes, void* scratch,
                                size_t scratch_bytes, const rnnt_joiner* joiner, const rnnt_shape* shape,
                                const rnnt_options* options);

/* ---- The CTC loss ------------------------------------------------------------------------------ */

/* These mirror the transducer's functions. The logits are (B, T, V); for (T, B, V), set the strides
 * to {V, B * V}. An utterance needs a frame for each label and one between equal neighbours, or it
 * has no path. The scratch grows as B T min(U, T); concatenated labels let U be the longest
 * transcript's. */
rnnt_status rnnt_ctc_sizes(const rnnt_shape* shape, const rnnt_options* options, size_t* saved_bytes,
                           size_t* scratch_bytes);

/* The workspace of rnnt_ctc_loss without gradients, which has no term in T * U once U > V. */
rnnt_status rnnt_ctc_costs_workspace_size(const rnnt_shape* shape, const rnnt_options* options,
                                          size_t* bytes);

rnnt_status rnnt_ctc_loss(const void* logits, void* gradients, const void* scales, const int32_t* labels,
                          const int32_t* input_lengths, const int32_t* label_lengths,
                          const int64_t* label_offsets, void* costs, int32_t* outcomes, void* workspace,
                          size_t workspace_bytes, const rnnt_shape* shape, const rnnt_options* options);

rnnt_status rnnt_ctc_forward(const void* logits, const int32_t* labels, const int32_t* input_lengths,
                             const int32_t* label_lengths, const int64_t* label_offsets, void* costs,
                             int32_t* outcomes, void* saved, size_t saved_bytes, void* scratch,
                             size_t scratch_bytes, const rnnt_shape* shape, const rnnt_options* options);

rnnt_status rnnt_ctc_backward(const void* logits, void* gradients, const void* scales, const void* saved,
                              size_t saved_bytes, const rnnt_shape* shape, const rnnt_options* options);

/* ---- Forced alignment, on the CPU -------------------------------------------------------------- */

/* The workspace grows as (T U)^(2/3) + T + U + V an utterance: an hour of audio needs about 55 MiB. */
rnnt_status rnnt_ctc_align_workspace_size(const rnnt_shape* shape, const rnnt_options* options,
                                          size_t* bytes);

/* The most probable CTC path of each transcript, exactly, with sums in double. Of equal paths it
 * takes the one that, traced back from the end, stays longest in each state. Inputs are those of
 * rnnt_ctc_loss; all outputs but scores are optional.
 *
 *   paths         (B, T): the class of each frame, blanks included.
 *   frame_scores  (B, T): the log-probability of that class.
 *   spans         (B, U, 2): the first frame of each label, and the frame after its last.
 *   confidences   (B, U): the label's mean probability over its span.
 *   scores        (B): the log-probability of the path; -inf if there is none, NaN if a row of the
 *                 utterance holds NaN or +inf.
 *
 * For padding, and for an utterance whose outcome is not RNNT_OUTCOME_OK, paths and spans hold -1,
 * and frame_scores and confidences 0. */
rnnt_status rnnt_ctc_align(const void* logits, const int32_t* labels, const int32_t* input_lengths,
                           const int32_t* label_lengths, const int64_t* label_offsets, int32_t* paths,
                           double* frame_scores, int32_t* spans, double* confidences, double* scores,
                           int32_t* outcomes, void* workspace, size_t workspace_bytes,
                           const rnnt_shape* shape, const rnnt_options* options);

rnnt_status rnnt_transducer_align_workspace_size(const rnnt_shape* shape, const rnnt_options* options,
                                                 size_t* bytes);

/* The best path through the lattice of rnnt_transducer_loss, with its inputs and options.
 * label_frames, (B, U), gets the frame at which each label is emitted, the earliest on a tie, or
 * -1. scores and outcomes are as in rnnt_ctc_align. */
rnnt_status rnnt_transducer_align(const void* logits, const int32_t* labels, const int32_t* input_lengths,
                                  const int32_t* label_lengths, const int64_t* label_offsets,
                                  const int64_t* row_offsets, const int32_t* band_starts,
                                  const int32_t* label_windows, int32_t* label_frames, double* scores,
                                  int32_t* outcomes, void* workspace, size_t workspace_bytes,
                                  const rnnt_shape* shape, const rnnt_options* options);

/* ---- The library ------------------------------------------------------------------------------- */

/* Checks lengths and labels in host memory as a CPU loss would, and does nothing else. Use it before
 * copying them to a GPU, where bad ones give an outcome but no message. labels is optional. */
rnnt_status rnnt_check_labels(const int32_t* labels, const int32_t* input_lengths,
                              const int32_t* label_lengths, const int64_t* label_offsets,
                              const rnnt_shape* shape, const rnnt_options* options);

/* major * 10000 + minor * 100 + patch of the loaded library. */
int32_t rnnt_version(void);

/* A static description of any status. */
const char* rnnt_status_string(rnnt_status status);

/* Why this thread's last failed call failed. Valid until another of its calls fails. */
const char* rnnt_last_error(void);

/* Returns 0 to go on, and anything else to cancel. */
typedef int32_t (*rnnt_cancel_check)(void* context);

/* From now on, the searches and alignments that this thread calls run `check` about every 50 ms, on
 * this thread, starting after the first 50. Once it asks to cancel, the call soon returns
 * RNNT_CANCELLED. An alignment's outputs then hold nothing of use. NULL, the default, never cancels. */
void rnnt_set_cancel_check(rnnt_cancel_check check, void* context);

typedef struct rnnt_capabilities {
  uint32_t struct_size;
  int32_t kernels;          /* the RNNT_KERNELS_ value that calls use */
  const char* kernels_name; /* static */
  int32_t threads;          /* the threads that large calls use */
  int32_t has_openmp;       /* whether omp_set_num_threads sets the default; threads need no OpenMP */
  int32_t cuda_version;     /* of the toolkit in this build, as 1000 major + 10 minor; 0 without one */
  int32_t gpu_count;        /* counted only for loc = RNNT_GPU, because counting starts the driver */
} rnnt_capabilities;

/* What this build and machine offer to calls made with `options`, which is optional. */
rnnt_status rnnt_get_capabilities(const rnnt_options* options, rnnt_capabilities* capabilities);

#ifdef __cplusplus
}
#endif

#endif /* RNNT_H_ */
