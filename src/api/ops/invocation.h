// One use of an operator: its tensors, checked against the ports that describe them.
#pragma once

#include <array>
#include <forward_list>
#include <vector>

#include "api/ops/definition.h"

namespace rnnt::ops {

class Invocation {
 public:
  // Checks the inputs' types and shapes, but not their devices or strides.
  Invocation(const Definition& definition, const Settings& settings, const rnnt_tensor* const* inputs,
             int count, int num_threads);

  void describe_outputs(rnnt_tensor* const* outputs, int count) const;
  void attach_forward(const rnnt_tensor* const* outputs, int count);
  void attach_backward(const rnnt_tensor* const* input_gradients, const int32_t* modes,
                       const rnnt_tensor* const* outputs, const rnnt_tensor* const* output_gradients,
                       int count);

  // Replaces the CPU's int64 inputs of int32 ports that have all of `flags` by checked copies.
  void narrow_on_host(uint64_t flags);
  // The workspace that a pass takes for such copies on a GPU.
  size_t narrowing_bytes(int pass) const;

  // What was given for a port; either tensor may be null.
  struct Slot {
    const Port* port;
    const rnnt_tensor* tensor;
    const rnnt_tensor* gradient;
    int mode;  // of an input's gradient
  };

  // Inputs, then outputs.
  const Slot* begin() const { return slots_.data(); }
  const Slot* end() const { return begin() + definition.input_count + definition.output_count; }
  const Slot& first_input() const { return slots_[0]; }
  bool is_input(const Slot& slot) const { return &slot - begin() < definition.input_count; }

  // Fails if the operator has no such port.
  const Slot& operator[](const Port& port) const;

  // The letters of the ports' axes. Binding one that an output has already set checks that output.
  bool has(char letter) const { return extent(letter) >= 0; }
  int64_t extent(char letter) const { return letters_[letter - 'A'].value; }
  void bind(char letter, int64_t value);

  const Definition& definition;
  const Settings& settings;
  rnnt_options options;
  int dtype = RNNT_FLOAT32;
  void* workspace = nullptr;
  size_t workspace_bytes = 0;

 private:
  struct Letter {
    int64_t value = -1;
    const Port* source = nullptr;
  };

  bool must_narrow(const Slot& slot, uint64_t flags, int device_type) const;
  void use_narrowed(Slot& slot, int32_t* values);
  void narrow_on_device(int pass);
  bool is_padding(const Slot& slot, int64_t index) const;
  void check_form(const Port& port, const rnnt_tensor& tensor, const char* name);
  void attach(const Port& port, const rnnt_tensor* tensor, bool required, const char* prefix);

  int given_inputs_;
  std::array<Letter, 26> letters_;
  std::array<Slot, kMostPorts> slots_{};
  std::forward_list<rnnt_tensor> narrowed_;
  std::forward_list<std::vector<int32_t>> narrowed_on_host_;
};

// Fails unless the tensor has data, laid out as the port needs. `name` is for the message.
void check_layout(const Port& port, const rnnt_tensor& tensor, const char* name);

// Null for no tensor.
template <class T = void>
T* data_of(const rnnt_tensor* tensor) {
  if (tensor == nullptr || tensor->data == nullptr) return nullptr;
  return static_cast<T*>(static_cast<void*>(static_cast<char*>(tensor->data) + tensor->byte_offset));
}

}  // namespace rnnt::ops
