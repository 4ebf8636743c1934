// The operator table's own checks and modes. Its values are tested through the Python adapters.
#include "support/table.h"
#include "support/catch.h"
#include "support/compare.h"
#include "support/joint_model.h"
#include "support/reference.h"

using namespace test;

namespace {

struct Host {
  Problem problem = normal_transducer({{4, 2}, {3, 1}}, 5);
  Call call{problem, {Style::kDense, Style::kAccumulate}};
  Op op = create_op("rnnt_loss");
  Array<uint64_t> memory{4096};
  Array<float> upstream{std::vector<float>{1, 1}};
  Tensor logits{call.logits.data(), RNNT_CODE_FLOAT, {2, 4, 3, 5}};
  Tensor labels{call.labels.data(), RNNT_CODE_INT, {2, 2}};
  Tensor input_lengths{call.input_lengths.data(), RNNT_CODE_INT, {2}};
  Tensor label_lengths{call.label_lengths.data(), RNNT_CODE_INT, {2}};
  Tensor costs{call.costs.data(), 0, {}};
  Tensor outcomes{call.outcomes.data(), 0, {}};
  Tensor saved{memory.data(), 0, {}};
  Tensor gradient{call.gradients.data(), RNNT_CODE_FLOAT, {2, 4, 3, 5}};
  Tensor scales{upstream.data(), RNNT_CODE_FLOAT, {2}};
  const rnnt_tensor* inputs[4] = {&logits, &labels, &input_lengths, &label_lengths};
  rnnt_tensor* outputs[3] = {&costs, &outcomes, &saved};

  Host() { REQUIRE(rnnt_op_infer(op.get(), inputs, 4, outputs, 3) == RNNT_SUCCESS); }

  rnnt_status forward() {
    const rnnt_status status =
        rnnt_op_forward(op.get(), inputs, 4, outputs, 3, memory.data() + 1024, 3072 * 8, target::stream(), 0);
    target::finish();
    return status;
  }

  rnnt_status backward(const rnnt_tensor* of_logits, int32_t mode, const rnnt_tensor* of_labels = nullptr) {
    const rnnt_tensor* gradients[4] = {of_logits, of_labels};
    const rnnt_tensor* of_outputs[3] = {&scales};
    const int32_t modes[4] = {mode};
    const rnnt_status status = rnnt_op_backward(op.get(), inputs, gradients, modes, 4, outputs, of_outputs, 3,
                                                nullptr, 0, target::stream(), 0);
    target::finish();
    return status;
  }
};

void check_message(const std::string& text) {
  CAPTURE(rnnt_last_error());
  CHECK(last_error_has(text));
}

template <class Spoil>
void check_refused(Spoil spoil, const std::string& text) {
  Host host;
  spoil(host);
  CHECK(host.forward() != RNNT_SUCCESS);
  check_message("rnnt_loss: " + text);
  CHECK(host.call.costs.untouched());
}

}  // namespace

TEST_CASE("Table: gradients are added to, skipped, written, or written in place") {
  Host host;
  const Result expected = reference(host.problem);
  REQUIRE(host.forward() == RNNT_SUCCESS);
  REQUIRE(host.backward(&host.gradient, RNNT_ACCUMULATE) == RNNT_SUCCESS);
  REQUIRE(host.backward(nullptr, RNNT_ACCUMULATE) == RNNT_SUCCESS);
  check_close(host.problem, host.call.result(), expected, host.call.style);
  REQUIRE(host.backward(&host.gradient, RNNT_OVERWRITE) == RNNT_SUCCESS);
  CHECK(largest_difference(host.call.gradients.values(), expected.gradients) < 1e-5);
  REQUIRE(host.backward(&host.logits, RNNT_OVERWRITE) == RNNT_SUCCESS);
  CHECK(host.call.logits.values() == host.call.gradients.values());
  CHECK(host.backward(&host.gradient, RNNT_OVERWRITE, &host.labels) == RNNT_INVALID_ARGUMENT);
  check_message("labels has no gradient");
  CHECK(host.backward(&host.scales, RNNT_OVERWRITE) == RNNT_INVALID_ARGUMENT);
  check_message("the gradient of logits has 1 axes");
}

TEST_CASE("Table: a byte offset moves the data") {
  Host host;
  host.logits.data = host.call.logits.data() - 8;
  host.logits.byte_offset = 8;
  REQUIRE(host.forward() == RNNT_SUCCESS);
  check_cost(host.call.costs[0], reference(host.problem).costs[0]);
}

