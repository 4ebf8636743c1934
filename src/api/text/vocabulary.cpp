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
    }
    *vocabulary = new rnnt_vocabulary{std::make_shared<text::Vocabulary>(strings, special, blank, style)};
  });
}

RNNT_EXPORT rnnt_status rnnt_vocabulary_with_cases(const rnnt_vocabulary* base, const int32_t* letters,
                                                   int64_t count, const rnnt_vocabulary* in_model_case,
                                                   rnnt_vocabulary** vocabulary) {
  return guarded([&] {
    constexpr int kLastCharacter = 0x10ffff;
    const text::Vocabulary& own = *require_handle("base", base).shared;
    require_range("count", count, 0, kLastCharacter);
    require_array("letters", letters, count);
    require_array("vocabulary", vocabulary, 1);
    for (int64_t i = 0; i < 2 * count; ++i) require_range("a letter", letters[i], 'A', kLastCharacter);
    const auto other = in_model_case != nullptr ? in_model_case->shared : nullptr;
    if (other && other->size() != own.size()) {
      fail(RNNT_INVALID_ARGUMENT, "in_model_case has %d tokens, but base has %d", other->size(), own.size());
    }
    *vocabulary =
        new rnnt_vocabulary{std::make_shared<text::Vocabulary>(own.with_cases({letters, count}, other))};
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
