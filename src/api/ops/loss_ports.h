// The attributes and ports that losses share.
#pragma once

#include <algorithm>
#include <cfloat>

#include "api/ops/table.h"
#include "api/ops/to_call.h"

namespace rnnt::ops {

template <auto Field>
void set_option(Settings& settings, const Value& value) {
  auto& field = settings.options.*Field;
  field = static_cast<std::decay_t<decltype(field)>>(value.number);
}

inline constexpr Attribute kBlank("blank", RNNT_ATTRIBUTE_INT, "0", INT32_MIN, INT32_MAX,
                                  "The blank's class; a negative one counts from the end.",
                                  set_option<&rnnt_options::blank>);
inline constexpr Attribute kLogProbs("log_probs", RNNT_ATTRIBUTE_BOOL, "false", 0, 1,
                                     "The input is log-probabilities, to be used as given.",
                                     set_option<&rnnt_options::input_kind>);
inline constexpr Attribute kZeroInfinity("zero_infinity", RNNT_ATTRIBUTE_BOOL, "false", 0, 1,
                                         "An utterance with no path costs 0.",
                                         set_option<&rnnt_options::zero_infinity>);
inline constexpr Attribute kClamp(
    "clamp", RNNT_ATTRIBUTE_FLOAT, "0", 0, kInfinity,
    "If positive, clips each element of the logits' gradient, before any scale.",
    set_option<&rnnt_options::clamp>);
inline constexpr Attribute kKernels("kernels", RNNT_ATTRIBUTE_CHOICE, "best", 0, 0,
                                    "The highest CPU kernel set to use.",
                                    set_option<&rnnt_options::max_kernels>,
                                    "best|baseline|avx2|avx512|avx512bf16");
inline constexpr Attribute kFloor(
    "occupancy_floor", RNNT_ATTRIBUTE_FLOAT, "0", RNNT_NO_FLOOR, 1,
    "Cells less likely than this get no gradient. 0 is the default floor and -1 none.",
    set_option<&rnnt_options::occupancy_floor>);
inline constexpr Attribute kFastEmit("fastemit_lambda", RNNT_ATTRIBUTE_FLOAT, "0", 0, FLT_MAX,
                                     "Weighs the gradient of label arcs by 1 plus this.",
                                     set_option<&rnnt_options::fastemit_lambda>);
inline constexpr Attribute kDelayPenalty("delay_penalty", RNNT_ATTRIBUTE_FLOAT, "0", 0, FLT_MAX,
                                         "What a label loses for each frame that it is later.",
                                         set_option<&rnnt_options::delay_penalty>);
inline constexpr Attribute kLattice("lattice", RNNT_ATTRIBUTE_CHOICE, "regular", 0, 0,
                                    "Which paths there are.", set_option<&rnnt_options::lattice>,
                                    "regular|modified|constrained");

inline constexpr Attribute kBandWidth("band_width", RNNT_ATTRIBUTE_INT, "0", 0, INT32_MAX,
                                      "The cells that each frame's band holds.",
                                      [](Settings& settings, const Value& value) {
                                        settings.band_width = static_cast<int64_t>(value.number);
                                      });

inline void set_any_durations(Settings& settings, const Value& value) {
  if (value.list.size() > RNNT_MAX_DURATIONS)
    fail(RNNT_INVALID_ARGUMENT, "there are %zu durations; at most %d are allowed", value.list.size(),
         RNNT_MAX_DURATIONS);
  settings.options.duration_count = static_cast<int32_t>(value.list.size());
  std::copy(value.list.begin(), value.list.end(), settings.options.durations);
}

template <int Lattice>
void set_durations(Settings& settings, const Value& value) {
  settings.options.lattice = Lattice;
  set_any_durations(settings, value);
}

inline constexpr Attribute kAnyLattice("lattice", RNNT_ATTRIBUTE_CHOICE, "regular", 0, 0,
                                       "Which paths there are.", set_option<&rnnt_options::lattice>,
                                       "regular|modified|constrained|tdt|multiblank");
inline constexpr Attribute kAnyDurations("durations", RNNT_ATTRIBUTE_INTS, "[]", 0, INT32_MAX,
                                         "Those of TDT, or of the big blanks.", set_any_durations);
inline constexpr Attribute kDurations("durations", RNNT_ATTRIBUTE_INTS, nullptr, 0, INT32_MAX,
                                      "The frames that each of the last classes advances.",
                                      set_durations<RNNT_LATTICE_TDT>);
inline constexpr Attribute kBigBlanks("big_blank_durations", RNNT_ATTRIBUTE_INTS, nullptr, 2, INT32_MAX,
                                      "The frames that classes blank - 1, blank - 2, ... advance.",
                                      set_durations<RNNT_LATTICE_MULTI_BLANK>);
inline constexpr Attribute kSigma("sigma", RNNT_ATTRIBUTE_FLOAT, "0", 0, FLT_MAX,
                                  "Subtracted from the log-score of every arc.",
                                  set_option<&rnnt_options::sigma>);

// The rows that a loss is computed from.
constexpr Port score_port(const char* name, const char* axes, int more_flags, const char* help) {
  const int flags = RNNT_PORT_DIFFERENTIABLE | RNNT_PORT_BACKWARD_READS | RNNT_PORT_IN_PLACE | more_flags;
  return {name, RNNT_PORT_FLOAT, axes, flags, help, Array::kLogits, Array::kGradients};
}

inline constexpr Port kLabels("labels", RNNT_PORT_INT32, "B,U", 0, "The transcripts, padded with anything.",
                              Array::kLabels);
inline constexpr Port kInputLengths("input_lengths", RNNT_PORT_INT32, "B", 0, "The frames of each utterance.",
                                    Array::kInputLengths);
inline constexpr Port kLabelLengths("label_lengths", RNNT_PORT_INT32, "B", 0, "The labels of each utterance.",
                                    Array::kLabelLengths);
inline constexpr Port kWindows("label_windows", RNNT_PORT_INT32, "B,U,2", RNNT_PORT_OPTIONAL,
                               "The first and last frame at which each label may be emitted.",
                               Array::kLabelWindows);
inline constexpr Port kBandStarts("band_starts", RNNT_PORT_INT32, "B,T", 0,
                                  "The first cell of each frame's band.", Array::kBandStarts);

// Backward needs only their shape, but frameworks make a gradient in the likeness of a tensor that they kept.
constexpr Port offset_port(const char* axes) {
  return {"arc_offsets",
          RNNT_PORT_REAL,
          axes,
          RNNT_PORT_OPTIONAL | RNNT_PORT_DIFFERENTIABLE | RNNT_PORT_BACKWARD_READS,
          "Added to the log-scores of each cell's blank and label.",
          Array::kArcOffsets,
          Array::kOffsetGradient};
}

constexpr Port posterior_port(const char* axes) {
  return {"posteriors", RNNT_PORT_REAL, axes, 0, "Of each cell's blank and label.", Array::kPosteriors};
}

inline constexpr Port kArcOffsets = offset_port("B,T,U+1,2");
inline constexpr Port kArcPosteriors = posterior_port("B,T,U+1,2");

// The gradient of the costs is what the typed functions call the scales.
inline constexpr Port kCosts("costs", RNNT_PORT_REAL, "B", RNNT_PORT_DIFFERENTIABLE,
                             "Minus each log-probability.", Array::kCosts, Array::kScales);
inline constexpr Port kOutcomes("outcomes", RNNT_PORT_INT32, "B", 0, "RNNT_OUTCOME_ values.",
                                Array::kOutcomes);
inline constexpr Port kSaved("saved", RNNT_PORT_UINT8, "S", RNNT_PORT_HIDDEN | RNNT_PORT_BACKWARD_READS,
                             "Aligned to 8 bytes.", Array::kSaved);

}  // namespace rnnt::ops