TEST_CASE("Table: TDT and multi-blank take packed rows") {
  for (const bool is_tdt : {true, false}) {
    CAPTURE(is_tdt);
    Problem problem = with_lattice(zero_transducer({{7, {1, 3, 2}}, {4, {4}}}, 5),
                                   is_tdt ? RNNT_LATTICE_TDT : RNNT_LATTICE_MULTI_BLANK);
    problem.logits = Random(0).normals(problem.size(), problem.dtype);
    problem.scales = {1, -2};
    const Op op = is_tdt ? create_op("packed_tdt_loss", {"durations", "sigma"}, {"0,1,2", "0.05"})
                         : create_op("packed_multiblank_rnnt_loss", {"big_blank_durations", "sigma", "blank"},
                                     {"2,3", "0.05", "2"});
    const Call call(problem, {Style::kPacked});
    const Array<uint64_t> memory(4096);
    const Array<char> workspace(1 << 16);
    const Tensor logits{call.logits.data(), RNNT_CODE_FLOAT, {call.shape.total_rows, problem.classes}};
    const Tensor gradient{call.gradients.data(), RNNT_CODE_FLOAT, {call.shape.total_rows, problem.classes}};
    const Tensor labels{call.labels.data(), RNNT_CODE_INT, {2, 3}};
    const Tensor input_lengths{call.input_lengths.data(), RNNT_CODE_INT, {2}};
    const Tensor label_lengths{call.label_lengths.data(), RNNT_CODE_INT, {2}};
    const Tensor row_offsets{call.row_offsets.data(), RNNT_CODE_INT, {3}, 64};
    const Tensor scales{call.scales.data(), RNNT_CODE_FLOAT, {2}};
    Tensor costs{call.costs.data(), 0, {}};
    Tensor outcomes{call.outcomes.data(), 0, {}};
    Tensor saved{memory.data(), 0, {}};
    const rnnt_tensor* inputs[] = {&logits, &labels, &input_lengths, &label_lengths, &row_offsets};
    rnnt_tensor* outputs[] = {&costs, &outcomes, &saved};
    const rnnt_tensor* of_inputs[5] = {&gradient};
    const rnnt_tensor* of_outputs[3] = {&scales};
    REQUIRE(rnnt_op_infer(op.get(), inputs, 5, outputs, 3) == RNNT_SUCCESS);
    REQUIRE(rnnt_op_forward(op.get(), inputs, 5, outputs, 3, workspace.data(), workspace.size(),
                            target::stream(), 0) == RNNT_SUCCESS);
    REQUIRE(rnnt_op_backward(op.get(), inputs, of_inputs, nullptr, 5, outputs, of_outputs, 3, nullptr, 0,
                             target::stream(), 0) == RNNT_SUCCESS);
    target::finish();
    check_close(problem, call.result(), reference(problem));
  }
}

TEST_CASE("Table: int64 gives the costs of int32, and a GPU wraps no value", "[small]") {
  Host host;
  host.call.labels.write(0, std::vector<int32_t>{1, 2, 3, 0});
  REQUIRE(host.forward() == RNNT_SUCCESS);
  const auto expected = host.call.result().costs;
  const auto workspace_bytes = [&] {
    size_t bytes = 0;
    REQUIRE(rnnt_op_workspace_size(host.op.get(), RNNT_PASS_FORWARD, host.inputs, 4, 0, &bytes) == 0);
    return bytes;
  };
  const size_t without_copies = workspace_bytes();
  constexpr int64_t kWrap = int64_t{1} << 32;
  const auto result_of = [&](const std::vector<int64_t>& labels, const std::vector<int64_t>& lengths) {
    const Array<int64_t> wide_labels(labels);
    const Array<int64_t> wide_lengths(lengths);
    host.labels.data = wide_labels.data();
    host.label_lengths.data = wide_lengths.data();
    host.labels.bits = host.label_lengths.bits = 64;
    const Array<char> workspace(workspace_bytes());
    const auto forward = [&](size_t bytes) {
      return rnnt_op_forward(host.op.get(), host.inputs, 4, host.outputs, 3, workspace.data(), bytes,
                             target::stream(), 0);
    };
    if (on_gpu()) CHECK(forward(without_copies) == RNNT_BUFFER_TOO_SMALL);
    REQUIRE(forward(workspace.size()) == RNNT_SUCCESS);
    target::finish();
    return host.call.result();
  };
  CHECK(result_of({1, 2, 3, kWrap}, {2, 1}).costs == expected);
  if (!on_gpu()) return;
  for (const Result& result :
       {result_of({1, 2, 3 + kWrap, 0}, {2, 1}), result_of({1, 2, 3, 0}, {2, 1 - kWrap})}) {
    CHECK(result.costs[0] == expected[0]);
    CHECK(result.outcomes[1] == RNNT_OUTCOME_BAD_INPUT);
  }
}

