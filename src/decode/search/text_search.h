// What the searches that give text have in common: their results, and the calls that a stream makes.
#pragma once

#include <optional>
#include <vector>

#include "decode/scoring/text_scorer.h"
#include "decode/search/frames.h"
#include "decode/search/sequence_tree.h"
#include "threads/cancellation.h"

namespace rnnt::decode {

struct TimedToken {
  int32_t token;
  int32_t start;
  int32_t end;
  float confidence;
};

// The tokens of the best (Viterbi) path of each hypothesis, with their times.
using Traceback = SequenceTree<TimedToken>;

// A best path that a later result may extend. Its tokens' starts never fall.
struct LivePath {
  int node;  // in the traceback
  // CTC holds a path's last token apart, since later frames may repeat it.
  std::optional<TimedToken> last = {};
  bool last_may_grow = false;
};

struct LivePaths {
  const Traceback* traceback;
  std::vector<LivePath> paths;
};

struct TimedText {
  std::vector<TimedToken> tokens;
  double acoustic;
  TextBonus bonus;
};

// The N-best list of one utterance.
struct TimedTexts {
  int outcome = RNNT_OUTCOME_OK;
  std::vector<TimedText> texts;
};

// Call a search under threads::KernelFloatMode. After an exception, it can only be destroyed.
class TextSearch {
 public:
  virtual ~TextSearch() = default;

  // Takes the first `count` frames of frames[utterance] as the next chunk.
  virtual void feed(const Frames& frames, int utterance, int count, threads::Cancellation& cancellation) = 0;
  virtual void finish() = 0;

  // Between chunks, this gives the partial result.
  virtual TimedTexts best() const = 0;

  // Between chunks, and before finish(). None if the search has no text left to give.
  virtual LivePaths live_paths() const = 0;
};

}  // namespace rnnt::decode
