// Shallow fusion with an n-gram model of words, and a lexicon. The text is read a byte at a time.
//
// A word's probability is known only at its end. Until then the text carries an LM look-ahead: the unigram
// score of the likeliest word that it can become. Without that, a text would gain by putting off the end of a
// bad word.
#pragma once

#include <memory>

#include "decode/scoring/lexicon.h"
#include "rnnt_text.h"
#include "text/characters.h"
#include "text/clitics.h"

namespace rnnt::decode {

struct WordState {
  double score = 0;           // of the words that have ended
  double look_ahead = 0;      // for the unfinished word
  int node = Lexicon::kRoot;  // kNone once that word begins no known word
  int bytes = 0;              // in that word
  int ending = kNone;         // in text::Endings, if that word began with a whole known word
  lm::Context context;
};

class WordModel {
 public:
  WordModel() = default;
  // `model` may be null. So may `lexicon` then: no word is unknown, and each earns only the word bonus.
  WordModel(std::shared_ptr<const lm::Model> model, std::shared_ptr<const Lexicon> lexicon,
            const rnnt_text_scoring& scoring);

  WordModel with(const rnnt_text_scoring& scoring) const { return {model_, lexicon_, scoring}; }

  bool has_lexicon() const { return lexicon_ != nullptr; }
  bool present() const { return has_lexicon() || word_bonus() != 0; }
  bool is_closed() const { return scoring_.closed != 0; }
  double word_bonus() const { return scoring_.word_bonus; }

  WordState start() const;

  // Punctuation is no part of a word, unless a known word goes on with it.
  void add_byte(WordState& state, char byte) const {
    const int next = state.node != kNone && has_lexicon() ? lexicon_->next(state.node, byte) : kNone;
    if (next == kNone && text::is_ascii_punctuation(byte)) return;
    if (endings_ != nullptr) follow_ending(state, byte);
    state.node = next;
    state.bytes += state.bytes < INT32_MAX ? 1 : 0;
  }

  // In the next three functions, `is_hotword` spares an unknown (out-of-vocabulary) word its penalty.
  bool may_end_word(const WordState& state, bool is_hotword) const {
    return !is_closed() || state.bytes == 0 || is_hotword || is_known(state);
  }
  void end_word(WordState& state, bool is_hotword) const;
  void update_look_ahead(WordState& state, bool is_hotword) const;

  // After the last word has ended.
  void end_text(WordState& state) const;

 private:
  bool is_listed(const WordState& state) const {
    return state.node != kNone && lexicon_->is_word(state.node);
  }
  bool is_known(const WordState& state) const {
    return is_listed(state) || (endings_ != nullptr && endings_->is_whole(state.ending));
  }
  void follow_ending(WordState& state, char byte) const;
  double unknown_score(float log10_probability, int bytes, bool is_hotword) const;

  std::shared_ptr<const lm::Model> model_;
  std::shared_ptr<const Lexicon> lexicon_;
  const text::Endings* endings_ = nullptr;  // only for a lexicon alone: a model has its own forms of a word
  rnnt_text_scoring scoring_{};
  double weight_ = 0;          // of a log10 probability
  float unknown_unigram_ = 0;  // log10 P(<unk>)
};

}  // namespace rnnt::decode
