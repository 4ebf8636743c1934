// The best few of the candidates for the next beam.
//
// Each step is clear(), any number of offer(), then ranked(). The list keeps at most `width` candidates, and
// none that is more than `margin` below the best.
#pragma once

#include <algorithm>
#include <cfloat>
#include <vector>

#include "core/platform.h"

namespace rnnt::decode {

struct Candidate {
  double score;
  int token;   // kNone if the prefix stays as it is
  int source;  // the rank of the hypothesis that the candidate comes from
  int slot;    // an index into the owner's arrays of details; no two kept candidates share one
};

// A total order, so that the result does not depend on the order of offers.
struct Better {
  bool operator()(const Candidate& a, const Candidate& b) const {
    if (a.score != b.score) return a.score > b.score;
    return a.token != b.token ? a.token < b.token : a.source < b.source;
  }
};

class Shortlist {
 public:
  // Slots go up in twos from `first_slot`, so that two shortlists can share one array.
  Shortlist(int width, double margin, int first_slot)
      : width_(width), margin_(margin), first_slot_(first_slot) {}

  void clear() {
    kept_.clear();
    floor_ = -DBL_MAX;
    spare_slot_ = first_slot_;
  }

  // The pruning threshold: no lower score can be kept. It only rises during a step.
  double floor() const { return floor_; }

  // The slot that the next candidate takes, if that candidate is kept.
  int spare_slot() const { return spare_slot_; }

  bool would_keep(double score, int token, int source) const {
    if (score != floor_) return score > floor_;
    return kept_.size() < width_ || Better{}({score, token, source, 0}, kept_.front());
  }

  void offer(double score, int token, int source) {
    if (score < floor_) return;
    floor_ = max(floor_, score - margin_);
    const Candidate candidate{score, token, source, spare_slot_};
    if (kept_.size() < width_) {
      kept_.push_back(candidate);
      spare_slot_ += 2;
      if (kept_.size() < width_) return;
      std::make_heap(kept_.begin(), kept_.end(), Better{});
    } else if (Better{}(candidate, kept_.front())) {
      spare_slot_ = kept_.front().slot;
      replace_worst(candidate);
    }
    floor_ = max(floor_, kept_.front().score);
  }

  // In no order, and with some that have since fallen below the floor.
  const std::vector<Candidate>& kept() const { return kept_; }

  // Best first. No offer may follow until clear.
  std::vector<Candidate>& ranked() {
    const auto fallen = [&](const Candidate& candidate) { return candidate.score < floor_; };
    kept_.erase(std::remove_if(kept_.begin(), kept_.end(), fallen), kept_.end());
    std::sort(kept_.begin(), kept_.end(), Better{});
    return kept_;
  }

 private:
  // One pass down the heap, where pop_heap and push_heap would take two.
  void replace_worst(const Candidate& candidate) {
    size_t hole = 0;
    for (size_t child = 1; child < width_; hole = child, child = 2 * child + 1) {
      if (child + 1 < width_) child += Better{}(kept_[child], kept_[child + 1]) ? 1 : 0;
      if (Better{}(kept_[child], candidate)) break;
      kept_[hole] = kept_[child];
    }
    kept_[hole] = candidate;
  }

  size_t width_;
  double margin_;
  int first_slot_;
  std::vector<Candidate> kept_;  // once full, a heap with the worst in front
  double floor_ = -DBL_MAX;
  int spare_slot_ = first_slot_;
};

}  // namespace rnnt::decode
