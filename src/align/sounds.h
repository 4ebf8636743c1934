// The classes that alignment tells apart. Case and punctuation cannot be heard, so tokens that differ only in
// those are one sound, and a mark alone is a blank.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/vocabulary.h"

namespace rnnt::align {

struct Sound {
  std::u32string symbols;  // what anchors match, without spaces: bytes, or a label
  int letters = 0;         // how long it takes to say
  bool starts_word = false;
};

struct Sounds {
  std::vector<Sound> list;
  int blank = 0;
  int space = kNone;

  int count() const { return static_cast<int>(list.size()); }
  bool is_quiet(int sound) const { return sound == blank || sound == space; }

  // The classes that a graph has besides. Only the first three may follow themselves, as the blank may.
  int quiet() const { return count(); }
  int filler() const { return count() + 1; }
  int aside() const { return count() + 2; }
  int wildcard() const { return count() + 3; }
  int all() const { return count() + 4; }
};

// Each label is its own sound.
Sounds sounds_of_labels(int classes, int blank, int space);

// A text in small letters, without marks. A hyphen is a space. Whole-word tokens, such as phonemes, stay as
// they are.
std::string key_of(std::string_view text, const text::Vocabulary& vocabulary);

// An ideograph takes as long as three letters.
int letters_in(std::string_view key);

// Sounds, with a trie of their keys.
class SpeltSounds {
 public:
  SpeltSounds() : sounds_{{Sound{}}} {}

  // The key's sound, which may be new. An empty key is the blank.
  int add(std::string_view key);
  // One that no text has.
  int add_unspelt();

  const Sounds& sounds() const { return sounds_; }

  // Calls visit(sound, its bytes) for each key that `text` begins with.
  template <class Visit>
  void for_each_prefix(std::string_view text, const Visit& visit) const {
    int node = 0;
    for (size_t at = 0; at < text.size(); ++at) {
      node = edges_.find(node, static_cast<unsigned char>(text[at]));
      if (node == kNone) return;
      if (sound_at_[node] != kNone) visit(sound_at_[node], at + 1);
    }
  }

 private:
  Sounds sounds_;
  EdgeTable edges_;
  std::vector<int> sound_at_{0};
};

}  // namespace rnnt::align
