// What a word scores. segmentations.cpp finds where words end.
#include "decode/scoring/word_model.h"

#include <algorithm>
#include <utility>

#include "text/marks.h"

namespace rnnt::decode {

WordModel::WordModel(std::shared_ptr<const KnownWords> known, const rnnt_text_scoring& scoring)
    : known_(std::move(known)), scoring_(scoring), weight_(scoring.model_weight * lm::kLogOf10) {
  if (!known_) return;
  model_ = known_->model.get();
  units_ = known_->units.kind;
  ends_only_at_gaps_ = units_ == ModelUnits::kWords && (!known_->breaks_anywhere || is_closed());
  if (!has_model()) endings_ = &text::Endings::all();
  lm::Context empty{};
  unknown_unigram_ = advance(empty, lm::kUnknownWord);
}

WordState WordModel::start() const {
  WordState state{};
  if (has_model() && scoring_.within_sentence == 0) state.first.context = model_->sentence_start();
  return state;
}

float WordModel::advance(lm::Context& context, lm::WordId word) const {
  const lm::Context before = context;
  return has_model() ? checked_score(*model_, before, word, context) : 0;
}

void WordModel::follow_ending(PartialWord& word, char byte) const {
  const int begun = is_listed(word) ? endings_->next(text::Endings::kRoot, {&byte, 1}) : kNone;
  word.ending = begun != kNone ? begun : endings_->next(word.ending, {&byte, 1});
}

PartialWord WordModel::followed(PartialWord word, int character) const {
  word.capitals.add(has_model() && text::small_letter(character) != character);
  for (const char byte : text::to_utf8(has_model() ? key_of(character) : character)) follow(word, byte);
  return word;
}

// Of the model's words that differ only in case, the one in the text's own case counts, or else the
// likeliest.
double WordModel::known_score(Segmentation& own, bool is_hotword) const {
  constexpr float kOtherCase = -2;  // in log10
  if (!is_listed(own.word)) return 0;
  const Lexicon::Words words = known_->lexicon.words(own.word.node);
  const uint32_t capitals = own.word.capitals.bits;
  const auto is_as_written = [&](const Lexicon::Word& word) { return word.capitals == capitals; };
  const bool has_as_written = std::any_of(words.begin(), words.end(), is_as_written);
  const lm::Context before = own.context;
  double best = -kInfinity;
  for (const Lexicon::Word& word : words) {
    if (has_as_written && !is_as_written(word)) continue;
    lm::Context next = before;
    double score = weight_ * advance(next, word.id);
    // Any word may begin a sentence, and so take a capital.
    if (known_->minds_case && !has_as_written && (word.capitals | 1) != capitals)
      score += weight_ * kOtherCase;
    if (!word.is_listed && !is_hotword) {
      if (is_closed()) continue;
      score += scoring_.unknown_word_score;
    }
    if (score <= best) continue;
    best = score;
    own.context = next;
  }
  return best;
}

void WordModel::end_word(Segmentation& own, bool is_hotword) const {
  if (own.word.bytes == 0) return;  // The word was only punctuation.
  own.score += word_bonus() + (is_known(own.word) ? known_score(own, is_hotword)
                                                  : unknown_score(advance(own.context, lm::kUnknownWord),
                                                                  own.word, is_hotword));
  own.word = {};
}

double WordModel::look_ahead(const Segmentation& own, WordState::Last last, bool is_hotword) const {
  const PartialWord& word = own.word;
  if (word.bytes == 0) return 0;
  if (last >= WordState::kUnspaced && is_listed(word)) {
    // No space will confirm this word, so a greedy search must see its context now.
    Segmentation ended = own;
    return word_bonus() +
           max(known_score(ended, is_hotword), weight_ * known_->lexicon.best_score_below(word.node));
  }
  return unigram_look_ahead(word, is_hotword);
}

void WordModel::update_total(WordState& state, bool is_hotword) const {
  if (is_simple(state)) {
    const PartialWord& word = state.first.word;
    state.total = state.first.score + (word.bytes > 0 ? unigram_look_ahead(word, is_hotword) : 0);
    return;
  }
  state.total = -kInfinity;
  state.for_each_segmentation([&](const Segmentation& own) {
    state.total = max(state.total, own.score + look_ahead(own, state.last, is_hotword));
  });
}

bool WordModel::may_end_word(const WordState& state, bool is_hotword) const {
  bool may_end = !is_closed();
  state.for_each_segmentation([&](const Segmentation& own) {
    may_end =
        may_end || (own.score > -kInfinity && (own.word.bytes == 0 || is_hotword || is_known(own.word)));
  });
  return may_end;
}

void WordModel::add_token(WordState& state, int token, const text::Vocabulary& vocabulary,
                          bool is_hotword) const {
  const lm::WordId id = known_->units.of_token[token];
  const std::string_view spelling = vocabulary.spelling(token);
  const bool is_unknown = id == lm::kUnknownWord;
  if (is_unknown && (spelling.empty() || spelling == " " || vocabulary.is_mark(token))) return;
  PartialWord word;
  word.bytes = static_cast<int>(spelling.size());
  const float probability = advance(state.first.context, id);
  state.first.score +=
      word_bonus() + (is_unknown ? unknown_score(probability, word, is_hotword) : weight_ * probability);
}

// A gap is scored only once a character follows, so that a space at the end of a text changes nothing.
void WordModel::add_unit_character(WordState& state, int character, bool is_hotword) const {
  Segmentation& own = state.first;
  const PartialWord word = followed({}, character);
  if (text::is_mark(character) && !is_listed(word)) return;
  const lm::WordId gap = known_->units.gap;
  if (state.last == WordState::kGap && gap != lm::kUnknownWord)
    own.score += word_bonus() + weight_ * advance(own.context, gap);
  state.last = WordState::kLetter;
  own.word = word;
  end_word(own, is_hotword);
}

void WordModel::end_text(WordState& state) const {
  Segmentation& own = state.first;
  if (has_model() && scoring_.within_sentence == 0) {
    const lm::WordId end = model_->find("</s>");
    lm::Context after_gap = own.context;
    float best = advance(own.context, end);
    // Some models of characters end every word with the gap, and others only put it between words.
    if (const lm::WordId gap = known_->units.gap;
        gap != lm::kUnknownWord && state.last != WordState::kNothing) {
      const float with_gap = advance(after_gap, gap);
      best = max(best, with_gap + advance(after_gap, end));
    }
    own.score += weight_ * best;
  }
  state.total = own.score;
}

}  // namespace rnnt::decode
