#include "api/ops/attributes.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "api/arguments.h"
#include "core/numbers.h"

namespace rnnt::ops {
namespace {

using Text = std::string_view;

Text trimmed(Text text, const char* of = " \t") {
  text.remove_prefix(std::min(text.find_first_not_of(of), text.size()));
  return text.substr(0, text.find_last_not_of(of) + 1);
}

// Removes the text up to and including the next separator, and returns what came before it.
Text next_item(Text& text, char separator) {
  const Text item = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(item.size() + 1, text.size()));
  return item;
}

// -1 if it is none of them.
int index_among(Text text, Text choices) {
  for (int index = 0; !choices.empty(); ++index) {
    if (next_item(choices, '|') == text) return index;
  }
  return -1;
}

template <class Number>
Number read_number(const Attribute& attribute, Text whole, Text text, const char* kind) {
  Number number{};
  if (!parse_number(text, number) || !(number >= attribute.low && number <= attribute.high)) {
    fail(RNNT_INVALID_ARGUMENT, "%s is '%.60s'; it must be %s in [%.10g, %.10g]", attribute.name,
         whole.data(), kind, attribute.low, attribute.high);
  }
  return number;
}

Value read_value(const Attribute& attribute, Text whole) {
  Text text = trimmed(whole);
  Value value;
  if (attribute.type == RNNT_ATTRIBUTE_INT) {
    value.number = read_number<int32_t>(attribute, whole, text, "an integer");
  } else if (attribute.type == RNNT_ATTRIBUTE_FLOAT) {
    value.number = read_number<double>(attribute, whole, text, "a number");
  } else if (attribute.type == RNNT_ATTRIBUTE_INTS) {
    for (text = trimmed(text, " \t[]()"); !text.empty();) {
      value.list.push_back(
          read_number<int32_t>(attribute, whole, trimmed(next_item(text, ',')), "a list of integers"));
    }
  } else {
    const bool is_bool = attribute.type == RNNT_ATTRIBUTE_BOOL;
    const int index = index_among(text, is_bool ? "false|true|False|True|0|1" : attribute.choices);
    if (index < 0) {
      fail(RNNT_INVALID_ARGUMENT, "%s is '%.60s'; it must be one of %s", attribute.name, whole.data(),
           is_bool ? "false|true" : attribute.choices);
    }
    value.number = is_bool ? index % 2 : index;
  }
  return value;
}

}  // namespace

Settings read_attributes(const rnnt_op_info& op, const char* const* keys, const char* const* values,
                         int count) {
  api::require_range("count", count, 0, INT32_MAX);
  api::require_array("keys", keys, count);
  api::require_array("values", values, count);
  std::string names;
  for (int a = 0; a < op.attribute_count; ++a) names.append(a > 0 ? "|" : "").append(op.attributes[a]->name);
  std::vector<const char*> given(op.attribute_count);
  for (int i = 0; i < count; ++i) {
    if (keys[i] == nullptr || values[i] == nullptr) fail(RNNT_INVALID_ARGUMENT, "key or value %d is NULL", i);
    const int index = index_among(keys[i], names);
    if (index < 0)
      fail(RNNT_INVALID_ARGUMENT, "there is no attribute '%.60s'; there are %s", keys[i], names.c_str());
    if (given[index] != nullptr) fail(RNNT_INVALID_ARGUMENT, "%s is given twice", keys[i]);
    given[index] = values[i];
  }
  Settings settings;
  settings.options.struct_size = sizeof settings.options;
  for (int a = 0; a < op.attribute_count; ++a) {
    const auto& attribute = *static_cast<const Attribute*>(op.attributes[a]);
    const char* text = given[a] != nullptr ? given[a] : attribute.default_value;
    if (text == nullptr) fail(RNNT_INVALID_ARGUMENT, "%s must be given", attribute.name);
    attribute.apply(settings, read_value(attribute, text));
  }
  return settings;
}

}  // namespace rnnt::ops
