// A sequence of tokens, with all that is known of it whatever the frame. Hypotheses that reach it by
// different paths share one, so the predictor and the scorer see it once.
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

  // Null unless the joiner has been asked about it.
  const Cell* cell_at(int frame) const {
    return is_within(frame, first_cell_frame, cell_count) ? &cells[frame - first_cell_frame] : nullptr;
  }

  LivePrefixes& owner;
  uint64_t identity = 0;
  uint64_t last_tokens = 0;  // a hash of the last eight
  int token = kNone;
  int text_state = kNone;
  TextBonus bonus;

  // Most prefixes are pruned before the predictor is asked about them. Until then they need their parent.
  std::shared_ptr<Prefix> parent;
  std::vector<float> prediction;  // the joiner's input, and then the predictor's state

  int first_cell_frame = 0;
  int cell_count = 0;
  std::vector<Cell> cells;
};

// It must outlive the prefixes that it gives out.
class LivePrefixes {
 public:
  // It keeps the last `remembered` predicted ones alive, since a label that fails is often tried again on the
  // next frame.
  LivePrefixes(const TextScorer& scorer, size_t remembered) : states_(scorer), remembered_(remembered) {}

  TextStates& states() { return states_; }
  const TextStates& states() const { return states_; }

  std::shared_ptr<Prefix> start();
  std::shared_ptr<Prefix> extend(const std::shared_ptr<Prefix>& prefix, int token);
  void remember(const std::shared_ptr<Prefix>& predicted);

 private:
  friend Prefix;

  TextStates states_;
  std::unordered_map<uint64_t, std::weak_ptr<Prefix>> by_identity_;
  size_t remembered_;
  std::deque<std::shared_ptr<Prefix>> recent_;
};

}  // namespace rnnt::decode::transducer
