// Where greedy search heard speech. A beam follows this map, and chooses only the words.
//
// A sound is any token but a mark. Each word of a beam's text claims a sound of the map, near it and in
// order. So the text has no words where greedy search has none. And where greedy search begins a word that
// the text has not claimed, the text must write a sound.
#pragma once

#include <cstdlib>
#include <deque>

#include "decode/transducer/prefix.h"

namespace rnnt::decode::transducer {

class SpeechMap {
 public:
  // A beam's sound may come so many frames before or after one of greedy search.
  static constexpr int kNearFrames = 2;

  struct Sound {
    int frame;
    std::shared_ptr<const Prefix> word_state;  // the predictor's state that chose it, if it begins a word
  };

  void add(Sound sound) { sounds_.push_back(std::move(sound)); }

  // No sound will be added before `frame`.
  void complete_before(int frame) { complete_before_ = frame; }
  bool is_complete_through(int frame) const { return frame < complete_before_; }

  // No question will be about an earlier frame.
  void advance_to(int frame) {
    for (; !sounds_.empty() && sounds_.front().frame < frame - kNearFrames; ++dropped_) sounds_.pop_front();
  }

  // Sounds are counted from the utterance's start, and a text has passed the first `claimed`. Returns that
  // count once the text has claimed the nearest sound that is left, or kNone if none is near.
  int64_t claim(int64_t claimed, int frame) const {
    int64_t nearest = kNone;
    int least = kNearFrames + 1;
    for (int64_t i = max(claimed, dropped_); i < end() && at(i).frame <= frame + least; ++i) {
      const int distance = std::abs(at(i).frame - frame);
      const bool ties_ahead = distance == least && nearest != kNone && at(i).frame > at(nearest - 1).frame;
      if (distance >= least && !ties_ahead) continue;
      nearest = i + 1;
      least = distance;
    }
    return nearest;
  }

  // The first unclaimed word that begins at `frame` or later. Null if none is known.
  const Sound* next_word(int64_t claimed, int frame) const {
    for (int64_t i = max(claimed, dropped_); i < end(); ++i) {
      if (at(i).frame >= frame && at(i).word_state) return &at(i);
    }
    return nullptr;
  }

 private:
  int64_t end() const { return dropped_ + static_cast<int64_t>(sounds_.size()); }
  const Sound& at(int64_t index) const { return sounds_[index - dropped_]; }

  std::deque<Sound> sounds_;
  int64_t dropped_ = 0;
  int complete_before_ = 0;
};

}  // namespace rnnt::decode::transducer
