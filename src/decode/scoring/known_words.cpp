#include "decode/scoring/known_words.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "core/failure.h"
#include "text/characters.h"

namespace rnnt::decode {
namespace {

using Words = std::vector<std::string_view>;

// At most so many, evenly spread.
Words sample_of(const Words& words, size_t most) {
  Words sample(std::min(words.size(), most));
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = words[i * words.size() / sample.size()];
  return sample;
}

bool is_no_word(std::string_view word) {
  return word.empty() || word == "<s>" || word == "</s>" || word == "<unk>";
}

// If the vocabulary cannot spell the known words, every word would be unknown, and the search would quietly
// get worse.
void require_spellable(const Words& words, const text::Vocabulary& vocabulary) {
  const Words sample = sample_of(words, 200);
  size_t spellable = 0;
  std::string_view example;
  for (const std::string_view word : sample) {
    if (vocabulary.spell(vocabulary.listed_form(word)) ||
        vocabulary.spell(text::in_case(word, text::Case::kSmall))) {
      ++spellable;
    } else {
      example = word;
    }
  }
  if (20 * spellable < sample.size()) {
    fail(RNNT_INVALID_ARGUMENT,
         "the vocabulary can spell hardly any of the known words, such as %s; are they in another script?",
         text::quoted(example).c_str());
  }
}

// A model of characters or tokens has no use for one, but pyctcdecode's folders list those units as words.
void refuse_lexicon(const Words& listed, const lm::Model& model) {
  for (const std::string_view word : listed) {
    if (!forms_in_model(word, model).empty()) continue;
    fail(RNNT_INVALID_ARGUMENT,
         "the n-gram model is of characters or tokens, so it cannot score a lexicon's words, such as %s; "
         "leave out the lexicon, or use a model of words",
         text::quoted(word).c_str());
  }
}

class Indexer {
 public:
  Indexer(const text::Vocabulary& vocabulary, const lm::Model* model)
      : vocabulary_(vocabulary), model_(model) {}

  // In the cases in which the vocabulary may write it, by the rule of hotwords.
  void add_without_model(std::string_view word) {
    const std::string form = vocabulary_.listed_form(word);
    add(form, {lm::kUnknownWord, 0, true});
    for (const std::string& other : vocabulary_.alphabet().other_forms(word))
      add(other, {lm::kUnknownWord, 0, true});
    if (!vocabulary_.takes_any_case(form)) return;
    for (const std::string& other : text::usual_forms(form)) {
      if (other != form) add(other, {lm::kUnknownWord, 0, true});
    }
  }

  // It takes the scores of the model's forms of it, or else of <unk>.
  void add_beside_model(std::string_view word) {
    const std::string visible = text::is_ascii(word) ? std::string(word) : vocabulary_.listed_form(word);
    std::vector<std::string> forms = forms_in_model(word, *model_);
    if (forms.empty()) forms = forms_in_model(visible, *model_);
    if (forms.empty()) forms.push_back(visible);
    for (const std::string& form : forms) add_of_model(form, true);
  }

  void add_of_model(std::string_view word, bool is_listed) {
    const lm::WordId id = model_->find(word);
    const auto is_plain = [](char byte) { return (byte >= 'a' && byte <= 'z') || byte == '\''; };
    if (std::all_of(word.begin(), word.end(), is_plain) &&
        vocabulary_.alphabet().letter_case() != text::Case::kCapitals)
      return add(word, {id, 0, is_listed});
    add_in_any_case(vocabulary_.alphabet().normalized(word), id, is_listed);
    for (const std::string& other : vocabulary_.alphabet().other_forms(word))
      add_in_any_case(other, id, is_listed);
  }

  Lexicon finish() { return {std::move(entries_), model_, cancellation_}; }

 private:
  void add_in_any_case(std::string_view form, lm::WordId id, bool is_listed) {
    std::string key;
    Capitals capitals;
    text::for_each_character(form, [&](int character, std::string_view /*bytes*/) {
      key += text::to_utf8(key_of(character));
      capitals.add(text::small_letter(character) != character);
    });
    add(key, {id, capitals.bits, is_listed});
  }

  void add(std::string_view key, const Lexicon::Word& word) {
    constexpr size_t kBlockBytes = 1 << 16;
    if (entries_.size() % 1024 == 0) cancellation_.fail_if_requested();
    if (key.empty()) return;
    if (keys_.empty() || keys_.back().size() + key.size() > keys_.back().capacity())
      keys_.emplace_back().reserve(std::max(kBlockBytes, key.size()));
    const std::string_view block = keys_.back() += key;
    entries_.push_back({block.substr(block.size() - key.size()), word});
  }

  const text::Vocabulary& vocabulary_;
  const lm::Model* model_;
  threads::Cancellation cancellation_;
  std::deque<std::string> keys_;  // in blocks that never move
  std::vector<Lexicon::Entry> entries_;
};

bool has_both_cases(const Words& words) {
  text::CaseCount count;
  for (const std::string_view word : sample_of(words, 2000)) {
    if (word.front() != '<' && word.front() != '[') count.add(word);
  }
  return count.usual() == text::Case::kMixed;
}

}  // namespace

std::shared_ptr<const KnownWords> index_words(const text::Vocabulary& vocabulary,
                                              std::shared_ptr<const lm::Model> model,
                                              std::string_view lexicon, bool keeps_unlisted) {
  Words listed;
  text::for_each_field(lexicon, [&](std::string_view word) { listed.push_back(word); });
  if (!model && listed.empty()) return nullptr;
  Words own = model ? model->words() : Words();
  if (own.empty() && listed.empty())
    fail(RNNT_INVALID_ARGUMENT,
         "the model's file does not spell its words, so they must be given as the lexicon");
  own.erase(std::remove_if(own.begin(), own.end(), is_no_word), own.end());
  text::require_utf8("the model", own);
  text::require_utf8("the lexicon", listed);

  ModelUnits units = model ? find_units(*model, own, vocabulary) : ModelUnits();
  if (units.kind != ModelUnits::kWords) refuse_lexicon(std::exchange(listed, {}), *model);
  Indexer indexer(vocabulary, model.get());
  if (units.kind != ModelUnits::kTokens) {
    require_spellable(listed.empty() ? own : listed, vocabulary);
    for (const std::string_view word : listed)
      model ? indexer.add_beside_model(word) : indexer.add_without_model(word);
    if (listed.empty() || keeps_unlisted) {
      for (const std::string_view word : own) indexer.add_of_model(word, listed.empty());
    }
  }
  const bool minds_case = vocabulary.alphabet().letter_case() == text::Case::kMixed && has_both_cases(own);
  const bool breaks_anywhere = model && !vocabulary.writes_spaces();
  return std::make_shared<KnownWords>(
      KnownWords{std::move(model), indexer.finish(), std::move(units), minds_case, breaks_anywhere});
}

}  // namespace rnnt::decode
