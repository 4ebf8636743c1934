#include "decode/search/settled_words.h"

#include <algorithm>

namespace rnnt::decode {

void SettledWords::update(const text::Vocabulary& vocabulary, const LivePaths& live) {
  std::vector<TimedWord> common = unsettled_words(vocabulary, *live.traceback, live.paths[0]);
  for (size_t i = 1; i < live.paths.size() && !common.empty(); ++i) {
    const std::vector<TimedWord> own = unsettled_words(vocabulary, *live.traceback, live.paths[i]);
    common.erase(std::mismatch(common.begin(), common.end(), own.begin(), own.end()).first, common.end());
  }
  for (TimedWord& word : common) settle(std::move(word));
}

std::vector<TimedWord> SettledWords::unsettled_words(const text::Vocabulary& vocabulary,
                                                     const Traceback& traceback, const LivePath& path) const {
  std::vector<TimedToken> tokens;
  if (path.last) tokens.push_back(*path.last);
  for (int node = path.node; node != Traceback::kEmpty && traceback.last(node).start >= first_frame_;
       node = traceback.parent(node)) {
    tokens.push_back(traceback.last(node));
  }
  std::reverse(tokens.begin(), tokens.end());
  std::vector<TimedWord> words =
      timed_words(vocabulary, tokens, path.last_may_grow ? PathEnd::kLastTokenGrows : PathEnd::kMoreTokens);

  const auto is_anchor = [&](const TimedWord& word) { return word.has_sound && word.start >= anchor_frame_; };
  const size_t anchor =
      anchor_frame_ == kNone ? 0 : std::find_if(words.begin(), words.end(), is_anchor) - words.begin();
  const size_t settled = min(anchor + words_.size() - anchor_, words.size());
  words.erase(words.begin(), words.begin() + static_cast<ptrdiff_t>(settled));
  return words;
}

void SettledWords::settle(TimedWord word) {
  words_.push_back(std::move(word));
  if (!words_.back().has_sound || words_.back().start == anchor_frame_) return;
  first_frame_ = anchor_frame_;
  anchor_ = words_.size() - 1;
  anchor_frame_ = words_.back().start;
}

}  // namespace rnnt::decode
