// What tokens write, and how text is spelt in them.
#include <optional>

#include "support/catch.h"
#include "support/text_call.h"

using namespace test;

namespace {

std::optional<Tokens> spell(const rnnt_vocabulary* vocabulary, const std::string& text) {
  const auto bytes = static_cast<int64_t>(text.size());
  Tokens tokens(bytes + 1);
  int64_t count = 0;
  REQUIRE(rnnt_vocabulary_spell(vocabulary, text.data(), bytes, tokens.data(), bytes + 1, &count) ==
          RNNT_SUCCESS);
  if (count < 0) return {};
  tokens.resize(count);
  return tokens;
}

}  // namespace

TEST_CASE("Vocabulary: characters, with each kind of space", "[cpu]") {
  for (const char* space : {" ", "|", "<space>"}) {
    const auto vocabulary = make_vocabulary({"<pad>", "<unk>", space, "a", "é"});
    CHECK(text_of(vocabulary.get(), {2, 3, 1, 4, 2, 0, 2, 3, 2}) == "a⁇é a");
    CHECK(spell(vocabulary.get(), " aé \t a\n") == Tokens{3, 4, 2, 3});
    CHECK(!spell(vocabulary.get(), "ab"));
    CHECK(spell(vocabulary.get(), "") == Tokens{});
  }
  CHECK(text_of(make_vocabulary({"_", " ", "|", "a"}).get(), {3, 2, 1, 3}) == "a| a");
}

TEST_CASE("Vocabulary: SentencePiece, with bytes as a fallback", "[cpu]") {
  const auto vocabulary =
      make_vocabulary({"<unk>", "<0x61>", "<0xC3>", "<0xA9>", "▁", "▁the", "▁th", "e", "a", "<blank>"}, 9);
  CHECK(text_of(vocabulary.get(), {6, 7, 4, 2, 3, 5, 8}) == "the é thea");
  CHECK(spell(vocabulary.get(), "the é a") == Tokens{5, 4, 2, 3, 4, 8});
}

TEST_CASE("Vocabulary: WordPiece, and whole words", "[cpu]") {
  const auto pieces = make_vocabulary({"[PAD]", "[UNK]", "play", "##ing", "ing"});
  CHECK(text_of(pieces.get(), {2, 3, 1, 4}) == "playing ⁇ ing");
  CHECK(spell(pieces.get(), "playing ing") == Tokens{2, 3, 4});
  CHECK(text_of(make_vocabulary({"-", "AH", "B"}, 0, RNNT_TOKENS_WORDS).get(), {1, 2, 1}) == "AH B AH");
}

TEST_CASE("Vocabulary: a spelling writes its text, in no more tokens than any other", "[cpu]") {
  const auto vocabulary = make_vocabulary({"<b>", "▁", "a", "b", "▁a", "ab", "▁ba", "b▁", "a▁a"});
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    Tokens tokens = random.labels(random.between(0, 8), 9, 0);
    tokens.insert(tokens.begin(), random.pick<int32_t>({1, 4, 6}));
    const std::string text = text_of(vocabulary.get(), tokens);
    const Tokens spelt = spell(vocabulary.get(), text).value_or(Tokens{});
    CAPTURE(text);
    CHECK(text_of(vocabulary.get(), spelt) == text);
    CHECK(spelt.size() <= tokens.size());
  }
}

TEST_CASE("Vocabulary: bad input", "[cpu]") {
  const auto refuses = [](const StringList& list, int blank, int style, const std::string& cause) {
    rnnt_vocabulary* made = nullptr;
    const auto count = static_cast<int64_t>(list.offsets.size()) - 1;
    return rnnt_vocabulary_create(list.bytes.data(), list.offsets.data(), nullptr, count, blank, style,
                                  &made) == RNNT_INVALID_ARGUMENT &&
           made == nullptr && last_error_has(cause);
  };
  StringList two({"a", "b"});
  CHECK(refuses(StringList(Strings{}), 0, 0, "count"));
  CHECK(refuses(two, 2, 0, "blank"));
  CHECK(refuses(two, 0, 5, "style"));
  CHECK(refuses(StringList({"a", std::string(1025, 'b')}), 0, 0, "1024"));
  two.offsets = {0, 2, 1};
  CHECK(refuses(two, 0, 0, "offsets[2]"));

  const auto vocabulary = make_vocabulary({"_", "a"});
  const Tokens tokens{1, 1, 2};
  char text = '?';
  int64_t bytes = 0;
  CHECK(rnnt_vocabulary_decode(vocabulary.get(), tokens.data(), 3, nullptr, 0, &bytes) ==
        RNNT_INVALID_ARGUMENT);
  CHECK(rnnt_vocabulary_decode(vocabulary.get(), tokens.data(), 2, &text, 1, &bytes) ==
        RNNT_BUFFER_TOO_SMALL);
  CHECK(text == '?');
}
