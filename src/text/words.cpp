#include "text/words.h"

#include "text/characters.h"
#include "text/unicode.h"

namespace rnnt::text {

bool is_ideograph(int character) {
  const auto within = [=](int first, int last) { return character >= first && character <= last; };
  return within(0x3005, 0x3007) || within(0x3400, 0x9fff) || within(0xf900, 0xfaff) ||
         within(0x20000, 0x3ffff);
}

bool is_in_unspaced_block(int character) {
  const auto within = [=](int first, int last) { return character >= first && character <= last; };
  return within(0x0e00, 0x109f) ||                            // Thai, Lao, Tibetan and Myanmar
         within(0x1780, 0x17ff) || within(0x1950, 0x19ff) ||  // Khmer, Tai Le and New Tai Lue
         within(0x1a20, 0x1aaf) || within(0x1b00, 0x1b7f) ||  // Tai Tham and Balinese
         within(0x3040, 0x312f) || within(0x31a0, 0x31ff) ||  // kana and Bopomofo
         within(0xa000, 0xa4cf) || within(0xa980, 0xa9ff) ||  // Yi, Javanese and more Myanmar
         within(0xaa60, 0xaadf) || within(0xff66, 0xff9f) ||  // more Myanmar, Tai Viet and narrow kana
         is_ideograph(character);
}

void cut_into_words(std::string_view text, WordBytes run, std::vector<WordBytes>& words) {
  // In Myanmar, Khmer and Tai Tham, these put the next consonant below the one before.
  constexpr std::u32string_view kStackers = U"\u1039\u17d2\u1a60";
  constexpr size_t kNoBracket = std::string_view::npos;
  words.push_back(run);
  if (is_ascii(run.in(text))) return;
  int sound_before = 0;
  bool is_stacked = false;
  size_t bracket = kNoBracket;  // one that has opened since that sound, and so belongs with the next
  for_each_character(run.in(text), [&](int character, std::string_view bytes) {
    const Kind kind = kind_of(character);
    const size_t place = bytes.data() - text.data();
    if (kind == kOpeningMark && bracket == kNoBracket) bracket = place;
    // A stray byte may be the start of a mark, whose other bytes are yet to come.
    if (!is_silent(kind) && !is_combining(kind) && !is_stray_byte(character)) {
      if (sound_before != 0 && !is_stacked && (is_unspaced(sound_before) || is_unspaced(character))) {
        words.back().end = bracket != kNoBracket ? bracket : place;
        words.push_back({words.back().end, run.end});
      }
      sound_before = character;
      bracket = kNoBracket;
    }
    is_stacked = is_among(kStackers, character);
  });
}

std::vector<WordBytes> find_words(std::string_view text) {
  std::vector<WordBytes> words;
  size_t begin = 0;
  for_each_character(text, [&](int character, std::string_view bytes) {
    if (kind_of(character) != kSpace) return;
    const size_t end = bytes.data() - text.data();
    if (end > begin) cut_into_words(text, {begin, end}, words);
    begin = end + bytes.size();
  });
  if (text.size() > begin) cut_into_words(text, {begin, text.size()}, words);
  return words;
}

}  // namespace rnnt::text
