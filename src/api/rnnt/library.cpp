// Questions about the library itself, and its one setting.
#include "api/guard.h"
#include "api/loss_arguments.h"
#include "api/transcripts.h"
#include "cpu/dispatch.h"
#include "gpu/engine.h"
#include "threads/cancellation.h"
#include "threads/openmp.h"
#include "threads/team.h"

using namespace rnnt;
using namespace rnnt::api;

RNNT_EXPORT int32_t rnnt_version() {
  return RNNT_VERSION_MAJOR * 10000 + RNNT_VERSION_MINOR * 100 + RNNT_VERSION_PATCH;
}

RNNT_EXPORT rnnt_status rnnt_get_capabilities(const rnnt_options* options, rnnt_capabilities* capabilities) {
  return guarded([&] {
    const rnnt_options chosen = options != nullptr ? read_options(options) : rnnt_options{};
    const cpu::KernelChoice kernels = cpu::choose_kernels(chosen.max_kernels);
    rnnt_capabilities known{};
    known.kernels = kernels.level;
    known.kernels_name = kernels.name;
    known.threads = threads::available_threads(chosen.num_threads);
    known.has_openmp = threads::openmp() != nullptr ? 1 : 0;
    known.cuda_version = gpu::toolkit_version();
    known.gpu_count = chosen.loc == RNNT_GPU ? gpu::device_count() : 0;
    write_struct("capabilities", known, capabilities);
  });
}

RNNT_EXPORT void rnnt_set_cancel_check(rnnt_cancel_check check, void* context) {
  threads::set_cancel_check({check, context});
}

RNNT_EXPORT rnnt_status rnnt_check_labels(const int32_t* labels, const int32_t* input_lengths,
                                          const int32_t* label_lengths, const int64_t* label_offsets,
                                          const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    const Arrays arrays{{Array::kLabels, labels},
                        {Array::kInputLengths, input_lengths},
                        {Array::kLabelLengths, label_lengths},
                        {Array::kLabelOffsets, label_offsets}};
    check_labels_alone(read_shape(shape), read_options(options), arrays);
  });
}
