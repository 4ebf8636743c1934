// Which state of the predictor speaks for a hypothesis: its own, or one that gives a second opinion.
#include <climits>
#include <cmath>

#include "decode/transducer/search.h"

namespace rnnt::decode::transducer {
namespace {

// So many frames after its last sound, greedy search may have stalled.
constexpr int kStallFrames = 5;
// After so many, its own state is trusted alone only if it is sure, since it may go on with its sentence in
// silence.
constexpr int kLongPauseFrames = 20;
constexpr double kSureProbability = 0.9;

bool hears_label(const Cell& cell) {
  return !cell.labels.empty() && cell.labels[0].score > std::log(kOpinionProbability);
}

}  // namespace

// Null if the cell is missing, or ends the search.
const Cell* Search::cell_of(const State& state) {
  const Cell* cell = state->cell_at(position_.frame);
  if (cell != nullptr && !cell->is_finite) window_.is_finite = false;
  return window_.is_finite ? cell : nullptr;
}

// The states that may overrule this hypothesis, in their order.
Search::Opinions Search::opinions_on(const Hypothesis& source) {
  if (is_guided() && frames_until_due(source.progress, position_.frame) == 0) {
    if (!borrowed_) borrowed_ = prefixes_.borrow(*speech_->next_word(0, position_.frame)->word_state);
    return {borrowed_};
  }
  if (!start_ || source.prefix == start_) return {};  // Before its first token, a search has not stalled.
  const State& before_marks = source.prefix->before_marks;
  if (source.progress.last_sound > position_.frame - kStallFrames) return {before_marks};
  return {before_marks ? nullptr : source.prefix, start_, before_marks};
}

bool Search::expand_in_beam(const Hypothesis& source) {
  const Cell* own = cell_of(source.prefix);
  if (own == nullptr) return false;
  const bool is_deaf = is_guided() && (own->prefers_blank || is_last_label_of_frame()) &&
                       best_of_each_kind(source, *own).sound() < own->best - kDoubt;
  const State opinion = is_deaf ? opinions_on(source)[0] : nullptr;
  if (opinion && cell_of(opinion) == nullptr) return false;
  follow_likely_arcs(source, opinion ? opinion : source.prefix);
  return true;
}

bool Search::expand_greedily(const Hypothesis& source) {
  if (position_.frame < source.progress.blank_end)
    return hear_opinions(source, {source.progress.blank_end - position_.frame, 0});
  const Cell* own = cell_of(source.prefix);
  if (own == nullptr) return false;
  if (own->prefers_blank) return hear_opinions(source, own->blank_moves[0]);

  const bool is_after_long_pause =
      start_ && source.prefix != start_ && source.progress.last_sound <= position_.frame - kLongPauseFrames;
  if (is_after_long_pause && own->best < std::log(kSureProbability) && own->best_blank > -kInfinity &&
      !vocabulary().is_mark(own->labels[0].token)) {
    const Cell* afresh = cell_of(start_);
    if (afresh == nullptr) return false;
    if (!hears_label(*afresh)) return hear_opinions(source, {1, own->best_blank});
  }
  follow_best_labels(source, source.prefix);
  return true;
}

// Follows the first opinion that a trial upholds, or else the blank. The hypothesis stops within that blank
// at each frame that an opinion would read, but is still in the blank there.
bool Search::hear_opinions(const Hypothesis& source, const Move& blank) {
  const Opinions opinions = opinions_on(source);
  Move step = blank;
  for (const State& opinion : opinions) {
    if (!opinion) continue;
    const Cell* cell = cell_of(opinion);
    if (cell == nullptr) return false;
    step.frames = min(step.frames, cell->blank_moves[0].frames);
  }
  for (; refused_ < opinions.size(); ++refused_, trial_.reset()) {
    const State& opinion = opinions[refused_];
    if (!opinion || !hears_label(*cell_of(opinion))) continue;
    const int token = cell_of(opinion)->labels[0].token;
    if (opinion == source.prefix ? vocabulary().is_mark(token) : !vocabulary().can_begin_word(token))
      continue;
    if (!trial_)
      trial_.emplace(prefixes_, *source.prefix, position_.frame + blank.frames, *opinion, position_.frame);
    const Trial::Verdict verdict = trial_->read_on(window_.is_complete ? window_.frames() : INT_MAX);
    if (verdict == Trial::Verdict::kOpen) return false;
    if (verdict == Trial::Verdict::kUpheld) break;
  }
  if (trial_) {
    follow_best_labels(source, opinions[refused_]);
  } else {
    follow_blank(source, step, position_.frame + blank.frames);
  }
  trial_.reset();
  refused_ = 0;
  return true;
}

}  // namespace rnnt::decode::transducer
