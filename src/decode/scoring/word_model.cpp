#include "decode/scoring/word_model.h"

#include <utility>

#include "core/platform.h"

namespace rnnt::decode {

WordModel::WordModel(std::shared_ptr<const lm::Model> model, std::shared_ptr<const Lexicon> lexicon,
                     const rnnt_text_scoring& scoring)
    : model_(std::move(model)),
      lexicon_(std::move(lexicon)),
      endings_(lexicon_ && !model_ ? &text::Endings::all() : nullptr),
      scoring_(scoring),
      weight_(scoring.model_weight * lm::kLogOf10) {
  lm::Context unused;
  if (model_) unknown_unigram_ = checked_score(*model_, lm::Context{}, lm::kUnknownWord, unused);
}

WordState WordModel::start() const {
  WordState state{};
  if (model_ && scoring_.within_sentence == 0) state.context = model_->sentence_start();
  return state;
}

void WordModel::follow_ending(WordState& state, char byte) const {
  const int begun = is_listed(state) ? endings_->next(text::Endings::kRoot, {&byte, 1}) : kNone;
  state.ending = begun != kNone ? begun : endings_->next(state.ending, {&byte, 1});
}

double WordModel::unknown_score(float log10_probability, int bytes, bool is_hotword) const {
  // These floors are for a model without <unk>, which gives unknown words 1e-100. No hotword could make up
  // for that, and a search would sooner leave out a whole sentence than write one unknown word.
  constexpr float kRareWord = -6;
  constexpr float kRarestWord = -10;
  if (!has_lexicon()) return 0;
  if (is_hotword) return weight_ * max(log10_probability, kRareWord);
  if (is_closed()) return -kInfinity;
  return weight_ * max(log10_probability, kRarestWord) + scoring_.unknown_word_score +
         scoring_.unknown_byte_score * bytes;
}

void WordModel::end_word(WordState& state, bool is_hotword) const {
  if (state.bytes == 0) return;  // The word was only punctuation.
  const bool known = is_known(state);
  float probability = 0;
  if (model_) {
    const lm::Context before = state.context;
    probability =
        checked_score(*model_, before, known ? lexicon_->word(state.node) : lm::kUnknownWord, state.context);
  }
  state.score += scoring_.word_bonus +
                 (known ? weight_ * probability : unknown_score(probability, state.bytes, is_hotword));
  state.look_ahead = 0;
  state.node = Lexicon::kRoot;
  state.bytes = 0;
  state.ending = kNone;
}

void WordModel::update_look_ahead(WordState& state, bool is_hotword) const {
  if (state.bytes == 0) return;
  double best = unknown_score(unknown_unigram_, state.bytes, is_hotword);
  if (state.node != kNone) best = max(best, weight_ * lexicon_->best_score(state.node));
  if (state.ending != kNone) best = max(best, 0.0);
  state.look_ahead = scoring_.word_bonus + best;
}

void WordModel::end_text(WordState& state) const {
  if (!model_ || scoring_.within_sentence != 0) return;
  lm::Context unused;
  state.score += weight_ * checked_score(*model_, state.context, model_->find("</s>"), unused);
}

}  // namespace rnnt::decode
