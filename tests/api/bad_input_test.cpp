// Bad input gets a status and a message that names the value, and nothing is written.
#include <cmath>
#include <functional>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"

using namespace test;

namespace {

using Spoil = std::function<void(Call&)>;

Problem good_problem() { return normal_transducer({{4, 2}, {3, 2}, {4, 1}}, 3); }

void check_refused(const Spoil& spoil, const std::string& text, rnnt_status status = RNNT_INVALID_ARGUMENT,
                   const Style& style = {}, const Problem& problem = good_problem()) {
  Call call(problem, style);
  spoil(call);
  CHECK(call.invoke() == status);
  CAPTURE(text, rnnt_last_error());
  CHECK(last_error_has(text));
  CHECK(call.wrote_nothing());
}

// The host refuses bad integers; a device marks their utterance, here the second, and goes on.
void check_bad_data(const Spoil& spoil, const std::string& text, const Style& style = {},
                    const Problem& problem = good_problem()) {
  if (!on_gpu()) return check_refused(spoil, text, RNNT_INVALID_ARGUMENT, style, problem);
  CAPTURE(text);
  Call call(problem, style);
  spoil(call);
  REQUIRE(call.invoke() == RNNT_SUCCESS);
  const Result result = call.result();
  CHECK(result.outcomes[1] == RNNT_OUTCOME_BAD_INPUT);
  CHECK(std::isnan(result.costs[1]));
  CHECK(std::isnan(result.gradients[problem.row(1, 0, 0) * problem.classes]));
  const Result expected = run(problem, style);
  for (const int b : {0, 2}) check_identical(only(problem, result, b), only(problem, expected, b));
}

// The front door's arguments, for tests of its pointers.
struct FrontDoor {
  Problem problem = good_problem();
  Call call{problem};
  Array<char> memory{1 << 16};
  const void* logits = call.logits.data();
  void* gradients = call.gradients.data();
  const int32_t* labels = call.labels.data();
  const int32_t* input_lengths = call.input_lengths.data();
  const int32_t* label_lengths = call.label_lengths.data();
  void* costs = call.costs.data();
  void* workspace = memory.data();
  size_t bytes = memory.size();
  const rnnt_shape* shape = &call.shape;
  const rnnt_options* options = &call.options;

  rnnt_status invoke() const {
    const rnnt_status status = compute_rnnt_loss(logits, gradients, labels, input_lengths, label_lengths,
                                                 costs, nullptr, workspace, bytes, shape, options);
    target::finish();
    return status;
  }
};

void check_front_door(const std::function<void(FrontDoor&)>& spoil, const std::string& text,
                      rnnt_status status = RNNT_INVALID_ARGUMENT) {
  FrontDoor door;
  spoil(door);
  CHECK(door.invoke() == status);
  CAPTURE(text, rnnt_last_error());
  CHECK(last_error_has(text));
  CHECK(door.call.wrote_nothing());
  CHECK(door.memory.untouched());
}

}  // namespace

TEST_CASE("Bad labels are named by utterance, position and value") {
  for (const int32_t label : {3, -1, INT32_MAX, INT32_MIN, 0}) {
    check_bad_data([&](Call& call) { call.labels.set(3, label); },
                   "utterance 1, position 1 is " + std::to_string(label));
  }
}

TEST_CASE("Bad lengths") {
  for (const int32_t length : {-1, 5, INT32_MAX, INT32_MIN}) {
    const std::string value = "_lengths[1] is " + std::to_string(length);
    check_bad_data([&](Call& call) { call.input_lengths.set(1, length); }, "input" + value);
    check_bad_data([&](Call& call) { call.label_lengths.set(1, length); }, "label" + value);
  }
}

TEST_CASE("Each utterance is checked against its own span") {
  Style packed;
  packed.layout = Style::kPacked;
  check_bad_data([](Call& call) { call.input_lengths.set(1, 4); }, "row_offsets gives utterance 1", packed);
  Style concatenated;
  concatenated.concatenated = true;
  check_bad_data([](Call& call) { call.label_lengths.set(1, 1); }, "label_offsets gives utterance 1",
                 concatenated);
}

