#include "align/sounds.h"

#include "text/marks.h"

namespace rnnt::align {

Sounds sounds_of_labels(int classes, int blank, int space) {
  Sounds sounds{std::vector<Sound>(classes), blank, space};
  for (int v = 0; v < classes; ++v) {
    if (!sounds.is_quiet(v)) sounds.list[v] = {std::u32string(1, v), 1, space == kNone};
  }
  return sounds;
}

std::string key_of(std::string_view text, const text::Vocabulary& vocabulary) {
  if (vocabulary.has_only_words()) return std::string(text);
  std::string key;
  text::for_each_character(text, [&](int character, std::string_view bytes) {
    if (text::is_stray_byte(character)) {
      key += bytes;
    } else if (text::is_among(U" -‐‑", character)) {
      if (key.empty() || key.back() != ' ') key += ' ';
    } else if (!text::is_silent(text::kind_of(character))) {
      // Models that mix characters with pieces may put a space before either.
      if (key == " " && text::is_unspaced(character)) key.clear();
      key += text::to_utf8(text::fold(character));
    }
  });
  return key;
}

int letters_in(std::string_view key) {
  int letters = 0;
  text::for_each_character(key, [&](int character, std::string_view /*bytes*/) {
    letters += character == ' ' ? 0 : text::is_ideograph(character) ? 3 : 1;
  });
  return letters;
}

int SpeltSounds::add(std::string_view key) {
  int node = 0;
  for (const char byte : key) {
    const int fresh = static_cast<int>(sound_at_.size());
    node = edges_.find_or_add(node, static_cast<unsigned char>(byte), fresh);
    if (node == fresh) sound_at_.push_back(kNone);
  }
  if (sound_at_[node] != kNone) return sound_at_[node];
  Sound sound{{}, letters_in(key), key[0] == ' ' || text::is_unspaced(text::first_character(key).code)};
  for (const char byte : key) {
    if (byte != ' ') sound.symbols += static_cast<unsigned char>(byte);
  }
  if (key == " ") sounds_.space = sounds_.count();
  sounds_.list.push_back(std::move(sound));
  return sound_at_[node] = sounds_.count() - 1;
}

int SpeltSounds::add_unspelt() {
  constexpr char32_t kNoByte = 256;
  sounds_.list.push_back({{kNoByte}, 1, false});
  return sounds_.count() - 1;
}

}  // namespace rnnt::align
