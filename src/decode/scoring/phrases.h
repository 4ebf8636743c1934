// Hotwords as text. They are matched as characters, with a gap before and after each, so only as whole words.
// A clitic may stand between a hotword and its gap.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "decode/scoring/hotwords.h"
#include "text/characters.h"
#include "text/clitics.h"
#include "text/marks.h"
#include "text/vocabulary.h"

namespace rnnt::decode {

struct Phrase {
  std::string text;  // from Phrases::written_forms
  double weight;
};

// Turns bytes into what the automaton sees: characters, with one gap between words.
class PhraseReader {
 public:
  static constexpr int kGap = ' ';

  template <class Emit>
  void read(char byte, const Emit& emit) {
    int character = characters_.read(byte);
    if (character == text::CharacterReader::kIncomplete) return;
    if (character == U'’') character = '\'';
    // An apostrophe before a word is a quotation mark.
    const bool is_gap =
        text::is_space(byte) || text::is_punctuation(character) || (after_gap_ && character == '\'');
    const bool is_word = text::is_unspaced(character);
    if ((is_gap || is_word) && !after_gap_) emit(kGap);
    if (!is_gap) emit(character);
    const bool ends_word = !is_gap && (is_word || elisions_.read(character));
    if (ends_word) emit(kGap);
    after_gap_ = is_gap || ends_word;
    if (after_gap_) elisions_.reset();
  }

 private:
  text::ElisionReader elisions_;
  text::CharacterReader characters_;
  bool after_gap_ = true;
};

// A state of each automaton: that of the phrases which keep their case, and that of those which take any.
struct PhraseNodes {
  int exact = Hotwords::kStart;
  int folded = Hotwords::kStart;
};

struct PhraseState {
  double rewards = 0;        // of the phrases that are complete
  double ending_reward = 0;  // of those that the ending follows, which is paid if the word ends with it
  PhraseNodes nodes;
  int ending = kNone;         // in text::Endings
  bool was_rewarded = false;  // by the last character
  PhraseReader reader;
};

class Phrases {
 public:
  Phrases() = default;
  // Of two phrases that match the same text, the one that keeps its case counts, or else the later.
  Phrases(const std::vector<Phrase>& phrases, const text::Vocabulary& vocabulary);

  // The phrase in the vocabulary's characters, in each form that has a word and that some tokens could match.
  // Its punctuation need not be written.
  static std::vector<std::string> written_forms(std::string_view typed, const text::Vocabulary& vocabulary);

  bool empty() const { return exact_.empty() && folded_.empty(); }

  // About the most that a character adds to the rewards and the partial-match bonus together.
  double max_gain() const { return std::max(exact_.max_gain(), folded_.max_gain()); }

  PhraseState start() const {
    PhraseState state;
    state.nodes = next({}, PhraseReader::kGap);
    return state;
  }

  void add_byte(PhraseState& state, char byte) const {
    state.reader.read(byte, [&](int character) { add_character(state, character); });
  }

  // Whether the text is within a word that no phrase can match. Letters of ASCII then change no score.
  static bool is_idle(const PhraseState& state) {
    return state.nodes.exact == Hotwords::kStart && state.nodes.folded == Hotwords::kStart &&
           state.ending == kNone;
  }

  double partial_bonus(const PhraseState& state) const {
    return std::max({exact_.partial_bonus(state.nodes.exact), folded_.partial_bonus(state.nodes.folded),
                     state.ending_reward});
  }

  // Whether the last word, ended or not, is part of a match that earns or may earn something.
  bool favours(const PhraseState& state) const { return state.was_rewarded || partial_bonus(state) > 0; }

 private:
  PhraseNodes next(PhraseNodes nodes, int character) const {
    if (!exact_.empty()) nodes.exact = exact_.next(nodes.exact, character);
    if (!folded_.empty()) nodes.folded = folded_.next(nodes.folded, text::fold(character));
    return nodes;
  }

  double reward(PhraseNodes nodes) const {
    const double exact = exact_.reward(nodes.exact);
    return exact != 0 ? exact : folded_.reward(nodes.folded);
  }

  void add_character(PhraseState& state, int character) const {
    if (text::is_ascii_letter(character) && is_idle(state)) {
      state.was_rewarded = false;
      return;
    }
    // No ending begins with any other character of ASCII.
    const bool may_be_ending = state.ending != kNone || character == '\'' || character >= 0x80;
    const double ending_reward = may_be_ending ? follow_ending(state, character) : 0;
    state.nodes = next(state.nodes, character);
    const double own_reward = reward(state.nodes);
    const double paid = own_reward != 0 ? own_reward : ending_reward;
    state.rewards += paid;
    state.was_rewarded = paid > 0;
  }

  // Returns the ending's reward if this character is the gap after it.
  double follow_ending(PhraseState& state, int character) const;

  Hotwords exact_;
  Hotwords folded_;
};

}  // namespace rnnt::decode
