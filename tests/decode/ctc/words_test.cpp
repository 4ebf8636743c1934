// The CTC search over words, against enumeration and against itself as a stream.
#include <cmath>
#include <map>

#include "support/catch.h"
#include "support/text_call.h"

using namespace test;

namespace {

const rnnt_options kOptions = cpu_options();
constexpr rnnt_search kUnpruned{sizeof(rnnt_search), 20000, 20000, 0, 0, 0};

// No class is as much as 6 below the best, so hotwords prune none.
Rows random_rows(Random& random, int frames, size_t classes) {
  Rows rows(frames, std::vector<double>(classes));
  for (auto& row : rows) {
    double sum = 0;
    for (double& score : row) sum += std::exp(score = 2.5 * std::tanh(random.normal()));
    for (double& score : row) score -= std::log(sum);
  }
  return rows;
}

Scoring random_scoring(Random& random) {
  Scoring scoring{random.pick<Strings>({{"_", " ", "a", "b"},
                                        {"<b>", "▁", "a", "▁a", "b", "▁ab"},
                                        {"[PAD]", "[UNK]", "a", "b", "##a", "##b"},
                                        {"<b>", "a▁", "▁b", "a", "b▁a"}})};
  if (!random.one_in(3)) {
    scoring.arpa = kTinyArpa;
    scoring.weights = {sizeof scoring.weights,
                       random.one_in(4) ? 1 : 0,
                       random.pick<double>({0, 0.5, 2}),
                       random.normal(),
                       -std::abs(random.normal()),
                       -0.1 * random.between(0, 3),
                       random.between(0, 1),
                       0,
                       0};
  }
  if (random.one_in(2)) {
    // Of known words alone, as a hotword also spares an unknown word its penalty.
    scoring.hotwords = random.pick<Strings>({{"a"}, {"b a", "a"}, {"a a", "a b a"}});
    for (size_t i = 0; i < scoring.hotwords.size(); ++i) scoring.hotword_weights.push_back(random.normal());
  }
  return scoring;
}

struct Paths {
  double probability = 0;
  double viterbi = -HUGE_VAL;
  Tokens tokens;  // of the best, with their frames
  Tokens frames;
};

std::map<std::string, Paths> enumerate(const Scoring& scoring, const Rows& rows) {
  const auto vocabulary = make_vocabulary(scoring.tokens);
  const auto classes = static_cast<int>(scoring.tokens.size());
  std::map<std::string, Paths> texts;
  for (int path = 0; path < std::pow(classes, rows.size()); ++path) {
    Paths own{0, 0, {}, {}};
    for (int t = 0, rest = path, previous = 0; t < static_cast<int>(rows.size()); ++t, rest /= classes) {
      const int token = rest % classes;
      own.viterbi += rows[t][token];
      if (token != 0 && token != previous) {
        own.tokens.push_back(token);
        own.frames.insert(own.frames.end(), {t, t});
      }
      if (token != 0) ++own.frames.back();
      previous = token;
    }
    Paths& all = texts[text_of(vocabulary.get(), own.tokens)];
    own.probability = all.probability += std::exp(own.viterbi);
    if (own.viterbi > all.viterbi) all = own;
  }
  return texts;
}

Owned<rnnt_text_stream> make_text_stream(const rnnt_text_scorer* scorer, const rnnt_search& search) {
  rnnt_text_stream* made = nullptr;
  REQUIRE(rnnt_ctc_text_stream_create(scorer, &search, &kOptions, &made) == RNNT_SUCCESS);
  return {made, rnnt_text_stream_destroy};
}

}  // namespace

TEST_CASE("Words: unpruned, the search equals enumeration of all texts", "[cpu]") {
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const Scoring scoring = random_scoring(random);
    const Rows rows =
        random_rows(random, random.between(1, scoring.tokens.size() > 4 ? 4 : 5), scoring.tokens.size());
    std::map<std::string, Paths> expected = enumerate(scoring, rows);
    double previous = HUGE_VAL;
    for (const Transcript& found : ctc_transcripts(rows, make_text_scorer(scoring).get(), kUnpruned)) {
      CAPTURE(trial, found.text);
      REQUIRE(expected.count(found.text) == 1);
      const Paths paths = expected.extract(found.text).mapped();
      CHECK(std::abs(found.acoustic - std::log(paths.probability)) < 1e-12);
      CHECK(std::abs(found.language - language_score_of(scoring, found.text)) < 1e-5);  // models hold floats
      CHECK(std::abs(found.hotwords - hotword_score_of(scoring, found.text)) < 1e-12);
      CHECK(std::abs(found.score - (found.acoustic + found.language + found.hotwords)) < 1e-12);
      CHECK(found.tokens == paths.tokens);
      CHECK(found.token_frames == paths.frames);
      CHECK(found.score <= previous);
      previous = found.score;
    }
    for (const auto& [missing, paths] : expected) CHECK(language_score_of(scoring, missing) == -HUGE_VAL);
  }
}

