// Small searches whose answers can be worked out by hand, and the stream's memory.
#include <cfenv>
#include <cmath>

#include "support/catch.h"
#include "support/decode_call.h"
#include "support/system.h"

using namespace test;

namespace {

void check_text(const Text& text, const Tokens& tokens, double score) {
  CHECK(text.tokens == tokens);
  CHECK(std::abs(text.score - score) < 1e-6);
}

}  // namespace

TEST_CASE("A text's score sums its paths, and only texts that exist are counted", "[cpu][decode]") {
  for (const int width : {2, 5}) {
    const Texts texts = beam_texts(from_probabilities({{0.6, 0.4}, {0.6, 0.4}}, width));
    REQUIRE(texts.size() == 2);
    check_text(texts[0], {1}, -0.446287);
    check_text(texts[1], {}, -1.021651);
  }
}

TEST_CASE("Tokens carry the frames of their best path", "[cpu][decode]") {
  const Text best = beam_texts(from_probabilities({{0.1, 0.9}, {0.9, 0.1}, {0.1, 0.9}}, 4)).at(0);
  check_text(best, {1, 1}, -0.316082);
  CHECK(best.frames == Tokens{0, 2});
}

TEST_CASE("A repeat merges across chunks", "[cpu][decode]") {
  const Decoding decoding = from_probabilities({{0.1, 0.9}, {0.1, 0.9}}, 4);
  const StreamHandle stream = make_stream(decoding, nullptr);
  check_text(stream_texts(stream.get(), decoding, 0).at(0), {}, 0);
  REQUIRE(feed(stream.get(), decoding, 0, 0, 1) == RNNT_SUCCESS);
  check_text(stream_texts(stream.get(), decoding, 1).at(0), {1}, std::log(0.9));
  REQUIRE(feed(stream.get(), decoding, 0, 1, 2) == RNNT_SUCCESS);
  REQUIRE(rnnt_ctc_stream_finish(stream.get()) == RNNT_SUCCESS);
  check_text(stream_texts(stream.get(), decoding, 1).at(0), {1}, -0.010050);
}

TEST_CASE("A partial-match bonus evicts no text that is best without it", "[cpu][decode]") {
  // The speaker says 1 2 and then 4, where the hotword goes on with 3. Its partial-match bonus would outweigh
  // that.
  const auto says = [](int token) {
    std::vector<double> row(6, 0.002);
    row[token] = 0.99;
    return row;
  };
  Decoding decoding = from_probabilities({says(1), says(2), says(4), says(0)}, 1);
  const Text plain = beam_texts(decoding).at(0);
  CHECK(plain.tokens == Tokens{1, 2, 4});
  decoding.hotwords = {{{1, 2, 3, 5, 3, 5}, 4}};
  CHECK(beam_texts(decoding).at(0).tokens == plain.tokens);
  decoding.search.score_margin = 1;
  CHECK(beam_texts(decoding).at(0) == plain);
}

TEST_CASE("An unfinished hotword keeps no bonus", "[cpu][decode]") {
  Decoding decoding = from_probabilities({{0.1, 0.4, 0.5}}, 3);
  decoding.hotwords = {{{1, 2}, 3}};
  check_text(beam_texts(decoding).at(0), {2}, -0.693147);

  const StreamHandle stream = make_stream(decoding, make_scorer(decoding).get());
  REQUIRE(feed(stream.get(), decoding, 0, 0, 1) == RNNT_SUCCESS);
  check_text(stream_texts(stream.get(), decoding, 1).at(0), {1}, std::log(0.4) + 3);

  decoding.hotwords = {{{1}, 3}};
  const Text best = beam_texts(decoding).at(0);
  check_text(best, {1}, std::log(0.4) + 3);
  CHECK(best.hotwords == 3);
}

TEST_CASE("NaN, +inf, overflow and masked frames spoil only their own utterance", "[cpu][decode]") {
  const std::vector<double> fine{-1, -0.5, -2};
  const std::vector<double> masked(3, -HUGE_VAL);
  const std::vector<double> huge(3, 1e308);
  for (const int input_kind : {RNNT_LOGITS, RNNT_LOG_PROBS}) {
    Decoding decoding = from_probabilities({{1, 1, 1}}, 3);
    decoding.options.input_kind = input_kind;
    decoding.utterances = {{fine, fine}};
    const Texts alone = beam_texts(decoding);
    decoding.utterances = {{fine, {0, 0, NAN}}, {{HUGE_VAL, 0, 0}, fine}, {fine, fine},
                           {masked, fine},      {masked, {NAN, 0, 0}},    {huge, huge, fine}};
    const int overflow = input_kind == RNNT_LOGITS ? RNNT_OUTCOME_OK : RNNT_OUTCOME_NOT_FINITE;
    const Tokens outcomes{RNNT_OUTCOME_NOT_FINITE, RNNT_OUTCOME_NOT_FINITE, RNNT_OUTCOME_OK,
                          RNNT_OUTCOME_NO_PATH,    RNNT_OUTCOME_NOT_FINITE, overflow};
    const DecodeCall call(decoding);
    REQUIRE(call.beam() == RNNT_SUCCESS);
    CHECK(call.out.outcomes.values() == outcomes);
    CHECK(call.out.texts(2) == alone);
    for (const int b : {0, 1, 3, 4}) CHECK(call.out.texts(b).empty());
    const DecodeCall greedy(decoding);
    REQUIRE(greedy.greedy() == RNNT_SUCCESS);
    CHECK(greedy.out.outcomes.values() == outcomes);
  }
}

TEST_CASE("A stream neither depends on the rounding mode nor changes it", "[cpu][decode]") {
  const Decoding decoding = from_probabilities(Rows(20, {0.3, 0.6, 0.1}), 8);
  const StreamHandle stream = make_stream(decoding, nullptr);
  std::fesetround(FE_UPWARD);
  const rnnt_status status = feed(stream.get(), decoding, 0, 0, 20);
  const volatile float one = 1;
  const volatile float above_one = one + 0x1p-30F;
  std::fesetround(FE_TONEAREST);
  CHECK(status == RNNT_SUCCESS);
  CHECK(above_one > 1);
  CHECK(stream_texts(stream.get(), decoding, 20) == beam_texts(decoding));
}

TEST_CASE("A stream's memory follows its live hypotheses, not the frames seen", "[cpu][decode]") {
  // One token a chunk, then blanks: texts stay short while competitors never stop entering the beam.
  constexpr int kChunk = 1000;
  constexpr int kChunks = 300;
  Random random(1);
  Decoding decoding = from_probabilities(Rows(kChunk, std::vector<double>(12, 1)), 16);
  for (int t = 0; t < kChunk; ++t) {
    auto& row = decoding.utterances[0][t] = random.normals(decoding.classes, RNNT_FLOAT64);
    row[t == 0 ? 1 : 0] += 12;
    row[random.between(1, 11)] += t % 100 / 20.0;
  }
  const int64_t before = heap_bytes();
  const StreamHandle stream = make_stream(decoding, nullptr);
  for (int chunk = 0; chunk < kChunks; ++chunk)
    REQUIRE(feed(stream.get(), decoding, 0, 0, kChunk) == RNNT_SUCCESS);
  // A single int for each hypothesis and frame would be 18 MiB.
  CHECK(heap_bytes() - before < 1 << 20);
  const Text best = stream_texts(stream.get(), decoding, kChunks * kChunk).at(0);
  CHECK(best.tokens.size() >= kChunks);
  CHECK(best.frames.back() >= (kChunks - 1) * kChunk);
}
