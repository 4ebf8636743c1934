#pragma once

#include "gpu/engine.h"

namespace rnnt::gpu {

class CudaEngine final : public Engine {
 public:
  void require_available(std::initializer_list<NamedArray> arrays, const Placement& placement) const override;

  void measure(const Transducer& problem, Carver& scratch) const override;
  void forward(const Transducer& problem, const Transcripts& given, Carver scratch,
               const Placement& placement) const override;
  void backward(const Transducer& problem, const Placement& placement) const override;

  void measure(const Ctc& problem, Carver& scratch) const override;
  void forward(const Ctc& problem, const Transcripts& given, Carver scratch,
               const Placement& placement) const override;
  void backward(const Ctc& problem, const Placement& placement) const override;

  void measure(const Joint& problem, bool for_backward, Carver& scratch,
               const Placement& placement) const override;
  void forward(const Joint& problem, const Transcripts& given, Carver scratch,
               const Placement& placement) const override;
  void backward(const Joint& problem, Carver scratch, const Placement& placement) const override;

  void prune(const Pruning& problem, const Placement& placement) const override;

  int feature_rooms(const Placement& placement) const override;
  void upload(void* to, const void* from, size_t bytes, const Placement& placement) const override;
  void forward(const StepRun& run, const Placement& placement) const override;
  void backward(const StepBackward& pass, const Placement& placement) const override;
};

// The middle stage, for any source of arc scores. It takes the scratch that measure() counts.
void run_lattice(const Transducer& problem, Carver scratch, const Placement& placement);

// Checks the caller's integers on the device, and copies them into the batch.
void record_batch(const Batch& batch, const Transcripts& given, const Placement& placement);

}  // namespace rnnt::gpu
