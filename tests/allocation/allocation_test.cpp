// Every allocation of the calls that make any fails in turn. It is a program of its own, because it
// replaces operator new.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include "rnnt_decode.h"
#include "rnnt_features.h"
#include "rnnt_ops.h"
#include "support/catch.h"

namespace {

constexpr int64_t kPlenty = INT64_MAX;
std::atomic<int64_t> allowance{kPlenty};
std::atomic<int64_t> live{0};
std::atomic<size_t> largest_allowed{SIZE_MAX};

}  // namespace

// Both stay out of line, or GCC takes them for a malloc and a free that do not match new and delete.
__attribute__((noinline)) void* operator new(size_t bytes) {
  void* memory = allowance-- > 0 && bytes <= largest_allowed ? std::malloc(bytes) : nullptr;
  if (memory == nullptr) throw std::bad_alloc();
  ++live;
  return memory;
}

__attribute__((noinline)) void operator delete(void* memory) noexcept {
  live -= memory != nullptr ? 1 : 0;
  std::free(memory);
}

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept try {
  return operator new(bytes);
} catch (const std::bad_alloc&) {
  return nullptr;
}

void operator delete(void* memory, size_t /*bytes*/) noexcept { operator delete(memory); }

namespace {

// Runs calls until one fails.
struct Calls {
  rnnt_status status = RNNT_SUCCESS;

  template <class Function, class... Arguments>
  Calls& operator()(Function function, Arguments... arguments) {
    if (status == RNNT_SUCCESS) status = function(arguments...);
    return *this;
  }
};

// `job` must itself allocate nothing, and destroy what it creates.
template <class Job>
void starve(Job job) {
  rnnt_status status = RNNT_OUT_OF_MEMORY;
  int64_t allowed = 0;
  for (; status == RNNT_OUT_OF_MEMORY; ++allowed) {
    const int64_t before = live;
    Calls calls;
    char error[200];
    // A thread keeps its helpers until it ends.
    std::thread([&] {
      allowance = allowed;
      job(calls);
      allowance = kPlenty;
      std::snprintf(error, sizeof error, "%s", rnnt_last_error());
    }).join();
    // On Windows they are freed a little later, by another thread.
    for (int wait = 0; wait < 30000 && live != before; ++wait)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const int64_t leaked = live - before;
    status = calls.status;
    CAPTURE(allowed, error);
    REQUIRE(leaked == 0);
  }
  CHECK(status == RNNT_SUCCESS);
  CHECK(allowed > 1);
}

template <class Struct>
Struct sized() {
  Struct zeroed{};
  zeroed.struct_size = sizeof zeroed;
  return zeroed;
}

struct Speech {
  static constexpr int kFrames = 120;
  static constexpr int kClasses = 5;
  std::vector<float> logits = std::vector<float>(size_t{2} * kFrames * kClasses);
  std::vector<int32_t> tokens = std::vector<int32_t>(size_t{4} * kFrames, -7);
  const int32_t frames[2] = {kFrames, 90};
  int32_t lengths[4] = {};
  int32_t counts[2] = {};
  rnnt_shape shape = sized<rnnt_shape>();
  rnnt_options options = sized<rnnt_options>();
  const rnnt_search search{sizeof search, 4, 2, 0, 0, 0};

  Speech() {
    for (size_t i = 0; i < logits.size(); ++i) logits[i] = static_cast<float>(i * i % 7);
    shape.batch = 2, shape.max_frames = kFrames, shape.classes = kClasses;
    options.num_threads = 2;
  }
};

rnnt_status create_scorer(rnnt_scorer** scorer) {
  const int32_t tokens[] = {1, 2, 1, 3};
  const int64_t offsets[] = {0, 2, 4};
  const double bonuses[] = {0.5, 1};
  auto model = sized<rnnt_language_model>();
  model.state_bytes = 8;
  model.advance = [](void*, const void*, int32_t token, void*, double* score) { return *score = -token, 0; };
  return rnnt_scorer_create(tokens, offsets, bonuses, 2, &model, nullptr, scorer);
}

constexpr char kPrototype[] =
    "<Splice> <InputDim> 2 <OutputDim> 6 <BuildVector> -1:1 </BuildVector>\n"
    "<Rescale> <InputDim> 6 <OutputDim> 6 <InitParam> 1.5\n";

}  // namespace

