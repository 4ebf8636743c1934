// What it takes to define an operator of the table.
#pragma once

#include "api/arrays.h"
#include "api/ops/attributes.h"
#include "api/problems.h"

namespace rnnt::ops {

using api::Array;

// An input or an output, with the names that it and its gradient have in the call behind the table. Code
// refers to ports and arrays by their constants, never by text, so a misspelt one does not compile.
struct Port : rnnt_port_info {
  constexpr Port(const char* name, int type, const char* axes, int flags, const char* help,
                 Array array = Array::kNone, Array gradient = Array::kNone)
      : rnnt_port_info{sizeof(rnnt_port_info), type, static_cast<uint64_t>(flags), name, axes, help},
        array(array),
        gradient(gradient) {}

  constexpr bool is(int flag) const { return (flags & flag) != 0; }

  Array array;
  Array gradient;
};

// The most ports of one operator, inputs and outputs together.
constexpr int kMostPorts = 17;

class Invocation;

// What the table's entry points do with an operator. Each function checks the invocation as a whole, and
// binds the letters that only outputs have.
struct Behaviour {
  size_t (*measure)(Invocation& invocation, int pass);  // returns the workspace of the pass
  void (*forward)(Invocation& invocation);
  void (*backward)(Invocation& invocation);
  void (*check_labels)(const Invocation& invocation);
  api::Operation* operation;  // null for a feature transform
};

struct Definition : rnnt_op_info, Behaviour {};

// A description points into these lists, so they are static.
template <const Attribute&... Items>
struct Attributes {
  static constexpr int kCount = sizeof...(Items);
  static constexpr const rnnt_attribute_info* kList[kCount + 1] = {&Items..., nullptr};
};

template <const Port&... Items>
struct Ports {
  static constexpr int kCount = sizeof...(Items);
  static constexpr const rnnt_port_info* kList[kCount] = {&Items...};
};

// `formulas` is as in rnnt_op_info.
template <class Attributes, class Inputs, class Outputs>
constexpr Definition define(const char* name, const char* description, const Behaviour& behaviour,
                            const char* formulas = "") {
  static_assert(Inputs::kCount + Outputs::kCount <= kMostPorts, "an operator has too many ports");
  static_assert(2 * Inputs::kCount + Outputs::kCount < 32,
                "the XLA handlers have a bit for each port and gradient");
  return {{sizeof(rnnt_op_info), Attributes::kCount, Inputs::kCount, Outputs::kCount, name, description,
           Attributes::kList, Inputs::kList, Outputs::kList, formulas},
          behaviour};
}

}  // namespace rnnt::ops
