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
      const std::u32string parts = text::composed(std::u32string(1, character));
      if (parts.size() <= 2 && static_cast<int>(parts[0]) != character)
        by_parts_.find_or_add(static_cast<int>(parts[0]), static_cast<int>(parts[1]), character);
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
  const std::u32string forms[] = {std::u32string(1, character), plain, text::composed(compatible),
                                  decomposed(plain), compatible};
  for (const Case wanted : {Case::kMixed, Case::kSmall, Case::kCapitals}) {
    for (const std::u32string& form : forms) {
      if (std::u32string cased = to_characters(in_case(to_utf8(form), wanted)); has_all(cased)) return cased;
    }
  }
  return {};
}

std::u32string Alphabet::composed(std::u32string_view text) const {
  const std::u32string usual = text::composed(text);
  std::u32string result;
  for (size_t at = 0; at < usual.size(); ++at) {
    const auto first = static_cast<int>(usual[at]);
    int own = at + 1 < usual.size() ? by_parts_.find(first, static_cast<int>(usual[at + 1])) : kNone;
    if (own != kNone) {
      ++at;
    } else if (!has(first)) {
      own = by_parts_.find(first, 0);
    }
    result.push_back(own != kNone ? own : first);
  }
  return result;
}

std::string Alphabet::normalized(std::string_view text) const {
  std::string cased = in_case(text, letter_case());
  const auto is_own = [&](char byte) { return byte > ' ' && byte < 0x7f && (has_bytes_ || has(byte)); };
  if (std::all_of(cased.begin(), cased.end(), is_own)) return cased;
  return in_own_characters(composed(to_characters(cased)));
}

std::vector<std::string> Alphabet::other_forms(std::string_view text) const {
  std::vector<std::string> forms;
  const auto add = [&](const std::string& form) {
    if (has_all(to_characters(form)) && std::count(forms.begin(), forms.end(), form) == 0 &&
        form != normalized(text))
      forms.push_back(form);
  };
  if (!is_ascii(text)) {
    const std::u32string typed = to_characters(in_case(text, letter_case()));
    for (const std::u32string& form : {typed, text::composed(typed)}) {
      if (form != composed(typed)) add(in_own_characters(form));
    }
  }
  for (const auto& [capitals, small] : {std::pair<std::string_view, int>{"I", U'ı'}, {"SS", U'ß'}}) {
    if (!has(small) || text.find(capitals) == std::string_view::npos) continue;
    std::string form(text);
    for (size_t at = 0; (at = form.find(capitals, at)) != std::string::npos;)
      form.replace(at, capitals.size(), to_utf8(small));
    add(normalized(in_case(form, Case::kSmall)));
  }
  return forms;
}

std::string Alphabet::in_own_characters(std::u32string_view text) const {
  std::u32string result;
  bool is_after_space = false;
  for (const char32_t character : text) {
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