TEST_CASE("Without memory, a batch search fails and writes nothing") {
  Speech in;
  bool wrote = false;
  starve([&](Calls& calls) {
    rnnt_scorer* scorer = nullptr;
    calls(create_scorer, &scorer);
    calls(rnnt_ctc_beam_search, in.logits.data(), in.frames, scorer, in.tokens.data(), nullptr, in.lengths,
          nullptr, nullptr, in.counts, nullptr, &in.search, &in.shape, &in.options);
    rnnt_scorer_destroy(scorer);
    wrote = wrote || (calls.status != RNNT_SUCCESS && in.tokens[0] != -7);
  });
  CHECK(!wrote);
  starve([&](Calls& calls) {
    calls(rnnt_ctc_greedy_search, in.logits.data(), in.frames, in.tokens.data(), nullptr, in.lengths, nullptr,
          nullptr, &in.shape, &in.options);
  });
}

TEST_CASE("Without memory, a stream fails, and works again after a reset") {
  Speech in;
  in.shape.batch = 1;
  bool recovers = true;
  starve([&](Calls& calls) {
    rnnt_scorer* scorer = nullptr;
    rnnt_ctc_stream* stream = nullptr;
    calls(create_scorer, &scorer);
    calls(rnnt_ctc_stream_create, Speech::kClasses, scorer, &in.search, &in.options, &stream);
    const auto decode = [&](Calls& with) {
      with(rnnt_ctc_stream_reset, stream)(rnnt_ctc_stream_feed, stream, in.logits.data(), &in.shape);
      with(rnnt_ctc_stream_finish, stream)(rnnt_ctc_stream_read, stream, Speech::kFrames, in.tokens.data(),
                                           nullptr, in.lengths, nullptr, nullptr, in.counts, nullptr);
      return with.status == RNNT_SUCCESS;
    };
    decode(calls);
    allowance = kPlenty;
    Calls again;
    recovers = recovers && (stream == nullptr || decode(again));
    rnnt_ctc_stream_destroy(stream);
    rnnt_scorer_destroy(scorer);
  });
  CHECK(recovers);
}

TEST_CASE("Without memory, the table fails") {
  float features[6] = {};
  float spliced[18] = {};
  int64_t narrow[] = {1, 3, 2};
  int64_t wide[RNNT_MAX_RANK] = {};
  const rnnt_tensor input{features, RNNT_DEVICE_CPU, 0, 3, RNNT_CODE_FLOAT, 32, 1, narrow, nullptr, 0};
  rnnt_tensor output{spliced, 0, 0, 0, 0, 0, 0, wide, nullptr, 0};
  const rnnt_tensor* inputs[] = {&input};
  rnnt_tensor* outputs[] = {&output};
  std::vector<char> workspace(1 << 20);
  const char* keys[] = {"offsets", "durations"};
  const char* values[] = {"-1,0,1", "0,1,2"};
  starve([&](Calls& calls) {
    rnnt_op* splice = nullptr;
    rnnt_op* tdt = nullptr;
    calls(rnnt_op_create, "splice", keys, values, 1, &splice);
    calls(rnnt_op_create, "tdt_loss", keys + 1, values + 1, 1, &tdt);
    calls(rnnt_op_infer, splice, inputs, 1, outputs, 1);
    calls(rnnt_op_forward, splice, inputs, 1, outputs, 1, workspace.data(), workspace.size(), nullptr, 1);
    rnnt_op_destroy(tdt);
    rnnt_op_destroy(splice);
  });
}

