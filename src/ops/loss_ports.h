// The attributes and ports that losses share, and how they become a typed call's arguments.
#pragma once

#include <cfloat>

#include "core/platform.h"
#include "ops/table.h"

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

constexpr int kScoreFlags = RNNT_PORT_DIFFERENTIABLE | RNNT_PORT_BACKWARD_READS | RNNT_PORT_IN_PLACE;

inline constexpr auto kLabels =
    port("labels", RNNT_PORT_INT32, "B,U", 0, "The transcripts, padded with anything.");
inline constexpr auto kInputLengths =
    port("input_lengths", RNNT_PORT_INT32, "B", 0, "The frames of each utterance.");
inline constexpr auto kLabelLengths =
    port("label_lengths", RNNT_PORT_INT32, "B", 0, "The labels of each utterance.");
inline constexpr auto kWindows = port("label_windows", RNNT_PORT_INT32, "B,U,2", RNNT_PORT_OPTIONAL,
                                      "The first and last frame at which each label may be emitted.");
inline constexpr auto kBandStarts =
    port("band_starts", RNNT_PORT_INT32, "B,T", 0, "The first cell of each frame's band.");
inline constexpr auto kCosts =
    port("costs", RNNT_PORT_REAL, "B", RNNT_PORT_DIFFERENTIABLE, "Minus each log-probability.");
inline constexpr auto kOutcomes = port("outcomes", RNNT_PORT_INT32, "B", 0, "RNNT_OUTCOME_ values.");
inline constexpr auto kSaved =
    port("saved", RNNT_PORT_UINT8, "S", RNNT_PORT_HIDDEN | RNNT_PORT_BACKWARD_READS, "Aligned to 8 bytes.");

// A typed loss call's structs.
struct LossStructs {
  rnnt_shape shape{};
  rnnt_options options;

  explicit LossStructs(const Call& call);
};

void check_loss_labels(const Call& call);

}  // namespace rnnt::ops
