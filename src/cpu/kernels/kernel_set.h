// What drivers call. A kernel does one task on one thread, and neither allocates nor fails.
#pragma once

#include "core/transducer.h"
#include "cpu/kernels/sweep_task.h"

namespace rnnt::cpu {

using TransducerRows = void(const Transducer& problem, int64_t begin_cell, int64_t end_cell);
using TransducerSweep = void(const Transducer& problem, const SweepTask& task);

// `to` has room for classes + kLaneSlack. False if the row holds NaN or +inf.
using RowLogProbabilities = bool(const void* row, int dtype, int classes, bool from_logits, double* to);

// The rows of lanes that a transducer sweep uses: two of sums and two of scores.
constexpr int kTransducerBuffers = 4;

#define RNNT_FOR_EACH_KERNEL(KERNEL)                 \
  KERNEL(RowLogProbabilities, row_log_probabilities) \
  KERNEL(TransducerRows, transducer_scores)          \
  KERNEL(TransducerSweep, transducer_approach)       \
  KERNEL(TransducerSweep, transducer_depart)         \
  KERNEL(TransducerRows, transducer_gradients)

struct KernelSet {
#define RNNT_KERNEL_FIELD(Type, name) Type* name;
  RNNT_FOR_EACH_KERNEL(RNNT_KERNEL_FIELD)
#undef RNNT_KERNEL_FIELD
};

}  // namespace rnnt::cpu