TEST_CASE("Wild offsets cause no stray access") {
  const Problem problem = good_problem();
  for (const int64_t offset : {int64_t{-9}, int64_t{0}, int64_t{1} << 40, INT64_MAX, INT64_MIN}) {
    for (int at = 1; at < 8; ++at) {
      CAPTURE(offset, at);
      Call call(problem, {Style::kPacked, Style::kOverwrite, true});
      (at < 4 ? call.row_offsets : call.label_offsets).set(at % 4, at == 4 && offset == 0 ? 1 : offset);
      REQUIRE(call.invoke() == (on_gpu() ? RNNT_SUCCESS : RNNT_INVALID_ARGUMENT));
      if (on_gpu()) CHECK(call.outcomes[std::max(0, at % 4 - 1)] == RNNT_OUTCOME_BAD_INPUT);
    }
  }
}

TEST_CASE("Bad bands and windows") {
  Problem problem =
      zero_transducer({{2, {1}, {0, 0}, {0, 1}}, {2, {1}, {0, 1}, {0, 1}}, {1, {}, {0}, {}}}, 3);
  problem.band_width = 2;
  problem.restricted = true;
  check_bad_data([](Call& call) { call.band_starts.set(3, 2); }, "band_starts: utterance 1, frame 1 is 2", {},
                 problem);
  check_bad_data([](Call& call) { call.band_starts.set(2, -1); }, "band_starts: utterance 1, frame 0 is -1",
                 {}, problem);
  check_bad_data([](Call& call) { call.band_starts.write(2, {1, 0}); }, "frame 1 is 0", {}, problem);
  check_bad_data([](Call& call) { call.windows.set(2, 2); }, "label_windows: utterance 1, position 0", {},
                 problem);
  check_refused([](Call& call) { call.shape.band_width = 0; }, "band_width is 0", RNNT_INVALID_ARGUMENT, {},
                problem);
  check_refused([](Call& call) { call.shape.band_width = 3; }, "band_starts is NULL");
  check_refused([](Call& call) { call.shape.total_rows = 9; }, "cannot be packed", RNNT_UNSUPPORTED, {},
                problem);
}

TEST_CASE("CTC checks its integers alike, and refuses what is for transducers") {
  const Problem ctc = normal_ctc({{4, 2}, {3, 2}, {4, 1}}, 3);
  check_bad_data([](Call& call) { call.labels.set(3, 3); }, "utterance 1, position 1 is 3", {}, ctc);
  check_bad_data([](Call& call) { call.labels.set(2, 0); }, "utterance 1, position 0 is 0", {}, ctc);
  check_bad_data([](Call& call) { call.input_lengths.set(1, 5); }, "input_lengths[1] is 5", {}, ctc);
  check_bad_data([](Call& call) { call.label_lengths.set(1, -1); }, "label_lengths[1] is -1", {}, ctc);
  check_refused([](Call& call) { call.options.fastemit_lambda = 0.5; }, "fastemit_lambda is 0.5",
                RNNT_UNSUPPORTED, {}, ctc);
  check_refused([](Call& call) { call.shape.band_width = 2; }, "band_width is 2", RNNT_UNSUPPORTED, {}, ctc);
}

TEST_CASE("Bad options") {
  check_refused([](Call& call) { call.options.loc = 2; }, "loc is 2");
  check_refused([](Call& call) { call.options.blank = 3; }, "blank is 3");
  check_refused([](Call& call) { call.options.blank = -1; }, "blank is -1");
  check_refused([](Call& call) { call.options.num_threads = -2; }, "num_threads is -2");
  check_refused([](Call& call) { call.options.num_threads = 1000000; }, "num_threads is 1000000");
  check_refused([](Call& call) { call.options.input_kind = 9; }, "input_kind is 9");
  check_refused([](Call& call) { call.options.gradient_mode = 9; }, "gradient_mode is 9");
  check_refused([](Call& call) { call.options.zero_infinity = 9; }, "zero_infinity is 9");
  check_refused([](Call& call) { call.options.max_kernels = 99; }, "max_kernels is 99");
  check_refused([](Call& call) { call.options.lattice = 99; }, "lattice is 99");
  check_refused([](Call& call) { call.options.clamp = -1; }, "clamp is -1");
  check_refused([](Call& call) { call.options.fastemit_lambda = NAN; }, "fastemit_lambda is nan");
  check_refused([](Call& call) { call.options.delay_penalty = HUGE_VAL; }, "delay_penalty is inf");
  check_refused([](Call& call) { call.options.occupancy_floor = 2; }, "occupancy_floor is 2");
}

