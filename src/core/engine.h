// What the entry points ask of an engine. Arguments have been checked, as far as the host can read.
#pragma once

#include <initializer_list>

#include "core/ctc.h"
#include "core/feature_step.h"
#include "core/joint.h"
#include "core/pruning.h"

namespace rnnt {

struct NamedArray {
  const char* name;
  const void* data;
};

class Engine {
 public:
  // Fails unless a call can run and reach these arrays, of which any may be null.
  virtual void require_available(std::initializer_list<NamedArray> arrays,
                                 const Placement& placement) const = 0;

  // measure takes from `scratch` what forward will. Given gradients, forward goes on to write them.
  virtual void measure(const Transducer& problem, Carver& scratch) const = 0;
  virtual void forward(const Transducer& problem, const Transcripts& given, Carver scratch,
                       const Placement& placement) const = 0;
  virtual void backward(const Transducer& problem, const Placement& placement) const = 0;

  virtual void measure(const Ctc& problem, Carver& scratch) const = 0;
  virtual void forward(const Ctc& problem, const Transcripts& given, Carver scratch,
                       const Placement& placement) const = 0;
  virtual void backward(const Ctc& problem, const Placement& placement) const = 0;

  virtual void measure(const Joint& problem, bool for_backward, Carver& scratch,
                       const Placement& placement) const = 0;
  virtual void forward(const Joint& problem, const Transcripts& given, Carver scratch,
                       const Placement& placement) const = 0;
  virtual void backward(const Joint& problem, Carver scratch, const Placement& placement) const = 0;

  virtual void prune(const Pruning& problem, const Placement& placement) const = 0;

  // Feature transforms. An engine with no rooms takes runs of one step; upload copies whole words from the
  // host.
  virtual int feature_rooms(const Placement& placement) const = 0;
  virtual void upload(void* to, const void* from, size_t bytes, const Placement& placement) const = 0;
  virtual void forward(const StepRun& run, const Placement& placement) const = 0;
  virtual void backward(const StepBackward& pass, const Placement& placement) const = 0;

 protected:
  ~Engine() = default;
};

}  // namespace rnnt
