// What the entry points ask of an engine. Arguments have been checked, as far as the host can read.
#pragma once

#include "core/arc_offsets.h"
#include "core/ctc.h"
#include "core/feature_step.h"
#include "core/joint.h"
#include "core/pruning.h"

namespace rnnt {

struct NamedArray {
  const char* name;
  const void* data;
};

enum class Pass { kForward, kBackward };

// Every problem has the same steps, so that one call (api/call.h) serves them all:
//
//   measure   carves from `scratch` all that the pass needs, which gives its size;
//   forward   copies the transcripts into the saved state and writes the results. A loss that has been
//             given gradients goes on to write them too;
//   backward  writes the gradients of a loss from its saved state.
class Engine {
 public:
  // Fails unless a call can run and reach these arrays, of which any may be null.
  virtual void require_available(const NamedArray* arrays, int count, const Placement& placement) const = 0;

  virtual void measure(const Transducer& problem, Pass pass, Carver& scratch,
                       const Placement& placement) const = 0;
  virtual void forward(const Transducer& problem, const Transcripts& given, Carver scratch,
                       const Placement& placement) const = 0;
  virtual void backward(const Transducer& problem, Carver scratch, const Placement& placement) const = 0;

  virtual void measure(const Ctc& problem, Pass pass, Carver& scratch, const Placement& placement) const = 0;
  virtual void forward(const Ctc& problem, const Transcripts& given, Carver scratch,
                       const Placement& placement) const = 0;
  virtual void backward(const Ctc& problem, Carver scratch, const Placement& placement) const = 0;

  virtual void measure(const Joint& problem, Pass pass, Carver& scratch,
                       const Placement& placement) const = 0;
  virtual void forward(const Joint& problem, const Transcripts& given, Carver scratch,
                       const Placement& placement) const = 0;
  virtual void backward(const Joint& problem, Carver scratch, const Placement& placement) const = 0;

  // From the saved state of either transducer's loss.
  virtual void write_arcs(const Transducer& problem, const ArcOutput& output,
                          const Placement& placement) const = 0;

  // Choosing bands needs no scratch.
  virtual void forward(const Pruning& problem, const Transcripts& given, Carver scratch,
                       const Placement& placement) const = 0;

  // Feature transforms. fusing_threads counts the threads that need scratch to run several steps in one
  // StepRun; with 0, each run has one step. upload copies whole 4-byte words from the host.
  virtual int fusing_threads(const Placement& placement) const = 0;
  virtual void upload(void* to, const void* from, size_t bytes, const Placement& placement) const = 0;
  virtual void forward(const StepRun& run, const Placement& placement) const = 0;
  virtual void backward(const StepBackward& pass, const Placement& placement) const = 0;

 protected:
  ~Engine() = default;
};

}  // namespace rnnt
