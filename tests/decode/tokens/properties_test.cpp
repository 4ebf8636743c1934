// The decoders against enumeration and the textbook, on seeded random input.
#include <cmath>
#include <numeric>
#include <utility>

#include "support/catch.h"
#include "support/decode_reference.h"

using namespace test;

namespace {

void check_against_textbook(Random& random, const Decoding& decoding) {
  const DecodeCall call(decoding, static_cast<DecodeCall::Layout>(random.between(0, 2)));
  REQUIRE(call.beam() == RNNT_SUCCESS);
  for (int b = 0; b < call.shape.batch; ++b) {
    REQUIRE(call.out.texts(b) == textbook_search(decoding, decoding.utterances[b]));
  }
}

void add_random_pruning(Random& random, Decoding& decoding) {
  decoding.search.max_classes = random.between(0, 4);
  decoding.search.class_margin = random.between(0, 3);
  decoding.search.score_margin = random.between(0, 4);
  decoding.search.nbest = random.between(0, decoding.search.beam_width);
}

}  // namespace

TEST_CASE("A beam wide enough finds every text, its exact score and its best path", "[cpu][decode]") {
  for (int seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Decoding decoding = random_decoding(random, 1, 5, 4);
    decoding.search.beam_width = decoding.search.nbest = 400;
    if (seed % 2 == 1) add_random_scorer(random, decoding);
    auto expected = enumerate_texts(decoding, decoding.utterances[0]);
    double previous = HUGE_VAL;
    for (const Text& text : beam_texts(decoding)) {
      REQUIRE(expected.count(text.tokens) == 1);
      const auto& [exact, viterbi_scores] = expected[text.tokens];
      CHECK(std::abs(text.acoustic - exact.acoustic) < 1e-12);
      CHECK(std::abs(text.score - exact.score) < 1e-12);
      CHECK(text.language == exact.language);
      CHECK(text.hotwords == exact.hotwords);
      CHECK(text.score <= std::exchange(previous, text.score));
      const double viterbi = viterbi_scores.at(text.frames);
      CHECK(std::all_of(viterbi_scores.begin(), viterbi_scores.end(),
                        [&](const auto& path) { return path.second <= viterbi; }));
      expected.erase(text.tokens);
    }
    CHECK(expected.empty());
  }
}

TEST_CASE("A narrow beam gives the bits of the textbook search, ties included", "[cpu][decode]") {
  for (int seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Decoding decoding = random_decoding(random, 3, 14, seed % 5 == 0 ? 40 : 5);
    if (seed % 2 == 1) add_random_scorer(random, decoding);
    if (seed % 3 == 2) add_random_pruning(random, decoding);
    check_against_textbook(random, decoding);
  }
}

TEST_CASE("Long searches, which collect garbage, still equal the textbook", "[cpu][decode]") {
  for (int seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Decoding decoding = from_probabilities({{1, 1, 1}}, 24);
    Rows& rows = decoding.utterances[0];
    while (rows.size() < 700) rows.push_back(random.normals(3, RNNT_FLOAT64, 1 + seed));
    check_against_textbook(random, decoding);
  }
}

TEST_CASE("Logits decode as their log-softmax does", "[cpu][decode]") {
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Decoding decoding = random_decoding(random, 1, 2, 20);
    decoding.search.beam_width = decoding.search.nbest = 400;
    decoding.options.input_kind = RNNT_LOGITS;
    Rows normalised = decoding.utterances[0];
    for (auto& row : normalised) {
      const double sum =
          std::accumulate(row.begin(), row.end(), 0.0, [](double a, double b) { return a + std::exp(b); });
      for (double& value : row) value -= sum > 0 ? std::log(sum) : 0;
    }
    const auto expected = enumerate_texts(decoding, normalised);
    const DecodeCall call(decoding);
    REQUIRE(call.beam() == RNNT_SUCCESS);
    CHECK(call.out.outcomes[0] == (expected.empty() ? RNNT_OUTCOME_NO_PATH : RNNT_OUTCOME_OK));
    CHECK(call.out.counts[0] == static_cast<int>(expected.size()));
    for (const Text& text : call.out.texts(0)) {
      CHECK(std::abs(text.score - expected.at(text.tokens).text.score) <
            (decoding.dtype == RNNT_FLOAT64 ? 1e-12 : 2e-6));
    }
  }
}

