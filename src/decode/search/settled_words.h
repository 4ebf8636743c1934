// The words of a stream that later frames cannot change.
//
// Every later result extends a path that is live now, so those are the words that have ended, and are equal,
// on all live paths. Words are compared, and not tokens, since paths may differ in a space's frame or in a
// mark's.
#pragma once

#include "decode/search/timed_words.h"

namespace rnnt::decode {

class SettledWords {
 public:
  const std::vector<TimedWord>& words() const { return words_; }

  // Adds the words that have settled since the last call. It reads only the unsettled end of each path, of
  // which there must be at least one.
  void update(const text::Vocabulary& vocabulary, const LivePaths& live);

 private:
  std::vector<TimedWord> unsettled_words(const text::Vocabulary& vocabulary, const Traceback& traceback,
                                         const LivePath& path) const;
  void settle(TimedWord word);

  std::vector<TimedWord> words_;
  // A path is read from `first_frame_`, where a settled word starts. That may cut into the word before, so
  // the count of words is taken up at `anchor_`, a settled word that is the first to start on a later frame.
  int first_frame_ = kNone;
  size_t anchor_ = 0;
  int anchor_frame_ = kNone;
};

}  // namespace rnnt::decode
