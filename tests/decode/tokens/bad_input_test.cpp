// What the decoders refuse, and how callbacks and streams fail.
#include <atomic>
#include <cmath>
#include <functional>

#include "support/catch.h"
#include "support/compare.h"
#include "support/decode_call.h"

using namespace test;

namespace {

Decoding small() { return from_probabilities({{0.1, 0.8, 0.1}, {0.1, 0.1, 0.8}}, 2); }

void check_refused(rnnt_status status, const std::string& message,
                   rnnt_status expected = RNNT_INVALID_ARGUMENT) {
  CAPTURE(message, rnnt_last_error());
  CHECK(status == expected);
  CHECK(last_error_has(message));
}

// Answers with 0 until its good calls run out.
struct FailingModel {
  std::atomic<int> good_calls;
  int32_t code;
  double score;

  static int32_t answer(void* context, double* score) {
    auto& model = *static_cast<FailingModel*>(context);
    const bool good = model.good_calls-- > 0;
    *score = good ? 0 : model.score;
    return good ? 0 : model.code;
  }

  ScorerHandle scorer() {
    rnnt_language_model table{};
    table.struct_size = sizeof table;
    table.start = [](void* context, void*) {
      double unused = 0;
      return answer(context, &unused);
    };
    table.advance = [](void* context, const void*, int32_t, void*, double* to) {
      return answer(context, to);
    };
    table.finish = [](void* context, const void*, double* to) { return answer(context, to); };
    return make_scorer({}, &table, this);
  }
};

}  // namespace

TEST_CASE("A search names the bad argument and writes nothing", "[cpu][decode]") {
  const auto refuses = [](const std::string& message, const std::function<void(DecodeCall&)>& spoil,
                          rnnt_status status = RNNT_INVALID_ARGUMENT) {
    DecodeCall call(small());
    spoil(call);
    check_refused(call.beam(), message, status);
    CHECK(call.out.untouched());
  };
  refuses("beam_width is 0", [](auto& call) { call.search.beam_width = 0; });
  refuses("beam_width is 65537", [](auto& call) { call.search.beam_width = 65537; });
  refuses("nbest is 3; it must be in [0, 2]", [](auto& call) { call.search.nbest = 3; });
  refuses("max_classes is -1", [](auto& call) { call.search.max_classes = -1; });
  refuses("class_margin is -1", [](auto& call) { call.search.class_margin = -1; });
  refuses("score_margin is nan", [](auto& call) { call.search.score_margin = NAN; });
  refuses("search.struct_size is 0", [](auto& call) { call.search.struct_size = 0; });
  refuses("blank is 3", [](auto& call) { call.options.blank = 3; });
  refuses("dtype is 4", [](auto& call) { call.shape.dtype = 4; });
  refuses("strides is", [](auto& call) { call.shape.strides[1] = INT64_MIN; });
  refuses("logits is NULL", [](auto& call) { call.origin = nullptr; });
  refuses("input_lengths[0] is 3", [](auto& call) { call.input_lengths.set(0, 3); });
  refuses("input_lengths[0] is -1", [](auto& call) { call.input_lengths.set(0, -1); });
  refuses("hotword_tokens[1] is 3", [](auto& call) {
    call.scorer = make_scorer({{{1, 3}, 1}}, nullptr, nullptr);
  });
  refuses("hotword_tokens[0] is 0", [](auto& call) {
    call.scorer = make_scorer({{{0}, 1}}, nullptr, nullptr);
  });
  refuses(
      "only on the CPU", [](auto& call) { call.options.loc = RNNT_GPU; }, RNNT_UNSUPPORTED);
  refuses(
      "total_rows is 2", [](auto& call) { call.shape.total_rows = 2; }, RNNT_UNSUPPORTED);

  const DecodeCall call(small());
  const auto bare = [&](int32_t* lengths, int32_t* counts) {
    return rnnt_ctc_beam_search(call.origin, call.input_lengths.data(), nullptr, nullptr, nullptr, lengths,
                                nullptr, nullptr, counts, nullptr, &call.search, &call.shape, &call.options);
  };
  check_refused(bare(nullptr, call.out.counts.data()), "lengths is NULL");
  check_refused(bare(call.out.lengths.data(), nullptr), "counts is NULL");
  CHECK(bare(call.out.lengths.data(), call.out.counts.data()) == RNNT_SUCCESS);
  call.input_lengths.set(0, 3);
  check_refused(call.greedy(), "input_lengths[0] is 3");
}

TEST_CASE("An empty batch decodes to nothing", "[cpu][decode]") {
  Decoding decoding = small();
  decoding.utterances.clear();
  CHECK(DecodeCall(decoding).beam() == RNNT_SUCCESS);
  CHECK(DecodeCall(decoding).greedy() == RNNT_SUCCESS);
}

