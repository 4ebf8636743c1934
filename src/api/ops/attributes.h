// Attributes: how each is described, and how its text becomes a setting.
#pragma once

#include <vector>

#include "rnnt_ops.h"

namespace rnnt::ops {

// The parsed values of an operator's attributes.
struct Settings {
  rnnt_options options{};
  rnnt_joiner joiner{};
  int64_t max_frames = 0;
  int64_t band_width = 0;
  std::vector<int32_t> indices;
};

// A number, a truth value or the index of a choice; or else a list.
struct Value {
  double number = 0;
  std::vector<int32_t> list;
};

struct Attribute : rnnt_attribute_info {
  using Apply = void (*)(Settings&, const Value&);

  constexpr Attribute(const char* name, int type, const char* default_value, double low, double high,
                      const char* help, Apply apply, const char* choices = "")
      : rnnt_attribute_info{sizeof(rnnt_attribute_info), type, name, default_value, choices, help},
        low(low),
        high(high),
        apply(apply) {}

  double low;
  double high;
  Apply apply;
};

Settings read_attributes(const rnnt_op_info& op, const char* const* keys, const char* const* values,
                         int count);

}  // namespace rnnt::ops
