#include "text/respelling.h"

#include <algorithm>

#include "text/marks.h"

namespace rnnt::text {
namespace {

// Models that write punctuation write these. They seldom write quotation marks and brackets.
constexpr std::u32string_view kSentenceMarks = U".,?!¿¡،؟।\u0f0b、。，？！";
constexpr std::u32string_view kMarksWithinWords = U"-‐‑·";

// Letters that have no accent to lose, and the two that Arabic and Persian keyboards encode differently.
constexpr struct {
  char32_t letter;
  std::u32string_view likeness;
} kLikenesses[] = {{U'æ', U"ae"},      {U'œ', U"oe"},      {U'ð', U"d"},
                   {U'þ', U"th"},      {U'ı', U"i"},       {0x643, U"\u06a9"},
                   {0x6a9, U"\u0643"}, {0x64a, U"\u06cc"}, {0x6cc, U"\u064a"}};

Kind kind_at(std::u32string_view word, size_t place) {
  return place < word.size() ? kind_of(static_cast<int>(word[place])) : kSpace;
}

bool is_letter_or_accent(Kind kind) { return kind == kLetter || is_combining(kind); }

// The character, then with fewer and fewer of its accents.
std::vector<std::u32string> plainer_forms(int character) {
  const std::u32string same(1, character);
  if (kind_of(character) == kAccent) return {same, U""};
  const std::u32string parts = decomposed(same);
  const auto is_accent = [](char32_t part) { return kind_of(static_cast<int>(part)) == kAccent; };
  if (!std::all_of(parts.begin() + 1, parts.end(), is_accent)) return {same};
  std::vector<std::u32string> forms;
  const size_t accents = parts.size() - 1;
  for (size_t count = accents + 1; count-- > 0;) {
    for (size_t kept = 0; kept < size_t{1} << accents; ++kept) {
      std::u32string form = parts.substr(0, 1);
      for (size_t i = 0; i < accents; ++i) form.append(kept >> i & 1, parts[1 + i]);
      if (form.size() == 1 + count) forms.push_back(composed(form));
    }
  }
  const auto base = static_cast<int>(parts[0]);
  forms.emplace_back(1, without_stroke(base));
  for (const auto& [letter, likeness] : kLikenesses) {
    if (static_cast<int>(letter) == small_letter(base)) forms.emplace_back(likeness);
  }
  return forms;
}

// Also a digit, a symbol or an accent. One that has no likeness in the alphabet stays as it is.
std::u32string write_letter(int character, const Alphabet& alphabet) {
  if (alphabet.has(character) || (alphabet.has_bytes() && is_letter_or_accent(kind_of(character))))
    return {static_cast<char32_t>(character)};
  for (const std::u32string& form : plainer_forms(character)) {
    std::u32string written;
    const auto write = [&](char32_t part) {
      const auto own = alphabet.equivalent(static_cast<int>(part));
      if (own) written += *own;
      return own.has_value();
    };
    if (std::all_of(form.begin(), form.end(), write)) return written;
  }
  return {static_cast<char32_t>(character)};
}

// One character as the alphabet has it, or a space where it parts the word.
std::u32string write_character(std::u32string_view word, size_t place, const Alphabet& alphabet) {
  const auto character = static_cast<int>(word[place]);
  const Kind kind = kind_of(character);
  const bool is_apostrophe = is_among(kApostrophes, character);
  if (!is_silent(kind) && !is_apostrophe) return write_letter(character, alphabet);
  const auto is_alphanumeric = [&](size_t at) { return kind_at(word, at) <= kDigit; };
  const bool is_inside = place > 0 && is_alphanumeric(place - 1) && is_alphanumeric(place + 1);
  if (is_apostrophe) {
    for (const char32_t own : word[place] + std::u32string(kApostrophes)) {
      const auto code = static_cast<int>(own);
      if (alphabet.has(code)) return is_inside || kind_of(code) == kLetter ? std::u32string(1, own) : U"";
    }
    return U"";
  }
  if (kind == kFormat) return alphabet.has(character) ? std::u32string(1, character) : U"";
  const bool is_kept =
      is_among(kSentenceMarks, character) || (is_inside && is_among(kMarksWithinWords, character));
  const auto own = is_kept ? alphabet.equivalent(character) : std::nullopt;
  return own && own->size() == 1 ? *own : U" ";
}

bool can_spell(std::string_view part, const Vocabulary& vocabulary) {
  // Bytes can spell digits and symbols too, but a model that wrote them would have tokens for them.
  const auto is_foreign = [&](int character) {
    return !vocabulary.alphabet().has(character) && !is_letter_or_accent(kind_of(character));
  };
  return !any_character(part, is_foreign) && vocabulary.spell(part).has_value();
}

std::string sounds_of(std::string_view part) {
  std::string sounds;
  for_each_character(part, [&](int character, std::string_view bytes) {
    if (!is_silent(kind_of(character))) sounds += bytes;
  });
  return sounds;
}

}  // namespace

std::vector<std::string> respell(std::string_view word, const Vocabulary& vocabulary) {
  if (vocabulary.has_only_words() && vocabulary.spell(word)) return {std::string(word)};
  // An arrow or a rule, such as the ">>" with which captions mark a new speaker.
  if (word.size() > 1 && word.find_first_not_of("-<=>") == std::string_view::npos) return {};

  const Alphabet& alphabet = vocabulary.alphabet();
  const std::u32string typed = alphabet.composed(to_characters(in_case(word, alphabet.letter_case())));
  std::string written;
  for (size_t place = 0; place < typed.size(); ++place)
    written += to_utf8(write_character(typed, place, alphabet));

  std::vector<std::string> parts;
  for_each_field(written, [&](std::string_view part) {
    // Some vocabularies have a mark only within longer tokens.
    const std::string sounds = sounds_of(part);
    if (sounds.empty()) return;
    // Others have a capital only at the start of a word.
    const std::string forms[] = {std::string(part), sounds, in_case(sounds, Case::kSmall)};
    const auto* found = std::find_if(std::begin(forms), std::end(forms),
                                     [&](const std::string& form) { return can_spell(form, vocabulary); });
    const std::string spelt = found != std::end(forms) ? *found : "";
    if (!spelt.empty() || parts.empty() || !parts.back().empty()) parts.emplace_back(spelt);
  });
  return parts;
}

}  // namespace rnnt::text
