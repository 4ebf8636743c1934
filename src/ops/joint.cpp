// The fused joiner and loss, as an operator.
#include <algorithm>

#include "ops/loss_ports.h"

namespace rnnt::ops {
namespace {

struct JointStructs : LossStructs {
  rnnt_joiner joiner;

  explicit JointStructs(const Call& call) : LossStructs(call), joiner(call.settings.joiner) {
    joiner.struct_size = sizeof joiner;
    joiner.width = call.extent('D');
    shape.band_width = call.settings.band_width;
  }
};

constexpr size_t kWord = 8;

size_t measure(Call& call, int pass) {
  const JointStructs structs(call);
  size_t saved = 0;
  size_t scratch = 0;
  check(rnnt_joint_sizes(&structs.joiner, &structs.shape, &structs.options, &saved, &scratch));
  call.bind('S', static_cast<int64_t>(saved));
  return scratch + (pass == RNNT_PASS_INFERENCE ? saved + kWord : 0);
}

void forward(const Call& call) {
  const JointStructs structs(call);
  const auto saved_bytes = static_cast<size_t>(call.extent('S'));
  auto* workspace = static_cast<char*>(call.workspace);
  void* saved = call.data("saved");
  size_t lent = 0;
  if (call.tensor("saved") == nullptr && workspace != nullptr) {
    saved = workspace + -reinterpret_cast<uintptr_t>(workspace) % kWord;
    lent = std::min(saved_bytes + kWord, call.workspace_bytes);
  }
  check(rnnt_joint_forward(call.data("encoder"), call.data("predictor"), call.data("weight"),
                           call.data("bias"), call.data<uint32_t>("seed"), call.data<int32_t>("labels"),
                           call.data<int32_t>("input_lengths"), call.data<int32_t>("label_lengths"), nullptr,
                           call.data<int32_t>("band_starts"), call.data<int32_t>("label_windows"),
                           call.data("costs"), call.data<int32_t>("outcomes"),
                           call.data<int32_t>("kept_cells"), saved, saved_bytes, workspace + lent,
                           call.workspace_bytes - lent, &structs.joiner, &structs.shape, &structs.options));
}

// The typed function has one mode for all its gradients, so mixed modes take two passes.
void backward(const Call& call) {
  JointStructs structs(call);
  for (const int mode : {RNNT_OVERWRITE, RNNT_ACCUMULATE}) {
    const auto gradient = [&](const char* port) { return call.gradient_data(port, mode); };
    void* const gradients[] = {gradient("encoder"), gradient("predictor"), gradient("weight"),
                               gradient("bias")};
    if (std::count(gradients, gradients + 4, nullptr) == 4) continue;
    structs.options.gradient_mode = mode;
    check(rnnt_joint_backward(call.data("encoder"), call.data("predictor"), call.data("weight"),
                              call.data("bias"), call.data<uint32_t>("seed"), gradients[0], gradients[1],
                              gradients[2], gradients[3], Call::data_of(call.gradient("costs")),
                              call.data("saved"), call.extent('S'), call.workspace, call.workspace_bytes,
                              &structs.joiner, &structs.shape, &structs.options));
  }
}

constexpr Attribute kActivation(
    "activation", RNNT_ATTRIBUTE_CHOICE, "tanh", 0, 0, "Of encoder + predictor.",
    [](Settings& settings, const Value& value) {
      settings.joiner.activation = static_cast<int32_t>(value.number);
    },
    "tanh|relu|identity");
constexpr Attribute kDropout("dropout", RNNT_ATTRIBUTE_FLOAT, "0", 0, 0.999,
                             "The probability that a hidden unit is dropped.",
                             [](Settings& settings, const Value& value) {
                               settings.joiner.dropout = value.number;
                             });

constexpr int kFlags = RNNT_PORT_DIFFERENTIABLE | RNNT_PORT_BACKWARD_READS;
constexpr auto kEncoder = port("encoder", RNNT_PORT_FLOAT, "B,T,D", kFlags, "A row for each frame.");
constexpr auto kPredictor =
    port("predictor", RNNT_PORT_FLOAT, "B,U+1,D", kFlags, "A row for each number of labels.");
constexpr auto kWeight = port("weight", RNNT_PORT_FLOAT, "V,D", kFlags, "Of the output layer.");
constexpr auto kBias =
    port("bias", RNNT_PORT_FLOAT, "V", kFlags | RNNT_PORT_OPTIONAL, "Of the output layer.");
constexpr auto kSeed =
    port("seed", RNNT_PORT_INT32, "2", RNNT_PORT_OPTIONAL | RNNT_PORT_BACKWARD_READS, "Of the dropout.");
constexpr auto kStarts = port("band_starts", RNNT_PORT_INT32, "B,T", RNNT_PORT_OPTIONAL,
                              "With band_width: each frame's first cell.");
constexpr auto kKeptCells =
    port("kept_cells", RNNT_PORT_INT32, "B", 0, "The cells above the occupancy floor.");

}  // namespace

const Definition kJointRnntLoss = {
    describe("joint_rnnt_loss", "The RNN-Transducer loss of a joiner, without its logits in memory.",
             kAttributes<kBlank, kZeroInfinity, kClamp, kKernels, kFloor, kFastEmit, kDelayPenalty, kLattice,
                         kActivation, kDropout, kBandWidth>,
             kPorts<kEncoder, kPredictor, kWeight, kBias, kLabels, kInputLengths, kLabelLengths, kSeed,
                    kStarts, kWindows>,
             kPorts<kCosts, kOutcomes, kKeptCells, kSaved>,
             "S = B*(24 + 8*((U + 1)//2) + (8*((T + 1)//2) if band_width else 0)) + 4*r*B*T*(band_width or U "
             "+ 1)"),
    measure, forward, backward, check_loss_labels};

}  // namespace rnnt::ops