TEST_CASE("Bad shapes") {
  check_refused([](Call& call) { call.shape.dtype = 4; }, "dtype is 4");
  check_refused([](Call& call) { call.shape.batch = -1; }, "batch is -1");
  check_refused([](Call& call) { call.shape.max_frames = INT64_MAX; }, "max_frames is 9223372036854775807");
  check_refused([](Call& call) { call.shape.max_labels = -1; }, "max_labels is -1");
  check_refused([](Call& call) { call.shape.classes = 0; }, "classes is 0");
  check_refused([](Call& call) { call.shape.total_rows = 30; }, "row_offsets is NULL");
  check_refused([](Call& call) { call.shape.total_labels = 5; }, "label_offsets is NULL");
  check_refused([](Call& call) { call.shape.strides[0] = INT64_MIN; }, "strides is -9223372036854775808");
  check_refused([](Call& call) { call.shape.gradient_strides[2] = 3; },
                "gradient_strides (0, 0, 3) make rows overlap");
  check_refused(
      [](Call& call) { call.shape.batch = call.shape.max_frames = call.shape.max_labels = 1 << 28; },
      "overflows");
}

TEST_CASE("Bad pointers and a short workspace") {
  check_front_door([](FrontDoor& door) { door.logits = nullptr; }, "logits is NULL");
  check_front_door([](FrontDoor& door) { door.labels = nullptr; }, "labels is NULL");
  check_front_door([](FrontDoor& door) { door.input_lengths = nullptr; }, "input_lengths is NULL");
  check_front_door([](FrontDoor& door) { door.label_lengths = nullptr; }, "label_lengths is NULL");
  check_front_door([](FrontDoor& door) { door.costs = door.gradients = nullptr; }, "costs is NULL");
  check_front_door([](FrontDoor& door) { door.workspace = nullptr; }, "workspace is NULL");
  check_front_door([](FrontDoor& door) { door.shape = nullptr; }, "shape is NULL");
  check_front_door([](FrontDoor& door) { door.options = nullptr; }, "options is NULL");
  check_front_door([](FrontDoor& door) { door.logits = door.call.logits.data() + 1; },
                   "not aligned to 4 bytes");
  check_front_door([](FrontDoor& door) { door.logits = door.call.gradients.data(3); }, "overlaps logits");
  check_front_door(
      [](FrontDoor& door) {
        door.logits = door.gradients;
        door.call.options.gradient_mode = RNNT_ACCUMULATE;
      },
      "RNNT_ACCUMULATE", RNNT_UNSUPPORTED);
  check_front_door(
      [](FrontDoor& door) {
        REQUIRE(get_workspace_size(door.shape, door.options, &door.bytes) == RNNT_SUCCESS);
        --door.bytes;
      },
      "workspace_bytes is", RNNT_BUFFER_TOO_SMALL);
  const FrontDoor door;
  CHECK(get_workspace_size(door.shape, door.options, nullptr) == RNNT_INVALID_ARGUMENT);
}

TEST_CASE("Backward notices state that is not its forward's") {
  const Problem problem = good_problem();
  Call call(problem);
  const Array<uint64_t> saved(256);
  for (const bool after_forward : {false, true}) {
    if (after_forward) REQUIRE(call.forward(saved.data(), saved.bytes()) == RNNT_SUCCESS);
    call.options.blank = after_forward ? 1 : 0;
    const rnnt_status status = call.backward(saved.data(), saved.bytes());
    if (on_gpu()) {
      CHECK(std::isnan(call.gradients[0]));
    } else {
      CHECK(status == RNNT_INVALID_ARGUMENT);
      CHECK(call.gradients.untouched());
    }
  }
  CHECK(call.backward(saved.data(), 8) == RNNT_BUFFER_TOO_SMALL);
}

TEST_CASE("Structs of older and newer headers") {
  struct Newer {
    rnnt_options options;
    int64_t unknown;
  };
  FrontDoor door;
  Newer newer{door.call.options, 0};
  door.options = &newer.options;
  newer.options.struct_size = sizeof newer;
  CHECK(door.invoke() == RNNT_SUCCESS);
  newer.unknown = 1;
  CHECK(door.invoke() == RNNT_UNSUPPORTED);
  newer.options.struct_size = offsetof(rnnt_options, input_kind);
  newer.options.input_kind = 99;
  CHECK(door.invoke() == RNNT_SUCCESS);
  newer.options.struct_size = 0;
  CHECK(door.invoke() == RNNT_INVALID_ARGUMENT);
  CHECK(last_error_has("options.struct_size is 0"));
  newer.options.struct_size = sizeof(void*);
  CHECK(door.invoke() == RNNT_INVALID_ARGUMENT);
  CHECK(last_error_has("options.struct_size is 8"));
}
