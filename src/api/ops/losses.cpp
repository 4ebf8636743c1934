// The losses that take a tensor of logits, as operators.
//
// Each is a list of attributes, of inputs and of outputs. Its formula gives S, the bytes of saved state.
#include "api/ops/loss_ports.h"

namespace rnnt::ops {
namespace {

constexpr Attribute kMaxFrames("max_frames", RNNT_ATTRIBUTE_INT, "0", 0, INT32_MAX,
                               "A bound on input_lengths, which saves a GPU idle threads; 0 for none.",
                               [](Settings& settings, const Value& value) {
                                 settings.max_frames = static_cast<int64_t>(value.number);
                               });

constexpr Port kCellLogits = score_port("logits", "B,T,U+1,V", RNNT_PORT_STRIDED, "A row for each cell.");
constexpr Port kFrameLogits = score_port("logits", "B,T,V", RNNT_PORT_STRIDED, "A row for each frame.");
constexpr Port kPrunedLogits =
    score_port("logits", "B,T,R,V", RNNT_PORT_STRIDED, "A row for each cell of a band.");
constexpr Port kPackedLogits = score_port("logits", "N,V", 0, "The rows of all cells, without padding.");
constexpr Port kRowOffsets("row_offsets", RNNT_PORT_INT64, "B+1", 0,
                           "The first row of each utterance, then the end.", Array::kRowOffsets);

// What every transducer takes, and then more.
template <const Attribute&... More>
using TransducerAttributes =
    Attributes<kBlank, kLogProbs, kZeroInfinity, kClamp, kKernels, kFloor, kFastEmit, More...>;

template <const Port& Logits, const Port&... More>
using Inputs = Ports<Logits, kLabels, kInputLengths, kLabelLengths, More...>;

using Outputs = Ports<kCosts, kOutcomes, kSaved>;

constexpr Port kPackedOffsets = offset_port("N,2");
constexpr Port kPackedPosteriors = posterior_port("N,2");

template <const Attribute&... More>
using OpenAttributes = TransducerAttributes<kDelayPenalty, kAnyLattice, kAnyDurations, kSigma, More...>;

template <const Port& Posteriors>
using OpenOutputs = Ports<kCosts, kOutcomes, Posteriors, kSaved>;

}  // namespace

const Definition kRnntLoss =
    define<TransducerAttributes<kDelayPenalty, kLattice>, Inputs<kCellLogits, kWindows>, Outputs>(
        "rnnt_loss", "The RNN-Transducer loss.", calling(api::transducer_loss),
        RNNT_TRANSDUCER_SAVED_FORMULA("B*T*(U + 1)", "0", "0"));

const Definition kPackedRnntLoss = define<TransducerAttributes<kDelayPenalty, kLattice, kMaxFrames>,
                                          Inputs<kPackedLogits, kRowOffsets, kWindows>, Outputs>(
    "packed_rnnt_loss", "The RNN-Transducer loss of logits without padding.", calling(api::transducer_loss),
    RNNT_TRANSDUCER_SAVED_FORMULA("N", "0", "0"));

const Definition kPrunedRnntLoss =
    define<TransducerAttributes<kDelayPenalty, kLattice>, Inputs<kPrunedLogits, kBandStarts, kWindows>,
           Outputs>("pruned_rnnt_loss", "The RNN-Transducer loss within a band of cells for each frame.",
                    calling(api::transducer_loss), RNNT_TRANSDUCER_SAVED_FORMULA("B*T*R", "0", "T"));

const Definition kTdtLoss = define<TransducerAttributes<kDurations, kSigma>, Inputs<kCellLogits>, Outputs>(
    "tdt_loss", "The token-and-duration transducer loss.", calling(api::transducer_loss),
    RNNT_TRANSDUCER_SAVED_FORMULA("B*T*(U + 1)", "len(durations)", "0"));

const Definition kMultiblankRnntLoss =
    define<TransducerAttributes<kBigBlanks, kSigma>, Inputs<kCellLogits>, Outputs>(
        "multiblank_rnnt_loss", "The transducer loss with blanks that advance several frames.",
        calling(api::transducer_loss),
        RNNT_TRANSDUCER_SAVED_FORMULA("B*T*(U + 1)", "len(big_blank_durations)", "0"));

const Definition kPackedTdtLoss =
    define<TransducerAttributes<kDurations, kSigma, kMaxFrames>, Inputs<kPackedLogits, kRowOffsets>, Outputs>(
        "packed_tdt_loss", "The token-and-duration loss of logits without padding.",
        calling(api::transducer_loss), RNNT_TRANSDUCER_SAVED_FORMULA("N", "len(durations)", "0"));

const Definition kPackedMultiblankRnntLoss =
    define<TransducerAttributes<kBigBlanks, kSigma, kMaxFrames>, Inputs<kPackedLogits, kRowOffsets>, Outputs>(
        "packed_multiblank_rnnt_loss", "The multi-blank loss of logits without padding.",
        calling(api::transducer_loss), RNNT_TRANSDUCER_SAVED_FORMULA("N", "len(big_blank_durations)", "0"));

// Saved graphs fix the ports of the operators above, so these are apart. Each serves every lattice.
const Definition kOpenTransducerLoss =
    define<OpenAttributes<>, Inputs<kCellLogits, kWindows, kArcOffsets>, OpenOutputs<kArcPosteriors>>(
        "open_transducer_loss", "Any transducer's loss, with arc offsets in and posteriors out.",
        calling(api::transducer_loss), RNNT_TRANSDUCER_SAVED_FORMULA("B*T*(U + 1)", "len(durations)", "0"));

const Definition kOpenPackedLoss =
    define<OpenAttributes<kMaxFrames>, Inputs<kPackedLogits, kRowOffsets, kWindows, kPackedOffsets>,
           OpenOutputs<kPackedPosteriors>>(
        "open_packed_loss", "open_transducer_loss of logits without padding.", calling(api::transducer_loss),
        RNNT_TRANSDUCER_SAVED_FORMULA("N", "len(durations)", "0"));

const Definition kOpenPrunedLoss =
    define<TransducerAttributes<kDelayPenalty, kLattice>,
           Inputs<kPrunedLogits, kBandStarts, kWindows, kArcOffsets>, OpenOutputs<kArcPosteriors>>(
        "open_pruned_loss", "pruned_rnnt_loss, with arc offsets in and posteriors out.",
        calling(api::transducer_loss), RNNT_TRANSDUCER_SAVED_FORMULA("B*T*R", "0", "T"));

const Definition kCtcLoss =
    define<Attributes<kBlank, kLogProbs, kZeroInfinity, kClamp, kKernels>, Inputs<kFrameLogits>, Outputs>(
        "ctc_loss", "The CTC loss.", calling(api::ctc_loss), kCtcSavedFormula);

const Definition kCheckedCtcLoss =
    define<Attributes<kBlank, kZeroInfinity, kClamp, kKernels>, Inputs<kFrameLogits>, Outputs>(
        "checked_ctc_loss",
        "The CTC loss of logits that must be log-probabilities already, but for rounding.",
        calling(api::checked_ctc_loss), kCtcSavedFormula);

}  // namespace rnnt::ops
