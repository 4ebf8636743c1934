// Checks the arguments that all losses share, and builds a Loss from them.
#pragma once

#include "api/arguments.h"

namespace rnnt::api {

rnnt_shape read_shape(const rnnt_shape* given);

// Everything but the pointers. `width` is the rows a frame; `kind` tells this loss's saved state
// from another's.
Loss describe_loss(const rnnt_shape& shape, const rnnt_options& options, int64_t width, uint32_t kind);

void attach_logits(Loss& loss, const void* logits);
void attach_gradients(Loss& loss, void* gradients, const void* scales);
void attach_results(Loss& loss, void* costs, int32_t* outcomes);

// Checks the pointers and, if they are on the host, what they point to.
void check_transcripts(const Batch& batch, const Transcripts& given, bool on_host);

// Checks what is given of the transcripts, on the host. Only the lengths are required.
void check_labels(const Batch& batch, const Transcripts& given);

// Fails unless the engine can run, and reach the arrays.
void require_reachable(const Engine& engine, const Loss& loss, const Transcripts& given, const void* saved,
                       const void* scratch, const Placement& placement);

// A fingerprint of what saved state depends on. Never 0.
uint32_t stamp_of(std::initializer_list<int64_t> values);

// Checks that forward saved this state, on the host, for the same problem.
void check_saved(const Batch& batch);

}  // namespace rnnt::api
