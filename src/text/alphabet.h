// The characters that a vocabulary's tokens have, and the nearest that it can write for any other.
#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/edge_table.h"
#include "text/letter_case.h"

namespace rnnt::text {

class Alphabet {
 public:
  // Takes what one token writes. Parts of characters are passed over.
  void add(std::string_view spelling);
  // Byte tokens can write every character, though a model that wrote one often would have a token for it.
  void add_all_bytes() { has_bytes_ = true; }

  bool has(int character) const {
    return character < 0x80 ? ascii_[character] : others_.find(0, character) != kNone;
  }
  bool has_bytes() const { return has_bytes_; }

  // That of nearly all tokens with letters, or else kMixed.
  Case letter_case() const { return cases_.usual(); }

  // The character, or its equivalent in another Unicode form or case, or as a plainer quotation mark or dash.
  // An invisible character's is empty.
  std::optional<std::u32string> equivalent(int character) const;

  // NFC, but with those of these characters that NFC takes apart, such as Bengali's U+09DF.
  std::u32string composed(std::u32string_view text) const;

  // `text` in this case and these characters, as far as they have equivalents, with single spaces.
  std::string normalized(std::string_view text) const;

  // What else a model may write for `text`: its accents as typed, and small letters that capitals conceal.
  std::vector<std::string> other_forms(std::string_view text) const;

 private:
  bool has_all(std::u32string_view characters) const;
  std::string in_own_characters(std::u32string_view text) const;

  std::bitset<0x80> ascii_ = std::bitset<0x80>().set(' ');
  EdgeTable others_;
  EdgeTable by_parts_;  // the characters that NFC replaces, by its one or two
  bool has_bytes_ = false;
  CaseCount cases_;
};

}  // namespace rnnt::text
