#include "decode/scoring/phrases.h"

#include <algorithm>
#include <unordered_set>

namespace rnnt::decode {
namespace {

// A longer phrase is no more likely to be misheard at each character, so later characters earn nothing.
constexpr int64_t kPaidCharacters = 7;

// A larger weight would pay for several plain mismatches, and write the phrase wherever a sound is unclear.
constexpr double kLargestWeight = 3;

std::u32string characters_of(std::string_view phrase) {
  std::u32string characters(1, PhraseReader::kGap);
  const auto append = [&](int character) { characters += static_cast<char32_t>(character); };
  PhraseReader reader;
  for (const char byte : phrase) reader.read(byte, append);
  reader.read(' ', append);
  return characters;
}

}  // namespace

Phrases::Phrases(const std::vector<Phrase>& phrases) {
  std::vector<int32_t> characters;
  std::vector<int64_t> offsets{0};
  std::vector<double> weights;
  std::unordered_set<std::u32string> seen(phrases.size());
  for (auto phrase = phrases.rbegin(); phrase != phrases.rend(); ++phrase) {
    const auto [own, is_new] = seen.insert(characters_of(phrase->text));
    if (!is_new) continue;
    characters.insert(characters.end(), own->begin(), own->end());
    offsets.push_back(static_cast<int64_t>(characters.size()));
    weights.push_back(std::min(phrase->weight, kLargestWeight));
  }
  const auto bonus_for = [&](int64_t phrase, int matched) {
    const int64_t length =
        offsets[phrase + 1] - offsets[phrase] - 2;  // the gaps around a phrase earn nothing
    const double share =
        static_cast<double>(std::clamp<int64_t>(matched - 1, 0, length)) / static_cast<double>(length);
    return weights[phrase] * static_cast<double>(std::min(length, kPaidCharacters)) * share;
  };
  automaton_ = Hotwords(characters.data(), offsets.data(), static_cast<int64_t>(weights.size()), bonus_for);
}

bool Phrases::can_be_written(std::string_view phrase, const text::Vocabulary& vocabulary) {
  // The matcher sees a gap around each character of an unspaced script, so no token need write those gaps.
  std::vector<std::string> parts(1);
  text::for_each_character(phrase, [&](int character, std::string_view bytes) {
    if (text::is_unspaced(character)) {
      parts.insert(parts.end(), {std::string(bytes), ""});
    } else {
      parts.back() += text::is_space(bytes.back()) || text::is_punctuation(character) ? " " : bytes;
    }
  });
  const auto has_word = [](const std::string& part) {
    return part.find_first_not_of(' ') != std::string::npos;
  };
  const auto is_spelt = [&](const std::string& part) { return vocabulary.spell(part).has_value(); };
  return std::any_of(parts.begin(), parts.end(), has_word) &&
         (std::all_of(parts.begin(), parts.end(), is_spelt) || vocabulary.spell(phrase));
}

}  // namespace rnnt::decode
