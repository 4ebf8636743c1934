// The two entry points without the rnnt_ prefix. The drop-ins leave this file out, and reuse the names.
#include "api/arguments.h"
#include "api/guard.h"

RNNT_EXPORT rnnt_status get_workspace_size(const rnnt_shape* shape, const rnnt_options* options,
                                           size_t* bytes) {
  size_t saved = 0;
  size_t scratch = 0;
  const rnnt_status status = rnnt_transducer_sizes(shape, options, &saved, &scratch);
  return status != RNNT_SUCCESS ? status : rnnt::api::guarded([&] {
    rnnt::api::require_array("bytes", bytes, 1);
    *bytes = saved + scratch;
  });
}

RNNT_EXPORT rnnt_status compute_rnnt_loss(const void* logits, void* gradients, const int32_t* labels,
                                          const int32_t* input_lengths, const int32_t* label_lengths,
                                          void* costs, int32_t* outcomes, void* workspace,
                                          size_t workspace_bytes, const rnnt_shape* shape,
                                          const rnnt_options* options) {
  return rnnt_transducer_loss(logits, gradients, nullptr, labels, input_lengths, label_lengths, nullptr,
                              nullptr, nullptr, nullptr, costs, outcomes, workspace, workspace_bytes, shape,
                              options);
}
