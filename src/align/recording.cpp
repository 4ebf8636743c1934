#include "align/recording.h"

#include <algorithm>
#include <cmath>

#include "text/characters.h"

namespace rnnt::align {
namespace {

constexpr float kUnheard = -12;

}  // namespace

CtcRecording::CtcRecording(const decode::Frames& rows, int frames, const decode::RowFormat& format,
                           std::vector<int> sound_of_class, int sounds)
    : rows_(rows),
      frames_(frames),
      reader_(format),
      sound_of_class_(std::move(sound_of_class)),
      sounds_(sounds),
      row_(sound_of_class_.size() + cpu::kLaneSlack) {
  for (int t = 0; t < frames && reader_.may_be_probabilities(); ++t) reader_.read(rows_, 0, t, row_.data());
}

bool CtcRecording::read(int frame, double* scores) {
  if (!reader_.read(rows_, 0, frame, row_.data())) return false;
  std::fill_n(scores, sounds_, -kInfinity);
  for (size_t v = 0; v < sound_of_class_.size(); ++v)
    scores[sound_of_class_[v]] = max(scores[sound_of_class_[v]], row_[v]);
  return true;
}

RecognisedRecording::RecognisedRecording(const std::vector<decode::TimedToken>& tokens, int frames,
                                         const text::Vocabulary& vocabulary, SpeltSounds& sounds)
    : sounds_(sounds.sounds()) {
  // A doubtful token may have been any of a few others. A digit or a symbol may be typed as a word.
  constexpr float kRivals = 8;
  constexpr float kLeastConfidence = 0.2F;
  constexpr int kLettersOfNumeral = 8;
  constexpr float kLetterOfNumeral = -1;

  const int unspelt = sounds.add_unspelt();
  std::vector<int32_t> classes(tokens.size());
  std::transform(tokens.begin(), tokens.end(), classes.begin(), [](const auto& own) { return own.token; });
  const text::Written written = vocabulary.write(classes);
  int covered = 0;
  text::for_each_character(written.text, [&](int character, std::string_view bytes) {
    const std::string key = key_of(bytes, vocabulary);
    if (key.empty()) return;
    const decode::TimedToken& token = tokens[written.places[bytes.data() - written.text.data()]];
    const int end = min(max(token.end, token.start + 1), frames);
    add_pause(covered, token.start);
    covered = max(covered, end);
    int sound = unspelt;
    sounds.for_each_prefix(key, [&](int found, size_t /*bytes*/) { sound = found; });
    const float confidence = max(token.confidence, kLeastConfidence);
    const float of_others = max(std::log((1 - min(confidence, 1.0F)) / kRivals), kUnheard);
    frames_.push_back({sound, std::log(confidence), of_others, token.start, end});
    const bool is_numeral =
        text::kind_of(character) == text::kDigit || text::kind_of(character) == text::kSymbol;
    frames_.insert(frames_.end(), is_numeral ? kLettersOfNumeral : 1,
                   {sounds_.blank, 0, is_numeral ? kLetterOfNumeral : of_others, token.start, end});
  });
  add_pause(covered, frames);
}

void RecognisedRecording::add_pause(int from, int to) {
  for (int t = from; t < to; ++t) frames_.insert(frames_.end(), 2, {sounds_.blank, 0, kUnheard, t, t + 1});
}

bool RecognisedRecording::read(int frame, double* scores) {
  std::fill_n(scores, sounds_.count(), frames_[frame].of_others);
  scores[frames_[frame].sound] = frames_[frame].score;
  return true;
}

Span RecognisedRecording::times(const Span& span) const {
  if (!span.is_spoken()) return span;
  return {frames_[span.start].start, frames_[span.end - 1].end, span.confidence};
}

}  // namespace rnnt::align
