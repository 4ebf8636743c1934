// One call of an operator: its tensors, checked against the ports that describe them.
#pragma once

#include <array>
#include <initializer_list>
#include <string_view>

#include "ops/attributes.h"

namespace rnnt::ops {

class Call;

struct Definition : rnnt_op_info {
  // Binds the letters that only outputs have, and returns the workspace of a pass.
  size_t (*measure)(Call& call, int pass);
  void (*forward)(const Call& call);
  void (*backward)(const Call& call);
  void (*check_labels)(const Call& call);
};

class Call {
 public:
  // Checks the inputs' types and shapes, but not where or how they lie.
  Call(const Definition& definition, const Settings& settings, const rnnt_tensor* const* inputs, int count,
       int num_threads = 0);

  void describe_outputs(rnnt_tensor* const* outputs, int count) const;
  void check_integer_layouts() const;
  void attach_forward(const rnnt_tensor* const* outputs, int count);
  void attach_backward(const rnnt_tensor* const* input_gradients, const int32_t* modes,
                       const rnnt_tensor* const* outputs, const rnnt_tensor* const* output_gradients,
                       int count);

  // Ports are found by name. Null if it is absent, or if the operator has no such port.
  const rnnt_tensor* tensor(std::string_view port) const;
  const rnnt_tensor* gradient(std::string_view port) const;
  int gradient_mode(std::string_view port) const;
  void* gradient_data(std::string_view port, int mode) const {
    return gradient_mode(port) == mode ? data_of(gradient(port)) : nullptr;
  }

  template <class T = void>
  T* data(std::string_view port) const {
    return static_cast<T*>(data_of(tensor(port)));
  }
  static void* data_of(const rnnt_tensor* tensor);

  bool has(char letter) const { return extent(letter) >= 0; }
  int64_t extent(char letter) const { return letters_[letter - 'A'].value; }
  void bind(char letter, int64_t value) { letters_[letter - 'A'] = {value, "the operator"}; }

  const Settings& settings;
  rnnt_options options;
  int dtype = RNNT_FLOAT32;
  void* workspace = nullptr;
  size_t workspace_bytes = 0;

 private:
  static constexpr int kMostPorts = 16;

  struct Letter {
    int64_t value = -1;
    const char* source = nullptr;
  };

  struct Slot {
    const rnnt_port_info* port;
    const rnnt_tensor* tensor;
    const rnnt_tensor* gradient;
    int mode;
  };

  const Slot* find(std::string_view port) const;
  void check_form(const rnnt_port_info& port, const rnnt_tensor& tensor, const char* name);

  void attach(const rnnt_port_info& port, const rnnt_tensor* tensor, bool required, const char* prefix);

  const Definition& definition_;
  int given_inputs_;
  std::array<Letter, 26> letters_;
  std::array<Slot, kMostPorts> slots_{};  // inputs, then outputs
};

// Passes on the failure of a typed function.
void check(rnnt_status status);

}  // namespace rnnt::ops