TEST_CASE("Words: a stream equals the offline search, however it is pruned", "[cpu]") {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const Scoring scoring = random_scoring(random);
    // The long ones outlast several garbage collections.
    const Rows rows = random_rows(random, trial < 4 ? 1500 : random.between(1, 40), scoring.tokens.size());
    const int width = random.between(1, 12);
    const rnnt_search search{sizeof search,
                             width,
                             random.between(1, width),
                             random.between(0, 3),
                             random.pick<double>({0, 2}),
                             random.pick<double>({0, 4})};
    const auto scorer = make_text_scorer(scoring);
    const Transcripts offline = ctc_transcripts(rows, scorer.get(), search);
    CAPTURE(trial);
    REQUIRE(!offline.empty());
    CHECK(text_of(make_vocabulary(scoring.tokens).get(), offline[0].tokens) == offline[0].text);
    CHECK(std::abs(offline[0].hotwords - hotword_score_of(scoring, offline[0].text)) < 1e-9);
    const auto stream = make_text_stream(scorer.get(), search);
    for (int use = 0; use < 2; ++use) {
      CHECK(stream_in_chunks(random, stream.get(), rows, static_cast<int64_t>(rows[0].size())) == offline);
      REQUIRE(rnnt_text_stream_reset(stream.get()) == RNNT_SUCCESS);
    }
  }
}

TEST_CASE("Words: times and confidences", "[cpu]") {
  Rows rows = {{0.97, 0.01, 0.01, 0.01}, {0.1, 0.05, 0.8, 0.05},   {0.3, 0.05, 0.6, 0.05},
               {0.05, 0.03, 0.02, 0.9},  {0.01, 0.97, 0.01, 0.01}, {0.02, 0.01, 0.01, 0.96}};
  for (auto& row : rows) {
    for (double& value : row) value = std::log(value);
  }
  const auto scorer = make_text_scorer({{"_", " ", "a", "b"}});
  const Transcript best = ctc_transcripts(rows, scorer.get(), {sizeof(rnnt_search), 8, 1, 0, 0, 0}).at(0);
  CHECK(best.text == "ab b");
  CHECK(best.token_frames == Tokens{1, 3, 3, 4, 4, 5, 5, 6});
  CHECK(best.word_frames == Tokens{1, 4, 5, 6});
  CHECK(std::abs(best.word_confidences.at(0) - 0.7) < 1e-6);
  CHECK(std::abs(best.word_confidences.at(1) - 0.96) < 1e-6);
}

TEST_CASE("Words: the model sees no punctuation, and no word is all but impossible", "[cpu]") {
  Scoring scoring{{"_", " ", "a", "b", ".", "("}};
  scoring.arpa = kTinyArpa;
  scoring.weights = {sizeof scoring.weights, 0, 1, 0.5, -3, 0, 0, 0, 0};
  const auto language_score = [&](const Tokens& path) {
    Rows rows(path.size(), std::vector<double>(6, -HUGE_VAL));
    for (size_t t = 0; t < path.size(); ++t) rows[t][path[t]] = 0;
    return ctc_transcripts(rows, make_text_scorer(scoring).get(), kUnpruned).at(0).language;
  };
  CHECK(language_score({5, 2, 3, 4, 1, 4, 1, 2, 4}) == language_score({2, 3, 1, 2}));

  scoring.arpa.replace(scoring.arpa.find("-1.5\t<unk>"), 4, "-100");
  scoring.weights.within_sentence = 1;
  CHECK(std::abs(language_score({3, 2, 3}) - (std::log(1e-10) + 0.5 - 3)) < 1e-9);
}

