#include "api/ops/invocation.h"

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "api/arguments.h"

namespace rnnt::ops {
namespace {

struct ElementType {
  int code;
  int bits;

  bool describes(const rnnt_tensor& tensor) const {
    return tensor.code == code && tensor.bits == bits && tensor.lanes == 1;
  }
};

// In the order of the dtypes of rnnt.h.
constexpr ElementType kFloats[] = {
    {RNNT_CODE_FLOAT, 32}, {RNNT_CODE_FLOAT, 64}, {RNNT_CODE_FLOAT, 16}, {RNNT_CODE_BFLOAT, 16}};

const char* code_name(int code) {
  constexpr const char* kNames[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  return code < static_cast<int>(std::size(kNames)) ? kNames[code] : "unknown";
}

ElementType element_type(const rnnt_port_info& port, int dtype) {
  switch (port.type) {
    case RNNT_PORT_FLOAT: return kFloats[dtype];
    case RNNT_PORT_REAL: return {RNNT_CODE_FLOAT, 8 * real_bytes(dtype)};
    case RNNT_PORT_INT32: return {RNNT_CODE_INT, 32};
    case RNNT_PORT_INT64: return {RNNT_CODE_INT, 64};
    default: return {RNNT_CODE_UINT, 8};
  }
}

// Its extent is the letter's value, if it has a letter, plus `extra`.
struct Axis {
  char letter;
  int extra;
};

struct Axes {
  int count = 0;
  Axis axis[RNNT_MAX_RANK] = {};

  explicit Axes(std::string_view text) {
    for (const char c : text) {
      if (c == ',') ++count;
      if (c >= 'A' && c <= 'Z') axis[count].letter = c;
      if (c >= '0' && c <= '9') axis[count].extra = c - '0';
    }
    ++count;
  }
};

}  // namespace

void check_layout(const Port& port, const rnnt_tensor& tensor, const char* name) {
  if (std::count(tensor.shape, tensor.shape + tensor.ndim, 0) > 0) return;
  if (tensor.data == nullptr) fail(RNNT_INVALID_ARGUMENT, "the data of %s is NULL", name);
  const bool is_strided = port.is(RNNT_PORT_STRIDED);
  int64_t dense = 1;
  for (int a = tensor.ndim - 1; tensor.strides != nullptr && a >= (is_strided ? tensor.ndim - 1 : 0); --a) {
    if (tensor.shape[a] > 1 && tensor.strides[a] != dense) {
      fail(RNNT_INVALID_ARGUMENT, "%s has stride %" PRId64 " on axis %d; %s", name, tensor.strides[a], a,
           is_strided ? "its last axis must be contiguous" : "it must be in C order");
    }
    dense = checked_product(dense, tensor.shape[a]);
  }
}

Invocation::Invocation(const Definition& definition, const Settings& settings,
                       const rnnt_tensor* const* inputs, int count, int num_threads)
    : definition(definition), settings(settings), options(settings.options), given_inputs_(count) {
  api::require_range("input_count", count, 1, definition.input_count);
  api::require_array("inputs", inputs, count);
  for (int i = 0; i < definition.output_count; ++i)
    slots_[definition.input_count + i].port = static_cast<const Port*>(definition.outputs[i]);
  for (int i = 0; i < definition.input_count; ++i) {
    const auto& port = *static_cast<const Port*>(definition.inputs[i]);
    const rnnt_tensor* given = i < count ? inputs[i] : nullptr;
    slots_[i] = {&port, given, nullptr, RNNT_OVERWRITE};
    if (given == nullptr && i > 0 && port.is(RNNT_PORT_OPTIONAL)) continue;
    if (given == nullptr) fail(RNNT_INVALID_ARGUMENT, "%s is NULL", port.name);
    for (int type = 0; i == 0 && type < static_cast<int>(std::size(kFloats)); ++type) {
      if (kFloats[type].describes(*given)) dtype = type;
    }
    check_form(port, *given, port.name);
  }
  const int device = inputs[0]->device_type;  // NOLINT(clang-analyzer-core.NullDereference): checked above
  if (device != RNNT_DEVICE_CPU && device != RNNT_DEVICE_CUDA) {
    fail(RNNT_UNSUPPORTED, "%s is on device type %d, which is neither the CPU nor CUDA", slots_[0].port->name,
         device);
  }
  options.loc = device == RNNT_DEVICE_CUDA ? RNNT_GPU : RNNT_CPU;
  options.num_threads = num_threads;
}

void Invocation::check_form(const Port& port, const rnnt_tensor& tensor, const char* name) {
  if (const ElementType wanted = element_type(port, dtype); !wanted.describes(tensor)) {
    fail(RNNT_INVALID_ARGUMENT, "%s has type %s%d; it must be %s%d%s", name, code_name(tensor.code),
         tensor.bits * tensor.lanes, code_name(wanted.code), wanted.bits,
         &tensor == slots_[0].tensor ? " or another floating type" : "");
  }
  const Axes axes(port.axes);
  if (tensor.ndim != axes.count) {
    fail(RNNT_INVALID_ARGUMENT, "%s has %d axes; it must be (%s)", name, tensor.ndim, port.axes);
  }
  if (tensor.shape == nullptr) fail(RNNT_INVALID_ARGUMENT, "the shape of %s is NULL", name);
  for (int a = 0; a < axes.count; ++a) {
    const auto [letter, extra] = axes.axis[a];
    const int64_t size = tensor.shape[a];
    if (letter != 0 && !has(letter) && size >= extra) letters_[letter - 'A'] = {size - extra, &port};
    if (letter == 0 ? size != extra : !has(letter)) {
      fail(RNNT_INVALID_ARGUMENT, "%s must be (%s), but its axis %d has size %" PRId64, name, port.axes, a,
           size);
    }
    if (letter != 0 && (size < extra || size - extra != extent(letter))) {
      fail(RNNT_INVALID_ARGUMENT,
           "%s must be (%s), but its axis %d has size %" PRId64 " and %s makes %c %" PRId64, name, port.axes,
           a, size, letters_[letter - 'A'].source->name, letter, extent(letter));
    }
  }
}

void Invocation::attach(const Port& port, const rnnt_tensor* tensor, bool required, const char* prefix) {
  // Formatting every name would be a good part of a tiny call.
  char prefixed[64];
  const char* name = port.name;
  if (*prefix != 0) {
    std::snprintf(prefixed, sizeof prefixed, "%s%s", prefix, port.name);
    name = prefixed;
  }
  api::require_array(name, tensor, required ? 1 : 0);
  if (tensor == nullptr) return;
  check_form(port, *tensor, name);
  const rnnt_tensor& first = *slots_[0].tensor;
  if (tensor->device_type != first.device_type ||
      (options.loc == RNNT_GPU && tensor->device_id != first.device_id)) {
    fail(RNNT_INVALID_ARGUMENT, "%s is on another device than %s", name, slots_[0].port->name);
  }
  check_layout(port, *tensor, name);
}

void Invocation::describe_outputs(rnnt_tensor* const* outputs, int count) const {
  api::require_range("output_count", count, 1, definition.output_count);
  api::require_array("outputs", outputs, count);
  for (int i = 0; i < count; ++i) {
    if (outputs[i] == nullptr || outputs[i]->shape == nullptr) {
      fail(RNNT_INVALID_ARGUMENT, "%s or its shape is NULL", definition.outputs[i]->name);
    }
  }
  for (int i = 0; i < count; ++i) {
    const Axes axes(definition.outputs[i]->axes);
    const ElementType type = element_type(*definition.outputs[i], dtype);
    rnnt_tensor& output = *outputs[i];
    output = {output.data,
              slots_[0].tensor->device_type,
              slots_[0].tensor->device_id,
              axes.count,
              static_cast<uint8_t>(type.code),
              static_cast<uint8_t>(type.bits),
              1,
              output.shape,
              nullptr,
              0};
    for (int a = 0; a < axes.count; ++a) {
      output.shape[a] = axes.axis[a].extra + (axes.axis[a].letter != 0 ? extent(axes.axis[a].letter) : 0);
    }
  }
}

void Invocation::attach_forward(const rnnt_tensor* const* outputs, int count) {
  api::require_range("output_count", count, 1, definition.output_count);
  api::require_array("outputs", outputs, count);
  for (int i = 0; i < definition.input_count; ++i) attach(*slots_[i].port, slots_[i].tensor, false, "");
  for (int i = 0; i < definition.output_count; ++i) {
    Slot& slot = slots_[definition.input_count + i];
    slot.tensor = i < count ? outputs[i] : nullptr;
    attach(*slot.port, slot.tensor, slot.port->is(RNNT_PORT_DIFFERENTIABLE), "");
  }
}

void Invocation::attach_backward(const rnnt_tensor* const* input_gradients, const int32_t* modes,
                                 const rnnt_tensor* const* outputs,
                                 const rnnt_tensor* const* output_gradients, int count) {
  api::require_range("output_count", count, 1, definition.output_count);
  api::require_array("input_gradients", input_gradients, given_inputs_);
  api::require_array("outputs", outputs, count);
  api::require_array("output_gradients", output_gradients, count);
  for (int i = 0; i < definition.input_count + definition.output_count; ++i) {
    Slot& slot = slots_[i];
    const int output = i - definition.input_count;
    if (i < given_inputs_)
      slot = {slot.port, slot.tensor, input_gradients[i], modes != nullptr ? modes[i] : RNNT_OVERWRITE};
    if (output >= 0 && output < count)
      slot = {slot.port, outputs[output], output_gradients[output], RNNT_OVERWRITE};
    const bool is_differentiable = slot.port->is(RNNT_PORT_DIFFERENTIABLE);
    if (slot.gradient != nullptr && output < 0) {
      if (!is_differentiable || slot.tensor == nullptr)
        fail(RNNT_INVALID_ARGUMENT, "%s has no gradient", slot.port->name);
      api::require_range("a gradient's mode", slot.mode, RNNT_OVERWRITE, RNNT_ACCUMULATE);
    }
    if (slot.port->is(RNNT_PORT_BACKWARD_READS)) attach(*slot.port, slot.tensor, output >= 0, "");
    if (is_differentiable) attach(*slot.port, slot.gradient, output >= 0, "the gradient of ");
  }
}

const Invocation::Slot& Invocation::operator[](const Port& port) const {
  const Slot* found = std::find_if(begin(), end(), [&](const Slot& slot) { return slot.port == &port; });
  if (found == end()) fail(RNNT_INTERNAL_ERROR, "there is no port %s", port.name);
  return *found;
}

void Invocation::bind(char letter, int64_t value) {
  Letter& known = letters_[letter - 'A'];
  if (known.source != nullptr && known.value != value) {
    fail(RNNT_INVALID_ARGUMENT,
         "%s must be (%s), but it makes %c %" PRId64 " and the operator makes it %" PRId64,
         known.source->name, known.source->axes, letter, known.value, value);
  }
  known.value = value;
}

}  // namespace rnnt::ops
