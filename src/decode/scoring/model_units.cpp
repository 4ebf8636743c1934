#include "decode/scoring/model_units.h"

#include <algorithm>
#include <charconv>
#include <climits>
#include <unordered_set>

#include "core/failure.h"
#include "text/characters.h"

namespace rnnt::decode {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::string_view kGapNames[] = {"|", "<space>", "<SPACE>", "▁",    "␣",
                                          "_", "<sp>",    "<SP>",    "</w>", "#"};
// NeMo trains its models on text in which token i is the character i + 100.
constexpr int kFirstNemoCharacter = 100;

bool is_gap_name(std::string_view word) {
  return std::count(std::begin(kGapNames), std::end(kGapNames), word) > 0;
}
bool is_one_character(std::string_view word) {
  return text::first_character(word).bytes.size() == word.size();
}
bool is_marked_piece(std::string_view word) {
  const auto has = [&](std::string_view mark) { return word.find(mark) != std::string_view::npos; };
  return has("▁") || has("##") || has("@@") || has("</w>") || (word.rfind("Ġ", 0) == 0 && word != "Ġ");
}

template <class Predicate>
double share_of(const Words& words, const Predicate& holds) {
  return static_cast<double>(std::count_if(words.begin(), words.end(), holds)) /
         static_cast<double>(words.size());
}

// A model of characters may lie in the same range, but the vocabulary can then write nearly all of them.
bool is_nemos(const Words& words, const text::Vocabulary& vocabulary) {
  int lowest = INT_MAX;
  int highest = 0;
  bool has_control_character = false;
  for (const std::string_view word : words) {
    const int character = text::first_character(word).code;
    if (!is_one_character(word) || character < kFirstNemoCharacter) return false;
    if (!is_gap_name(word)) lowest = std::min(lowest, character - kFirstNemoCharacter);
    highest = std::max(highest, character - kFirstNemoCharacter);
    has_control_character = has_control_character || (character >= 0x7f && character < 0xa0);
  }
  if (highest >= vocabulary.size() && has_control_character) {
    fail(RNNT_INVALID_ARGUMENT,
         "the n-gram model is of NeMo's tokens up to %d, but the vocabulary has %d; use a model of words, or "
         "one that was trained with this tokenizer",
         highest, vocabulary.size());
  }
  const auto is_written = [&](std::string_view word) {
    return is_gap_name(word) || vocabulary.alphabet().equivalent(text::first_character(word).code);
  };
  return highest < vocabulary.size() && lowest <= 2 + vocabulary.size() / 4 &&
         share_of(words, is_written) < 0.8;
}

bool has_names_of_tokens(const Words& words, const text::Vocabulary& vocabulary) {
  if (words.size() > 2 * static_cast<size_t>(vocabulary.size())) return false;
  std::unordered_set<std::string> names;
  for (int token = 0; token < vocabulary.size(); ++token)
    names.insert(text::in_case(vocabulary.name(token), text::Case::kSmall));
  return share_of(words, [&](std::string_view word) {
           return names.count(text::in_case(word, text::Case::kSmall));
         }) >= 0.9;
}

// Numbers may be words too, but then they do not fill the range of the classes.
bool has_numbers_of_tokens(const Words& words, const text::Vocabulary& vocabulary) {
  const auto is_class = [&](std::string_view word) {
    unsigned token = UINT_MAX;
    const char* end = word.data() + word.size();
    return std::from_chars(word.data(), end, token).ptr == end &&
           token < static_cast<unsigned>(vocabulary.size());
  };
  return 2 * words.size() > static_cast<size_t>(vocabulary.size()) &&
         std::all_of(words.begin(), words.end(), is_class) && !has_names_of_tokens(words, vocabulary);
}

// A few words of one letter, such as "a" and "i", are still words.
bool is_of_characters(const Words& words) {
  constexpr size_t kSmallestAlphabet = 15;
  const auto is_unit = [](std::string_view word) {
    return is_one_character(word) || word.front() == '<' || word.front() == '[';
  };
  const auto is_unspaced = [](std::string_view word) {
    return text::is_unspaced(text::first_character(word).code);
  };
  const bool has_unspaced = std::any_of(words.begin(), words.end(), is_unspaced);
  const double units = share_of(words, is_unit);
  // An alphabet may have a few longer entries, such as "ch" or "SIL". Without spaces, those are words.
  if (units < 1) return words.size() >= kSmallestAlphabet && units >= 0.8 && !has_unspaced;
  return words.size() >= kSmallestAlphabet || has_unspaced ||
         std::any_of(words.begin(), words.end(), is_gap_name);
}

template <class IdOf>
ModelUnits of_tokens(const text::Vocabulary& vocabulary, const IdOf& id_of) {
  ModelUnits units{ModelUnits::kTokens, lm::kUnknownWord, {}};
  for (int token = 0; token < vocabulary.size(); ++token) units.of_token.push_back(id_of(token));
  return units;
}

}  // namespace

std::vector<std::string> forms_in_model(std::string_view word, const lm::Model& model) {
  if (model.find(word) != lm::kUnknownWord) return {std::string(word)};
  std::vector<std::string> forms;
  const auto add = [&](const std::string& form) {
    if (model.find(form) != lm::kUnknownWord && std::count(forms.begin(), forms.end(), form) == 0)
      forms.push_back(form);
  };
  const auto add_each_normal_form = [&](std::string_view cased) {
    if (text::is_ascii(cased)) return add(std::string(cased));
    add(text::to_utf8(text::composed(text::to_characters(cased))));
    add(text::to_utf8(text::decomposed(text::to_characters(cased))));
  };
  add_each_normal_form(word);
  if (!forms.empty()) return forms;
  for (const std::string& cased : text::usual_forms(word)) add_each_normal_form(cased);
  return forms;
}

ModelUnits find_units(const lm::Model& model, const Words& words, const text::Vocabulary& vocabulary) {
  if (words.empty()) return {};
  if (is_nemos(words, vocabulary))
    return of_tokens(vocabulary,
                     [&](int token) { return model.find(text::to_utf8(kFirstNemoCharacter + token)); });
  if (has_numbers_of_tokens(words, vocabulary))
    return of_tokens(vocabulary, [&](int token) { return model.find(std::to_string(token)); });

  const auto is_piece = [](std::string_view word) { return is_marked_piece(word) && !is_gap_name(word); };
  const double pieces = share_of(words, is_piece);
  const bool is_characters = !vocabulary.has_only_words() && is_of_characters(words);
  // Tokens that never write a space, such as phonemes, have no other words than themselves.
  if ((pieces > 0 || (!vocabulary.writes_spaces() && !is_characters)) &&
      has_names_of_tokens(words, vocabulary)) {
    return of_tokens(vocabulary, [&](int token) {
      const std::vector<std::string> forms = forms_in_model(vocabulary.name(token), model);
      return forms.empty() ? lm::kUnknownWord : model.find(forms[0]);
    });
  }
  if (pieces > 0.1) {
    fail(RNNT_INVALID_ARGUMENT,
         "the n-gram model is of pieces, such as %s, but not of this vocabulary's; use a model of words, or "
         "one that was trained with this tokenizer",
         text::quoted(*std::find_if(words.begin(), words.end(), is_piece)).c_str());
  }
  if (!is_characters) return {};
  ModelUnits units{ModelUnits::kCharacters, lm::kUnknownWord, {}};
  for (const std::string_view name : kGapNames) {
    if (units.gap == lm::kUnknownWord) units.gap = model.find(name);
  }
  return units;
}

}  // namespace rnnt::decode
