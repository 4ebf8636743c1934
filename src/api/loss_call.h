// The four forms of a loss call: sizes, forward, backward, and both at once.
#pragma once

#include "api/loss_arguments.h"

namespace rnnt::api {

// Every check comes before the first write.
template <class Problem>
class LossCall {
 public:
  using Describe = Problem (*)(const rnnt_shape&, const rnnt_options&);

  LossCall(const rnnt_shape* shape, const rnnt_options* options, Describe describe)
      : options_(read_options(options)),
        problem_(describe(read_shape(shape), options_)),
        engine_(engine_for(options_)),
        saved_bytes_(attach_saved(nullptr)) {
    Carver scratch = Carver::for_scratch(nullptr);
    engine_.measure(problem_, scratch);
    // The extra word lets a workspace of any alignment begin with saved state.
    scratch_bytes_ = problem_.batch.size > 0 ? scratch.bytes() + kWord : 0;
  }

  Problem& problem() { return problem_; }

  size_t workspace_bytes() const { return saved_bytes_ + scratch_bytes_; }

  void sizes(size_t* saved_bytes, size_t* scratch_bytes) const {
    require_array("saved_bytes", saved_bytes, 1);
    require_array("scratch_bytes", scratch_bytes, 1);
    *saved_bytes = saved_bytes_;
    *scratch_bytes = scratch_bytes_;
  }

  void loss(const void* logits, void* gradients, const void* scales, const Transcripts& given, void* costs,
            int32_t* outcomes, void* workspace, size_t bytes) {
    attach_logits(problem_, logits);
    problem_.wants_posteriors = gradients != nullptr;
    if (gradients != nullptr) attach_gradients(problem_, gradients, scales);
    attach_results(problem_, costs, outcomes);
    require_buffer("workspace", workspace, bytes, workspace_bytes(), 1);
    char* saved = static_cast<char*>(workspace) + -reinterpret_cast<uintptr_t>(workspace) % kWord;
    run_forward(given, saved, saved + saved_bytes_);
    // An empty batch skips forward, but packed logits may have spare rows whose gradient is 0.
    if (gradients != nullptr && problem_.batch.size == 0) engine_.backward(problem_, placement_of(options_));
  }

  void forward(const void* logits, const Transcripts& given, void* costs, int32_t* outcomes, void* saved,
               size_t saved_bytes, void* scratch, size_t scratch_bytes) {
    attach_logits(problem_, logits);
    attach_results(problem_, costs, outcomes);
    require_buffer("saved", saved, saved_bytes, saved_bytes_, kWord);
    require_buffer("scratch", scratch, scratch_bytes, scratch_bytes_, 1);
    run_forward(given, saved, scratch);
  }

  void backward(const void* logits, void* gradients, const void* scales, const void* saved,
                size_t saved_bytes) {
    attach_logits(problem_, logits);
    attach_gradients(problem_, gradients, scales);
    require_buffer("saved", saved, saved_bytes, saved_bytes_, kWord);
    attach_saved(const_cast<void*>(saved));
    if (on_host()) check_saved(problem_.batch);
    require_reachable(engine_, problem_, {}, saved, nullptr, placement_of(options_));
    engine_.backward(problem_, placement_of(options_));
  }

 private:
  static constexpr size_t kWord = 8;

  bool on_host() const { return options_.loc == RNNT_CPU; }

  size_t attach_saved(void* base) {
    Carver saved = Carver::for_saved(base);
    carve_saved(problem_, saved);
    return saved.bytes();
  }

  void run_forward(const Transcripts& given, void* saved, void* scratch) {
    check_transcripts(problem_.batch, given, on_host());
    require_reachable(engine_, problem_, given, saved, scratch, placement_of(options_));
    attach_saved(saved);
    if (problem_.batch.size == 0) return;
    engine_.forward(problem_, given, Carver::for_scratch(scratch), placement_of(options_));
  }

  rnnt_options options_;
  Problem problem_;
  const Engine& engine_;
  size_t saved_bytes_;
  size_t scratch_bytes_;
};

}  // namespace rnnt::api
