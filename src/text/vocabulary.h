// What each class of a model writes, and the way back from text to classes.
//
// Every style of token is reduced to a spelling: plain bytes, with a space wherever a word ends. A text is
// its tokens' spellings, one after another, with one space between words and none at its ends.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/edge_table.h"
#include "text/letter_case.h"

namespace rnnt::text {

// A word's bytes in a text.
struct WordBytes {
  size_t begin;
  size_t end;
};

struct Written {
  std::string text;
  std::vector<int> places;  // for each byte of the text, the index of the token that wrote it
  std::vector<WordBytes> words;
  bool last_word_may_grow = false;  // if more tokens follow
};

class Vocabulary {
 public:
  // The arguments of rnnt_vocabulary_create, checked.
  Vocabulary(const std::vector<std::string_view>& tokens, const int32_t* special, int blank, int style);

  // The arguments of rnnt_vocabulary_with_cases, checked.
  Vocabulary with_cases(LetterCases cases, std::shared_ptr<const Vocabulary> in_model_case) const;

  int size() const { return static_cast<int>(spellings_.size()); }
  int blank() const { return blank_; }
  std::string_view spelling(int token) const { return spellings_[token]; }

  // Whether the token writes only punctuation, with or without spaces. A part of a character is no mark.
  bool is_mark(int token) const { return is_mark_[token]; }

  // Whether the token can be a word's first sound. Among characters any can, since a space is a token apart,
  // and so can a piece of a script without spaces.
  bool can_begin_word(int token) const { return can_begin_word_[token]; }

  // The token that must be written between two words, or kNone if the tokens themselves mark a word's start.
  int word_separator() const;

  const LetterCases& cases() const { return cases_; }
  // That of nearly all tokens with letters, or else kMixed. kCaseless unless it was made by with_cases().
  Case letter_case() const { return letter_case_; }

  // Whether a hotword or a lexicon's word stands for itself in every case: it has one, and the tokens have
  // both.
  bool takes_any_case(std::string_view word) const {
    const Case own = letter_case_ == Case::kMixed ? cases_.case_of(word) : Case::kCaseless;
    return own == Case::kSmall || own == Case::kCapitals;
  }

  // The tokens as an n-gram model or a lexicon reads them.
  const Vocabulary& in_model_case() const { return in_model_case_ ? *in_model_case_ : *this; }

  Written write(const std::vector<int32_t>& tokens) const;

  // The fewest tokens that write `text`, if any do.
  std::optional<std::vector<int32_t>> spell(std::string_view text) const;

 private:
  void index(int token);

  int blank_;
  bool marks_first_word_;  // word pieces mark the start of a text's first word; characters do not
  std::vector<std::string> spellings_;
  std::vector<bool> is_mark_;
  std::vector<bool> can_begin_word_;
  std::vector<bool> is_byte_;
  bool continues_words_ = false;  // whether any token adds to the word before it
  LetterCases cases_;
  Case letter_case_ = Case::kCaseless;
  std::shared_ptr<const Vocabulary> in_model_case_;
  // A trie of the spellings' bytes.
  EdgeTable edges_;
  std::vector<int> token_at_{kNone};
};

}  // namespace rnnt::text
