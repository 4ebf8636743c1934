#include "decode/scoring/phrases.h"

#include <algorithm>
#include <unordered_set>

#include "threads/cancellation.h"

namespace rnnt::decode {
namespace {

// A longer phrase is no more likely to be misheard at each character, so later characters earn nothing.
constexpr int64_t kPaidCharacters = 7;

// A larger weight would pay for several plain mismatches, and write the phrase wherever a sound is unclear.
constexpr double kLargestWeight = 3;

// A phrase in capitals may be an acronym, typed as it should appear. So its other cases earn only this share.
constexpr double kShareOfOtherCases = 0.5;

struct Pattern {
  std::u32string characters;
  double weight;
};

std::u32string characters_of(std::string_view phrase) {
  std::u32string characters(1, PhraseReader::kGap);
  const auto append = [&](int character) { characters += static_cast<char32_t>(character); };
  PhraseReader reader;
  for (const char byte : phrase) reader.read(byte, append);
  reader.read(' ', append);
  return characters;
}

Hotwords automaton_of(const std::vector<Pattern>& patterns) {
  std::vector<int32_t> characters;
  std::vector<int64_t> offsets{0};
  std::vector<double> weights;
  std::unordered_set<std::u32string_view> seen(patterns.size());
  threads::Cancellation cancellation;
  for (auto pattern = patterns.rbegin(); pattern != patterns.rend(); ++pattern) {
    cancellation.fail_if_requested();
    if (!seen.insert(pattern->characters).second) continue;
    characters.insert(characters.end(), pattern->characters.begin(), pattern->characters.end());
    offsets.push_back(static_cast<int64_t>(characters.size()));
    weights.push_back(pattern->weight);
  }
  const auto bonus_for = [&](int64_t phrase, int matched) {
    const int64_t length =
        offsets[phrase + 1] - offsets[phrase] - 2;  // the gaps around a phrase earn nothing
    const double share =
        static_cast<double>(std::clamp<int64_t>(matched - 1, 0, length)) / static_cast<double>(length);
    return weights[phrase] * static_cast<double>(std::min(length, kPaidCharacters)) * share;
  };
  return {characters.data(), offsets.data(), static_cast<int64_t>(weights.size()), bonus_for};
}

bool is_written_as_typed(std::string_view phrase, const text::Vocabulary& vocabulary) {
  // The matcher sees a gap around each character of an unspaced script, so no token need write those gaps.
  std::vector<std::string> parts(1);
  text::for_each_character(phrase, [&](int character, std::string_view bytes) {
    if (text::is_unspaced(character)) {
      parts.insert(parts.end(), {std::string(bytes), ""});
    } else {
      parts.back() += text::is_space(bytes.back()) || text::is_punctuation(character) ? " " : bytes;
    }
  });
  const auto is_spelt = [&](const std::string& part) { return vocabulary.spell(part).has_value(); };
  return std::all_of(parts.begin(), parts.end(), is_spelt) || vocabulary.spell(phrase);
}

void part_at_unwritten_hyphens(std::string& phrase, const text::Vocabulary& vocabulary) {
  for (const std::string_view hyphen : {"-", "‐", "‑"}) {
    size_t at = phrase.find(hyphen);
    if (at == std::string::npos || vocabulary.spell("-")) continue;
    for (; at != std::string::npos; at = phrase.find(hyphen, at))
      std::fill_n(&phrase[at], hyphen.size(), ' ');
  }
}

bool can_match(const std::string& phrase, const text::Vocabulary& vocabulary) {
  const auto is_written = [&](const std::string& form) { return is_written_as_typed(form, vocabulary); };
  if (characters_of(phrase).size() == 1) return false;
  if (is_written(phrase)) return true;
  if (!vocabulary.takes_any_case(phrase)) return false;
  const auto forms = text::usual_forms(phrase);
  return std::any_of(forms.begin(), forms.end(), is_written);
}

}  // namespace

Phrases::Phrases(const std::vector<Phrase>& phrases, const text::Vocabulary& vocabulary) {
  threads::Cancellation cancellation;
  std::vector<Pattern> exact;
  std::vector<Pattern> folded;
  for (const Phrase& phrase : phrases) {
    cancellation.fail_if_requested();
    Pattern pattern{characters_of(phrase.text), std::min(phrase.weight, kLargestWeight)};
    if (!vocabulary.takes_any_case(phrase.text)) {
      exact.push_back(std::move(pattern));
      continue;
    }
    if (text::case_of(phrase.text) == text::Case::kCapitals && is_written_as_typed(phrase.text, vocabulary)) {
      exact.push_back(pattern);
      pattern.weight *= kShareOfOtherCases;
    }
    for (char32_t& character : pattern.characters) character = text::fold(static_cast<int>(character));
    folded.push_back(std::move(pattern));
  }
  exact_ = automaton_of(exact);
  folded_ = automaton_of(folded);
}

std::vector<std::string> Phrases::written_forms(std::string_view typed, const text::Vocabulary& vocabulary) {
  std::vector<std::string> forms = vocabulary.alphabet().other_forms(typed);
  forms.push_back(vocabulary.listed_form(typed));
  for (std::string& form : forms) part_at_unwritten_hyphens(form, vocabulary);
  const auto never_matches = [&](const std::string& form) { return !can_match(form, vocabulary); };
  forms.erase(std::remove_if(forms.begin(), forms.end(), never_matches), forms.end());
  return forms;
}

double Phrases::follow_ending(PhraseState& state, int character) const {
  const text::Endings& endings = text::Endings::all();
  const double earned =
      character == PhraseReader::kGap && endings.is_whole(state.ending) ? state.ending_reward : 0;
  const std::string bytes = text::to_utf8(character);
  const int begun = endings.next(text::Endings::kRoot, bytes);
  const double complete = begun != kNone ? reward(next(state.nodes, PhraseReader::kGap)) : 0;
  state.ending = complete != 0 ? begun : endings.next(state.ending, bytes);
  if (complete != 0 || state.ending == kNone) state.ending_reward = complete;
  return earned;
}

}  // namespace rnnt::decode
