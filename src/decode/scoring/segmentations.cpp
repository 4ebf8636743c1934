// Where a text's words end: a Viterbi search over its segmentations, from one space to the next.
#include <algorithm>

#include "decode/scoring/word_model.h"
#include "text/marks.h"
#include "text/words.h"

namespace rnnt::decode {
namespace {

constexpr size_t kMostSegmentations = 12;

// Whatever follows, both will score alike.
bool recombine(const Segmentation& a, const Segmentation& b) {
  const lm::Context& context = a.context;
  return a.word.node == b.word.node && a.word.bytes == b.word.bytes && a.word.ending == b.word.ending &&
         a.word.has_punctuation == b.word.has_punctuation && a.is_verbatim == b.is_verbatim &&
         std::equal(context.words, context.words + context.length, b.context.words,
                    b.context.words + b.context.length);
}

void offer(const Segmentation& own, std::vector<Segmentation>& kept) {
  const auto same = std::find_if(kept.begin(), kept.end(),
                                 [&](const Segmentation& other) { return recombine(own, other); });
  if (same == kept.end()) {
    kept.push_back(own);
  } else if (own.score > same->score) {
    *same = own;
  }
}

// Without spaces, one unknown word could swallow a sentence, and the model would have no say in it.
bool may_grow_unknown(const PartialWord& word, WordState::Last last, WordState::Last now) {
  constexpr int kLongestBytes = 18;
  return last == now && now != WordState::kIdeograph && word.bytes <= kLongestBytes;
}

}  // namespace

void WordModel::note_join(WordState& state) {
  const auto note = [](PartialWord& word) { word.joins += word.bytes > 0 ? 1 : 0; };
  note(state.first.word);
  for (Segmentation& other : state.others) note(other.word);
}

void WordModel::add_any_byte(WordState& state, char byte, bool is_hotword) const {
  const int character = state.reader.read(byte);
  if (character == text::CharacterReader::kIncomplete) return;
  if (units_ == ModelUnits::kCharacters) return add_unit_character(state, character, is_hotword);
  // In a closed lexicon, an apostrophe must not make a word of any two.
  const bool is_mark = text::is_mark(character) && !(is_closed() && text::is_among(U"'’", character));
  const WordState::Last now = is_mark                                               ? WordState::kMark
                              : text::is_ideograph(character)                       ? WordState::kIdeograph
                              : text::is_unspaced(character) || !ends_only_at_gaps_ ? WordState::kUnspaced
                                                                                    : WordState::kLetter;
  const bool may_break = max(now, state.last) > WordState::kLetter;
  if (text::is_combining(text::kind_of(character)) || !may_break) {
    state.first.word = followed(state.first.word, character);
    for (Segmentation& other : state.others) other.word = followed(other.word, character);
    state.last = max(state.last, WordState::kLetter);
    return;
  }
  if (has_lexicon()) {
    segment(state, character, now, is_hotword && !is_mark);
  } else if (is_mark) {
    return;
  } else {
    end_word(state.first, is_hotword);
    state.first.word = followed({}, character);
  }
  state.last = now;
}

// Takes a character before which a word may end.
void WordModel::segment(WordState& state, int character, WordState::Last now, bool is_hotword) const {
  const bool is_unspaced = now != WordState::kMark && max(now, state.last) >= WordState::kUnspaced;
  const bool is_punctuation = text::is_punctuation(character);
  std::vector<Segmentation> kept;
  const auto take = [&](Segmentation own) {
    const PartialWord before = own.word;
    own.word = followed(before, character);
    own.word.has_punctuation |= is_punctuation;
    const bool may_be_known = own.word.node != kNone || own.word.ending != kNone;
    // Apostrophes and hyphens are parts of an unknown word too, but do not begin one.
    const bool may_be_unknown = now == WordState::kMark ? !is_punctuation && before.bytes > 0
                                                        : before.bytes == 0 || !is_unspaced ||
                                                              may_grow_unknown(own.word, state.last, now);
    if (may_be_known || (may_be_unknown && !own.word.has_punctuation)) offer(own, kept);
    if (now != WordState::kMark || !(is_punctuation || before.bytes == 0)) return;
    own.word = before;
    own.is_verbatim = false;
    offer(own, kept);
  };
  state.for_each_segmentation([&](Segmentation own) {
    take(own);
    if (own.word.bytes == 0) return;
    end_word(own, is_hotword);
    own.is_verbatim = false;
    take(own);
  });

  const auto value = [&](const Segmentation& own) {
    return own.score + look_ahead(own, WordState::kLetter, true);
  };
  if (kept.size() > kMostSegmentations) {
    std::stable_sort(kept.begin(), kept.end(),
                     [&](const Segmentation& a, const Segmentation& b) { return value(a) > value(b); });
    kept.resize(kMostSegmentations);
  }
  state.first = kept[0];
  state.others.assign(kept.begin() + 1, kept.end());
}

// A word that the lexicon has just as it is written is that word, and no other segmentation counts.
void WordModel::add_space(WordState& state, bool is_hotword) const {
  state.last = state.last == WordState::kNothing ? WordState::kNothing : WordState::kGap;
  const auto end = [&](Segmentation& own) {
    const bool is_as_written = !state.others.empty() && own.is_verbatim && is_known(own.word);
    end_word(own, is_hotword);
    return std::pair(is_as_written && own.score > -kInfinity, own.score);
  };
  auto best = end(state.first);
  for (Segmentation& other : state.others) {
    if (const auto rank = end(other); rank > best) {
      best = rank;
      state.first = other;
    }
  }
  state.others.clear();
  state.first.is_verbatim = true;
}

}  // namespace rnnt::decode
