#include "text/unicode.h"

#include <algorithm>
#include <iterator>

#include "core/edge_table.h"

namespace rnnt::text {
namespace {

// It lasts until the next range begins.
struct Range {
  int first;
  int value;
};

// Every `distance`-th character from `first` to `last` maps to the character `offset` further on.
struct Run {
  int first;
  int last;
  int distance;
  int offset;
};

struct Sequence {
  int first;
  int parts[4];  // padded with zeros
};

#include "text/unicode_tables.inc"

// Hangul syllables follow from their jamo by arithmetic: The Unicode Standard, section 3.12.
constexpr int kFirstSyllable = 0xac00, kFirstLead = 0x1100, kFirstVowel = 0x1161, kBeforeTails = 0x11a7;
constexpr int kLeads = 19, kVowels = 21, kTails = 28;

bool is_in(int character, int first, int count) { return character >= first && character < first + count; }
bool is_syllable(int character) { return is_in(character, kFirstSyllable, kLeads * kVowels * kTails); }

// The last row that begins at or before the character, or else the first.
template <class Row, size_t kCount>
const Row& row_of(const Row (&table)[kCount], int character) {
  const auto is_before = [](int code, const Row& row) { return code < row.first; };
  return *std::prev(std::upper_bound(table + 1, table + kCount, character, is_before));
}

template <size_t kCount>
int mapped(const Run (&table)[kCount], int character) {
  if (character < 0x80) return character;
  const Run& run = row_of(table, character);
  const bool is_listed =
      character >= run.first && character <= run.last && (character - run.first) % run.distance == 0;
  return is_listed ? character + run.offset : character;
}

template <size_t kCount>
const Sequence* sequence_of(const Sequence (&table)[kCount], int character) {
  const Sequence& sequence = row_of(table, character);
  return sequence.first == character ? &sequence : nullptr;
}

int combining_class(char32_t character) {
  return character < 0x300 ? 0 : row_of(kCombiningClasses, static_cast<int>(character)).value;
}

void append_decomposed(int character, bool for_compatibility, std::u32string& text) {
  const auto append = [&](int part) { append_decomposed(part, for_compatibility, text); };
  if (character < 0xa0) return text.push_back(character);
  if (is_syllable(character)) {
    const int index = character - kFirstSyllable;
    text.push_back(kFirstLead + index / (kVowels * kTails));
    text.push_back(kFirstVowel + index / kTails % kVowels);
    if (index % kTails != 0) text.push_back(kBeforeTails + index % kTails);
    return;
  }
  int single = mapped(kEquivalents, character);
  if (single == character && for_compatibility) single = mapped(kCompatibles, character);
  if (single != character) return append(single);
  const Sequence* sequence = sequence_of(kComposites, character);
  if (sequence == nullptr) sequence = sequence_of(kNeverComposed, character);
  if (sequence == nullptr && for_compatibility) sequence = sequence_of(kLigatures, character);
  if (sequence == nullptr) return text.push_back(character);
  for (const int part : sequence->parts) {
    if (part != 0) append(part);
  }
}

std::u32string decompose(std::u32string_view text, bool for_compatibility) {
  std::u32string parts;
  for (const char32_t character : text)
    append_decomposed(static_cast<int>(character), for_compatibility, parts);
  const auto is_starter = [](char32_t character) { return combining_class(character) == 0; };
  for (auto end = parts.begin(); end != parts.end();) {
    const auto begin = std::find_if_not(end, parts.end(), is_starter);
    end = std::find_if(begin, parts.end(), is_starter);
    if (end - begin < 2) continue;
    std::stable_sort(begin, end,
                     [](char32_t a, char32_t b) { return combining_class(a) < combining_class(b); });
  }
  return parts;
}

// kNone if the two do not compose.
int composite(int first, int second) {
  static const EdgeTable kByParts = [] {
    EdgeTable table(std::size(kComposites));
    for (const Sequence& row : kComposites) table.find_or_add(row.parts[0], row.parts[1], row.first);
    return table;
  }();
  if (is_in(first, kFirstLead, kLeads) && is_in(second, kFirstVowel, kVowels))
    return kFirstSyllable + ((first - kFirstLead) * kVowels + second - kFirstVowel) * kTails;
  if (is_syllable(first) && (first - kFirstSyllable) % kTails == 0 &&
      is_in(second, kBeforeTails + 1, kTails - 1))
    return first + second - kBeforeTails;
  return kByParts.find(first, second);
}

}  // namespace

Kind kind_in_table(int character) { return static_cast<Kind>(row_of(kKinds, character).value); }

int small_letter(int character) {
  return is_ascii_letter(character) ? character | 0x20 : mapped(kSmallLetters, character);
}

int capital(int character) {
  return is_ascii_letter(character) ? character & ~0x20 : mapped(kCapitals, character);
}

int without_stroke(int character) { return mapped(kWithoutStroke, character); }

std::u32string decomposed(std::u32string_view text) { return decompose(text, false); }

std::u32string decomposed_for_compatibility(std::u32string_view text) { return decompose(text, true); }

std::u32string composed(std::u32string_view text) {
  std::u32string result;
  size_t starter = std::u32string::npos;
  for (const char32_t character : decomposed(text)) {
    const int own_class = combining_class(character);
    const bool reaches_starter = starter != std::u32string::npos &&
                                 (starter + 1 == result.size() || combining_class(result.back()) < own_class);
    const int both =
        reaches_starter ? composite(static_cast<int>(result[starter]), static_cast<int>(character)) : kNone;
    if (both != kNone) {
      result[starter] = both;
      continue;
    }
    if (own_class == 0) starter = result.size();
    result += character;
  }
  return result;
}

}  // namespace rnnt::text
