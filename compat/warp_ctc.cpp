#include "bridge.h"
#include "warp-ctc/ctc.h"

namespace {

// Only the member of the union that suits `loc` is read: the rest may be garbage.
template <class Real>
compat::Job job_of(const int* label_lengths, const int* input_lengths, int classes, int batch,
                   const ctcOptions& options, const int* labels = nullptr, const Real* activations = nullptr,
                   Real* gradients = nullptr, Real* costs = nullptr, void* workspace = nullptr) {
  const bool on_gpu = options.loc == CTC_GPU;
  return {options.loc,
          on_gpu ? options.stream : nullptr,
          on_gpu ? 0 : options.num_threads,
          options.blank_label,
          classes,
          batch,
          sizeof(Real) == 8,
          label_lengths,
          input_lengths,
          labels,
          activations,
          gradients,
          costs,
          workspace};
}

}  // namespace

int get_warpctc_version() { return 2; }

const char* ctcGetStatusString(ctcStatus_t status) {
  return compat::status_string(status);
}  // NOLINT(readability-identifier-naming)

ctcStatus_t get_workspace_size(const int* label_lengths, const int* input_lengths, int alphabet_size,
                               int minibatch, ctcOptions options, size_t* size_bytes) {
  return static_cast<ctcStatus_t>(compat::ctc_workspace(
      job_of<float>(label_lengths, input_lengths, alphabet_size, minibatch, options), size_bytes));
}

ctcStatus_t get_workspace_size_double(const int* label_lengths, const int* input_lengths, int alphabet_size,
                                      int minibatch, ctcOptions options, size_t* size_bytes) {
  return static_cast<ctcStatus_t>(compat::ctc_workspace(
      job_of<double>(label_lengths, input_lengths, alphabet_size, minibatch, options), size_bytes));
}

ctcStatus_t compute_ctc_loss(const float* activations, float* gradients, const int* flat_labels,
                             const int* label_lengths, const int* input_lengths, int alphabet_size,
                             int minibatch, float* costs, void* workspace, ctcOptions options) {
  return static_cast<ctcStatus_t>(
      compat::ctc_loss(job_of(label_lengths, input_lengths, alphabet_size, minibatch, options, flat_labels,
                              activations, gradients, costs, workspace)));
}

ctcStatus_t compute_ctc_loss_double(const double* activations, double* gradients, const int* flat_labels,
                                    const int* label_lengths, const int* input_lengths, int alphabet_size,
                                    int minibatch, double* costs, void* workspace, ctcOptions options) {
  return static_cast<ctcStatus_t>(
      compat::ctc_loss(job_of(label_lengths, input_lengths, alphabet_size, minibatch, options, flat_labels,
                              activations, gradients, costs, workspace)));
}
