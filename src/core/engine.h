// What the entry points ask of an engine. Arguments have been checked, as far as the host can read.
#pragma once

#include "core/transducer.h"

namespace rnnt {

class Engine {
 public:
  // Fails unless calls can run.
  virtual void require_available() const = 0;

  // Takes from `scratch` what forward will.
  virtual void measure(const Transducer& problem, Carver& scratch) const = 0;
  virtual void forward(const Transducer& problem, const Transcripts& given, Carver scratch,
                       const Placement& placement) const = 0;
  virtual void backward(const Transducer& problem, const Placement& placement) const = 0;

 protected:
  ~Engine() = default;
};

}  // namespace rnnt
