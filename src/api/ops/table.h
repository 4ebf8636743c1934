// The operators.
#pragma once

#include "api/ops/definition.h"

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
extern const Definition kCtcAlign;
extern const Definition kRnntAlign;
extern const Definition kJointTransducerLoss;
extern const Definition kJointTdtLoss;
extern const Definition kJointMultiblankRnntLoss;
extern const Definition kPackedTdtLoss;
extern const Definition kPackedMultiblankRnntLoss;
extern const Definition kCheckedCtcLoss;
extern const Definition kOpenTransducerLoss;
extern const Definition kOpenPackedLoss;
extern const Definition kOpenPrunedLoss;
extern const Definition kOpenJointLoss;
extern const Definition kTransducerAlign;

// Append only: hosts may remember an index.
inline constexpr const Definition* kTable[] = {
    &kRnntLoss,
    &kPackedRnntLoss,
    &kCtcLoss,
    &kJointRnntLoss,
    &kRnntLattice,
    &kChooseBands,
    &kPrunedRnntLoss,
    &kTdtLoss,
    &kMultiblankRnntLoss,
    &kSplice,
    &kCopyColumns,
    &kLengthNorm,
    &kAddShift,
    &kRescale,
    &kCtcAlign,
    &kRnntAlign,
    &kJointTransducerLoss,
    &kJointTdtLoss,
    &kJointMultiblankRnntLoss,
    &kPackedTdtLoss,
    &kPackedMultiblankRnntLoss,
    &kCheckedCtcLoss,
    &kOpenTransducerLoss,
    &kOpenPackedLoss,
    &kOpenPrunedLoss,
    &kOpenJointLoss,
    &kTransducerAlign,
};

}  // namespace rnnt::ops
