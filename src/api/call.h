// The one way down from the C ABI to an engine. The typed functions and the operator table both use it, and
// it serves every loss, the fused joiner, alignment and pruning:
//
//   Call call(transducer_loss, shape, options);           checks the structs, and describes the problem
//   call.saved_bytes(); call.scratch_bytes(pass);         asks the engine
//   call.forward({{Array::kLogits, logits}, ...});        checks the arrays, and runs the engine
//
// Every check comes before the first write.
#pragma once

#include "api/arrays.h"
#include "api/problems.h"

namespace rnnt::api {

class Call {
 public:
  Call(Operation& operation, const rnnt_shape* shape, const rnnt_options* options,
       const rnnt_joiner* joiner = nullptr);
  Call(Operation& operation, const Request& request);

  // Makes the sizes those of a run without gradients.
  Call& for_costs_alone();

  // What passes from forward to backward.
  size_t saved_bytes() const { return saved_bytes_; }
  size_t scratch_bytes(Pass pass) const;
  size_t workspace_bytes() const { return saved_bytes_ + scratch_bytes(Pass::kForward); }

  // The three sizes as the typed functions return them; the scratch serves either pass.
  void write_sizes(size_t* saved_bytes, size_t* scratch_bytes) const;
  void write_workspace_size(size_t* bytes) const;

  // Forward, and given gradients also backward, with all its memory in Array::kWorkspace.
  void run(Arrays arrays);

  // The two passes, with their memory in Array::kSaved and Array::kScratch.
  void forward(Arrays arrays);
  void backward(Arrays arrays);

 private:
  size_t attach_saved(void* base);
  void run_forward(const Transcripts& given, Arrays& arrays, void* saved, void* scratch);
  void write_arcs(const ArcOutput& output) const;

  Problem problem_;
  const Engine& engine_;
  Placement placement_;
  bool on_host_;
  size_t saved_bytes_;
};

}  // namespace rnnt::api
