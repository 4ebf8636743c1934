/* The interface of warp-ctc, as librnnt's drop-in libwarpctc.so provides it.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef WARPCTC_CTC_H_
#define WARPCTC_CTC_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct CUstream_st* CUstream;
typedef CUstream GPUstream;

typedef enum {
  CTC_STATUS_SUCCESS = 0,
  CTC_STATUS_MEMOPS_FAILED = 1,
  CTC_STATUS_INVALID_VALUE = 2,
  CTC_STATUS_EXECUTION_FAILED = 3,
  CTC_STATUS_UNKNOWN_ERROR = 4
} ctcStatus_t;

typedef enum { CTC_CPU = 0, CTC_GPU = 1 } ctcComputeLocation;

typedef struct ctcOptions {
  ctcComputeLocation loc;
  union {
    unsigned int num_threads; /* 0 takes OpenMP's default */
    GPUstream stream;
  };
  int blank_label;
} ctcOptions;

int get_warpctc_version(void);
const char* ctcGetStatusString(ctcStatus_t status);

ctcStatus_t get_workspace_size(const int* label_lengths, const int* input_lengths, int alphabet_size,
                               int minibatch, ctcOptions options, size_t* size_bytes);
ctcStatus_t get_workspace_size_double(const int* label_lengths, const int* input_lengths, int alphabet_size,
                                      int minibatch, ctcOptions options, size_t* size_bytes);

/* activations is logits, (T, B, V), with T the longest input. Concatenated labels, both lengths and
 * costs are on the host, and costs are ready on return; the other arrays follow options.loc.
 * gradients may be NULL; its first T frames are written. An utterance with too few frames costs 0,
 * unless its scores hold NaN or +inf. Those cost NaN, and so does everything in a call that fails. */
ctcStatus_t compute_ctc_loss(const float* activations, float* gradients, const int* flat_labels,
                             const int* label_lengths, const int* input_lengths, int alphabet_size,
                             int minibatch, float* costs, void* workspace, ctcOptions options);
ctcStatus_t compute_ctc_loss_double(const double* activations, double* gradients, const int* flat_labels,
                                    const int* label_lengths, const int* input_lengths, int alphabet_size,
                                    int minibatch, double* costs, void* workspace, ctcOptions options);

#ifdef __cplusplus
}
#endif

#endif /* WARPCTC_CTC_H_ */