TEST_CASE("A scorer refuses bad hotwords and tables", "[cpu][decode]") {
  rnnt_scorer* scorer = nullptr;
  const auto with_hotwords = [&](const Tokens& tokens, const std::vector<int64_t>& offsets, double bonus) {
    return rnnt_scorer_create(tokens.data(), offsets.data(), &bonus, 1, nullptr, nullptr, &scorer);
  };
  check_refused(with_hotwords({1, -4}, {0, 2}, 1), "hotword_tokens[1] is -4");
  check_refused(with_hotwords({1}, {0, 0}, 1), "hotword_offsets[1] is 0");
  check_refused(with_hotwords({1}, {1, 2}, 1), "hotword_offsets[0] is 1");
  check_refused(with_hotwords({1}, {0, 1 << 25}, 1), "hotword_offsets[1] is 33554432");
  check_refused(with_hotwords({1}, {0, 1}, HUGE_VAL), "hotword_bonuses[0] is inf");
  rnnt_language_model table = HashModel::table(-1);
  const auto with_table = [&] {
    return rnnt_scorer_create(nullptr, nullptr, nullptr, 0, &table, nullptr, &scorer);
  };
  check_refused(with_table(), "model.max_score is -1");
  table.max_score = 0;
  table.advance = nullptr;
  check_refused(with_table(), "model.advance is NULL");
  table.state_bytes = -8;
  check_refused(with_table(), "model.state_bytes is -8");
  CHECK(scorer == nullptr);
}

TEST_CASE("A failing callback fails the batch, on any thread, and nothing is written", "[cpu][decode]") {
  const auto fails = [](int utterances, int frames, FailingModel&& model, const std::string& message) {
    Decoding decoding = from_probabilities({{0.5, 0.3, 0.2}}, 8);
    decoding.utterances.assign(utterances, Rows(frames, decoding.utterances[0][0]));
    decoding.options.num_threads = 3;
    DecodeCall call(decoding);
    call.scorer = model.scorer();
    check_refused(call.beam(), message, RNNT_CALLBACK_FAILED);
    CHECK(call.out.untouched());
  };
  fails(1, 2, {0, 5, 0}, "model.start returned 5");
  fails(1, 2, {1, -1, 0}, "model.advance returned -1");
  fails(1, 2, {1, 0, NAN}, "model.advance gave the score nan");
  fails(1, 2, {1, 0, 0.5}, "the score 0.5, above model.max_score, 0");
  fails(1, 0, {1, 0, HUGE_VAL}, "model.finish gave the score inf");
  fails(12, 50, {1000, 7, 0}, "returned 7");
}

TEST_CASE("After a callback fails, a stream must be reset, and then works", "[cpu][decode]") {
  const Decoding decoding = small();
  FailingModel model{2, 1, 0};
  const StreamHandle stream = make_stream(decoding, model.scorer().get());
  check_refused(feed(stream.get(), decoding, 0, 0, 2), "model.advance", RNNT_CALLBACK_FAILED);
  check_refused(feed(stream.get(), decoding, 0, 0, 2), "must be reset");
  check_refused(rnnt_ctc_stream_finish(stream.get()), "must be reset");
  check_refused(DecodeOutputs(1, 2, 2).read(stream.get()), "must be reset");
  model.good_calls = 100;
  REQUIRE(rnnt_ctc_stream_reset(stream.get()) == RNNT_SUCCESS);
  REQUIRE(feed(stream.get(), decoding, 0, 0, 2) == RNNT_SUCCESS);
  model.good_calls = 0;
  check_refused(rnnt_ctc_stream_reset(stream.get()), "model.start", RNNT_CALLBACK_FAILED);
  CHECK(stream_texts(stream.get(), decoding, 2) == beam_texts(decoding));
}

TEST_CASE("A refused call leaves a stream as it was", "[cpu][decode]") {
  const Decoding decoding = small();
  const StreamHandle stream = make_stream(decoding, nullptr);
  REQUIRE(feed(stream.get(), decoding, 0, 0, 1) == RNNT_SUCCESS);
  check_refused(feed(stream.get(), from_probabilities({{0.5, 0.5}}, 1), 0, 0, 1), "classes is 2");
  DecodeCall call(decoding);
  check_refused(rnnt_ctc_stream_feed(stream.get(), nullptr, &call.shape), "logits is NULL");
  check_refused(rnnt_ctc_stream_feed(nullptr, call.origin, &call.shape), "stream is NULL");
  call.shape.batch = 2;
  check_refused(rnnt_ctc_stream_feed(stream.get(), call.origin, &call.shape), "batch is 2");
  REQUIRE(feed(stream.get(), decoding, 0, 1, 2) == RNNT_SUCCESS);
  REQUIRE(rnnt_ctc_stream_finish(stream.get()) == RNNT_SUCCESS);
  check_refused(feed(stream.get(), decoding, 0, 0, 1), "stream is finished");

  const DecodeOutputs cramped(1, 2, 1);
  check_refused(cramped.read(stream.get()), "max_tokens is 1; this call needs 2", RNNT_BUFFER_TOO_SMALL);
  CHECK(cramped.untouched());
  REQUIRE(rnnt_ctc_stream_read(stream.get(), 0, nullptr, nullptr, cramped.lengths.data(), nullptr, nullptr,
                               cramped.counts.data(), nullptr) == RNNT_SUCCESS);
  CHECK(cramped.lengths[0] == 2);
  CHECK(stream_texts(stream.get(), decoding, 2) == beam_texts(decoding));
}
