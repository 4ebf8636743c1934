/* The interface of warp-transducer, as librnnt's drop-in libwarprnnt.so provides it.
 * SPDX-License-Identifier: Apache-2.0
 *
 * Its forks for ESPnet and PaddlePaddle add a field to the options, which are passed by value, so
 * they need their own library. Their rnnt.h defines WARPRNNT_FASTEMIT and includes this one. */
#ifndef WARPRNNT_RNNT_H_
#define WARPRNNT_RNNT_H_

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
#define WARPRNNT_FLOAT_BY_DEFAULT = sizeof(float)
extern "C" {
#else
#define WARPRNNT_FLOAT_BY_DEFAULT
#endif

typedef struct CUstream_st* CUstream;

typedef enum {
  RNNT_STATUS_SUCCESS = 0,
  RNNT_STATUS_MEMOPS_FAILED = 1,
  RNNT_STATUS_INVALID_VALUE = 2,
  RNNT_STATUS_EXECUTION_FAILED = 3,
  RNNT_STATUS_UNKNOWN_ERROR = 4
} rnntStatus_t;

typedef enum { RNNT_CPU = 0, RNNT_GPU = 1 } rnntComputeLocation;

typedef struct rnntOptions {
  rnntComputeLocation loc;
  unsigned int num_threads; /* 0 takes OpenMP's default */
  CUstream stream;
  int blank_label;
  int maxT;
  int maxU;         /* the longest transcript plus 1 */
  bool batch_first; /* false, on the CPU only, means (maxT, maxU, B, V) */
#ifdef WARPRNNT_FASTEMIT
  float fastemit_lambda;
#endif
} rnntOptions;

int get_warprnnt_version(void);
const char* rnntGetStatusString(rnntStatus_t status);

/* The answer serves both precisions, whatever dtype_size says. */
rnntStatus_t get_workspace_size(int maxT, int maxU, int minibatch, bool gpu, size_t* size_bytes,
                                size_t dtype_size WARPRNNT_FLOAT_BY_DEFAULT);
#ifdef WARPRNNT_FASTEMIT
rnntStatus_t get_rnnt_workspace_size(int maxT, int maxU, int minibatch, bool gpu, size_t* size_bytes,
                                     size_t dtype_size WARPRNNT_FLOAT_BY_DEFAULT);
#endif

/* activations is (B, maxT, maxU, V): log-probabilities on the CPU, logits on the GPU. labels is
 * (B, maxU - 1). costs is on the host, and ready on return; the other arrays follow options.loc.
 * gradients may be NULL. A call that fails sets the costs to NaN. */
rnntStatus_t compute_rnnt_loss(const float* activations, float* gradients, const int* labels,
                               const int* label_lengths, const int* input_lengths, int alphabet_size,
                               int minibatch, float* costs, void* workspace, rnntOptions options);
rnntStatus_t compute_rnnt_loss_fp64(const double* activations, double* gradients, const int* labels,
                                    const int* label_lengths, const int* input_lengths, int alphabet_size,
                                    int minibatch, double* costs, void* workspace, rnntOptions options);

#ifdef __cplusplus
}
#endif

#endif /* WARPRNNT_RNNT_H_ */