TEST_CASE("Words: with a scorer of tokens, the scores are those of the search over tokens", "[cpu]") {
  Random random(3);
  for (int trial = 0; trial < 10; ++trial) {
    Decoding decoding;
    decoding.classes = 3;
    decoding.utterances = {random_rows(random, 5, 3)};
    decoding.search = kUnpruned;
    decoding.search.nbest = 100;
    decoding.hotwords = {{{1, 2}, random.normal()}};
    decoding.has_model = true;
    const Texts expected = beam_texts(decoding);
    const auto scorer = make_text_scorer({{"_", "a", "b"}}, make_scorer(decoding).get());
    const Transcripts found = ctc_transcripts(decoding.utterances[0], scorer.get(), decoding.search);
    REQUIRE(found.size() == expected.size());
    for (size_t rank = 0; rank < found.size(); ++rank) {
      CHECK(found[rank].tokens == expected[rank].tokens);
      CHECK(std::abs(found[rank].score - expected[rank].score) < 1e-9);
    }
  }
}

TEST_CASE("Words: each utterance of a batch has its own outcome", "[cpu]") {
  const auto scorer = make_text_scorer({{"_", "a"}});
  const std::vector<double> logits{0, 9, NAN, 0, -HUGE_VAL, -HUGE_VAL, NAN, NAN};
  const Tokens lengths{1, 1, 1, 0};
  const rnnt_shape shape = rows_shape(4, 1, 2);
  const rnnt_search search{sizeof search, 2, 1, 0, 0, 0};
  rnnt_transcripts* made = nullptr;
  REQUIRE(rnnt_ctc_decode(logits.data(), lengths.data(), scorer.get(), &search, &shape, &kOptions, &made) ==
          RNNT_SUCCESS);
  const Owned<rnnt_transcripts> transcripts(made, rnnt_transcripts_destroy);
  Tokens counts(4);
  Tokens outcomes(4);
  for (int b = 0; b < 4; ++b) rnnt_transcripts_count(made, b, &counts[b], &outcomes[b]);
  CHECK(counts == Tokens{1, 0, 0, 1});
  CHECK(outcomes == Tokens{RNNT_OUTCOME_OK, RNNT_OUTCOME_NOT_FINITE, RNNT_OUTCOME_NO_PATH, RNNT_OUTCOME_OK});
  CHECK(read_transcripts(made, 0).at(0).text == "a");
  CHECK(read_transcripts(made, 3).at(0).text.empty());
  CHECK(rnnt_transcripts_count(made, 4, counts.data(), nullptr) == RNNT_INVALID_ARGUMENT);
  CHECK(rnnt_transcripts_copy(made, 0, 1, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) ==
        RNNT_INVALID_ARGUMENT);
}

TEST_CASE("Words: bad input", "[cpu]") {
  const auto is_refused = [](rnnt_status status, const std::string& cause) {
    return status == RNNT_INVALID_ARGUMENT && last_error_has(cause);
  };
  const auto greek = make_vocabulary({"_", " ", "α", "β"});
  rnnt_text_scoring scoring{sizeof scoring, 1, 0, 0, 0, 0, 0, 0, 0};
  rnnt_text_scorer* none = nullptr;
  const auto create = [&](const rnnt_ngram_model* model) {
    return rnnt_text_scorer_create(greek.get(), model, nullptr, 0, nullptr, &scoring, &none);
  };
  CHECK(is_refused(create(nullptr), "closed"));
  CHECK(is_refused(create(make_ngram_model(kTinyArpa).get()), "another script"));
  scoring.model_weight = NAN;
  CHECK(is_refused(create(nullptr), "model_weight"));

  const auto scorer = make_text_scorer({{"_", "a"}});
  const rnnt_search search{sizeof search, 2, 1, 0, 0, 0};
  const std::vector<double> row{0, 9, 0};
  const int32_t length = 1;
  rnnt_shape shape = rows_shape(1, 1, 3);
  rnnt_transcripts* transcripts = nullptr;
  CHECK(
      is_refused(rnnt_ctc_decode(row.data(), &length, scorer.get(), &search, &shape, &kOptions, &transcripts),
                 "3 classes, but the vocabulary has 2"));

  const auto stream = make_text_stream(scorer.get(), search);
  CHECK(is_refused(rnnt_text_stream_feed(stream.get(), row.data(), &shape), "classes"));
  shape.classes = 2;
  REQUIRE(rnnt_text_stream_feed(stream.get(), row.data(), &shape) == RNNT_SUCCESS);
  REQUIRE(rnnt_text_stream_finish(stream.get()) == RNNT_SUCCESS);
  CHECK(is_refused(rnnt_text_stream_feed(stream.get(), row.data(), &shape), "finished"));
  CHECK(read_stream(stream.get()).at(0).text == "a");
}
