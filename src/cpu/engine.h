#pragma once

#include "core/engine.h"

namespace rnnt::cpu {

class CpuEngine final : public Engine {
 public:
  void require_available(std::initializer_list<NamedArray> /*arrays*/,
                         const Placement& /*placement*/) const override {}

  void measure(const Transducer& problem, Carver& scratch) const override;
  void forward(const Transducer& problem, const Transcripts& given, Carver scratch,
               const Placement& placement) const override;
  void backward(const Transducer& problem, const Placement& placement) const override;

  void measure(const Ctc& problem, Carver& scratch) const override;
  void forward(const Ctc& problem, const Transcripts& given, Carver scratch,
               const Placement& placement) const override;
  void backward(const Ctc& problem, const Placement& placement) const override;
};

}  // namespace rnnt::cpu
