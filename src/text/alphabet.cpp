#include "text/alphabet.h"

#include <algorithm>
#include <utility>

#include "text/characters.h"

namespace rnnt::text {
namespace {

// The byte-order mark, the soft hyphen, the space of no width and the marks of direction.
constexpr std::u32string_view kInvisible = U"\ufeff\u00ad\u200b\u200e\u200f";

std::u32string plain_form(int character) {
  // Some programs leave a dot above the "i" that they make of a Turkish capital.
  if (is_among(kInvisible, character) || character == 0x307) return U"";
  if (is_among(U"‘’ʼ", character)) return U"'";
  if (is_among(U"“”", character)) return U"\"";
  if (is_among(U"‐‑–—", character)) return U"-";
  if (is_among(U"ßẞ", character)) return U"ss";
  return {static_cast<char32_t>(character == U'ς' ? U'σ' : character)};
}

}  // namespace

void Alphabet::add(std::string_view spelling) {
  cases_.add(spelling);
  for_each_character(spelling, [&](int character, std::string_view /*bytes*/) {
    if (character < 0x80) {
      ascii_.set(character);
    } else if (!is_stray_byte(character)) {
      others_.find_or_add(0, character, 0);
    }
  });
}

bool Alphabet::has_all(std::u32string_view characters) const {
  return std::all_of(characters.begin(), characters.end(),
                     [&](char32_t own) { return has(static_cast<int>(own)); });
}

std::optional<std::u32string> Alphabet::equivalent(int character) const {
  if (has(character)) return std::u32string(1, character);
  const std::u32string plain = plain_form(character);
  const std::u32string compatible = decomposed_for_compatibility(plain);
  const std::u32string forms[] = {std::u32string(1, character), plain, composed(compatible),
                                  decomposed(plain), compatible};
  for (const Case wanted : {Case::kMixed, Case::kSmall, Case::kCapitals}) {
    for (const std::u32string& form : forms) {
      if (std::u32string cased = to_characters(in_case(to_utf8(form), wanted)); has_all(cased)) return cased;
    }
  }
  return {};
}

std::string Alphabet::normalized(std::string_view text) const {
  std::string cased = in_case(text, letter_case());
  const auto is_own = [&](char byte) { return byte > ' ' && byte < 0x7f && (has_bytes_ || has(byte)); };
  if (std::all_of(cased.begin(), cased.end(), is_own)) return cased;

  std::u32string result;
  bool is_after_space = false;
  for (const char32_t character : composed(to_characters(cased))) {
    const auto code = static_cast<int>(character);
    if (kind_of(code) == kSpace) {
      is_after_space = !result.empty();
      continue;
    }
    const std::u32string same(1, character);
    const std::u32string own =
        has_bytes_ && !is_among(kInvisible, code) ? same : equivalent(code).value_or(same);
    if (!own.empty() && std::exchange(is_after_space, false)) result += ' ';
    result += own;
  }
  return to_utf8(result);
}

}  // namespace rnnt::text
