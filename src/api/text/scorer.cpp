// The text scorer's handle, which the searches over words take.
#include <algorithm>
#include <cmath>

#include "api/decode/arguments.h"
#include "api/guard.h"
#include "api/ngram/handle.h"
#include "api/text/arguments.h"
#include "rnnt_transducer.h"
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
  require_range("unlisted_words", scoring.unlisted_words, RNNT_UNLISTED_ARE_UNKNOWN,
                RNNT_UNLISTED_KEEP_SCORES);
  return scoring;
}

void require_words_if_closed(const rnnt_text_scoring& scoring, bool has_words) {
  if (scoring.closed != 0 && !has_words) {
    fail(RNNT_INVALID_ARGUMENT, "the lexicon is closed, but there is neither a lexicon nor a model");
  }
}

// With no weights, a model would do nothing. So until it is given some, each search uses its own usual ones.
rnnt_text_scorer* new_scorer(decode::TextScorer scorer, bool has_scoring) {
  if (has_scoring || !scorer.words.has_lexicon()) {
    const auto shared = std::make_shared<const decode::TextScorer>(std::move(scorer));
    return new rnnt_text_scorer{shared, shared};
  }
  const auto with = [&](double weight, double bonus, double unknown_word, double unknown_byte) {
    rnnt_text_scoring scoring{};
    scoring.model_weight = weight;
    scoring.word_bonus = scorer.words.has_model() ? bonus : 0;
    scoring.unknown_word_score = unknown_word;
    scoring.unknown_byte_score = unknown_byte;
    scorer.words = scorer.words.with(scoring);
    return std::make_shared<const decode::TextScorer>(scorer);
  };
  return new rnnt_text_scorer{with(RNNT_CTC_MODEL_WEIGHT, RNNT_CTC_WORD_BONUS, RNNT_CTC_UNKNOWN_WORD_SCORE,
                                   RNNT_CTC_UNKNOWN_BYTE_SCORE),
                              with(RNNT_TRANSDUCER_MODEL_WEIGHT, RNNT_TRANSDUCER_WORD_BONUS,
                                   RNNT_TRANSDUCER_UNKNOWN_WORD_SCORE, RNNT_TRANSDUCER_UNKNOWN_BYTE_SCORE)};
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_text_scorer_create(const rnnt_vocabulary* vocabulary,
                                                const rnnt_ngram_model* model, const char* lexicon,
                                                int64_t lexicon_bytes, const rnnt_scorer* token_scorer,
                                                const rnnt_text_scoring* scoring, rnnt_text_scorer** scorer) {
  return guarded([&] {
    require_array("scorer", scorer, 1);
    decode::TextScorer made;
    made.vocabulary = require_handle("vocabulary", vocabulary).shared;
    made.of_tokens = read_scorer(token_scorer, made.vocabulary->size(), made.vocabulary->blank());
    const rnnt_text_scoring weights = read_scoring(scoring);
    const threads::KernelFloatMode mode;
    made.words = {decode::index_words(*made.vocabulary, model != nullptr ? model->shared : nullptr,
                                      read_text("lexicon", lexicon, lexicon_bytes),
                                      weights.unlisted_words == RNNT_UNLISTED_KEEP_SCORES),
                  weights};
    require_words_if_closed(weights, made.words.has_lexicon());
    *scorer = new_scorer(std::move(made), scoring != nullptr);
  });
}

RNNT_EXPORT rnnt_status rnnt_text_scorer_derive(const rnnt_text_scorer* base, const char* hotwords,
                                                const int64_t* offsets, const double* weights, int64_t count,
                                                const rnnt_text_scoring* scoring, int32_t* unspellable,
                                                rnnt_text_scorer** scorer) {
  return guarded([&] {
    constexpr int64_t kMostBytes = 1 << 24;
    require_array("scorer", scorer, 1);
    const decode::TextScorer& from = *require_handle("base", base).for_ctc;
    require_range("count", count, 0, kMostBytes);
    require_array("weights", weights, 0);
    require_array("unspellable", unspellable, 0);
    const rnnt_text_scoring new_scoring = read_scoring(scoring);
    require_words_if_closed(new_scoring, from.words.has_lexicon());

    threads::Cancellation cancellation;
    std::vector<decode::Phrase> phrases;
    std::vector<int32_t> left_out;
    for (const std::string_view typed : read_strings("hotwords", hotwords, offsets, count, kMostBytes)) {
      cancellation.fail_if_requested();
      const size_t index = left_out.size();
      const double weight = weights != nullptr ? weights[index] : RNNT_CTC_HOTWORD_WEIGHT;
      if (!(std::abs(weight) <= kLargestWeight)) {
        fail(RNNT_INVALID_ARGUMENT, "the weight of hotword %zu is %g; it must be in [%g, %g]", index, weight,
             -kLargestWeight, kLargestWeight);
      }
      std::vector<std::string> forms = decode::Phrases::written_forms(typed, *from.vocabulary);
      if (forms.empty() && unspellable == nullptr)
        fail(RNNT_INVALID_ARGUMENT, "the vocabulary cannot spell hotword %zu, %s", index,
             text::quoted(typed).c_str());
      left_out.push_back(forms.empty() ? 1 : 0);
      for (std::string& form : forms) phrases.push_back({std::move(form), weight});
    }

    const threads::KernelFloatMode mode;
    const decode::WordModel words = scoring != nullptr ? from.words.with(new_scoring) : from.words;
    *scorer = new_scorer({from.vocabulary, words, decode::Phrases(phrases, *from.vocabulary), from.of_tokens},
                         scoring != nullptr || base->for_ctc == base->for_transducers);
    if (unspellable != nullptr) std::copy(left_out.begin(), left_out.end(), unspellable);
  });
}

RNNT_EXPORT void rnnt_text_scorer_destroy(rnnt_text_scorer* scorer) { delete scorer; }
