// Reads Kaldi's nnet1 models and prototypes.
#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <optional>

#include "core/failure.h"
#include "features/chain.h"
#include "features/kaldi_input.h"

namespace rnnt::features {
namespace {

// A step as the file has it, where Copy counts its columns from 1.
struct Component {
  int kind;
  int input_dim = 0;
  int output_dim = 0;
  float learn_rate_coef = 1;
  std::vector<int32_t> indices{};
  std::vector<float> values{};

  bool has_indices() const { return kind <= RNNT_STEP_COPY; }
  bool is_learned() const { return kind >= RNNT_STEP_ADD_SHIFT; }
};

int read_kind(KaldiInput& input) {
  for (int kind = 0; kind < static_cast<int>(std::size(kMarkers)); ++kind) {
    if (input.accept(kMarkers[kind])) return kind;
  }
  fail(RNNT_INVALID_ARGUMENT, "unknown component or token %s; the components are %s, %s, %s, %s and %s",
       quoted(input.token()).c_str(), kMarkers[0], kMarkers[1], kMarkers[2], kMarkers[3], kMarkers[4]);
}

int read_dim(KaldiInput& input) {
  const int dim = input.integer();
  if (dim < 1 || dim > kMaxDim)
    fail(RNNT_INVALID_ARGUMENT, "a dimension is %d; it must be in [1, %d]", dim, kMaxDim);
  return dim;
}

// a, a:b or a:step:b, with b included.
void append_range(std::string_view text, std::vector<int32_t>& list) {
  const size_t first_colon = text.find(':');
  const size_t last_colon = text.rfind(':');
  if (first_colon == 0 || last_colon == text.size() - 1)
    fail(RNNT_INVALID_ARGUMENT, "%s is no range; write a:b or a:step:b, without spaces",
         quoted(text).c_str());
  const int64_t first = parse_integer(text.substr(0, first_colon));
  const int64_t last = parse_integer(text.substr(last_colon + 1));
  const int64_t step = first_colon == last_colon
                           ? 1
                           : parse_integer(text.substr(first_colon + 1, last_colon - first_colon - 1));
  if (step == 0 || (last != first && (last > first) != (step > 0)))
    fail(RNNT_INVALID_ARGUMENT, "the range %s never reaches its end", quoted(text).c_str());
  const int64_t count = (last - first) / step + 1;
  if (count + static_cast<int64_t>(list.size()) > kMaxDim)
    fail(RNNT_INVALID_ARGUMENT, "the range %s is past the limit of %d", quoted(text).c_str(), kMaxDim);
  for (int64_t i = 0; i < count; ++i) list.push_back(static_cast<int32_t>(first + i * step));
}

// Kaldi reads a prototype line by line, so it lets a component's last tag go unclosed.
void read_ranges(KaldiInput& input, std::vector<int32_t>& list) {
  while (!input.accept("</BuildVector>")) {
    KaldiInput ahead = input;
    if (input.at_line_end() && (ahead.at_end() || ahead.token().front() == '<')) return;
    append_range(input.token(), list);
  }
}

void read_prototype_options(KaldiInput& input, Component& component) {
  float initial = 0;
  std::vector<int32_t> built;
  for (;;) {
    if (component.has_indices() && input.accept("<ReadVector>")) {
      component.indices = input.integers();
    } else if (component.has_indices() && input.accept("<BuildVector>")) {
      read_ranges(input, built);
    } else if (component.is_learned() && input.accept("<InitParam>")) {
      initial = input.real();
    } else if (component.is_learned() && input.accept("<LearnRateCoef>")) {
      component.learn_rate_coef = input.real();
    } else {
      break;
    }
  }
  component.indices.insert(component.indices.end(), built.begin(), built.end());
  if (component.is_learned()) component.values.assign(component.input_dim, initial);
}

Component read_component(KaldiInput& input) {
  Component component{read_kind(input)};
  if (input.accept("<InputDim>")) {
    component.input_dim = read_dim(input);
    input.expect("<OutputDim>");
    component.output_dim = read_dim(input);
    read_prototype_options(input, component);
    return component;
  }
  component.output_dim = read_dim(input);
  component.input_dim = read_dim(input);
  if (component.has_indices()) component.indices = input.integers();
  if (component.is_learned() && input.accept("<LearnRateCoef>")) component.learn_rate_coef = input.real();
  if (component.is_learned()) component.values = input.reals();
  return component;
}

void append(Chain& chain, Component component) {
  const char* marker = kMarkers[component.kind];
  if (component.input_dim != chain.output_dim()) {
    fail(RNNT_INVALID_ARGUMENT, "%s has input dimension %d, but the component before it gives %d", marker,
         component.input_dim, chain.output_dim());
  }
  for (int32_t& index : component.indices) {
    if (component.kind != RNNT_STEP_COPY) break;
    if (index < 1 || index > component.input_dim) {
      fail(RNNT_INVALID_ARGUMENT, "<Copy> has the index %d; it must be in [1, %d]", index,
           component.input_dim);
    }
    --index;
  }
  const auto count = static_cast<int64_t>(component.indices.size() + component.values.size());
  if (component.has_indices() && count == 0) fail(RNNT_INVALID_ARGUMENT, "%s has no indices", marker);
  chain.append(component.kind, count, component.indices.data(), component.values.data(),
               component.learn_rate_coef);
  if (component.output_dim != chain.output_dim()) {
    fail(RNNT_INVALID_ARGUMENT,
         "%s has output dimension %d, but its input dimension %d and its vector of %" PRId64 " give %d",
         marker, component.output_dim, component.input_dim, count, chain.output_dim());
  }
}

Chain read_chain(KaldiInput& input) {
  const char* closing = input.accept("<Nnet>")        ? "</Nnet>"
                        : input.accept("<NnetProto>") ? "</NnetProto>"
                                                      : nullptr;
  std::optional<Chain> chain;
  while (closing != nullptr ? !input.accept(closing) : !input.accept("</NnetProto>") && !input.at_end()) {
    if (input.at_end()) fail(RNNT_INVALID_ARGUMENT, "%s is missing; the file may be cut off", closing);
    Component component = read_component(input);
    // A mistyped option would otherwise be reported as the indices that it failed to give.
    if (component.has_indices() && component.indices.empty() && !input.at_end()) {
      fail(RNNT_INVALID_ARGUMENT, "%s has no indices before %s", kMarkers[component.kind],
           quoted(input.token()).c_str());
    }
    if (!chain) chain.emplace(component.input_dim);
    append(*chain, std::move(component));
    input.accept("<!EndOfComponent>");
  }
  if (!input.at_end())
    fail(RNNT_INVALID_ARGUMENT, "%s follows the end of the model", quoted(input.token()).c_str());
  if (!chain) fail(RNNT_INVALID_ARGUMENT, "there are no components");
  return std::move(*chain);
}

}  // namespace

Chain read_kaldi(std::string_view bytes) {
  KaldiInput input(bytes);
  try {
    return read_chain(input);
  } catch (const Failure& failure) {
    const bool may_be_cut = input.at_end() && std::strstr(failure.message, "cut off") == nullptr;
    fail(failure.status, "%s: %s%s", input.place().c_str(), failure.message,
         may_be_cut ? " (the file ends here, and may be cut off)" : "");
  }
}

}  // namespace rnnt::features
