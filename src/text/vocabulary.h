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

namespace rnnt::text {

// The tokens that write one word, as indices into a sequence of tokens.
struct WordTokens {
  int first;
  int last;
};

struct Written {
  std::string text;
  std::vector<WordTokens> words;
};

class Vocabulary {
 public:
  // The arguments of rnnt_vocabulary_create, checked.
  Vocabulary(const std::vector<std::string_view>& tokens, const int32_t* special, int blank, int style);

  int size() const { return static_cast<int>(spellings_.size()); }
  int blank() const { return blank_; }
  std::string_view spelling(int token) const { return spellings_[token]; }

  // Whether the token writes only punctuation, with or without spaces. A part of a character is no mark.
  bool is_mark(int token) const { return is_mark_[token]; }

  Written write(const std::vector<int32_t>& tokens) const;

  // The fewest tokens that write `text`, if any do.
  std::optional<std::vector<int32_t>> spell(std::string_view text) const;

 private:
  void index(int token);

  int blank_;
  bool marks_first_word_;  // word pieces mark the start of a text's first word; characters do not
  std::vector<std::string> spellings_;
  std::vector<bool> is_mark_;
  // A trie of the spellings' bytes.
  EdgeTable edges_;
  std::vector<int> token_at_{kNone};
};

}  // namespace rnnt::text
