// Calls that are cancelled, lose a thread, or are made from a callback.
#include <atomic>
#include <thread>

#include "support/catch.h"
#include "support/compare.h"
#include "support/decode_call.h"
#include "support/generate.h"
#include "support/skip.h"
#include "support/system.h"

using namespace test;

namespace {

// Cancels this thread's calls for as long as it lives.
class Canceller {
 public:
  Canceller() {
    rnnt_set_cancel_check(
        [](void* context) {
          auto& self = *static_cast<Canceller*>(context);
          self.ran_elsewhere |= std::this_thread::get_id() != self.owner_;
          return 1;
        },
        this);
  }
  Canceller(const Canceller&) = delete;
  Canceller& operator=(const Canceller&) = delete;
  ~Canceller() { rnnt_set_cancel_check(nullptr, nullptr); }

  bool ran_elsewhere = false;

 private:
  std::thread::id owner_ = std::this_thread::get_id();
};

using Advance = std::function<void()>;

// Calls `advance` for each extension, and scores it 0.
ScorerHandle scorer_that_calls(Advance& advance) {
  rnnt_language_model model{sizeof model, 8, 0, nullptr, nullptr, nullptr};
  model.advance = [](void* context, const void* /*state*/, int32_t /*token*/, void* /*next*/, double* score) {
    (*static_cast<Advance*>(context))();
    *score = 0;
    return 0;
  };
  return make_scorer({}, &model, &advance);
}

Decoding flat_batch(int utterances, int frames, int threads) {
  Decoding decoding = from_probabilities(Rows(frames, {0.2, 0.3, 0.5}), 2);
  decoding.utterances.resize(utterances, decoding.utterances[0]);
  decoding.options.num_threads = threads;
  return decoding;
}

void sleep_for(int microseconds) { std::this_thread::sleep_for(std::chrono::microseconds(microseconds)); }

}  // namespace

TEST_CASE("A search is cancelled from its caller's thread, and writes nothing", "[cpu][decode]") {
  // Uncancelled, each utterance would take a minute.
  Advance advance = [] { sleep_for(2000); };
  for (const int threads : {1, 3}) {
    const Decoding decoding = flat_batch(2, 30000, threads);
    DecodeCall call(decoding);
    call.scorer = scorer_that_calls(advance);
    const Canceller canceller;
    CHECK(call.beam() == RNNT_CANCELLED);
    CHECK(last_error_has("cancelled"));
    CHECK(call.out.untouched());
    CHECK_FALSE(canceller.ran_elsewhere);

    const StreamHandle stream = make_stream(decoding, call.scorer.get());
    CHECK(feed(stream.get(), decoding, 0, 0, 30000) == RNNT_CANCELLED);
    CHECK(rnnt_ctc_stream_finish(stream.get()) == RNNT_INVALID_ARGUMENT);
    CHECK(rnnt_ctc_stream_reset(stream.get()) == RNNT_SUCCESS);
  }
  CHECK(DecodeCall(flat_batch(2, 300, 3)).beam() == RNNT_SUCCESS);
}

TEST_CASE("A caller that has finished its own share still cancels its helper's", "[cpu][decode]") {
  if (!RNNT_THREADS) return skip_test("This build has no threads");
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> helper_has_begun{false};
  Advance advance = [&] {
    if (std::this_thread::get_id() != caller) {
      helper_has_begun = true;
      sleep_for(2000);
    }
    while (!helper_has_begun) sleep_for(100);
  };
  Decoding decoding = flat_batch(2, 30000, 2);
  decoding.utterances[0].resize(1);
  DecodeCall call(decoding);
  call.scorer = scorer_that_calls(advance);
  const Canceller canceller;
  CHECK(call.beam() == RNNT_CANCELLED);
}

TEST_CASE("A long alignment is cancelled", "[cpu]") {
  // Uncancelled, it takes seconds on the fastest processor.
  const Problem problem = zero_ctc({{300000, cycling_labels(100000, 3)}}, 3);
  const Call call(problem, {Style::kDense, Style::kNone});
  size_t bytes = 0;
  REQUIRE(rnnt_ctc_align_workspace_size(&call.shape, &call.options, &bytes) == RNNT_SUCCESS);
  const Array<char> workspace(bytes);
  double score = 0;
  const Canceller canceller;
  CHECK(rnnt_ctc_align(call.logits.data(), call.labels.data(), call.input_lengths.data(),
                       call.label_lengths.data(), nullptr, nullptr, nullptr, nullptr, nullptr, &score,
                       nullptr, workspace.data(), bytes, &call.shape, &call.options) == RNNT_CANCELLED);
}

TEST_CASE("A caller's thread may exit or be cancelled inside a callback",
          "[cpu][decode][fork][ends-thread]") {
  for (const int threads : {1, 3}) {
    for (const auto& end_thread : ways_to_end_a_thread()) {
      CAPTURE(threads);
      DecodeCall call(flat_batch(4, 3000, threads));
      std::atomic<std::thread::id> caller{};
      std::atomic<bool> is_ending{false};
      Advance advance = [&] {
        // The helpers must not finish the batch before the caller has had its turn.
        while (std::this_thread::get_id() != caller && !is_ending) sleep_for(100);
        if (std::this_thread::get_id() != caller) return;
        is_ending = true;
        end_thread();
      };
      call.scorer = scorer_that_calls(advance);
      bool has_returned = false;
      std::thread([&] {
        caller = std::this_thread::get_id();
        call.beam();
        has_returned = true;
      }).join();
      CHECK(is_ending);
      CHECK_FALSE(has_returned);
    }
  }
}

TEST_CASE("A callback that ends a helper thread fails its call, and no other",
          "[cpu][decode][fork][ends-thread]") {
  if (!RNNT_THREADS) return skip_test("This build has no threads");
  const std::thread::id caller = std::this_thread::get_id();
  for (int round = 0; round < 3; ++round) {
    std::atomic<bool> has_ended{false};
    Advance advance = [&] {
      if (std::this_thread::get_id() != caller) {
        has_ended = true;
        ways_to_end_a_thread().front()();
      }
      while (!has_ended) sleep_for(100);
    };
    DecodeCall call(flat_batch(2, 3000, 2));
    call.scorer = scorer_that_calls(advance);
    CHECK(call.beam() == RNNT_CALLBACK_FAILED);
    CHECK(last_error_has("ended the thread"));
    CHECK(DecodeCall(flat_batch(2, 3000, 2)).beam() == RNNT_SUCCESS);
  }
}

TEST_CASE("A callback may itself make a call that wants threads", "[cpu][decode]") {
  Problem problem = normal_transducer({{40, 20}, {31, 17}}, 50);
  problem.options.num_threads = 3;
  Call inner(problem);
  std::atomic<bool> is_first{true};
  rnnt_status status = RNNT_INTERNAL_ERROR;
  Advance advance = [&] {
    if (is_first.exchange(false)) status = inner.invoke();
  };
  DecodeCall call(flat_batch(4, 300, 3));
  call.scorer = scorer_that_calls(advance);
  CHECK(call.beam() == RNNT_SUCCESS);
  REQUIRE(status == RNNT_SUCCESS);
  check_identical(inner.result(), run(problem));
}
