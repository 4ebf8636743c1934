// The text scorer's handle, which the searches over words take.
#include <algorithm>
#include <cmath>

#include "api/decode/arguments.h"
#include "api/guard.h"
#include "api/ngram/handle.h"
#include "api/text/arguments.h"
#include "threads/float_mode.h"

using namespace rnnt;
using namespace rnnt::api;

namespace {

constexpr double kLargestWeight = 1e6;

rnnt_text_scoring read_scoring(const rnnt_text_scoring* given) {
  if (given == nullptr) return {};
  const rnnt_text_scoring scoring = read_struct("scoring", given);
  require_range("closed", scoring.closed, 0, 1);
  require_real_range("model_weight", scoring.model_weight, 0, kLargestWeight);
  require_real_range("word_bonus", scoring.word_bonus, -kLargestWeight, kLargestWeight);
  require_real_range("unknown_word_score", scoring.unknown_word_score, -kLargestWeight, kLargestWeight);
  require_real_range("unknown_byte_score", scoring.unknown_byte_score, -kLargestWeight, kLargestWeight);
  require_range("within_sentence", scoring.within_sentence, 0, 1);
  require_range("reserved", scoring.reserved, 0, 0);
  return scoring;
}

void require_words_if_closed(const rnnt_text_scoring& scoring, bool has_words) {
  if (scoring.closed != 0 && !has_words) {
    fail(RNNT_INVALID_ARGUMENT, "the lexicon is closed, but there is neither a lexicon nor a model");
  }
}

// Enough of a user's string to recognise it in a message.
int shown_bytes(std::string_view text) { return static_cast<int>(min<size_t>(text.size(), 80)); }

std::vector<std::string_view> known_words(std::string_view lexicon, const lm::Model* model) {
  std::vector<std::string_view> words;
  text::for_each_word(lexicon, [&](std::string_view word) { words.push_back(word); });
  if (!words.empty() || model == nullptr) return words;
  words = model->words();
  if (words.empty()) {
    fail(RNNT_INVALID_ARGUMENT,
         "the model's file does not spell its words, so they must be given as the lexicon");
  }
  const auto is_no_word = [](std::string_view word) {
    return word.empty() || word == "<s>" || word == "</s>" || word == "<unk>";
  };
  words.erase(std::remove_if(words.begin(), words.end(), is_no_word), words.end());
  return words;
}

// A lexicon's words in the cases in which the vocabulary may write them, by the rule of hotwords.
std::vector<std::string> written_forms(const std::vector<std::string_view>& words,
                                       const text::Vocabulary& vocabulary) {
  const text::LetterCases& cases = vocabulary.cases();
  std::vector<std::string> forms;
  for (const std::string_view word : words) {
    forms.push_back(cases.in_case(word, vocabulary.letter_case()));
    if (!vocabulary.takes_any_case(word)) continue;
    for (std::string& form : cases.usual_forms(word)) {
      if (form != word && form != forms.back()) forms.push_back(std::move(form));
    }
  }
  return forms;
}

// If the vocabulary cannot spell the known words, every word would be unknown, and the search would quietly
// get worse.
void require_spellable(const std::vector<std::string_view>& words, const text::Vocabulary& vocabulary) {
  constexpr size_t kSamples = 200;
  const size_t samples = min(words.size(), kSamples);
  size_t spellable = 0;
  std::string_view example;
  for (size_t i = 0; i < samples; ++i) {
    const std::string_view word = words[i * words.size() / samples];
    if (vocabulary.spell(word)) {
      ++spellable;
    } else {
      example = word;
    }
  }
  if (20 * spellable < samples) {
    fail(
        RNNT_INVALID_ARGUMENT,
        "the vocabulary can spell hardly any of the known words, such as \"%.*s\"; are they in another case, "
        "or another script?",
        shown_bytes(example), example.data());
  }
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_text_scorer_create(const rnnt_vocabulary* vocabulary,
                                                const rnnt_ngram_model* model, const char* lexicon,
                                                int64_t lexicon_bytes, const rnnt_scorer* token_scorer,
                                                const rnnt_text_scoring* scoring, rnnt_text_scorer** scorer) {
  return guarded([&] {
    require_array("scorer", scorer, 1);
    auto made = std::make_shared<decode::TextScorer>();
    made->vocabulary = require_handle("vocabulary", vocabulary).shared;
    made->of_tokens = read_scorer(token_scorer, made->vocabulary->size(), made->vocabulary->blank());
    const rnnt_text_scoring weights = read_scoring(scoring);
    const std::shared_ptr<const lm::Model> ngrams = model != nullptr ? model->shared : nullptr;
    std::vector<std::string_view> words =
        known_words(read_text("lexicon", lexicon, lexicon_bytes), ngrams.get());
    require_words_if_closed(weights, ngrams || !words.empty());
    const text::Vocabulary& reader = made->vocabulary->in_model_case();
    // A model has its own forms of a word.
    const std::vector<std::string> forms = ngrams ? std::vector<std::string>() : written_forms(words, reader);
    if (!ngrams) words.assign(forms.begin(), forms.end());
    require_spellable(words, reader);
    const threads::KernelFloatMode mode;
    const bool has_words = ngrams || !words.empty();
    made->words = {ngrams,
                   has_words ? std::make_shared<decode::Lexicon>(std::move(words), ngrams.get()) : nullptr,
                   weights};
    *scorer = new rnnt_text_scorer{made};
  });
}

RNNT_EXPORT rnnt_status rnnt_text_scorer_derive(const rnnt_text_scorer* base, const char* hotwords,
                                                const int64_t* offsets, const double* weights, int64_t count,
                                                const rnnt_text_scoring* scoring, int32_t* unspellable,
                                                rnnt_text_scorer** scorer) {
  return guarded([&] {
    constexpr int64_t kMostBytes = 1 << 24;
    require_array("scorer", scorer, 1);
    const decode::TextScorer& from = *require_handle("base", base).shared;
    require_range("count", count, 0, kMostBytes);
    require_array("weights", weights, 0);
    require_array("unspellable", unspellable, 0);
    const rnnt_text_scoring new_scoring = read_scoring(scoring);
    require_words_if_closed(new_scoring, from.words.has_lexicon());

    std::vector<decode::Phrase> phrases;
    std::vector<int32_t> left_out;
    for (const std::string_view text : read_strings("hotwords", hotwords, offsets, count, kMostBytes)) {
      const size_t index = left_out.size();
      const double weight = weights != nullptr ? weights[index] : 1;
      if (!(std::abs(weight) <= kLargestWeight)) {
        fail(RNNT_INVALID_ARGUMENT, "the weight of hotword %zu is %g; it must be in [%g, %g]", index, weight,
             -kLargestWeight, kLargestWeight);
      }
      const bool is_spellable = decode::Phrases::can_be_written(text, *from.vocabulary);
      if (!is_spellable && unspellable == nullptr) {
        fail(RNNT_INVALID_ARGUMENT, "the vocabulary cannot spell hotword %zu, \"%.*s\"", index,
             shown_bytes(text), text.empty() ? "" : text.data());
      }
      if (is_spellable) phrases.push_back({text, weight});
      left_out.push_back(is_spellable ? 0 : 1);
    }

    const threads::KernelFloatMode mode;
    const decode::WordModel words = scoring != nullptr ? from.words.with(new_scoring) : from.words;
    *scorer = new rnnt_text_scorer{std::make_shared<decode::TextScorer>(decode::TextScorer{
        from.vocabulary, words, decode::Phrases(phrases, from.vocabulary), from.of_tokens})};
    if (unspellable != nullptr) std::copy(left_out.begin(), left_out.end(), unspellable);
  });
}

RNNT_EXPORT void rnnt_text_scorer_destroy(rnnt_text_scorer* scorer) { delete scorer; }
