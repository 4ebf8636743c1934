// The fused joiner and loss, as an operator.
#include "api/ops/loss_ports.h"

namespace rnnt::ops {
namespace {

constexpr Attribute kActivation(
    "activation", RNNT_ATTRIBUTE_CHOICE, "tanh", 0, 0, "Of encoder + predictor.",
    [](Settings& settings, const Value& value) {
      settings.joiner.activation = static_cast<int32_t>(value.number);
    },
    "tanh|relu|identity|sigmoid|gelu|leaky_relu");
constexpr Attribute kDropout("dropout", RNNT_ATTRIBUTE_FLOAT, "0", 0, 0.999,
                             "The probability that a hidden unit is dropped.",
                             [](Settings& settings, const Value& value) {
                               settings.joiner.dropout = value.number;
                             });

constexpr Attribute kEveryRow("every_row", RNNT_ATTRIBUTE_BOOL, "false", 0, 1,
                              "Forward computes every row in full, and uses no bounds.",
                              [](Settings& settings, const Value& value) {
                                settings.joiner.every_row = static_cast<int32_t>(value.number);
                              });

constexpr Attribute kAllowTf32("allow_tf32", RNNT_ATTRIBUTE_BOOL, "false", 0, 1,
                               "On a GPU, products of float32 may round their factors to TF32.",
                               [](Settings& settings, const Value& value) {
                                 settings.joiner.allow_tf32 = static_cast<int32_t>(value.number);
                               });

constexpr int kFlags = RNNT_PORT_DIFFERENTIABLE | RNNT_PORT_BACKWARD_READS;
constexpr Port kEncoder("encoder", RNNT_PORT_FLOAT, "B,T,D", kFlags, "A row for each frame.", Array::kEncoder,
                        Array::kEncoderGradient);
constexpr Port kPredictor("predictor", RNNT_PORT_FLOAT, "B,U+1,D", kFlags, "A row for each number of labels.",
                          Array::kPredictor, Array::kPredictorGradient);
constexpr Port kWeight("weight", RNNT_PORT_FLOAT, "V,D", kFlags, "Of the output layer.", Array::kWeight,
                       Array::kWeightGradient);
constexpr Port kBias("bias", RNNT_PORT_FLOAT, "V", kFlags | RNNT_PORT_OPTIONAL, "Of the output layer.",
                     Array::kBias, Array::kBiasGradient);
constexpr Port kSeed("seed", RNNT_PORT_INT32, "2", RNNT_PORT_OPTIONAL | RNNT_PORT_BACKWARD_READS,
                     "Of the dropout.", Array::kSeed);
constexpr Port kStarts("band_starts", RNNT_PORT_INT32, "B,T", RNNT_PORT_OPTIONAL,
                       "With band_width: each frame's first cell.", Array::kBandStarts);
constexpr Port kKeptCells("kept_cells", RNNT_PORT_INT32, "B", 0, "The cells above the occupancy floor.",
                          Array::kKeptCells);
constexpr Port kFullRows("full_rows", RNNT_PORT_INT32, "B", 0, "The rows that forward computed in full.",
                         Array::kFullRows);

// What every joiner takes, and then more.
template <const Attribute&... More>
using JoinerAttributes = Attributes<kBlank, kZeroInfinity, kClamp, kKernels, kFloor, kFastEmit, More...>;

template <const Attribute&... More>
using TwoArcAttributes =
    JoinerAttributes<kDelayPenalty, kLattice, kActivation, kDropout, kBandWidth, More...>;

template <const Attribute& Durations>
using DurationAttributes = JoinerAttributes<Durations, kSigma, kActivation, kDropout, kEveryRow, kAllowTf32>;

template <const Port&... More>
using Inputs =
    Ports<kEncoder, kPredictor, kWeight, kBias, kLabels, kInputLengths, kLabelLengths, kSeed, More...>;

using Outputs = Ports<kCosts, kOutcomes, kKeptCells, kFullRows, kSaved>;

constexpr const char* kTwoArcFormula =
    RNNT_TRANSDUCER_SAVED_FORMULA("B*T*(band_width or U + 1)", "0", "(T if band_width else 0)");

}  // namespace

// Hidden outputs come last, so joint_rnnt_loss cannot gain the output full_rows; joint_transducer_loss has
// it.
const Definition kJointRnntLoss =
    define<TwoArcAttributes<>, Inputs<kStarts, kWindows>, Ports<kCosts, kOutcomes, kKeptCells, kSaved>>(
        "joint_rnnt_loss", "The RNN-Transducer loss of a joiner, without its logits in memory.",
        calling(api::joint_loss), kTwoArcFormula);

const Definition kJointTransducerLoss =
    define<TwoArcAttributes<kEveryRow, kAllowTf32>, Inputs<kStarts, kWindows>, Outputs>(
        "joint_transducer_loss", "joint_rnnt_loss, which also counts the rows that it computes in full.",
        calling(api::joint_loss), kTwoArcFormula);

const Definition kJointTdtLoss = define<DurationAttributes<kDurations>, Inputs<>, Outputs>(
    "joint_tdt_loss", "The token-and-duration loss of a joiner, without its logits in memory.",
    calling(api::joint_loss), RNNT_TRANSDUCER_SAVED_FORMULA("B*T*(U + 1)", "len(durations)", "0"));

const Definition kJointMultiblankRnntLoss = define<DurationAttributes<kBigBlanks>, Inputs<>, Outputs>(
    "joint_multiblank_rnnt_loss", "The multi-blank loss of a joiner, without its logits in memory.",
    calling(api::joint_loss), RNNT_TRANSDUCER_SAVED_FORMULA("B*T*(U + 1)", "len(big_blank_durations)", "0"));

const Definition kOpenJointLoss =
    define<JoinerAttributes<kDelayPenalty, kAnyLattice, kAnyDurations, kSigma, kActivation, kDropout,
                            kBandWidth, kEveryRow, kAllowTf32>,
           Inputs<kStarts, kWindows, kArcOffsets>,
           Ports<kCosts, kOutcomes, kKeptCells, kFullRows, kArcPosteriors, kSaved>>(
        "open_joint_loss", "Any transducer's loss of a joiner, with arc offsets in and posteriors out.",
        calling(api::joint_loss),
        RNNT_TRANSDUCER_SAVED_FORMULA("B*T*(band_width or U + 1)", "len(durations)",
                                      "(T if band_width else 0)"));

}  // namespace rnnt::ops
