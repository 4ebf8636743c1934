#include "api/ops/invocation.h"

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "api/arguments.h"
#include "gpu/narrowing.h"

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

// Frameworks' integers are int64 by default, and narrowing them there costs more than a small loss does.
bool needs_narrowing(const rnnt_port_info& port, const rnnt_tensor& tensor) {
  return port.type == RNNT_PORT_INT32 && ElementType{RNNT_CODE_INT, 64}.describes(tensor);
}

// Of the ports that a pass reads.
uint64_t flags_of_pass(int pass) { return pass == RNNT_PASS_BACKWARD ? RNNT_PORT_BACKWARD_READS : 0; }

// The elements of the axes from `first` on.
int64_t count_from(const rnnt_tensor& tensor, int first) {
  int64_t count = 1;
  for (int a = first; a < tensor.ndim; ++a) count = checked_product(count, tensor.shape[a]);
  return count;
}

[[noreturn]] void fail_to_narrow(const char* name, const rnnt_tensor& tensor, int64_t index, int64_t value) {
  char position[40] = "";
  if (tensor.ndim > 1) {
    std::snprintf(position, sizeof position, ", position %" PRId64,
                  index / count_from(tensor, 2) % tensor.shape[1]);
  }
  fail(RNNT_INVALID_ARGUMENT, "%s: utterance %" PRId64 "%s is %" PRId64 ", which does not fit int32", name,
       index / count_from(tensor, 1), position, value);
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
  const auto holds_tensor = [&](const Slot& slot) { return slot.port == &port && slot.tensor == &tensor; };
  const ElementType wanted = element_type(port, dtype);
  if (!wanted.describes(tensor) && !(needs_narrowing(port, tensor) &&
                                     std::any_of(begin(), begin() + definition.input_count, holds_tensor))) {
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

bool Invocation::is_padding(const Slot& slot, int64_t index) const {
  const Slot* lengths =
      std::find_if(begin(), end(), [](const Slot& own) { return own.port->array == Array::kLabelLengths; });
  if (slot.port->array != Array::kLabels || lengths == end()) return false;
  // Without readable lengths, the label becomes -1, and the check of the transcripts has the last word.
  if (lengths->tensor->device_type != RNNT_DEVICE_CPU || lengths->tensor->bits != 32) return true;
  check_layout(*lengths->port, *lengths->tensor, lengths->port->name);
  api::require_array(lengths->port->name, data_of(lengths->tensor), 1, sizeof(int32_t));
  return index % extent('U') >= data_of<int32_t>(lengths->tensor)[index / extent('U')];
}

bool Invocation::must_narrow(const Slot& slot, uint64_t flags, int device_type) const {
  return is_input(slot) && slot.tensor != nullptr && (slot.port->flags & flags) == flags &&
         slot.tensor->device_type == device_type && needs_narrowing(*slot.port, *slot.tensor);
}

void Invocation::use_narrowed(Slot& slot, int32_t* values) {
  rnnt_tensor& narrow = narrowed_.emplace_front(*slot.tensor);
  narrow.data = values;
  narrow.bits = 32;
  narrow.byte_offset = 0;
  slot.tensor = &narrow;
}

void Invocation::narrow_on_host(uint64_t flags) {
  // From the end, because the labels need their lengths, which follow them.
  for (int i = definition.input_count - 1; i > 0; --i) {
    Slot& slot = slots_[i];
    if (!must_narrow(slot, flags, RNNT_DEVICE_CPU)) continue;
    const rnnt_tensor& wide = *slot.tensor;
    check_layout(*slot.port, wide, slot.port->name);
    const int64_t count = count_from(wide, 0);
    api::require_array(slot.port->name, data_of(&wide), count, sizeof(int64_t));
    std::vector<int32_t>& values = narrowed_on_host_.emplace_front(count);
    for (int64_t at = 0; at < count; ++at) {
      const int64_t value = data_of<int64_t>(&wide)[at];
      const bool fits = value >= INT32_MIN && value <= INT32_MAX;
      if (!fits && !is_padding(slot, at)) fail_to_narrow(slot.port->name, wide, at, value);
      values[at] = fits ? static_cast<int32_t>(value) : -1;
    }
    use_narrowed(slot, values.data());
  }
}

size_t Invocation::narrowing_bytes(int pass) const {
  if (options.loc != RNNT_GPU) return 0;
  Carver copies = Carver::for_scratch(nullptr);
  for (const Slot& slot : *this) {
    if (must_narrow(slot, flags_of_pass(pass), RNNT_DEVICE_CUDA))
      copies.take<int32_t>(count_from(*slot.tensor, 0));
  }
  return copies.is_unused() ? 0 : copies.bytes();
}

// The copies take the start of the workspace, and leave the rest to the operator.
void Invocation::narrow_on_device(int pass) {
  if (options.loc != RNNT_GPU) return;
  const size_t bytes = narrowing_bytes(pass);
  api::require_buffer("workspace", workspace, workspace_bytes, bytes, 1);
  Carver copies = Carver::for_scratch(workspace);
  gpu::Narrowings narrowings{};
  NamedArray reached[gpu::Narrowings::kMost + 1] = {{"workspace", workspace}};
  int used = 0;
  for (Slot& slot : slots_) {
    if (!must_narrow(slot, flags_of_pass(pass), RNNT_DEVICE_CUDA)) continue;
    if (used == gpu::Narrowings::kMost) fail(RNNT_INTERNAL_ERROR, "too many inputs are int64");
    const int64_t count = count_from(*slot.tensor, 0);
    api::require_array(slot.port->name, data_of(slot.tensor), count, sizeof(int64_t));
    auto* values = copies.take<int32_t>(count);
    narrowings.arrays[used] = {data_of<int64_t>(slot.tensor), values, count};
    reached[++used] = {slot.port->name, data_of(slot.tensor)};
    use_narrowed(slot, count > 0 ? values : nullptr);
  }
  if (bytes == 0) return;
  const Placement placement = api::placement_of(options);
  api::engine_for(options).require_available(reached, used + 1, placement);
  gpu::narrow(narrowings, placement);
  workspace = static_cast<char*>(workspace) + bytes;
  workspace_bytes -= bytes;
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
  narrow_on_host(0);
  narrow_on_device(RNNT_PASS_FORWARD);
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
  narrow_on_host(RNNT_PORT_BACKWARD_READS);
  narrow_on_device(RNNT_PASS_BACKWARD);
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
