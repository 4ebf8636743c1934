// The bare lattice, and the choice of bands from its posteriors, as operators.
#include "ops/loss_ports.h"

namespace rnnt::ops {
namespace {

struct LatticeStructs : LossStructs {
  explicit LatticeStructs(const Call& call) : LossStructs(call) { options.input_kind = RNNT_ARC_SCORES; }
};

size_t measure_lattice(Call& call, int /*pass*/) {
  const LatticeStructs structs(call);
  size_t saved = 0;
  size_t scratch = 0;
  check(rnnt_transducer_sizes(&structs.shape, &structs.options, &saved, &scratch));
  return saved + scratch;
}

void lattice_forward(const Call& call) {
  const LatticeStructs structs(call);
  check(rnnt_lattice(call.data("arc_scores"), call.data("posteriors"), call.data<int32_t>("input_lengths"),
                     call.data<int32_t>("label_lengths"), nullptr, nullptr,
                     call.data<int32_t>("label_windows"), call.data("costs"), call.data<int32_t>("outcomes"),
                     call.workspace, call.workspace_bytes, &structs.shape, &structs.options));
}

// The lattice is cheap beside whatever makes its scores, so it runs again rather than keep state.
void lattice_backward(const Call& call) {
  void* gradient = Call::data_of(call.gradient("arc_scores"));
  if (gradient == nullptr) return;
  LatticeStructs structs(call);
  structs.options.gradient_mode = call.gradient_mode("arc_scores");
  check(rnnt_transducer_loss(call.data("arc_scores"), gradient, Call::data_of(call.gradient("costs")),
                             nullptr, call.data<int32_t>("input_lengths"),
                             call.data<int32_t>("label_lengths"), nullptr, nullptr, nullptr,
                             call.data<int32_t>("label_windows"), nullptr, nullptr, call.workspace,
                             call.workspace_bytes, &structs.shape, &structs.options));
}

void choose_bands(const Call& call) {
  LatticeStructs structs(call);
  structs.shape.band_width = call.settings.band_width;
  check(rnnt_choose_bands(call.data("posteriors"), call.data<int32_t>("input_lengths"),
                          call.data<int32_t>("label_lengths"), call.data<int32_t>("band_starts"),
                          &structs.shape, &structs.options));
}

constexpr rnnt_port_info read_again(rnnt_port_info port) {
  port.flags |= RNNT_PORT_BACKWARD_READS;
  return port;
}

constexpr auto kArcScores =
    port("arc_scores", RNNT_PORT_FLOAT, "B,T,U+1,2", kScoreFlags, "Of each cell's blank and label.");
constexpr auto kPosteriors =
    port("posteriors", RNNT_PORT_FLOAT, "B,T,U+1,2", 0, "Of each cell's blank and label.");
constexpr auto kFrames = read_again(kInputLengths);
constexpr auto kCounts = read_again(kLabelLengths);
constexpr auto kLabelWindows = read_again(kWindows);

}  // namespace

const Definition kRnntLattice = {
    describe("rnnt_lattice", "The transducer's lattice alone: arc scores in, costs and arc posteriors out.",
             kAttributes<kZeroInfinity, kClamp, kKernels, kFloor, kFastEmit, kDelayPenalty, kLattice>,
             kPorts<kArcScores, kFrames, kCounts, kLabelWindows>, kPorts<kCosts, kOutcomes, kPosteriors>, ""),
    measure_lattice, lattice_forward, lattice_backward, check_loss_labels};

const Definition kChooseBands = {
    describe("choose_bands", "For pruning: the band of each frame that holds the most of the posteriors.",
             kAttributes<kBandWidth, kLattice>, kPorts<kPosteriors, kInputLengths, kLabelLengths>,
             kPorts<kBandStarts>, ""),
    [](Call& /*call*/, int /*pass*/) { return size_t{0}; }, choose_bands, [](const Call& /*call*/) {},
    check_loss_labels};

}  // namespace rnnt::ops
