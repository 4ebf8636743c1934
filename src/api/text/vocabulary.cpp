// The vocabulary's handle, and strings as arguments.
#include "api/guard.h"
#include "api/text/arguments.h"

namespace rnnt::api {

std::string_view read_text(const char* name, const char* text, int64_t bytes) {
  if (bytes < 0 || bytes > kLongestText) {
    fail(RNNT_INVALID_ARGUMENT, "%s has %" PRId64 " bytes; it may have 0 to %" PRId64, name, bytes,
         kLongestText);
  }
  require_array(name, text, bytes);
  return bytes == 0 ? std::string_view() : std::string_view(text, bytes);
}

std::vector<std::string_view> read_strings(const char* name, const char* bytes, const int64_t* offsets,
                                           int64_t count, int64_t most_bytes) {
  require_array("offsets", offsets, count);
  if (count == 0) return {};
  require_range("offsets[0]", offsets[0], 0, 0);
  for (int64_t i = 1; i <= count; ++i) {
    if (offsets[i] < offsets[i - 1] || offsets[i] > most_bytes) {
      fail(RNNT_INVALID_ARGUMENT,
           "offsets[%" PRId64 "] is %" PRId64 "; it must be at least the one before, and %s may have %" PRId64
           " bytes in all",
           i, offsets[i], name, most_bytes);
    }
  }
  const std::string_view all = read_text(name, bytes, offsets[count]);
  std::vector<std::string_view> strings(count);
  for (int64_t i = 0; i < count; ++i) strings[i] = all.substr(offsets[i], offsets[i + 1] - offsets[i]);
  return strings;
}

rnnt_options with_blank_of(const text::Vocabulary& vocabulary, const rnnt_options* given) {
  rnnt_options options = read_options(given);
  options.blank = vocabulary.blank();
  return options;
}

void require_classes_of(const text::Vocabulary& vocabulary, const rnnt_shape& scores) {
  if (scores.classes == vocabulary.size()) return;
  fail(RNNT_INVALID_ARGUMENT, "the scores have %" PRId64 " classes, but the vocabulary has %d tokens",
       scores.classes, vocabulary.size());
}

}  // namespace rnnt::api

using namespace rnnt;
using namespace rnnt::api;

RNNT_EXPORT rnnt_status rnnt_vocabulary_create(const char* tokens, const int64_t* offsets,
                                               const int32_t* special, int64_t count, int32_t blank,
                                               int32_t style, rnnt_vocabulary** vocabulary) {
  return guarded([&] {
    constexpr int64_t kMostTokens = 1 << 22;
    constexpr size_t kLongestToken = 1024;
    require_array("vocabulary", vocabulary, 1);
    require_range("count", count, 1, kMostTokens);
    require_range("blank", blank, 0, count - 1);
    require_range("style", style, RNNT_TOKENS_DETECT, RNNT_TOKENS_WORDS);
    require_array("special", special, 0);
    const std::vector<std::string_view> strings =
        read_strings("tokens", tokens, offsets, count, kLongestText);
    for (size_t i = 0; i < strings.size(); ++i) {
      if (strings[i].size() > kLongestToken) {
        fail(RNNT_INVALID_ARGUMENT, "token %zu has %zu bytes; a token may have %zu", i, strings[i].size(),
             kLongestToken);
      }
      if (special != nullptr)
        require_range("a value of special", special[i], RNNT_TOKEN_WRITTEN, RNNT_TOKEN_BY_NAME);
    }
    *vocabulary = new rnnt_vocabulary{std::make_shared<text::Vocabulary>(strings, special, blank, style)};
  });
}

RNNT_EXPORT rnnt_status rnnt_vocabulary_get_case(const rnnt_vocabulary* vocabulary, int32_t* letter_case) {
  return guarded([&] {
    const text::Case own = require_handle("vocabulary", vocabulary).shared->alphabet().letter_case();
    require_array("letter_case", letter_case, 1);
    *letter_case = own == text::Case::kSmall      ? RNNT_CASE_LOWER
                   : own == text::Case::kCapitals ? RNNT_CASE_UPPER
                                                  : RNNT_CASE_EITHER;
  });
}

RNNT_EXPORT void rnnt_vocabulary_destroy(rnnt_vocabulary* vocabulary) { delete vocabulary; }

RNNT_EXPORT rnnt_status rnnt_vocabulary_decode(const rnnt_vocabulary* vocabulary, const int32_t* tokens,
                                               int64_t count, char* text, int64_t capacity,
                                               int64_t* text_bytes) {
  return guarded([&] {
    const text::Vocabulary& own = *require_handle("vocabulary", vocabulary).shared;
    require_range("count", count, 0, INT32_MAX);
    require_array("tokens", tokens, count);
    require_array("text_bytes", text_bytes, 1);
    for (int64_t i = 0; i < count; ++i) {
      if (tokens[i] < 0 || tokens[i] >= own.size()) {
        fail(RNNT_INVALID_ARGUMENT, "tokens[%" PRId64 "] is %d; it must be in [0, %d)", i, tokens[i],
             own.size());
      }
    }
    *text_bytes = copy_out(own.write({tokens, tokens + count}).text, text, capacity);
  });
}

RNNT_EXPORT rnnt_status rnnt_vocabulary_normalize(const rnnt_vocabulary* vocabulary, const char* typed,
                                                  int64_t typed_bytes, char* text, int64_t capacity,
                                                  int64_t* text_bytes) {
  return guarded([&] {
    const text::Alphabet& alphabet = require_handle("vocabulary", vocabulary).shared->alphabet();
    require_array("text_bytes", text_bytes, 1);
    *text_bytes = copy_out(alphabet.normalized(read_text("typed", typed, typed_bytes)), text, capacity);
  });
}

RNNT_EXPORT rnnt_status rnnt_find_words(const char* text, int64_t text_bytes, int64_t* word_places,
                                        int64_t capacity, int64_t* words) {
  return guarded([&] {
    require_array("word_places", word_places, 0);
    require_array("words", words, 1);
    std::vector<int64_t> places;
    for (const text::WordBytes word : text::find_words(read_text("text", text, text_bytes)))
      places.insert(places.end(), {static_cast<int64_t>(word.begin), static_cast<int64_t>(word.end)});
    *words = copy_out(places, word_places, capacity) / 2;
  });
}

RNNT_EXPORT rnnt_status rnnt_vocabulary_spell(const rnnt_vocabulary* vocabulary, const char* text,
                                              int64_t text_bytes, int32_t* tokens, int64_t capacity,
                                              int64_t* count) {
  return guarded([&] {
    const text::Vocabulary& own = *require_handle("vocabulary", vocabulary).shared;
    require_array("tokens", tokens, 0);
    require_array("count", count, 1);
    const auto spelt = own.spell(read_text("text", text, text_bytes));
    *count = spelt ? copy_out(*spelt, tokens, capacity) : -1;
  });
}
