// The bare lattice, and the choice of bands from its posteriors, as operators.
#include "api/ops/loss_ports.h"

namespace rnnt::ops {
namespace {

constexpr Port read_again(Port port) {
  port.flags |= RNNT_PORT_BACKWARD_READS;
  return port;
}

constexpr Port posteriors_as(Array array) {
  return {"posteriors", RNNT_PORT_FLOAT, "B,T,U+1,2", 0, "Of each cell's blank and label.", array};
}

constexpr Port kArcScores = score_port("arc_scores", "B,T,U+1,2", 0, "Of each cell's blank and label.");
constexpr Port kFrames = read_again(kInputLengths);
constexpr Port kCounts = read_again(kLabelLengths);
constexpr Port kLabelWindows = read_again(kWindows);
// The lattice writes its posteriors where a loss writes its gradients.
constexpr Port kFoundPosteriors = posteriors_as(Array::kGradients);
constexpr Port kGivenPosteriors = posteriors_as(Array::kPosteriors);

// The choice of bands needs no workspace, and its output's shape is known before a width is.
constexpr Behaviour choosing_bands() {
  Behaviour behaviour = calling(api::band_choice);
  behaviour.measure = [](Invocation& /*invocation*/, int /*pass*/) { return size_t{0}; };
  return behaviour;
}

}  // namespace

// The lattice is cheap beside whatever makes its scores, so backward runs it again rather than keep state.
const Definition kRnntLattice =
    define<Attributes<kZeroInfinity, kClamp, kKernels, kFloor, kFastEmit, kDelayPenalty, kLattice>,
           Ports<kArcScores, kFrames, kCounts, kLabelWindows>, Ports<kCosts, kOutcomes, kFoundPosteriors>>(
        "rnnt_lattice", "The transducer's lattice alone: arc scores in, costs and arc posteriors out.",
        calling(api::bare_lattice, repeat_call));

const Definition kChooseBands =
    define<Attributes<kBandWidth, kLattice>, Ports<kGivenPosteriors, kInputLengths, kLabelLengths>,
           Ports<kBandStarts>>("choose_bands",
                               "For pruning: the band of each frame that holds the most of the posteriors.",
                               choosing_bands());

}  // namespace rnnt::ops
