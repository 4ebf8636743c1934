// The operators, and what it takes to define one.
#pragma once

#include "ops/call.h"

namespace rnnt::ops {

extern const Definition kRnntLoss;
extern const Definition kPackedRnntLoss;
extern const Definition kCtcLoss;
extern const Definition kJointRnntLoss;
extern const Definition kRnntLattice;
extern const Definition kChooseBands;
extern const Definition kPrunedRnntLoss;
extern const Definition kTdtLoss;
extern const Definition kMultiblankRnntLoss;
extern const Definition kSplice;
extern const Definition kCopyColumns;
extern const Definition kLengthNorm;
extern const Definition kAddShift;
extern const Definition kRescale;

// Append only: hosts may remember an index.
inline constexpr const Definition* kTable[] = {&kRnntLoss,       &kPackedRnntLoss, &kCtcLoss,
                                               &kJointRnntLoss,  &kRnntLattice,    &kChooseBands,
                                               &kPrunedRnntLoss, &kTdtLoss,        &kMultiblankRnntLoss,
                                               &kSplice,         &kCopyColumns,    &kLengthNorm,
                                               &kAddShift,       &kRescale};

constexpr rnnt_port_info port(const char* name, int type, const char* axes, int flags, const char* help) {
  return {sizeof(rnnt_port_info), type, static_cast<uint64_t>(flags), name, axes, help};
}

// The lists are static, as the description points into them.
template <const auto&... Items>
inline constexpr const rnnt_attribute_info* kAttributes[sizeof...(Items)] = {&Items...};

template <const auto&... Items>
inline constexpr const rnnt_port_info* kPorts[sizeof...(Items)] = {&Items...};

template <int A, int I, int O>
constexpr rnnt_op_info describe(const char* name, const char* description,
                                const rnnt_attribute_info* const (&attributes)[A],
                                const rnnt_port_info* const (&inputs)[I],
                                const rnnt_port_info* const (&outputs)[O], const char* formulas) {
  return {sizeof(rnnt_op_info), A, I, O, name, description, attributes, inputs, outputs, formulas};
}

}  // namespace rnnt::ops
