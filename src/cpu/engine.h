#pragma once

#include "core/engine.h"
#include "threads/team.h"

namespace rnnt::cpu {

struct KernelSet;
struct Utterances;

class CpuEngine final : public Engine {
 public:
  void require_available(const NamedArray* /*arrays*/, int /*count*/,
                         const Placement& /*placement*/) const override {}

  void measure(const Transducer& problem, Pass pass, Carver& scratch,
               const Placement& placement) const override;
  void forward(const Transducer& problem, const Transcripts& given, Carver scratch,
               const Placement& placement) const override;
  void backward(const Transducer& problem, Carver scratch, const Placement& placement) const override;

  void measure(const Ctc& problem, Pass pass, Carver& scratch, const Placement& placement) const override;
  void forward(const Ctc& problem, const Transcripts& given, Carver scratch,
               const Placement& placement) const override;
  void backward(const Ctc& problem, Carver scratch, const Placement& placement) const override;

  void measure(const Joint& problem, Pass pass, Carver& scratch, const Placement& placement) const override;
  void forward(const Joint& problem, const Transcripts& given, Carver scratch,
               const Placement& placement) const override;
  void backward(const Joint& problem, Carver scratch, const Placement& placement) const override;

  void write_arcs(const Transducer& problem, const ArcOutput& output,
                  const Placement& placement) const override;

  void forward(const Pruning& problem, const Transcripts& given, Carver scratch,
               const Placement& placement) const override;

  int fusing_threads(const Placement& placement) const override;
  void upload(void* to, const void* from, size_t bytes, const Placement& placement) const override;
  void forward(const StepRun& run, const Placement& placement) const override;
  void backward(const StepBackward& pass, const Placement& placement) const override;
};

// The middle stage, forward-backward, for any source of arc scores. It takes the scratch that measure_lattice
// counts.
void measure_lattice(const Transducer& problem, Carver& scratch);
void run_lattice(const Transducer& problem, Carver scratch, const threads::Team& team,
                 const KernelSet& kernels, Utterances utterances);

}  // namespace rnnt::cpu
