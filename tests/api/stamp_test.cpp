// Backward gives forward's gradient, or names the setting that differs. A GPU writes NaN instead.
#include <cmath>
#include <functional>

#include "support/catch.h"
#include "support/compare.h"
#include "support/joint_call.h"

using namespace test;

namespace {

using Change = std::function<void(Call&)>;
using JointChange = std::function<void(JointCall&)>;

void check_refusal(rnnt_status status, const Elements& gradients, const std::string& text) {
  CAPTURE(text, rnnt_last_error());
  if (on_gpu()) {
    CHECK(status == RNNT_SUCCESS);
    CHECK(std::isnan(gradients[0]));
  } else {
    CHECK(status == RNNT_INVALID_ARGUMENT);
    CHECK(last_error_has(text));
    CHECK(gradients.untouched());
  }
}

rnnt_status run_changed(Call& call, const Change& change) {
  const Array<uint64_t> saved(1024);
  REQUIRE(call.forward(saved.data(), saved.bytes()) == RNNT_SUCCESS);
  change(call);
  return call.backward(saved.data(), saved.bytes());
}

void check_refused(const Problem& problem, const Change& change, const std::string& text) {
  Call call(problem);
  // A GPU's NaN must not be the poison of fresh memory.
  if (on_gpu()) call.gradients.write(0, {0});
  check_refusal(run_changed(call, change), call.gradients, text);
}

void check_refused(const Model& model, const JointChange& change, const std::string& text) {
  JointCall call(model);
  for (int i = 0; on_gpu() && i < kBias; ++i) call.gradients[i]->write(0, {0});
  const JointCall::Memory memory(call);
  REQUIRE(call.enqueue_forward(memory) == RNNT_SUCCESS);
  target::finish();
  change(call);
  const rnnt_status status = call.enqueue_backward(memory);
  target::finish();
  for (int i = 0; i < kBias; ++i) check_refusal(status, *call.gradients[i], text);
}

Problem transducer(int lattice) {
  Problem problem = with_lattice(zero_transducer({{4, {1, 2}}, {3, {2}}}, 4), lattice);
  problem.logits = Random(0).normals(problem.size(), problem.dtype);
  return problem;
}

}  // namespace

TEST_CASE("Stamp: a transducer's backward names the option that differs") {
  for (int lattice = RNNT_LATTICE_REGULAR; lattice <= RNNT_LATTICE_MULTI_BLANK; ++lattice) {
    CAPTURE(lattice);
    Problem problem = transducer(lattice);
    problem.options.fastemit_lambda = 0.5;
    check_refused(
        problem, [](Call& call) { call.options.fastemit_lambda = 0; }, "fastemit_lambda differs");
    check_refused(
        problem, [](Call& call) { call.options.clamp = 0.1; }, "clamp differs");
    check_refused(
        problem, [](Call& call) { call.options.occupancy_floor = 0.1; }, "occupancy_floor differs");
    check_refused(
        problem, [](Call& call) { call.options.input_kind = RNNT_LOG_PROBS; }, "input_kind differs");
    check_refused(
        problem, [](Call& call) { ++call.options.blank; }, "blank differs");
    check_refused(
        problem, [](Call& call) { --call.shape.max_frames; }, "max_frames differs");
    check_refused(
        problem, [](Call& call) { call.options.clamp = call.options.fastemit_lambda = 1; },
        "several of these differ");
  }
  check_refused(
      transducer(RNNT_LATTICE_MODIFIED), [](Call& call) { call.options.lattice = RNNT_LATTICE_CONSTRAINED; },
      "lattice differs");
}

TEST_CASE("Stamp: so does CTC's") {
  Problem problem = normal_ctc({{4, 2}, {3, 1}}, 4);
  problem.options.clamp = 0.1;
  check_refused(
      problem, [](Call& call) { call.options.clamp = 0; }, "clamp differs");
  check_refused(
      problem, [](Call& call) { call.options.clamp = 0.2; }, "clamp differs");
  check_refused(
      problem, [](Call& call) { call.options.blank = 3; }, "blank differs");
}

TEST_CASE("Stamp: so does the joiner's") {
  Model model = plain_model({{5, 2}, {3, 1}}, 6, 8);
  check_refused(
      model, [](JointCall& joint) { joint.joiner.dropout = 0.2; }, "dropout differs");
  for (const double dropout : {0.0, 0.2}) {
    model.joiner.dropout = dropout;
    check_refused(
        model, [](JointCall& joint) { joint.call.options.fastemit_lambda = 1; }, "fastemit_lambda differs");
    check_refused(
        model, [](JointCall& joint) { joint.call.options.clamp = 0.1; }, "clamp differs");
    check_refused(
        model, [](JointCall& joint) { joint.joiner.activation = RNNT_ACTIVATION_RELU; },
        "activation differs");
    check_refused(
        model, [](JointCall& joint) { joint.inputs[kBias] = std::make_unique<Elements>(RNNT_FLOAT32, 0); },
        "bias differs");
  }
  check_refused(
      model, [](JointCall& joint) { joint.joiner.dropout = 0; }, "dropout differs");
  check_refused(
      model, [](JointCall& joint) { joint.joiner.dropout = 0.3; }, "dropout differs");
  for (const int word : {0, 1})
    check_refused(
        model, [=](JointCall& joint) { joint.seed.set(word, joint.seed[word] + 1); }, "seed differs");
  if (on_gpu())
    check_refused(
        model, [](JointCall& joint) { joint.joiner.allow_tf32 = 1; }, "allow_tf32 differs");
}

TEST_CASE("Stamp: options that cannot change the gradient may differ") {
  Problem problem = transducer(RNNT_LATTICE_REGULAR);
  problem.options.delay_penalty = 0.3;
  Call call(problem);
  REQUIRE(run_changed(call, [](Call& changed) {
            changed.options.num_threads = 3;
            changed.options.zero_infinity = 1;
            changed.options.delay_penalty = 0;
            changed.options.clamp = -0.0;
            changed.options.occupancy_floor = 0x1p-30;
          }) == RNNT_SUCCESS);
  check_identical(call.result(), run(problem));
}
