#include "api/ops/to_call.h"

#include <algorithm>

#include "api/call.h"
#include "api/loss_arguments.h"
#include "api/ops/invocation.h"
#include "api/transcripts.h"

namespace rnnt::ops {
namespace {

using api::Arrays;
using Slot = Invocation::Slot;

void copy_strides(const rnnt_tensor* rows, int64_t (&strides)[3]) {
  if (rows == nullptr || rows->strides == nullptr) return;
  // Zeros throughout would mean C order, so an axis that is never stepped along gets a stride of 1.
  for (int a = 0; a < 3; ++a) strides[a] = a < rows->ndim - 1 && rows->shape[a] > 1 ? rows->strides[a] : 1;
  if (strides[0] == 0 && strides[1] == 0 && strides[2] == 0 && rows->shape[rows->ndim - 1] > 0) {
    fail(RNNT_UNSUPPORTED, "logits or their gradient is one row broadcast along every axis; copy it");
  }
}

// Besides B, T, U and V, the letter R is the width of a band and N the number of packed rows.
rnnt_shape shape_of(const Invocation& invocation) {
  rnnt_shape shape{};
  shape.struct_size = sizeof shape;
  shape.dtype = invocation.dtype;
  shape.batch = invocation.extent('B');
  shape.max_frames = invocation.extent('T');
  shape.max_labels = invocation.extent('U');
  shape.classes = invocation.has('V') ? invocation.extent('V') : 2;
  shape.band_width = invocation.settings.band_width;
  if (invocation.has('R')) {
    api::require_range("the width of the logits", invocation.extent('R'), 1, api::kMaxExtent);
    shape.band_width = invocation.extent('R');
  }
  if (invocation.has('N')) {
    shape.total_rows = invocation.extent('N');
    const int64_t bound = invocation.settings.max_frames;
    shape.max_frames = min(shape.total_rows, bound > 0 ? bound : api::kMaxExtent);
  }
  if (const Slot& rows = invocation.first_input(); rows.port->is(RNNT_PORT_STRIDED)) {
    copy_strides(rows.tensor, shape.strides);
    copy_strides(rows.gradient, shape.gradient_strides);
  }
  return shape;
}

// The structs that a typed function would have been given, checked.
struct Structs {
  rnnt_joiner joiner;
  api::Request request;

  Structs(const Invocation& invocation, int gradient_mode) : joiner(invocation.settings.joiner) {
    joiner.struct_size = sizeof joiner;
    joiner.width = invocation.extent('D');
    const rnnt_shape shape = shape_of(invocation);
    rnnt_options options = invocation.options;
    options.gradient_mode = gradient_mode;
    if (!invocation.has('V')) options.input_kind = RNNT_ARC_SCORES;
    const int64_t tokens = api::token_count(shape, options);
    if (options.blank < 0 && options.blank >= -tokens) options.blank += static_cast<int32_t>(tokens);
    request = api::read_request(&shape, &options, &joiner);
    request.from_table = true;
  }
};

const Slot* slot_of(const Invocation& invocation, Array array) {
  const Slot* found = std::find_if(invocation.begin(), invocation.end(),
                                   [&](const Slot& slot) { return slot.port->array == array; });
  return found != invocation.end() ? found : nullptr;
}

api::Call make_call(Invocation& invocation, api::Operation& operation, int gradient_mode = RNNT_OVERWRITE) {
  api::Call call(operation, Structs(invocation, gradient_mode).request);
  invocation.bind('S', static_cast<int64_t>(call.saved_bytes()));
  return call;
}

// The tensors of the ports that have all of `flags`, and the workspace, as both kWorkspace and kScratch.
Arrays arrays_of(const Invocation& invocation, uint64_t flags) {
  Arrays arrays{{Array::kWorkspace, invocation.workspace, invocation.workspace_bytes},
                {Array::kScratch, invocation.workspace, invocation.workspace_bytes}};
  for (const Slot& slot : invocation) {
    if ((slot.port->flags & flags) != flags) continue;
    const int64_t bytes = slot.port->array == Array::kSaved ? invocation.extent('S') : 0;
    arrays.put({slot.port->array, data_of(slot.tensor), static_cast<size_t>(bytes)});
  }
  return arrays;
}

// A call has one mode for all its gradients, so mixed modes take two.
template <class Run>
void for_each_gradient_mode(Invocation& invocation, api::Operation& operation, Run run) {
  for (const int mode : {RNNT_OVERWRITE, RNNT_ACCUMULATE}) {
    const auto is_wanted = [&](const Slot& slot) {
      return invocation.is_input(slot) && slot.gradient != nullptr && slot.mode == mode;
    };
    if (std::none_of(invocation.begin(), invocation.end(), is_wanted)) continue;
    api::Call call = make_call(invocation, operation, mode);
    Arrays arrays = arrays_of(invocation, RNNT_PORT_BACKWARD_READS);
    for (const Slot& slot : invocation) {
      const bool is_upstream = !invocation.is_input(slot) && slot.port->is(RNNT_PORT_DIFFERENTIABLE);
      if (is_wanted(slot) || is_upstream) arrays.put({slot.port->gradient, data_of(slot.gradient)});
    }
    run(call, arrays);
  }
}

}  // namespace

size_t measure_call(Invocation& invocation, int pass) {
  api::Call call = make_call(invocation, *invocation.definition.operation);
  if (slot_of(invocation, Array::kSaved) == nullptr) return call.workspace_bytes();
  if (pass == RNNT_PASS_INFERENCE)
    return (slot_of(invocation, Array::kPosteriors) != nullptr ? call : call.for_costs_alone())
        .workspace_bytes();
  return call.scratch_bytes(pass == RNNT_PASS_FORWARD ? Pass::kForward : Pass::kBackward);
}

void forward_call(Invocation& invocation) {
  api::Call call = make_call(invocation, *invocation.definition.operation);
  const Arrays arrays = arrays_of(invocation, 0);
  const Slot* saved = slot_of(invocation, Array::kSaved);
  if (saved != nullptr && saved->tensor != nullptr) {
    call.forward(arrays);
  } else {
    call.run(arrays);
  }
}

void backward_call(Invocation& invocation) {
  for_each_gradient_mode(invocation, *invocation.definition.operation,
                         [](api::Call& call, const Arrays& arrays) { call.backward(arrays); });
}

void repeat_call(Invocation& invocation) {
  for_each_gradient_mode(invocation, api::transducer_loss, [](api::Call& call, const Arrays& arrays) {
    if (arrays.has(Array::kGradients)) call.run(arrays);
  });
}

void check_call_labels(const Invocation& invocation) {
  Arrays on_host;
  int lengths = 0;
  for (const Slot& slot : invocation) {
    const rnnt_tensor* tensor = slot.tensor;
    if (tensor == nullptr || tensor->code != RNNT_CODE_INT || tensor->device_type != RNNT_DEVICE_CPU)
      continue;
    check_layout(*slot.port, *tensor, slot.port->name);
    on_host.put({slot.port->array, data_of(tensor)});
    if (slot.port->array == Array::kInputLengths || slot.port->array == Array::kLabelLengths) ++lengths;
  }
  if (lengths < 2) return;
  const Structs structs(invocation, RNNT_OVERWRITE);
  api::check_labels_alone(structs.request.shape, structs.request.options, on_host);
}

}  // namespace rnnt::ops
