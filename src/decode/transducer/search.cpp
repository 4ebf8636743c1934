#include "decode/transducer/search.h"

#include <climits>
#include <cmath>

namespace rnnt::decode::transducer {
namespace {

CellLimits cell_limits(const SearchLimits& limits, const TextScorer& scorer) {
  const bool is_greedy = limits.beam_width == 1;
  // Without a scorer, only a cell's best few labels can enter the beam.
  const int useful = scorer.has_bonuses() ? INT_MAX : is_greedy ? 1 : 2 * limits.beam_width;
  return {is_greedy, min(useful, limits.max_classes), scorer.class_margin(limits.class_margin)};
}

}  // namespace

Search::Search(const Model& model, const TextScorer& scorer, const SearchSettings& settings)
    : model_(model),
      scorer_(scorer),
      limits_(settings.limits),
      max_symbols_(settings.max_symbols),
      reader_(model.classes, cell_limits(limits_, scorer),
              *cpu::choose_kernels(settings.max_kernels).kernels),
      prefixes_(scorer, is_greedy() ? 0 : min(4 * limits_.beam_width, 1024)),
      agenda_(limits_, prefixes_.states()) {
  agenda_.add(position_, prefixes_.start(), 0)->viterbi = 0;
}

float* Search::add_frames(int count) {
  const int64_t width = model_.joint_width();
  const int first_needed =
      agenda_.empty() || !is_finite_ ? frames_ : min(agenda_.next_position().frame, frames_);
  window_.erase(window_.begin(), window_.begin() + (first_needed - first_frame_) * width);
  first_frame_ = first_needed;
  frames_ += count;
  window_.resize((frames_ - first_frame_) * width);
  return window_.data() + (frames_ - count - first_frame_) * width;
}

// Beam search must know whether an arc passes the end of the audio, so it stays the longest duration behind.
bool Search::can_expand(int frame) const {
  return frame + (is_greedy() || is_ending_ ? 0 : model_.classes.longest_duration()) < frames_;
}

// Expands hypotheses until one lacks its cell, which gives true, or until the frames run out.
bool Search::advance() {
  while (is_finite_) {
    if (expanded_ < beam_.size()) {
      const Hypothesis& source = beam_[expanded_];
      const Cell* cell = source.prefix->cell_at(position_.frame);
      if (cell == nullptr) return true;
      is_finite_ = cell->is_finite;
      if (is_finite_) is_greedy() ? expand_greedily(source, *cell) : expand(source, *cell);
      ++expanded_;
      continue;
    }
    beam_.clear();
    expanded_ = 0;
    if (agenda_.empty() || !can_expand(agenda_.next_position().frame)) return false;
    if (traceback_.needs_collection()) {
      traceback_.collect_garbage([&](const auto& visit) {
        agenda_.for_each([&](Position /*position*/, Hypothesis& hypothesis) { visit(hypothesis.best_path); });
      });
    }
    position_ = agenda_.next_position();
    agenda_.take_next(is_greedy() ? INT_MAX : frames_, beam_);
  }
  return false;
}

bool Search::ask(int look_ahead, Requests& requests) {
  constexpr size_t kMostCells = 48;
  if (!advance()) return false;
  const bool follows_blanks = beam_.size() == 1 && position_.symbols == 0 && model_.classes.durations.empty();
  const int frames = follows_blanks ? min(look_ahead, frames_ - position_.frame) : 1;
  const size_t predictions = requests.predictions.size();
  asked_.clear();
  for (size_t i = expanded_; i < beam_.size() && asked_.size() < kMostCells; ++i) {
    Prefix& prefix = *beam_[i].prefix;
    if (prefix.cell_at(position_.frame) != nullptr) continue;
    ask_prediction(beam_[i].prefix, requests);
    asked_.push_back(&prefix);
    prefix.first_cell_frame = position_.frame;
    prefix.cell_count = frames;
    prefix.cells.resize(max<size_t>(prefix.cells.size(), frames));
    for (int t = position_.frame; t < position_.frame + frames; ++t) {
      requests.cells.push_back({&prefix, &window_[int64_t{t - first_frame_} * model_.joint_width()]});
    }
  }
  if (look_ahead > 1 && requests.predictions.size() > predictions) ask_likely_predictions(requests);
  return true;
}

void Search::ask_prediction(const std::shared_ptr<Prefix>& prefix, Requests& requests) {
  if (prefix->is_predicted()) return;
  prefix->prediction.resize(model_.joint_width() + model_.predictor->state_floats());
  prefixes_.remember(prefix);
  requests.predictions.push_back(prefix.get());
}

// A pass over the predictor costs about the same for a few rows as for one, so add the likeliest prefixes.
void Search::ask_likely_predictions(Requests& requests) {
  constexpr size_t kFreeRows = 4;
  const double lowest = beam_[0].score() - limits_.score_margin;
  while (!is_greedy() && requests.predictions.size() < kFreeRows) {
    const Hypothesis* best = nullptr;
    agenda_.for_each([&](Position /*position*/, const Hypothesis& other) {
      if (!other.prefix->is_predicted() && other.score() > (best != nullptr ? best->score() : lowest))
        best = &other;
    });
    if (best == nullptr) return;
    ask_prediction(best->prefix, requests);
  }
}

void Search::take(const float* logits, int64_t stride) {
  for (Prefix* prefix : asked_) {
    for (int i = 0; i < prefix->cell_count; ++i, logits += stride) reader_.read(logits, prefix->cells[i]);
  }
  advance();
}

Position Search::position_after(int frames, bool is_label) const {
  if (frames == 0) {
    const bool must_move_on = is_greedy() && position_.symbols + 1 == max_symbols_;
    return must_move_on ? Position{position_.frame + 1, 0} : Position{position_.frame, position_.symbols + 1};
  }
  // With durations, a path must end with a blank that lands exactly on frames_. Arcs that overshoot are
  // gathered at frames_ + 1, and give the result only if no path lands.
  const int frame = position_.frame + frames;
  const int last_frame = is_label && model_.classes.kind.has_durations() ? frames_ - 1 : frames_;
  return {!is_greedy() && frame > last_frame ? frames_ + 1 : frame, 0};
}

void Search::follow_blanks(const Hypothesis& source, const Cell& cell) {
  for (const Move& move : cell.blank_moves) {
    Hypothesis* next =
        agenda_.add(position_after(move.frames, false), source.prefix, source.acoustic + move.score);
    if (next == nullptr || source.viterbi + move.score <= next->viterbi) continue;
    next->viterbi = source.viterbi + move.score;
    next->best_path = source.best_path;
  }
}

void Search::follow_label(const Hypothesis& source, const Cell& cell, const ScoredToken& label,
                          const std::shared_ptr<Prefix>& extended) {
  for (const Move& move : cell.label_moves) {
    const double score = label.score + move.score;
    Hypothesis* next = agenda_.add(position_after(move.frames, true), extended, source.acoustic + score);
    if (next == nullptr || source.viterbi + score <= next->viterbi) continue;
    const int span = model_.classes.kind.has_duration_softmax() ? move.frames : 1;
    next->viterbi = source.viterbi + score;
    next->best_path = traceback_.append(
        source.best_path,
        {label.token, position_.frame, position_.frame + span, std::exp(static_cast<float>(label.score))});
  }
}

// Null if the label may not follow.
std::shared_ptr<Prefix> Search::extend(const Hypothesis& source, const Cell& cell, const ScoredToken& label) {
  std::shared_ptr<Prefix> extended = prefixes_.extend(source.prefix, label.token);
  is_finite_ = is_finite_ && extended->bonus.total() < kInfinity;
  const bool is_invented = prefixes_.states().invents_hotword(source.prefix->text_state, extended->text_state,
                                                              label.score, cell.best_blank);
  return is_finite_ && !is_invented ? extended : nullptr;
}

void Search::expand(const Hypothesis& source, const Cell& cell) {
  // The caller's class_margin applies only to labels.
  const bool allows_blank =
      scorer_.allows_blank(cell.best_blank, cell.best - scorer_.class_margin(kInfinity));
  const bool may_emit = position_.symbols < max_symbols_;
  if (allows_blank || !may_emit) follow_blanks(source, cell);
  if (may_emit && !follow_labels(source, cell) && !allows_blank) follow_blanks(source, cell);
}

// False if the scorer forbids every label.
bool Search::follow_labels(const Hypothesis& source, const Cell& cell) {
  const double gain = scorer_.max_gain();
  bool allows_any = false;
  for (const ScoredToken& label : cell.labels) {
    const auto may_enter = [&](const Move& move) {
      const double at_most = label.score + move.score + gain;
      return agenda_.would_admit(position_after(move.frames, true), source.scores().plus(at_most));
    };
    if (std::none_of(cell.label_moves.begin(), cell.label_moves.end(), may_enter)) return true;
    const std::shared_ptr<Prefix> extended = extend(source, cell, label);
    if (!extended || extended->bonus.total() == -kInfinity) continue;
    allows_any = true;
    follow_label(source, cell, label, extended);
  }
  return allows_any;
}

// Follows the label that is best with the partial-match bonus and the label that is best without.
void Search::expand_greedily(const Hypothesis& source, const Cell& cell) {
  struct Pick {
    double score = -kInfinity;
    const ScoredToken* label = nullptr;
    std::shared_ptr<Prefix> prefix;
  } with_partial, without_partial;
  for (const ScoredToken& label : cell.labels) {
    const std::shared_ptr<Prefix> extended = extend(source, cell, label);
    if (!extended) continue;
    const auto offer = [&](Pick& pick, double bonus) {
      if (label.score + bonus > pick.score) pick = {label.score + bonus, &label, extended};
    };
    offer(with_partial, extended->bonus.total());
    offer(without_partial, extended->bonus.scores().without_partial);
  }
  if (without_partial.prefix) follow_label(source, cell, *without_partial.label, without_partial.prefix);
  if (with_partial.prefix != without_partial.prefix)
    follow_label(source, cell, *with_partial.label, with_partial.prefix);
  // A closed lexicon may yet refuse the word that the label begins.
  if (!without_partial.prefix || scorer_.words.is_closed()) follow_blanks(source, cell);
}

void Search::finish() {
  KeyTable is_finished;
  agenda_.for_each([&](Position /*position*/, const Hypothesis& hypothesis) {
    Prefix& prefix = *hypothesis.prefix;
    if (!is_finite_ || is_finished.find(prefix.identity) != kNone) return;
    is_finished.set(prefix.identity, 1);
    prefixes_.states().finish(prefix.text_state);
    prefix.bonus = prefixes_.states().bonus(prefix.text_state);
    is_finite_ = prefix.bonus.total() < kInfinity;
  });
}

TimedTexts Search::best() const {
  if (!is_finite_) return {RNNT_OUTCOME_NOT_FINITE, {}};
  std::vector<const Hypothesis*> ranked;
  bool has_landed = false;
  agenda_.for_each([&](Position position, const Hypothesis& hypothesis) {
    if (hypothesis.score() == -kInfinity || (has_landed && position.frame > frames_)) return;
    has_landed = is_ending_ && !is_greedy() && position.frame == frames_;
    ranked.push_back(&hypothesis);
  });
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const Hypothesis* a, const Hypothesis* b) { return a->score() > b->score(); });

  TimedTexts result{ranked.empty() ? RNNT_OUTCOME_NO_PATH : RNNT_OUTCOME_OK, {}};
  KeyTable is_given;
  for (const Hypothesis* hypothesis : ranked) {
    const Prefix& prefix = *hypothesis->prefix;
    const uint64_t text = prefixes_.states().identity_once_ended(prefix.text_state);
    if (is_given.find(text) != kNone) continue;
    is_given.set(text, 1);
    result.texts.push_back({traceback_.sequence(hypothesis->best_path), hypothesis->acoustic, prefix.bonus});
    if (static_cast<int>(result.texts.size()) == limits_.nbest) break;
  }
  return result;
}

LivePaths Search::live_paths() const {
  LivePaths live{&traceback_, {}};
  agenda_.for_each([&](Position /*position*/, const Hypothesis& hypothesis) {
    if (is_finite_ && hypothesis.score() > -kInfinity) live.paths.push_back({hypothesis.best_path});
  });
  return live;
}

}  // namespace rnnt::decode::transducer
