#include "decode/search/timed_words.h"

#include <algorithm>

#include "text/marks.h"

namespace rnnt::decode {
namespace {

TimedWord timed_word(const text::Written& written, text::WordBytes bytes,
                     const std::vector<TimedToken>& tokens) {
  const std::string_view word = bytes.in(written.text);
  const std::string_view sound = text::trim_marks(word);
  const std::string_view timed = sound.empty() ? word : sound;
  const size_t begin = timed.data() - written.text.data();
  const TimedToken& first = tokens[written.places[begin]];
  const bool is_joined = bytes.begin > 0 && written.text[bytes.begin - 1] != ' ';
  TimedWord result{std::string(word), first.start, first.end, first.confidence, !sound.empty(), is_joined};
  for (int place = written.places[begin]; place <= written.places[begin + timed.size() - 1]; ++place) {
    result.end = max(result.end, tokens[place].end);
    result.confidence = min(result.confidence, tokens[place].confidence);
  }
  return result;
}

// Moves the words without sound beside those with. Returns the first word that waits for a later sound.
size_t place_marks(std::vector<TimedWord>& words) {
  size_t waiting = 0;
  const TimedWord* last_sound = nullptr;
  for (size_t i = 0; i < words.size(); ++i) {
    TimedWord& word = words[i];
    if (word.has_sound) {
      for (; waiting < i; ++waiting) words[waiting].start = words[waiting].end = word.start;
      last_sound = &word;
      waiting = i + 1;
    } else if (last_sound != nullptr) {
      // A transducer may write the mark, and the next word, before the last sound has ended.
      word.start = word.end = min(word.start, last_sound->end);
      if (waiting == i && !text::opens(word.text, words[i - 1].text)) waiting = i + 1;
    }
  }
  return waiting;
}

}  // namespace

std::vector<TimedWord> timed_words(const text::Vocabulary& vocabulary, const std::vector<TimedToken>& tokens,
                                   PathEnd path_end) {
  std::vector<int32_t> classes(tokens.size());
  std::transform(tokens.begin(), tokens.end(), classes.begin(),
                 [](const TimedToken& timed) { return timed.token; });
  text::Written written = vocabulary.write(classes);
  if (path_end != PathEnd::kFinal && written.last_word_may_grow) written.words.pop_back();
  while (path_end == PathEnd::kLastTokenGrows && !written.words.empty() &&
         written.places[written.words.back().end - 1] == static_cast<int>(tokens.size()) - 1) {
    written.words.pop_back();
  }

  std::vector<TimedWord> words;
  words.reserve(written.words.size());
  for (const text::WordBytes bytes : written.words) words.push_back(timed_word(written, bytes, tokens));
  const size_t placed = place_marks(words);
  if (path_end != PathEnd::kFinal) words.resize(placed);
  return words;
}

}  // namespace rnnt::decode
