// Hotwords as text: what they fix, and what they must leave alone.
#include <algorithm>

#include "support/catch.h"
#include "support/text_call.h"

using namespace test;

namespace {

Strings letters() {
  Strings tokens{"_", " ", ","};
  for (char letter = 'a'; letter <= 'z'; ++letter) tokens.emplace_back(1, letter);
  return tokens;
}

// Each of `said` leads its frame by 10, and is followed by a blank. Where it is `heard`, `meant` is 1 behind.
Rows speech(const Strings& tokens, const Strings& said, const std::string& heard = "",
            const std::string& meant = "") {
  const auto place = [&](const std::string& token) {
    return std::find(tokens.begin(), tokens.end(), token) - tokens.begin();
  };
  Rows rows;
  for (const std::string& token : said) {
    rows.emplace_back(tokens.size())[place(token)] = 10;
    if (token == heard) rows.back()[place(meant)] = 9;
    rows.emplace_back(tokens.size())[0] = 10;
  }
  return rows;
}

Strings characters_of(const std::string& text) {
  Strings characters;
  for (const char character : text) characters.emplace_back(1, character);
  return characters;
}

std::string decoded(const Rows& rows, Scoring scoring, const Strings& hotwords, double weight = 1,
                    int width = 8) {
  scoring.hotwords = hotwords;
  scoring.hotword_weights.assign(hotwords.size(), weight);
  const rnnt_search search{sizeof search, width, 1, 0, 0, 0};
  return ctc_transcripts(rows, make_text_scorer(scoring).get(), search).at(0).text;
}

}  // namespace

TEST_CASE("Phrases: a near miss is fixed, as a whole word anywhere in the text", "[cpu]") {
  const auto with_cat = [](const std::string& said, double weight) {
    return decoded(speech(letters(), characters_of(said), "k", "c"), {letters()}, {"cat"}, weight);
  };
  for (const double weight : {1, 3}) {
    CHECK(with_cat("kat is here", weight) == "cat is here");
    CHECK(with_cat("see my kat", weight) == "see my cat");
    CHECK(with_cat("kat, go", weight) == "cat, go");
    CHECK(with_cat("my kattle", weight) == "my kattle");
    CHECK(with_cat("a skat", weight) == "a skat");
  }
}

TEST_CASE("Phrases: any spelling in pieces matches", "[cpu]") {
  const Strings pieces{"<b>", "▁", "▁new", "▁n", "ew", "▁yor", "k", "▁y", "ork", "c", "orc"};
  const Scoring scoring{pieces};
  CHECK(decoded(speech(pieces, {"▁new", "▁yor", "c"}, "c", "k"), scoring, {"new york"}) == "new york");
  CHECK(decoded(speech(pieces, {"▁n", "ew", "▁y", "orc"}, "orc", "ork"), scoring, {"new york"}) ==
        "new york");
  CHECK(decoded(speech(pieces, {"▁y", "orc"}, "orc", "ork"), scoring, {"new york"}) == "yorc");
}

TEST_CASE("Phrases: in a script without spaces, a hotword matches inside a run", "[cpu]") {
  const Strings characters{"_", "我", "在", "北", "背", "京"};
  CHECK(decoded(speech(characters, {"我", "在", "背", "京"}, "背", "北"), {characters}, {"北京"}) ==
        "我在北京");
  CHECK(decoded(speech(characters, {"在", "背", "京"}, "背", "北"), {characters}, {"在，北 京"}) == "在北京");
  CHECK(decoded(speech(characters, {"背", "京"}, "背", "北"), {characters, 0, RNNT_TOKENS_WORDS}, {"北京"}) ==
        "北 京");
}

TEST_CASE("Phrases: a narrow beam sees what one long piece earns", "[cpu]") {
  const Strings pieces{"<b>", "▁digium", "▁a", "▁b", "▁c", "▁d"};
  CHECK(decoded({{-20, -3, 0, 0, 0, 0}}, {pieces}, {"digium"}, 1, 1) == "digium");
}

TEST_CASE("Phrases: no weight floods silence or clear speech", "[cpu]") {
  const Rows silence = speech(letters(), Strings(30, "_"));
  const Rows clear = speech(letters(), characters_of("the dog is here"));
  for (const double weight : {1.0, 10.0, 1e6}) {
    CHECK(decoded(silence, {letters()}, {"kitten", "a"}, weight).empty());
    CHECK(decoded(clear, {letters()}, {"kitten", "dot", "he"}, weight) == "the dog is here");
  }
}

TEST_CASE("Phrases: what one earns is bounded, however long it is and whatever its weight", "[cpu]") {
  Scoring scoring{letters()};
  scoring.hotwords = {"extraordinary"};
  scoring.hotword_weights = {1e6};
  const Rows rows = speech(letters(), characters_of("extraordinary"));
  const rnnt_search search{sizeof search, 4, 1, 0, 0, 0};
  CHECK(ctc_transcripts(rows, make_text_scorer(scoring).get(), search).at(0).hotwords == 3 * 7);
}

TEST_CASE("Phrases: a partial-match bonus does not evict the text that is best without it", "[cpu]") {
  const Rows rows = speech(letters(), characters_of("leisure to consider"), "t", "m");
  CHECK(decoded(rows, {letters()}, {"leisure museum"}, 50, 1) == "leisure to consider");
}

TEST_CASE("Phrases: a negative weight discourages", "[cpu]") {
  const Rows rows = speech(letters(), characters_of("a kat"), "k", "c");
  CHECK(decoded(rows, {letters()}, {"kat"}, -1) == "a cat");
}

TEST_CASE("Phrases: a hotword is not an unknown word, even to a closed lexicon", "[cpu]") {
  Scoring scoring{letters()};
  scoring.lexicon = "a\ncat\n";
  scoring.weights.closed = 1;
  const Rows rows = speech(letters(), characters_of("a kat"), "k", "c");
  CHECK(decoded(rows, scoring, {}) == "a cat");
  CHECK(decoded(rows, scoring, {"kat"}) == "a kat");
}

TEST_CASE("Phrases: another case matches, in any script", "[cpu]") {
  const Strings tokens{"_", " ", "Ж", "Ш", "ж", "у", "к"};
  const auto scorer = make_text_scorer({tokens, 0, RNNT_TOKENS_DETECT, "", "", Scoring{}.weights, {"жук"}});
  CHECK(ctc_transcripts(speech(tokens, {"Ш", "у", "к"}, "Ш", "Ж"), scorer.get(), beam_of(4)).at(0).text ==
        "Жук");
}

TEST_CASE("Phrases: one that cannot be spelt is reported", "[cpu]") {
  const auto base = make_text_scorer({letters()});
  const StringList list({"cat", "Café", "", "o'clock"});
  Tokens unspellable(4, -1);
  rnnt_text_scorer* made = nullptr;
  const auto derive = [&](int32_t* report) {
    return rnnt_text_scorer_derive(base.get(), list.bytes.data(), list.offsets.data(), nullptr, 4, nullptr,
                                   report, &made);
  };
  CHECK(derive(nullptr) == RNNT_INVALID_ARGUMENT);
  CHECK(last_error_has("\"Café\""));
  REQUIRE(derive(unspellable.data()) == RNNT_SUCCESS);
  CHECK(unspellable == Tokens{0, 1, 1, 1});
  rnnt_text_scorer_destroy(made);
}