TEST_CASE("Any chunking of a stream, read as it goes and reused, equals the batch", "[cpu][decode]") {
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Decoding decoding = random_decoding(random, 3, 30, 8);
    decoding.options.input_kind = random.between(RNNT_LOGITS, RNNT_LOG_PROBS);
    if (random.one_in(2)) add_random_scorer(random, decoding);
    if (random.one_in(2)) add_random_pruning(random, decoding);
    const StreamHandle stream = make_stream(decoding, make_scorer(decoding).get());
    for (int b = 0; b < static_cast<int>(decoding.utterances.size()); ++b) {
      const int frames = static_cast<int>(decoding.utterances[b].size());
      for (int begin = 0, end = 0; begin < frames; begin = end) {
        end = std::min(frames, begin + random.between(0, 7));
        REQUIRE(feed(stream.get(), decoding, b, begin, end) == RNNT_SUCCESS);
        stream_texts(stream.get(), decoding, end);
      }
      for (int again = 0; again < 2; ++again) REQUIRE(rnnt_ctc_stream_finish(stream.get()) == RNNT_SUCCESS);
      CHECK(stream_texts(stream.get(), decoding, frames) == beam_texts(decoding, b));
      REQUIRE(rnnt_ctc_stream_reset(stream.get()) == RNNT_SUCCESS);
    }
  }
}

TEST_CASE("The thread count does not change a search", "[cpu][decode]") {
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    Decoding decoding = random_decoding(random, 9, 100, 30);
    add_random_scorer(random, decoding);
    decoding.options.num_threads = 1;
    const DecodeCall alone(decoding);
    decoding.options.num_threads = 3;
    const DecodeCall shared(decoding);
    REQUIRE(alone.beam() == RNNT_SUCCESS);
    REQUIRE(shared.beam() == RNNT_SUCCESS);
    for (int b = 0; b < alone.shape.batch; ++b) CHECK(alone.out.texts(b) == shared.out.texts(b));
  }
}

TEST_CASE("Greedy decoding collapses the best class of each frame", "[cpu][decode]") {
  for (int seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Decoding decoding = random_decoding(random, 3, 12, seed % 2 == 0 ? 70 : 3);
    decoding.search.nbest = 1;
    const DecodeCall call(decoding, static_cast<DecodeCall::Layout>(random.between(0, 2)));
    REQUIRE(call.greedy() == RNNT_SUCCESS);
    Tokens tokens(call.out.tokens.size(), -1);
    Tokens frames = tokens;
    for (int b = 0; b < call.shape.batch; ++b) {
      Text text;
      int previous = -1;
      for (int t = 0; t < call.input_lengths[b]; ++t) {
        const auto& row = decoding.utterances[b][t];
        const int token = static_cast<int>(std::max_element(row.begin(), row.end()) - row.begin());
        text.score += row[token];
        if (std::exchange(previous, token) == token || token == decoding.options.blank) continue;
        text.tokens.push_back(token);
        text.frames.push_back(t);
      }
      const bool exists = text.score > -HUGE_VAL;
      CHECK(call.out.scores[b] == text.score);
      CHECK(call.out.outcomes[b] == (exists ? RNNT_OUTCOME_OK : RNNT_OUTCOME_NO_PATH));
      CHECK(call.out.lengths[b] == (exists ? static_cast<int>(text.tokens.size()) : 0));
      if (!exists) continue;
      std::copy(text.tokens.begin(), text.tokens.end(), tokens.begin() + b * call.shape.max_frames);
      std::copy(text.frames.begin(), text.frames.end(), frames.begin() + b * call.shape.max_frames);
    }
    CHECK(call.out.tokens.values() == tokens);
    CHECK(call.out.frames.values() == frames);
  }
}
