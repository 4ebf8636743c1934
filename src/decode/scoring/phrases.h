// Hotwords as text. They are matched as characters, with a gap before and after each, so only as whole words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "decode/scoring/hotwords.h"
#include "text/characters.h"
#include "text/vocabulary.h"

namespace rnnt::decode {

struct Phrase {
  std::string_view text;
  double weight;
};

// Turns bytes into what the automaton sees: characters, with one gap between words.
class PhraseReader {
 public:
  static constexpr int kGap = ' ';

  template <class Emit>
  void read(char byte, const Emit& emit) {
    const int character = characters_.read(byte);
    if (character == text::CharacterReader::kIncomplete) return;
    const bool is_gap = text::is_space(byte) || text::is_punctuation(character);
    const bool is_word = text::is_unspaced(character);
    if ((is_gap || is_word) && !after_gap_) emit(kGap);
    if (!is_gap) emit(character);
    if (is_word) emit(kGap);
    after_gap_ = is_gap || is_word;
  }

 private:
  text::CharacterReader characters_;
  bool after_gap_ = true;
};

struct PhraseState {
  double rewards = 0;  // of the phrases that are complete
  int node = Hotwords::kStart;
  PhraseReader reader;
};

class Phrases {
 public:
  Phrases() = default;
  // Of two phrases that match the same text, the later counts.
  explicit Phrases(const std::vector<Phrase>& phrases);

  // Whether the phrase has a word, and some tokens could match it. Its punctuation need not be written.
  static bool can_be_written(std::string_view phrase, const text::Vocabulary& vocabulary);

  bool empty() const { return automaton_.empty(); }

  // No character adds more to the rewards and the partial-match bonus together.
  double max_gain() const { return automaton_.max_gain(); }

  PhraseState start() const { return {0, automaton_.next(Hotwords::kStart, PhraseReader::kGap), {}}; }

  void add_byte(PhraseState& state, char byte) const {
    state.reader.read(byte, [&](int character) {
      state.node = automaton_.next(state.node, character);
      state.rewards += automaton_.reward(state.node);
    });
  }

  double partial_bonus(const PhraseState& state) const { return automaton_.partial_bonus(state.node); }

  // Whether the last word, ended or not, is part of a match that earns or may earn something.
  bool favours(const PhraseState& state) const {
    return partial_bonus(state) > 0 || automaton_.reward(state.node) > 0;
  }

 private:
  Hotwords automaton_;
};

}  // namespace rnnt::decode
