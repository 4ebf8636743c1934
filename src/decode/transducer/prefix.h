// A sequence of tokens, with the predictor's and the scorer's results for it. Hypotheses with the same tokens
// share one Prefix, so the predictor and the scorer see each sequence once.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "decode/scoring/text_scorer.h"
#include "decode/transducer/cell.h"

namespace rnnt::decode::transducer {

class LivePrefixes;

struct Prefix {
  explicit Prefix(LivePrefixes& owner) : owner(owner) {}
  Prefix(const Prefix&) = delete;
  Prefix& operator=(const Prefix&) = delete;
  ~Prefix();

  bool is_predicted() const { return !prediction.empty(); }

  // Null unless the joiner has been asked about this prefix and frame.
  const Cell* cell_at(int frame) const {
    return is_within(frame, first_cell_frame, cell_count) ? &cells[frame - first_cell_frame] : nullptr;
  }

  LivePrefixes& owner;
  uint64_t identity = 0;     // a hash of all tokens
  uint64_t last_tokens = 0;  // a hash of the last eight tokens
  int token = kNone;
  int text_state = kNone;
  TextBonus bonus;

  // Most prefixes are pruned before the predictor is asked about them. Until then they need their parent.
  std::shared_ptr<Prefix> parent;
  std::vector<float> prediction;  // the joiner's input, and then the predictor's state

  // If the last tokens are marks, the predictor's state before them.
  std::shared_ptr<Prefix> before_marks;

  int first_cell_frame = 0;
  int cell_count = 0;
  std::vector<Cell> cells;
};

// Finds or makes the Prefix of a token sequence, and must outlive every Prefix.
class LivePrefixes {
 public:
  // Keeps the last `remembered` predicted prefixes alive, since a label that is pruned is often tried again
  // on the next frame.
  LivePrefixes(const TextScorer& scorer, size_t remembered) : states_(scorer), remembered_(remembered) {}

  TextStates& states() { return states_; }
  const TextStates& states() const { return states_; }

  std::shared_ptr<Prefix> start();
  // The text of `prefix` and then the token. The predictor goes on from `state`, which is usually `prefix`.
  std::shared_ptr<Prefix> extend(const Prefix& prefix, int token, const std::shared_ptr<Prefix>& state);

  // These give prefixes without a text, which only carry a state of the predictor. `other` may be of another
  // search.
  std::shared_ptr<Prefix> borrow(const Prefix& other);
  std::shared_ptr<Prefix> extend_state(const std::shared_ptr<Prefix>& state, int token);

  void remember(const std::shared_ptr<Prefix>& predicted);

 private:
  friend Prefix;

  TextStates states_;
  std::unordered_map<uint64_t, std::weak_ptr<Prefix>> by_identity_;
  size_t remembered_;
  std::deque<std::shared_ptr<Prefix>> recent_;
};

}  // namespace rnnt::decode::transducer
