// Built twice: with and without WARPRNNT_FASTEMIT.
#include "bridge.h"
#include "warp-transducer/rnnt.h"

namespace {

template <class Real>
rnntStatus_t compute(const Real* activations, Real* gradients, const int* labels, const int* label_lengths,
                     const int* input_lengths, int classes, int batch, Real* costs, void* workspace,
                     const rnntOptions& options) {
#ifdef WARPRNNT_FASTEMIT
  const double lambda = options.fastemit_lambda;
#else
  const double lambda = 0;
#endif
  const compat::Job job{options.loc,   options.stream, options.num_threads, options.blank_label,
                        classes,       batch,          sizeof(Real) == 8,   label_lengths,
                        input_lengths, labels,         activations,         gradients,
                        costs,         workspace};
  // The GPU's callers may leave batch_first unset.
  const bool batch_first = options.loc != RNNT_CPU || options.batch_first;
  return static_cast<rnntStatus_t>(
      compat::transducer_loss({job, options.maxT, options.maxU, batch_first, lambda}));
}

}  // namespace

int get_warprnnt_version() { return 1; }

const char* rnntGetStatusString(rnntStatus_t status) {
  return compat::status_string(status);
}  // NOLINT(readability-identifier-naming)

// Always for float64: one binding asks for float32 and then computes in float64, and old binaries
// pass no dtype_size at all.
rnntStatus_t get_workspace_size(int maxT, int maxU, int minibatch, bool gpu, size_t* size_bytes,
                                size_t /*dtype_size*/) {
  const compat::Job job{gpu ? RNNT_GPU : RNNT_CPU, nullptr, 0, 0, 1, minibatch, true};
  return static_cast<rnntStatus_t>(compat::transducer_workspace({job, maxT, maxU, true, 0}, size_bytes));
}

#ifdef WARPRNNT_FASTEMIT
rnntStatus_t get_rnnt_workspace_size(int maxT, int maxU, int minibatch, bool gpu, size_t* size_bytes,
                                     size_t dtype_size) {
  return get_workspace_size(maxT, maxU, minibatch, gpu, size_bytes, dtype_size);
}
#endif

rnntStatus_t compute_rnnt_loss(const float* activations, float* gradients, const int* labels,
                               const int* label_lengths, const int* input_lengths, int alphabet_size,
                               int minibatch, float* costs, void* workspace, rnntOptions options) {
  return compute(activations, gradients, labels, label_lengths, input_lengths, alphabet_size, minibatch,
                 costs, workspace, options);
}

rnntStatus_t compute_rnnt_loss_fp64(const double* activations, double* gradients, const int* labels,
                                    const int* label_lengths, const int* input_lengths, int alphabet_size,
                                    int minibatch, double* costs, void* workspace, rnntOptions options) {
  return compute(activations, gradients, labels, label_lengths, input_lengths, alphabet_size, minibatch,
                 costs, workspace, options);
}
