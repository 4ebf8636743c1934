// What each class of a model writes, and the way back from text to classes.
//
// Every style of token is reduced to a spelling: plain bytes, with a space wherever a word ends. A text is
// its tokens' spellings, one after another, with one space between words and none at its ends.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/edge_table.h"
#include "text/alphabet.h"
#include "text/words.h"

namespace rnnt::text {

struct Written {
  std::string text;
  std::vector<int> places;          // for each byte of the text, the index of the token that wrote it
  std::vector<WordBytes> words;     // characters that share a token share a word
  bool last_word_may_grow = false;  // if more tokens follow
};

class Vocabulary {
 public:
  // The arguments of rnnt_vocabulary_create, checked.
  Vocabulary(const std::vector<std::string_view>& tokens, const int32_t* special, int blank, int style);

  int size() const { return static_cast<int>(spellings_.size()); }
  int blank() const { return blank_; }
  std::string_view name(int token) const { return names_[token]; }
  std::string_view spelling(int token) const { return spellings_[token]; }

  // Whether the token writes only punctuation, with or without spaces. A part of a character is no mark.
  bool is_mark(int token) const { return is_mark_[token]; }

  // Whether the token can be a word's first sound. Among characters any can, since a space is a token apart,
  // and so can a piece of a script without spaces.
  bool can_begin_word(int token) const { return can_begin_word_[token]; }

  // Whether its last character is of a script without spaces, and so may end a word.
  bool ends_unspaced(int token) const { return ends_unspaced_[token]; }

  // The token that must be written between two words, or kNone if the tokens themselves mark a word's start.
  int word_separator() const;

  bool writes_spaces() const { return writes_spaces_; }
  bool has_only_words() const { return !continues_words_; }

  const Alphabet& alphabet() const { return alphabet_; }

  // Whether a hotword or a lexicon's word stands for itself in every case: it has one, and the tokens have
  // both.
  bool takes_any_case(std::string_view word) const {
    const Case own = alphabet_.letter_case() == Case::kMixed ? case_of(word) : Case::kCaseless;
    return own == Case::kSmall || own == Case::kCapitals;
  }

  // A hotword or a lexicon's word, normalised.
  std::string listed_form(std::string_view typed) const;

  Written write(const std::vector<int32_t>& tokens) const;

  // The fewest tokens that write `text`, if any do.
  std::optional<std::vector<int32_t>> spell(std::string_view text) const;

 private:
  void index(int token);

  int blank_;
  bool marks_first_word_;  // word pieces mark the start of a text's first word; characters do not
  std::vector<std::string> names_;
  std::vector<std::string> spellings_;
  std::vector<bool> is_mark_;
  std::vector<bool> can_begin_word_;
  std::vector<bool> ends_unspaced_;
  std::vector<bool> is_byte_;
  bool continues_words_ = false;  // whether any token adds to the word before it
  bool writes_spaces_ = false;
  Alphabet alphabet_;
  // A trie of the spellings' bytes.
  EdgeTable edges_;
  std::vector<int> token_at_{kNone};
};

}  // namespace rnnt::text
