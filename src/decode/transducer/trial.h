// Tries a second opinion, which hears a word where a hypothesis has a blank, by reading on greedily.
//
// The opinion is needless if the hypothesis is about to speak by itself. It is upheld once its tokens have
// proved likely enough. Speech gives a sure token every few frames. What a predictor makes up in silence is
// unsure, or is piled on one frame.
#pragma once

#include "decode/transducer/prefix.h"

namespace rnnt::decode::transducer {

class Trial {
 public:
  enum class Verdict { kOpen, kUpheld, kRefused };

  // The opinion's best label at `frame` is tried against `own`, whose blank ends at `blank_end`.
  Trial(LivePrefixes& prefixes, const Prefix& own, int blank_end, const Prefix& opinion, int frame);

  // Reads on as far as it can. While the verdict is open, it needs the cell of state() at frame(). `end` is
  // the number of frames, if that is known.
  Verdict read_on(int end);

  const std::shared_ptr<Prefix>& state() const { return reader().state; }
  int frame() const { return reader().frame; }

 private:
  struct Reader {
    std::shared_ptr<Prefix> state;
    int frame;
  };

  const Reader& reader() const { return waits_for_own_ ? own_ : opinion_; }
  const text::Vocabulary& vocabulary() const { return *prefixes_.states().scorer().vocabulary; }
  void follow_label(Reader& reader, const Cell& cell);

  LivePrefixes& prefixes_;
  Reader own_;
  Reader opinion_;
  int last_sound_;
  double credit_;
  int tokens_ = 0;
  bool waits_for_own_ = true;
};

}  // namespace rnnt::decode::transducer
