#include "decode/scoring/text_scorer.h"

#include <algorithm>
#include <functional>

namespace rnnt::decode {
namespace {

uint64_t hashed_text(uint64_t hash, bool in_word, std::string_view bytes) {
  for (const char byte : bytes) {
    if (in_word || byte != ' ') hash = hashed(hash, static_cast<unsigned char>(byte));
    in_word = byte != ' ';
  }
  return hash;
}

}  // namespace

TextStates::TextStates(const TextScorer& scorer)
    : scorer_(scorer),
      has_token_scorer_(scorer.of_tokens->has_bonuses()),
      has_only_words_(!has_token_scorer_ && scorer.phrases.empty()),
      sees_tokens_(has_token_scorer_ || scorer.words.sees_tokens()),
      token_state_words_(scorer.of_tokens->state_words()) {}

int TextStates::allocate() {
  if (unused_.empty()) {
    states_.emplace_back();
    token_states_.resize(states_.size() * token_state_words_);
    unused_.reserve(states_.capacity());  // so that release() cannot fail
    return static_cast<int>(states_.size()) - 1;
  }
  const int state = unused_.back();
  unused_.pop_back();
  return state;
}

int TextStates::start() {
  const int state = allocate();
  states_[state] = {0, 0, false, scorer_.phrases.start(), {}, scorer_.words.start()};
  std::fill_n(token_state(state), token_state_words_, 0);
  scorer_.of_tokens->start(token_state(state));
  return state;
}

int TextStates::extend(int state, int token, bool joins) {
  const int next = allocate();
  State& extended = states_[next];
  const State& before = states_[state];
  const text::Vocabulary& vocabulary = *scorer_.vocabulary;
  const WordModel& words = scorer_.words;
  extended.identity = identity_after(state, token);
  extended.word = before.word;
  extended.in_word = before.in_word;
  // The parts that the scorer lacks never change.
  if (words.present()) extended.words = before.words;
  if (!scorer_.phrases.empty()) extended.phrases = before.phrases;
  if (has_token_scorer_) extended.of_tokens = before.of_tokens;
  if (joins && words.has_lexicon()) WordModel::note_join(extended.words);
  add_bytes(extended, vocabulary.spelling(token));
  if (vocabulary.ends_unspaced(token)) extended.word = 0;
  const bool is_hotword = !scorer_.phrases.empty() && scorer_.phrases.favours(extended.phrases);
  if (words.sees_tokens()) words.add_token(extended.words, token, vocabulary, is_hotword);
  if (words.present()) words.update_total(extended.words, is_hotword);
  if (has_token_scorer_)
    scorer_.of_tokens->extend(extended.of_tokens, token_state(state), token, token_state(next));
  return next;
}

void TextStates::add_bytes(State& state, std::string_view bytes) const {
  const Phrases& phrases = scorer_.phrases;
  const WordModel& words = scorer_.words;
  const bool reads_words = words.present() && !words.sees_tokens();
  const auto is_hotword = [&] { return !phrases.empty() && phrases.favours(state.phrases); };
  for (const char byte : bytes) {
    const bool ends_word = byte == ' ';
    if (ends_word && !state.in_word) continue;
    state.in_word = !ends_word;
    state.word = ends_word ? 0 : hashed(state.word, static_cast<unsigned char>(byte));
    if (reads_words && !ends_word) words.add_byte(state.words, byte, is_hotword);
    if (!phrases.empty()) phrases.add_byte(state.phrases, byte);
    if (reads_words && ends_word) words.add_space(state.words, is_hotword());
  }
}

void TextStates::finish(int state) {
  State& ended = states_[state];
  ended.identity = identity_once_ended(state);
  add_bytes(ended, " ");
  ended.phrases.nodes = {};
  scorer_.words.end_text(ended.words);
  scorer_.of_tokens->finish(ended.of_tokens, token_state(state));
}

uint64_t TextStates::identity_after(int state, int token) const {
  const State& own = states_[state];
  if (sees_tokens_) return hashed(own.identity, token);
  return hashed_text(own.identity, own.in_word, scorer_.vocabulary->spelling(token));
}

uint64_t TextStates::identity_once_ended(int state) const {
  const State& own = states_[state];
  return sees_tokens_ ? own.identity : hashed_text(own.identity, own.in_word, " ");
}

uint64_t TextStates::recombination_key(int state) const {
  const State& own = states_[state];
  if (has_token_scorer_) return own.identity;  // The caller's model may remember anything.
  const PhraseState& phrases = own.phrases;
  uint64_t hash = hashed(own.word, static_cast<uint64_t>(phrases.nodes.folded) << 32 | phrases.nodes.exact);
  if (phrases.ending != kNone) hash = hashed(hash, std::hash<double>{}(phrases.ending_reward));
  own.words.for_each_segmentation([&](const Segmentation& each) {
    hash = hashed(hash, static_cast<uint64_t>(each.word.joins) << 32 | static_cast<uint32_t>(each.word.node));
    for (uint32_t i = 0; i < each.context.length; ++i) hash = hashed(hash, each.context.words[i]);
  });
  return hash;
}

// Even in silence a transducer's labels score only a little below its blank, and once a word has begun the
// predictor supplies the rest. So a hotword may begin only with a label that is close to the blank.
bool TextStates::invents_hotword(int state, int next, double label_score, double blank_score) const {
  constexpr double kMarginBelowBlank = 2;
  if (label_score >= blank_score - kMarginBelowBlank) return false;
  const PhraseState& before = states_[state].phrases;
  const PhraseState& after = states_[next].phrases;
  const Phrases& phrases = scorer_.phrases;
  return phrases.partial_bonus(before) <= 0 &&
         (after.rewards > before.rewards || phrases.partial_bonus(after) > 0);
}

bool TextStates::may_end(int state) const {
  PhraseState ended = states_[state].phrases;
  scorer_.phrases.add_byte(ended, ' ');
  return scorer_.words.may_end_word(states_[state].words, scorer_.phrases.favours(ended));
}

}  // namespace rnnt::decode
