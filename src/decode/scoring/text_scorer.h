// What a search adds to the acoustic score of a text: a word model, and hotwords as phrases. A Scorer of
// tokens may run beside them. A TextScorer never changes, so searches and threads share one.
//
// A search keeps what the scorer knows of each text in a TextStates:
//
//   TextStates states(scorer);
//   int state = states.start();
//   int next = states.extend(state, token);  // for each token; release() those that are dropped
//   states.finish(next);
#pragma once

#include <memory>
#include <vector>

#include "decode/scoring/phrases.h"
#include "decode/scoring/scorer.h"
#include "decode/scoring/word_model.h"
#include "text/vocabulary.h"

namespace rnnt::decode {

// Sequences are told apart by a hash of 64 bits, which is built a value at a time.
inline uint64_t hashed(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15U + 0xd1b54a32d192ed03U;
  return hash ^ hash >> 32;
}

struct TextScorer {
  std::shared_ptr<const text::Vocabulary> vocabulary;
  WordModel words;
  Phrases phrases;
  std::shared_ptr<const Scorer> of_tokens;  // never null

  bool reads_text() const { return words.present() || !phrases.empty(); }
  bool has_bonuses() const { return reads_text() || of_tokens->has_bonuses(); }

  // Whether any text can hold a partial-match bonus.
  bool has_partial_bonus() const { return !phrases.empty() || of_tokens->has_partial_bonus(); }

  // The margin to use in place of `asked`. However large its weight, a hotword is written only by classes
  // that are near the best of their row.
  double class_margin(double asked) const {
    constexpr double kHotwordMargin = 6;
    return phrases.empty() ? asked : min(asked, kHotwordMargin);
  }

  // `lowest` is the row's best score less a class_margin(). So no hotword can pay for leaving out a token
  // that was plainly said. A closed lexicon may forbid every likely class, though, and some text must go on.
  bool allows_blank(double score, double lowest) const { return score >= lowest || words.is_closed(); }

  // No token adds more to a bonus. What words and phrases may add has no useful bound.
  double max_gain() const { return reads_text() ? kInfinity : of_tokens->max_gain(); }

  // About the most that this token adds to a bonus. A heuristic, which saves scoring every extension.
  double expected_gain(int token) const {
    const auto bytes = static_cast<double>(vocabulary->spelling(token).size());
    return max(words.word_bonus(), 0.0) + of_tokens->max_gain() + phrases.max_gain() * bytes;
  }
};

// What a text has earned so far.
struct TextBonus {
  double language = 0;
  double rewards = 0;        // of the hotwords that are complete
  double partial_bonus = 0;  // of those that have only begun

  double hotwords() const { return rewards + partial_bonus; }
  double total() const { return language + rewards + partial_bonus; }
  ScorePair scores() const { return {total(), language + rewards}; }
};

// States are named by an int, and each belongs to one hypothesis.
class TextStates {
 public:
  // The scorer must outlive this.
  explicit TextStates(const TextScorer& scorer);

  const TextScorer& scorer() const { return scorer_; }

  int start();
  // `joins`: the acoustic model heard a word end before this token, which goes on with that word.
  int extend(int state, int token, bool joins = false);
  void release(int state) { unused_.push_back(state); }

  // Ends the last word and the text, and takes back the partial-match bonus. No token may follow.
  void finish(int state);

  TextBonus bonus(int state) const {
    const State& own = states_[state];
    if (has_only_words_) return {own.words.total, 0, 0};
    return {own.words.total + own.of_tokens.language, own.phrases.rewards + own.of_tokens.rewards,
            scorer_.phrases.partial_bonus(own.phrases) + (own.of_tokens.hotwords - own.of_tokens.rewards)};
  }

  // At least the total bonus that extend() would give, and often just that, without making a state.
  double most_after(int state, int token) const {
    const State& own = states_[state];
    if (has_token_scorer_ || !Phrases::is_idle(own.phrases)) return kInfinity;
    return scorer_.words.most_after(own.words, scorer_.vocabulary->spelling(token)) + own.phrases.rewards;
  }

  // A hash of the text, and of whether its last word has ended. With a Scorer or a model of tokens, of the
  // tokens.
  uint64_t identity(int state) const { return states_[state].identity; }
  uint64_t identity_after(int state, int token) const;
  uint64_t identity_once_ended(int state) const;

  // Equal for texts to which the scorer will add the same, whatever follows: a hash of the unfinished word,
  // the hotword automaton's state and the n-gram context.
  uint64_t recombination_key(int state) const;

  // Whether a transducer's label, which led from `state` to `next`, begins a hotword where nothing was said.
  bool invents_hotword(int state, int next, double label_score, double blank_score) const;

  // Whether a token of this log-probability gets past a closed lexicon by an ending that was not said.
  bool invents_ending(int next, double token_score) const {
    constexpr double kLowestScore = -5;
    const PartialWord& word = states_[next].words.first.word;
    return scorer_.words.is_closed() && token_score < kLowestScore && word.node == kNone &&
           word.ending != kNone;
  }

  // Whether the lexicon is closed, and allows the text to end here. A search always keeps the best such text.
  bool can_end_in_closed_lexicon(int state) const { return scorer_.words.is_closed() && may_end(state); }

 private:
  struct State {
    uint64_t identity = 0;
    uint64_t word = 0;  // the hash of the word that has not ended
    bool in_word = false;
    PhraseState phrases;
    Bonus of_tokens;
    WordState words;
  };

  int allocate();
  bool may_end(int state) const;
  void add_bytes(State& state, std::string_view bytes) const;
  uint64_t* token_state(int state) { return token_states_.data() + state * token_state_words_; }

  const TextScorer& scorer_;
  bool has_token_scorer_;
  bool has_only_words_;
  bool sees_tokens_;
  size_t token_state_words_;
  std::vector<State> states_;
  std::vector<uint64_t> token_states_;
  std::vector<int> unused_;
};

}  // namespace rnnt::decode