TEST_CASE("Table: the CPU names an int64 that does not fit", "[cpu]") {
  std::vector<int64_t> labels;
  std::vector<int64_t> lengths;
  const auto widen = [&](Host& host) {
    labels = {1, 2, 3, int64_t{1} << 40};
    lengths = {2, 1};
    host.labels.data = labels.data();
    host.label_lengths.data = lengths.data();
    host.labels.bits = host.label_lengths.bits = 64;
  };
  Host host;
  std::copy_n(std::vector<int32_t>{1, 2, 3, 0}.begin(), 4, host.call.labels.data());
  REQUIRE(host.forward() == RNNT_SUCCESS);
  const auto expected = host.call.result().costs;
  widen(host);
  CHECK(rnnt_op_check_labels(host.op.get(), host.inputs, 4) == RNNT_SUCCESS);
  REQUIRE(host.forward() == RNNT_SUCCESS);
  CHECK(host.call.result().costs == expected);
  CHECK(host.backward(&host.gradient, RNNT_OVERWRITE) == RNNT_SUCCESS);
  check_refused([&](Host& own) { widen(own), lengths[1] = 2; },
                "labels: utterance 1, position 1 is 1099511627776, which does not fit int32");
  check_refused([&](Host& own) { widen(own), lengths[0] += int64_t{1} << 32; },
                "label_lengths: utterance 0 is 4294967298");
  check_refused([](Host& own) { own.outcomes.bits = 64; }, "outcomes has type int64; it must be int32");
}

TEST_CASE("Table: tensors that do not fit their ports") {
  int64_t strides[] = {60, 15, 1, 3};
  check_refused([](Host& host) { host.logits.ndim = 3; }, "logits has 3 axes; it must be (B,T,U+1,V)");
  check_refused([](Host& host) { host.logits.extents[2] = 0; },
                "logits must be (B,T,U+1,V), but its axis 2 has size 0");
  check_refused([](Host& host) { host.logits.code = RNNT_CODE_INT; },
                "logits has type int32; it must be float32 or");
  check_refused([&](Host& host) { host.logits.strides = strides; }, "logits has stride 3 on axis 3");
  check_refused([](Host& host) { host.logits.device_type = 8; }, "logits is on device type 8");
  check_refused([](Host& host) { host.labels.bits = 16; }, "labels has type int16; it must be int32");
  check_refused([](Host& host) { host.labels.extents[0] = 3; },
                "labels must be (B,U), but its axis 0 has size 3 and logits makes B 2");
  check_refused([](Host& host) { host.labels.device_type ^= 3; }, "labels is on another device than logits");
  check_refused([](Host& host) { host.labels.data = nullptr; }, "the data of labels is NULL");
  check_refused([](Host& host) { host.inputs[2] = nullptr; }, "input_lengths is NULL");
  check_refused([](Host& host) { host.outputs[0] = nullptr; }, "costs is NULL");
  check_refused([](Host& host) { host.saved.extents[0] -= 8; }, "saved must be (S)");
}

TEST_CASE("Table: bad names and attributes list the choices", "[cpu]") {
  CHECK(create_op("rnnt_loss", {"blank", "log_probs", "clamp"}, {" -1 ", "True", "1e-2"}) != nullptr);
  CHECK(create_op("rnn") == nullptr);
  check_message("there is no operator 'rnn'; there are rnnt_loss|");
  CHECK(create_op("ctc_loss", {"lattice"}, {"regular"}) == nullptr);
  check_message("ctc_loss: there is no attribute 'lattice'; there are blank|");
  CHECK(create_op("ctc_loss", {"log_probs"}, {"yes"}) == nullptr);
  check_message("ctc_loss: log_probs is 'yes'; it must be one of false|true");
  CHECK(create_op("ctc_loss", {"clamp"}, {"0,5"}) == nullptr);
  check_message("clamp is '0,5'; it must be a number in [0, inf]");
  CHECK(create_op("ctc_loss", {"blank", "blank"}, {"1", "2"}) == nullptr);
  check_message("blank is given twice");
  CHECK(create_op("ctc_loss", {"blank"}, {nullptr}) == nullptr);
  CHECK(create_op(nullptr) == nullptr);
  CHECK(rnnt_op_describe(-1) == nullptr);
}
