// The losses that take a tensor of logits, as operators.
#include <algorithm>

#include "core/failure.h"
#include "ops/loss_ports.h"

namespace rnnt::ops {
namespace {

template <auto Sizes>
size_t measure(Call& call, int pass) {
  const LossStructs structs(call);
  size_t saved = 0;
  size_t scratch = 0;
  check(Sizes(&structs.shape, &structs.options, &saved, &scratch));
  call.bind('S', static_cast<int64_t>(saved));
  return pass == RNNT_PASS_BACKWARD ? 0 : pass == RNNT_PASS_FORWARD ? scratch : saved + scratch;
}

// The transducer's functions take more arrays than CTC's, but in the same place.
template <auto Loss, auto Forward, class... Arrays>
void forward(const Call& call, Arrays... arrays) {
  const auto [shape, options] = LossStructs(call);
  const auto run = [&, &shape = shape, &options = options](auto function, auto... last) {
    check(function(call.data<int32_t>("labels"), call.data<int32_t>("input_lengths"),
                   call.data<int32_t>("label_lengths"), nullptr, arrays..., call.data("costs"),
                   call.data<int32_t>("outcomes"), last..., call.workspace, call.workspace_bytes, &shape,
                   &options));
  };
  const void* logits = call.data("logits");
  if (call.tensor("saved") == nullptr)
    return run([&](auto... rest) { return Loss(logits, nullptr, nullptr, rest...); });
  run([&](auto... rest) { return Forward(logits, rest...); }, call.data("saved"),
      static_cast<size_t>(call.extent('S')));
}

template <auto Backward>
void backward(const Call& call) {
  if (call.gradient("logits") == nullptr) return;
  const LossStructs structs(call);
  check(Backward(call.data("logits"), Call::data_of(call.gradient("logits")),
                 Call::data_of(call.gradient("costs")), call.data("saved"), call.extent('S'), &structs.shape,
                 &structs.options));
}

void transducer_forward(const Call& call) {
  forward<rnnt_transducer_loss, rnnt_transducer_forward>(call, call.data<int64_t>("row_offsets"),
                                                         call.data<int32_t>("band_starts"),
                                                         call.data<int32_t>("label_windows"));
}

constexpr Definition transducer(const rnnt_op_info& info) {
  return {info, measure<rnnt_transducer_sizes>, transducer_forward, backward<rnnt_transducer_backward>,
          check_loss_labels};
}

constexpr Attribute kMaxFrames("max_frames", RNNT_ATTRIBUTE_INT, "0", 0, INT32_MAX,
                               "A bound on input_lengths, which saves a GPU idle threads; 0 for none.",
                               [](Settings& settings, const Value& value) {
                                 settings.max_frames = static_cast<int64_t>(value.number);
                               });

template <int Lattice>
void set_durations(Settings& settings, const Value& value) {
  if (value.list.size() > RNNT_MAX_DURATIONS)
    fail(RNNT_INVALID_ARGUMENT, "there are %zu durations; at most %d are allowed", value.list.size(),
         RNNT_MAX_DURATIONS);
  settings.options.lattice = Lattice;
  settings.options.duration_count = static_cast<int32_t>(value.list.size());
  std::copy(value.list.begin(), value.list.end(), settings.options.durations);
}

constexpr Attribute kDurations("durations", RNNT_ATTRIBUTE_INTS, nullptr, 0, INT32_MAX,
                               "The frames that each of the last classes advances.",
                               set_durations<RNNT_LATTICE_TDT>);
constexpr Attribute kBigBlanks("big_blank_durations", RNNT_ATTRIBUTE_INTS, nullptr, 2, INT32_MAX,
                               "The frames that classes blank - 1, blank - 2, ... advance.",
                               set_durations<RNNT_LATTICE_MULTI_BLANK>);
constexpr Attribute kSigma("sigma", RNNT_ATTRIBUTE_FLOAT, "0", 0, FLT_MAX,
                           "Subtracted from the log-score of every arc.", set_option<&rnnt_options::sigma>);

constexpr auto kPrunedLogits = port("logits", RNNT_PORT_FLOAT, "B,T,R,V", kScoreFlags | RNNT_PORT_STRIDED,
                                    "A row for each cell of a band.");
constexpr auto kLogits =
    port("logits", RNNT_PORT_FLOAT, "B,T,U+1,V", kScoreFlags | RNNT_PORT_STRIDED, "A row for each cell.");
constexpr auto kPackedLogits =
    port("logits", RNNT_PORT_FLOAT, "N,V", kScoreFlags, "The rows of all cells, without padding.");
constexpr auto kRowOffsets =
    port("row_offsets", RNNT_PORT_INT64, "B+1", 0, "The first row of each utterance, then the end.");
constexpr auto kFrameLogits =
    port("logits", RNNT_PORT_FLOAT, "B,T,V", kScoreFlags | RNNT_PORT_STRIDED, "A row for each frame.");

constexpr const auto& kResults = kPorts<kCosts, kOutcomes, kSaved>;

}  // namespace

const Definition kRnntLoss =
    transducer(describe("rnnt_loss", "The RNN-Transducer loss.",
                        kAttributes<kBlank, kLogProbs, kZeroInfinity, kClamp, kKernels, kFloor, kFastEmit,
                                    kDelayPenalty, kLattice>,
                        kPorts<kLogits, kLabels, kInputLengths, kLabelLengths, kWindows>, kResults,
                        "S = B*(24 + 8*((U + 1)//2)) + 4*r*B*T*(U + 1)"));

const Definition kPackedRnntLoss =
    transducer(describe("packed_rnnt_loss", "The RNN-Transducer loss of logits without padding.",
                        kAttributes<kBlank, kLogProbs, kZeroInfinity, kClamp, kKernels, kFloor, kFastEmit,
                                    kDelayPenalty, kLattice, kMaxFrames>,
                        kPorts<kPackedLogits, kLabels, kInputLengths, kLabelLengths, kRowOffsets, kWindows>,
                        kResults, "S = B*(24 + 8*((U + 1)//2)) + 4*r*N"));

const Definition kPrunedRnntLoss =
    transducer(describe("pruned_rnnt_loss", "The RNN-Transducer loss within a band of cells for each frame.",
                        kAttributes<kBlank, kLogProbs, kZeroInfinity, kClamp, kKernels, kFloor, kFastEmit,
                                    kDelayPenalty, kLattice>,
                        kPorts<kPrunedLogits, kLabels, kInputLengths, kLabelLengths, kBandStarts, kWindows>,
                        kResults, "S = B*(24 + 8*((U + 1)//2) + 8*((T + 1)//2)) + 4*r*B*T*R"));

const Definition kTdtLoss = transducer(describe(
    "tdt_loss", "The token-and-duration transducer loss.",
    kAttributes<kBlank, kLogProbs, kZeroInfinity, kClamp, kKernels, kFloor, kFastEmit, kDurations, kSigma>,
    kPorts<kLogits, kLabels, kInputLengths, kLabelLengths>, kResults,
    "S = B*(24 + 8*((U + 1)//2)) + 2*r*B*T*(U + 1)*((len(durations) + 5)//2)"));

const Definition kMultiblankRnntLoss = transducer(describe(
    "multiblank_rnnt_loss", "The transducer loss with blanks that advance several frames.",
    kAttributes<kBlank, kLogProbs, kZeroInfinity, kClamp, kKernels, kFloor, kFastEmit, kBigBlanks, kSigma>,
    kPorts<kLogits, kLabels, kInputLengths, kLabelLengths>, kResults,
    "S = B*(24 + 8*((U + 1)//2)) + 2*r*B*T*(U + 1)*((len(big_blank_durations) + 5)//2)"));

const Definition kCtcLoss = {
    describe("ctc_loss", "The CTC loss.", kAttributes<kBlank, kLogProbs, kZeroInfinity, kClamp, kKernels>,
             kPorts<kFrameLogits, kLabels, kInputLengths, kLabelLengths>, kResults,
             "S = B*(24 + 8*((U + 1)//2) + 8*((V + 1)//2)) + 2*r*B*T*(1 + (min(U + 1, V) + 1)//2)"),
    measure<rnnt_ctc_sizes>, forward<rnnt_ctc_loss, rnnt_ctc_forward>, backward<rnnt_ctc_backward>,
    check_loss_labels};

}  // namespace rnnt::ops
