// Forced alignment, as operators. They have no gradients.
#include "api/ops/loss_ports.h"

namespace rnnt::ops {
namespace {

constexpr Port kFrameRows("logits", RNNT_PORT_FLOAT, "B,T,V", RNNT_PORT_STRIDED, "A row for each frame.",
                          Array::kLogits);
constexpr Port kCellRows("logits", RNNT_PORT_FLOAT, "B,T,U+1,V", RNNT_PORT_STRIDED, "A row for each cell.",
                         Array::kLogits);

constexpr Port kScores("scores", RNNT_PORT_REAL, "B", 0, "The log-probability of each best path.",
                       Array::kScores);
constexpr Port kPaths("paths", RNNT_PORT_INT32, "B,T", 0, "The class of each frame, or -1.", Array::kPaths);
constexpr Port kFrameScores("frame_scores", RNNT_PORT_REAL, "B,T", 0, "The log-probability of that class.",
                            Array::kFrameScores);
constexpr Port kSpans("spans", RNNT_PORT_INT32, "B,U,2", 0,
                      "Each label's first frame, and the frame after its last.", Array::kSpans);
constexpr Port kConfidences("confidences", RNNT_PORT_REAL, "B,U", 0,
                            "Each label's mean probability over its span.", Array::kConfidences);
constexpr Port kLabelFrames("label_frames", RNNT_PORT_INT32, "B,U", 0,
                            "The frame at which each label is emitted, or -1.", Array::kLabelFrames);
constexpr Port kLabelDurations("label_durations", RNNT_PORT_INT32, "B,U", 0,
                               "The frames that each label lasts, or -1.", Array::kLabelDurations);

}  // namespace

const Definition kCtcAlign =
    define<Attributes<kBlank, kLogProbs, kKernels>, Ports<kFrameRows, kLabels, kInputLengths, kLabelLengths>,
           Ports<kScores, kOutcomes, kPaths, kFrameScores, kSpans, kConfidences>>(
        "ctc_align", "The best CTC path of each transcript, on the CPU.", calling(api::ctc_alignment));

const Definition kRnntAlign = define<Attributes<kBlank, kLogProbs, kKernels, kDelayPenalty, kLattice>,
                                     Ports<kCellRows, kLabels, kInputLengths, kLabelLengths, kWindows>,
                                     Ports<kScores, kOutcomes, kLabelFrames>>(
    "rnnt_align", "The best transducer path of each transcript, on the CPU.",
    calling(api::transducer_alignment));

const Definition kTransducerAlign =
    define<Attributes<kBlank, kLogProbs, kKernels, kDelayPenalty, kAnyLattice, kAnyDurations, kSigma>,
           Ports<kCellRows, kLabels, kInputLengths, kLabelLengths, kWindows>,
           Ports<kScores, kOutcomes, kLabelFrames, kLabelDurations, kConfidences>>(
        "transducer_align", "rnnt_align for every lattice, with each label's duration and confidence.",
        calling(api::transducer_alignment));

}  // namespace rnnt::ops
