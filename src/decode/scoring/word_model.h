// Shallow fusion with an n-gram model, and a lexicon. The text is read a byte at a time.
//
// A word's probability is known only at its end. Until then the text carries an LM look-ahead: the unigram
// score of the likeliest word that it can become. Without that, a text would gain by putting off the end of a
// bad word.
//
// A space always ends a word. A mark may or may not, and neither does a character of a script without spaces.
// So a text has several segmentations until its next space, and scores as the best of them.
#pragma once

#include <memory>
#include <vector>

#include "core/platform.h"
#include "decode/scoring/known_words.h"
#include "rnnt_text.h"
#include "text/characters.h"
#include "text/clitics.h"

namespace rnnt::decode {

// The word that a segmentation has begun.
struct PartialWord {
  int node = Lexicon::kRoot;  // kNone once it begins no known word
  int bytes = 0;
  int ending = kNone;  // in text::Endings, if it began with a whole known word
  int joins = 0;       // the gaps that the acoustic model heard within it
  Capitals capitals;
  bool has_punctuation = false;
};

struct Segmentation {
  double score = 0;  // of the words that have ended
  PartialWord word;
  bool is_verbatim = true;  // since the last space, it has ended no word and passed over no mark
  lm::Context context;
};

struct WordState {
  enum Last : uint8_t { kNothing, kGap, kLetter, kMark, kUnspaced, kIdeograph };

  double total = 0;  // the best segmentation's score and look-ahead
  Last last = kNothing;
  text::CharacterReader reader;
  Segmentation first;
  std::vector<Segmentation> others;

  template <class Visit>
  void for_each_segmentation(const Visit& visit) const {
    visit(first);
    for (const Segmentation& other : others) visit(other);
  }
};

// In these functions, `is_hotword` spares an unknown (out-of-vocabulary) word its penalty.
class WordModel {
 public:
  WordModel() = default;
  // With `known` null, no word is unknown, and each earns only the word bonus.
  WordModel(std::shared_ptr<const KnownWords> known, const rnnt_text_scoring& scoring);

  WordModel with(const rnnt_text_scoring& scoring) const { return {known_, scoring}; }

  bool has_lexicon() const { return known_ != nullptr; }
  bool has_model() const { return model_ != nullptr; }
  bool present() const { return has_lexicon() || word_bonus() != 0; }
  bool is_closed() const { return scoring_.closed != 0; }
  double word_bonus() const { return scoring_.word_bonus; }

  // Whether the model is of tokens, and so tells the spellings of a text apart. Then add_token() takes the
  // place of add_byte() and add_space().
  bool sees_tokens() const { return units_ == ModelUnits::kTokens; }

  WordState start() const;

  template <class IsHotword>
  void add_byte(WordState& state, char byte, const IsHotword& is_hotword) const {
    if (!text::is_ascii_letter(byte) || !is_simple(state)) return add_any_byte(state, byte, is_hotword());
    state.last = WordState::kLetter;
    state.first.word.capitals.add(has_model() && byte < 'a');
    follow(state.first.word, key_of_letter(byte));
  }
  void add_space(WordState& state, bool is_hotword) const;
  void add_token(WordState& state, int token, const text::Vocabulary& vocabulary, bool is_hotword) const;

  // The acoustic model heard a word end here, and the text goes on without a space. An unknown word then
  // costs as much as two, or neighbouring ones would gain by running together.
  static void note_join(WordState& state);

  // A bound on the total after these bytes. Most texts leave the lexicon here, and need no state to be
  // dropped.
  double most_after(const WordState& state, std::string_view bytes) const {
    if (!has_model() || !is_simple(state) || bytes.empty()) return kInfinity;
    PartialWord word;
    word.node = state.first.word.node;
    for (const char byte : bytes) {
      if (!text::is_ascii_letter(byte)) return kInfinity;
      if (word.node != kNone) word.node = known_->lexicon.next(word.node, key_of_letter(byte));
    }
    word.bytes = static_cast<int>(
        min<int64_t>(int64_t{state.first.word.bytes} + static_cast<int64_t>(bytes.size()), INT32_MAX));
    return state.first.score + unigram_look_ahead(word, false);
  }

  bool may_end_word(const WordState& state, bool is_hotword) const;
  void update_total(WordState& state, bool is_hotword) const;

  // After the last word has ended.
  void end_text(WordState& state) const;

 private:
  char key_of_letter(char byte) const { return has_model() ? static_cast<char>(byte | 0x20) : byte; }

  // Whether a letter can only go on with the one word that the text has begun.
  bool is_simple(const WordState& state) const {
    return state.last <= WordState::kLetter && state.others.empty() && ends_only_at_gaps_;
  }

  void follow(PartialWord& word, char byte) const {
    if (endings_ != nullptr) follow_ending(word, byte);
    word.node = word.node != kNone && has_lexicon() ? known_->lexicon.next(word.node, byte) : kNone;
    word.bytes += word.bytes < INT32_MAX ? 1 : 0;
  }
  void follow_ending(PartialWord& word, char byte) const;
  PartialWord followed(PartialWord word, int character) const;

  void add_any_byte(WordState& state, char byte, bool is_hotword) const;
  void add_unit_character(WordState& state, int character, bool is_hotword) const;
  void segment(WordState& state, int character, WordState::Last now, bool is_hotword) const;

  bool is_listed(const PartialWord& word) const {
    return word.node != kNone && known_->lexicon.is_word(word.node);
  }
  bool is_known(const PartialWord& word) const {
    return is_listed(word) || (endings_ != nullptr && endings_->is_whole(word.ending));
  }
  void end_word(Segmentation& own, bool is_hotword) const;
  double known_score(Segmentation& own, bool is_hotword) const;
  double unknown_score(float log10_probability, const PartialWord& word, bool is_hotword) const {
    // These floors are for a model without <unk>, which gives unknown words 1e-100. No hotword could make up
    // for that, and a search would sooner leave out a whole sentence than write one unknown word.
    constexpr float kRareWord = -6;
    constexpr float kRarestWord = -10;
    if (!has_lexicon()) return 0;
    // Another segmentation has passed over the punctuation, and stands for the unknown word.
    if (word.has_punctuation) return -kInfinity;
    if (is_hotword) return weight_ * max(log10_probability, kRareWord);
    if (is_closed()) return -kInfinity;
    const double each = weight_ * max(log10_probability, kRarestWord) + scoring_.unknown_word_score;
    return each + word.joins * min(each + word_bonus(), 0.0) + scoring_.unknown_byte_score * word.bytes;
  }
  double unigram_look_ahead(const PartialWord& word, bool is_hotword) const {
    double best = unknown_score(unknown_unigram_, word, is_hotword);
    if (word.node != kNone) best = max(best, weight_ * known_->lexicon.best_score(word.node));
    if (word.ending != kNone) best = max(best, 0.0);
    return word_bonus() + best;
  }
  double look_ahead(const Segmentation& own, WordState::Last last, bool is_hotword) const;
  float advance(lm::Context& context, lm::WordId word) const;

  std::shared_ptr<const KnownWords> known_;
  const lm::Model* model_ = nullptr;
  const text::Endings* endings_ = nullptr;  // only for a lexicon alone: a model has its own forms of a word
  rnnt_text_scoring scoring_{};
  ModelUnits::Kind units_ = ModelUnits::kWords;
  bool ends_only_at_gaps_ = true;  // or beside marks and the characters of scripts without spaces
  double weight_ = 0;              // of a log10 probability
  float unknown_unigram_ = 0;      // log10 P(<unk>)
};

}  // namespace rnnt::decode
