// A transducer's searches with hotwords, word models and callbacks, and on bad input.
#include <cmath>
#include <cstring>

#include "support/catch.h"
#include "support/tiny_transducer.h"

using namespace test;

namespace {

// Its frames are its logits, and it writes one token a frame: a blank, a space, "a" or "b".
TinyTransducer transparent() {
  TinyTransducer model;
  model.tensors["embedding"] = {{4, 4}, std::vector<double>(16)};
  model.tensors["output.weight"] = {{4, 4}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
  model.design.activation = RNNT_ACTIVATION_IDENTITY;
  model.options.lattice = RNNT_LATTICE_MODIFIED;
  model.tokens = model.encoder_width = 4;
  return model;
}

// Each character leads by 10. "?" is "a", with "b" just behind.
Rows speech(const std::string& said) {
  Rows rows;
  for (const char character : said) {
    rows.emplace_back(4)[std::string("_ ab").find(character == '?' ? 'a' : character)] = 10;
    if (character == '?') rows.back()[3] = 9.5;
  }
  return rows;
}

Transcripts decoded(const Rows& rows, const Scoring& scoring, int width) {
  return transduce({rows}, make_model(transparent()).get(), make_text_scorer(scoring).get(),
                   beam_of(width, width))[0];
}

Scoring characters() { return {{"_", " ", "a", "b"}}; }

// A predictor whose state is the text so far, from which it computes as the reference does.
struct ReplayingPredictor {
  static constexpr int kLongest = 32;
  struct State {
    int32_t count;
    int32_t labels[kLongest];
  };

  const TinyTransducer& model;
  int32_t code = 0;

  static int32_t advance(void* context, int32_t count, const int32_t* tokens, const void* states,
                         void* next_states, float* outputs) {
    const auto& self = *static_cast<ReplayingPredictor*>(context);
    std::memcpy(next_states, states, count * sizeof(State));
    for (int i = 0; i < count; ++i) {
      State& state = static_cast<State*>(next_states)[i];
      if (tokens[i] >= 0) state.labels[state.count++] = tokens[i];
      for (const double value : self.model.predict({state.labels, state.labels + state.count})) {
        *outputs++ = static_cast<float>(value);
      }
    }
    return self.code;
  }
};

bool is_refused(const TinyTransducer& model, const std::string& cause) {
  rnnt_transducer_model* made = nullptr;
  const bool is_named = create_model(model, &made) != RNNT_SUCCESS && last_error_has(cause);
  if (!is_named) WARN(rnnt_last_error());
  return is_named && made == nullptr;
}

}  // namespace

TEST_CASE("Transducer search: hotwords fix a near miss, and nothing else", "[cpu]") {
  for (const int width : {1, 4}) {
    Scoring scoring = characters();
    CHECK(decoded(speech("?a_a ?a"), scoring, width).at(0).text == "aaa aa");
    scoring.hotwords = {"baa"};
    for (const double weight : {1.0, 1e6}) {
      CAPTURE(width, weight);
      scoring.hotword_weights = {weight};
      CHECK(decoded(speech("?a_a ?a"), scoring, width).at(0).text == "baa aa");
      CHECK(decoded(speech("?ab ?aaa ?aa"), scoring, width).at(0).text == "aab aaaa baa");
      CHECK(decoded(speech("________"), scoring, width).at(0).text.empty());
      // A pause in which each of its characters is only a little behind the blank.
      CHECK(decoded({{10, 0, 0, 7.5}, {10, 0, 9, 0}, {10, 0, 9, 0}}, scoring, width).at(0).text.find('b') ==
            std::string::npos);
    }
  }
}

TEST_CASE("Transducer search: a word model and a closed lexicon", "[cpu]") {
  for (const int width : {1, 4}) {
    CAPTURE(width);
    Scoring scoring = characters();
    scoring.arpa = kTinyArpa;
    scoring.weights.model_weight = 1;
    scoring.weights.unknown_word_score = -5;
    const Transcript best = decoded(speech("a? a"), scoring, width).at(0);
    CHECK(best.text == "ab a");
    CHECK(std::abs(best.language - language_score_of(scoring, best.text)) < 1e-5);

    scoring = characters();
    scoring.lexicon = "ab abab";
    scoring.weights.closed = 1;
    CHECK(decoded(speech("a? a"), scoring, width).at(0).text == "ab");
  }
}

TEST_CASE("Transducer search: each text comes once, in its best spelling", "[cpu]") {
  const Transcripts texts = decoded(speech(" a"), characters(), 99);
  CHECK(texts.size() == 7);  // nothing, two letters and four pairs
  CHECK(texts.at(0).tokens == Tokens{1, 2});
}

TEST_CASE("Transducer search: the caller's language model scores the tokens", "[cpu]") {
  Decoding decoding;
  decoding.has_model = true;
  const auto scorer = make_text_scorer(characters(), make_scorer(decoding).get());
  const Rows rows = speech("?b ?");
  std::map<Tokens, double> expected;
  for (const Transcript& text : ctc_transcripts(speech("?_b_ _?"), scorer.get(), beam_of(200, 200))) {
    expected[text.tokens] = text.language;
  }
  for (const int width : {1, 4}) {
    const Transcript best =
        transduce({rows}, make_model(transparent()).get(), scorer.get(), beam_of(width))[0].at(0);
    CHECK(best.language == expected.at(best.tokens));
    CHECK(best.language != 0);
  }
}

TEST_CASE("Transducer search: callbacks serve as the predictor", "[cpu]") {
  Random random(1);
  for (int trial = 0; trial < 8; ++trial) {
    const TinyTransducer whole = random_transducer(random, trial % 2 == 0 ? 0 : RNNT_LATTICE_TDT, 8, 2);
    TinyTransducer joiner = whole;
    for (const auto& [name, tensor] : whole.tensors) {
      if (name.find("projection") == std::string::npos && name.find("output") != 0)
        joiner.tensors.erase(name);
    }
    ReplayingPredictor predictor{whole};
    const rnnt_predictor table{sizeof table, sizeof(ReplayingPredictor::State), ReplayingPredictor::advance};
    rnnt_transducer_model* made = nullptr;
    require_success(create_model(joiner, &made, &table, &predictor));
    const Owned<rnnt_transducer_model> model(made, rnnt_transducer_model_destroy);
    const auto scorer = make_text_scorer(whole.scoring());
    const std::vector<Rows> frames{random_frames(random, whole, 2), random_frames(random, whole, 3)};
    const auto expected = transduce(frames, make_model(whole).get(), scorer.get(), beam_of(200, 200), 2);
    const auto found = transduce(frames, made, scorer.get(), beam_of(200, 200), 2);
    for (int b = 0; b < 2; ++b) {
      REQUIRE(found[b].size() == expected[b].size());
      for (size_t i = 0; i < found[b].size(); ++i)
        CHECK(std::abs(found[b][i].score - expected[b][i].score) < 1e-4);
    }

    predictor.code = 7;
    const rnnt_search search = beam_of(1);
    const rnnt_shape shape = rows_shape(1, 1, whole.encoder_width);
    const int32_t length = 1;
    rnnt_transcripts* none = nullptr;
    CHECK(rnnt_transducer_decode(frames[0][0].data(), &length, made, scorer.get(), &search, 0, &shape,
                                 &whole.options, &none) == RNNT_CALLBACK_FAILED);
    CHECK(last_error_has("returned 7"));
  }
}

TEST_CASE("Transducer search: a frame that is not finite spoils only its utterance", "[cpu]") {
  for (const double bad : {double{NAN}, -HUGE_VAL, 1e300}) {
    Rows spoilt = speech("ab");
    spoilt[1][0] = bad;
    const auto results = transduce({spoilt, speech("ab")}, make_model(transparent()).get(),
                                   make_text_scorer(characters()).get(), beam_of(2));
    CHECK(results[0].empty());
    CHECK(results[1].at(0).text == "ab");
  }
}

TEST_CASE("Transducer search: a tensor that is missing, misshapen or unknown is named", "[cpu]") {
  const auto with = [](const std::string& name, const std::vector<int64_t>& extents, double value = 0) {
    TinyTransducer model = transparent();
    model.tensors[name] = {extents, std::vector<double>(256, value)};
    if (extents.empty()) model.tensors.erase(name);
    return model;
  };
  CHECK(is_refused(with("embedding", {}), "\"embedding\" is missing"));
  CHECK(is_refused(with("embedding", {3, 4}), "\"embedding\" has 3 rows"));
  CHECK(is_refused(with("embedding", {4, 5}), "\"predictor_projection.weight\" is missing"));
  CHECK(is_refused(with("embedding", {4, 0}), "\"embedding\" has an extent of 0"));
  CHECK(is_refused(with("embedding", {4, 4}, NAN), "\"embedding\" holds"));
  CHECK(is_refused(with("output.bias", {5}),
                   "\"output.bias\" has the shape (5), but the rest of the model needs (4)"));
  CHECK(is_refused(with("output.bias", {4}, HUGE_VAL), "\"output.bias\" holds inf"));
  CHECK(is_refused(with("lstm.0.hidden_weight", {16, 4}), "\"lstm.0.input_weight\" is missing"));
  CHECK(is_refused(with("lstm.1.hidden_weight", {16, 4}), "\"lstm.1.hidden_weight\" has no place"));
  CHECK(is_refused(with("convolution.weight", {4, 3, 2}), "\"convolution.weight\" has the shape (4, 3, 2)"));

  TinyTransducer model = transparent();
  model.options.blank = 4;
  CHECK(is_refused(model, "blank is 4"));
  model.design.weight_bits = 4;
  CHECK(is_refused(model, "weight_bits"));
}

TEST_CASE("Transducer search: the vocabulary and the frames must fit the model", "[cpu]") {
  const auto model = make_model(transparent());
  const auto refuses = [&](const Scoring& scoring, int width, int max_symbols, const std::string& cause) {
    const rnnt_search search = beam_of(1);
    const rnnt_shape shape = rows_shape(0, 0, width);
    const rnnt_options options = cpu_options();
    rnnt_transcripts* none = nullptr;
    return rnnt_transducer_decode(nullptr, nullptr, model.get(), make_text_scorer(scoring).get(), &search,
                                  max_symbols, &shape, &options, &none) == RNNT_INVALID_ARGUMENT &&
           last_error_has(cause);
  };
  CHECK(refuses({{"_", "a"}}, 4, 0, "the vocabulary has 2 tokens"));
  CHECK(refuses({characters().tokens, 3}, 4, 0, "the blank 3"));
  CHECK(refuses(characters(), 5, 0, "5 numbers, but the model takes 4"));
  CHECK(refuses(characters(), 4, -1, "max_symbols"));
}