TEST_CASE("The bounded joiner needs no memory but the caller's") {
  constexpr int kFrames = 40;
  constexpr int kClasses = 600;
  // One unit, which makes the blank all but certain until the last frame, and then the label.
  std::vector<float> inputs[] = {
      std::vector<float>(kFrames, 1), {0, 2}, std::vector<float>(kClasses), std::vector<float>(kClasses)};
  inputs[0].back() = -1;
  inputs[2][0] = inputs[3][0] = 100;
  inputs[3][1] = 50;
  std::vector<float> gradients[] = {inputs[0], inputs[1], inputs[2], inputs[3]};
  const int32_t frames = kFrames;
  const int32_t one = 1;  // the label, and how many there are
  float cost = -1;
  int32_t kept_cells = 0;
  auto joiner = sized<rnnt_joiner>();
  auto shape = sized<rnnt_shape>();
  auto options = sized<rnnt_options>();
  joiner.width = 1;
  shape.batch = 1, shape.max_frames = kFrames, shape.max_labels = 1, shape.classes = kClasses;
  options.num_threads = 2;
  size_t saved_bytes = 0;
  size_t bytes = 0;
  REQUIRE(rnnt_joint_sizes(&joiner, &shape, &options, &saved_bytes, &bytes) == RNNT_SUCCESS);
  std::vector<uint64_t> saved(saved_bytes / 8);
  std::vector<char> scratch(bytes);

  Calls calls;
  const auto run_pass = [&](auto function, auto... arrays) {
    calls(function, inputs[0].data(), inputs[1].data(), inputs[2].data(), inputs[3].data(), nullptr,
          arrays..., saved.data(), saved_bytes, scratch.data(), bytes, &joiner, &shape, &options);
  };
  // The first call starts this thread's helpers.
  run_pass(rnnt_joint_forward, &one, &frames, &one, nullptr, nullptr, nullptr, &cost, nullptr, nullptr);
  cost = -1;
  allowance = 0;
  run_pass(rnnt_joint_forward, &one, &frames, &one, nullptr, nullptr, nullptr, &cost, nullptr, &kept_cells);
  run_pass(rnnt_joint_backward, gradients[0].data(), gradients[1].data(), gradients[2].data(),
           gradients[3].data(), nullptr);
  const int64_t attempts = -allowance.exchange(kPlenty);
  CHECK(calls.status == RNNT_SUCCESS);
  CHECK(attempts == 0);
  CHECK((cost >= 0 && cost < 1e-4));
  CHECK(kept_cells == kFrames + 1);
}

TEST_CASE("Without memory, a transform cannot be read, written or run") {
  const auto options = sized<rnnt_options>();
  std::vector<char> bytes(1 << 20);
  float numbers[4][18] = {};
  starve([&](Calls& calls) {
    rnnt_transform* transform = nullptr;
    rnnt_transform* again = nullptr;
    size_t size = 0;
    calls(rnnt_transform_read, kPrototype, sizeof kPrototype - 1, &transform);
    for (const int format : {RNNT_FORMAT_SUMMARY, RNNT_FORMAT_BINARY, RNNT_FORMAT_TEXT})
      calls(rnnt_transform_write, transform, format, bytes.data(), bytes.size(), &size);
    calls(rnnt_transform_read, bytes.data(), size, &again);
    calls(rnnt_transform_forward, again, nullptr, numbers[0], nullptr, numbers[1], 1, 3, bytes.data(),
          bytes.size(), &options);
    calls(rnnt_transform_backward, again, nullptr, numbers[0], nullptr, numbers[1], numbers[2], numbers[3], 1,
          3, bytes.data(), bytes.size(), &options);
    calls(rnnt_transform_update, again, numbers[3], 6, 0.1);
    rnnt_transform_destroy(again);
    rnnt_transform_destroy(transform);
  });
}

TEST_CASE("A step that finds no memory leaves its transform as it was") {
  const float values[6] = {1, 2, 3, 4, 5, 6};
  const rnnt_step step{sizeof step, RNNT_STEP_ADD_SHIFT, 6, 1};
  bool whole = true;
  starve([&](Calls& calls) {
    rnnt_transform* transform = nullptr;
    calls(rnnt_transform_create, 6, &transform);
    for (int i = 0; i < 5; ++i) calls(rnnt_transform_append, transform, &step, nullptr, values);
    auto info = sized<rnnt_transform_info>();
    if (transform != nullptr) rnnt_transform_get_info(transform, &info);
    whole = whole && info.parameter_count == int64_t{6} * info.step_count;
    rnnt_transform_destroy(transform);
  });
  CHECK(whole);
}

TEST_CASE("A search of no frames needs no memory for its classes") {
  Speech speech;
  speech.shape.max_frames = 0;
  speech.shape.classes = 1 << 29;
  const int32_t frames[] = {0, 0};
  largest_allowed = 1 << 20;
  const rnnt_status statuses[] = {
      rnnt_ctc_greedy_search(nullptr, frames, nullptr, nullptr, speech.lengths, nullptr, nullptr,
                             &speech.shape, &speech.options),
      rnnt_ctc_beam_search(nullptr, frames, nullptr, nullptr, nullptr, speech.lengths, nullptr, nullptr,
                           speech.counts, nullptr, &speech.search, &speech.shape, &speech.options)};
  largest_allowed = SIZE_MAX;
  for (const rnnt_status status : statuses) CHECK(status == RNNT_SUCCESS);
}
