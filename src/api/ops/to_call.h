// Turns an operator's invocation into the call behind the typed functions (api/call.h). Letters of the axes
// give the shape, attributes the options, and ports the arrays, so an operator of this kind is only a
// description.
#pragma once

#include "api/ops/definition.h"

namespace rnnt::ops {

size_t measure_call(Invocation& invocation, int pass);
void forward_call(Invocation& invocation);
void backward_call(Invocation& invocation);
void check_call_labels(const Invocation& invocation);

// Backward for a transducer that keeps no saved state: the whole loss runs again.
void repeat_call(Invocation& invocation);

constexpr Behaviour calling(api::Operation& operation, void (*backward)(Invocation&) = backward_call) {
  return {measure_call, forward_call, backward, check_call_labels, operation};
}

}  // namespace rnnt::ops
