// Checks the arguments that all losses share, and builds a Loss from them.
#pragma once

#include "api/arguments.h"

namespace rnnt::api {

rnnt_shape read_shape(const rnnt_shape* given);

// The classes before TDT's durations.
int64_t token_count(const rnnt_shape& shape, const rnnt_options& options);

// Everything but the pointers. `width` is the rows a frame.
Loss describe_loss(const rnnt_shape& shape, const rnnt_options& options, int64_t width);

// Fails if rows of the gradients overlap each other, or the logits other than exactly.
void check_gradient_rows(const Loss& loss);

// `name` is the feature's, for the message.
void require_two_arcs(const LatticeKind& kind, const char* name);

}  // namespace rnnt::api
