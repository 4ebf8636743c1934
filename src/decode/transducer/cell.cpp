#include "decode/transducer/cell.h"

#include <cfloat>
#include <cmath>

namespace rnnt::decode::transducer {

void CellReader::read(const float* logits, Cell& cell) {
  cell.blank_moves.clear();
  cell.label_moves.clear();
  cell.labels.clear();
  scores_.resize(classes_.tokens + cpu::kLaneSlack);
  cell.is_finite = normalise_(logits, RNNT_FLOAT32, classes_.tokens, true, scores_.data());
  if (!cell.is_finite) return;
  const int best = best_class(scores_.data(), classes_.tokens);
  cell.best = scores_[best];
  cell.prefers_blank = classes_.is_blank(best);
  cell.best_blank = scores_[best_blank()];
  if (classes_.kind.has_duration_softmax()) {
    cell.is_finite = list_timed_moves(logits + classes_.tokens, cell);
  } else {
    list_plain_moves(cell);
  }
  list_labels(cell, best);
}

int CellReader::best_blank() const {
  const int first = classes_.blank - classes_.big_blanks();
  return first + best_class(&scores_[first], 1 + classes_.big_blanks());
}

// Overwrites the blanks' scores.
int CellReader::best_label() {
  std::fill_n(&scores_[classes_.blank - classes_.big_blanks()], 1 + classes_.big_blanks(), -kInfinity);
  return best_class(scores_.data(), classes_.tokens);
}

void CellReader::list_labels(Cell& cell, int best_token) {
  const bool may_give_opinion = limits_.gives_opinions && cell.best <= std::log(1 - kOpinionProbability);
  if (limits_.is_greedy && cell.prefers_blank) {
    if (!may_give_opinion) return;
    best_token = best_label();
    if (scores_[best_token] == -kInfinity) return;
  }
  std::vector<ScoredToken>& labels = cell.labels;
  if (limits_.most_labels == 1 && !classes_.is_blank(best_token))
    return labels.push_back({best_token, scores_[best_token]});

  const auto most = static_cast<size_t>(limits_.most_labels);
  double lowest = max(scores_[best_token] - limits_.margin, -DBL_MAX);
  for (int token = 0; token < classes_.tokens; ++token) {
    if (scores_[token] < lowest || classes_.is_blank(token)) continue;
    labels.push_back({token, scores_[token]});
    if (labels.size() < 2 * most) continue;
    std::nth_element(labels.begin(), labels.begin() + limits_.most_labels - 1, labels.end(), BestFirst{});
    labels.resize(most);
    lowest = labels.back().score;
  }
  std::sort(labels.begin(), labels.end(), BestFirst{});
  labels.resize(min(labels.size(), most));
  // However narrow its margin, a beam must be able to follow the opinion that its guide followed.
  if (labels.empty() && may_give_opinion) {
    const int label = best_label();
    if (scores_[label] > std::log(kOpinionProbability)) labels.push_back({label, scores_[label]});
  }
}

void CellReader::list_plain_moves(Cell& cell) const {
  cell.label_moves.push_back({classes_.labels_may_share_frame() ? 0 : 1, 0});
  const int best = best_blank();
  for (int token = classes_.blank - classes_.big_blanks(); token <= classes_.blank; ++token) {
    if (!limits_.is_greedy || token == best)
      cell.blank_moves.push_back({classes_.frames_of(token), scores_[token]});
  }
}

bool CellReader::list_timed_moves(const float* logits, Cell& cell) const {
  const auto count = static_cast<int>(classes_.durations.size());
  double scores[RNNT_MAX_DURATIONS + cpu::kLaneSlack];
  if (!normalise_(logits, RNNT_FLOAT32, count, true, scores)) return false;
  const int best = best_class(scores, count);
  for (int i = 0; i < count; ++i) {
    if (limits_.is_greedy && i != best) continue;
    const int frames = classes_.durations[i];
    cell.label_moves.push_back({frames, scores[i], scores[best] - scores[i]});
    // The lattice has no blank of duration 0, so greedy search, which may choose one, moves on by one frame.
    if (frames > 0 || limits_.is_greedy) {
      cell.blank_moves.push_back(
          {max(frames, 1), scores_[classes_.blank] + scores[i], scores[best] - scores[i]});
    }
  }
  return true;
}

}  // namespace rnnt::decode::transducer
