// Which arcs of a cell a hypothesis may follow, and where they lead.
#include <algorithm>
#include <climits>
#include <cmath>

#include "decode/transducer/search.h"

namespace rnnt::decode::transducer {

// Characters do not show where a word begins if no space comes before it, so there a pause does.
Search::Kind Search::kind_of(const Hypothesis& source, int token) const {
  constexpr int kPauseFrames = 3;
  if (vocabulary().is_mark(token)) return kMark;
  const bool has_paused = source.progress.last_sound <= position_.frame - kPauseFrames;
  const bool begins_word =
      vocabulary().can_begin_word(token) && (has_paused || vocabulary().spelling(token)[0] == ' ');
  return begins_word ? kFirstPiece : kLaterPiece;
}

Search::BestOfKinds Search::best_of_each_kind(const Hypothesis& source, const Cell& cell) const {
  BestOfKinds best;
  for (const ScoredToken& label : cell.labels) {
    double& score = best.scores[kind_of(source, label.token)];
    score = max(score, label.score);
  }
  return best;
}

// A scorer that charges for words would rather write spaces and special tokens, which are silence in the
// text.
bool Search::hides_speech(const Cell& cell, const ScoredToken& label) const {
  const std::string_view spelling = vocabulary().spelling(label.token);
  const double deficit = cell.labels[0].score - label.score;
  return scorer_.has_bonuses() && (spelling.empty() ? deficit > 0 : spelling == " " && deficit > kDoubt);
}

// Whether a scorer may choose this label in greedy search. It may join or split words where the model is in
// doubt, and a hotword may always join them.
bool Search::may_replace_best(const Hypothesis& source, const Cell& cell, const ScoredToken& label) const {
  if (hides_speech(cell, label)) return false;
  const Kind heard = kind_of(source, cell.labels[0].token);
  const Kind kind = kind_of(source, label.token);
  if (kind == kMark || heard == kMark) return kind == heard;
  return kind == heard || label.score >= cell.labels[0].score - kDoubt ||
         (kind == kLaterPiece && source.prefix->bonus.partial_bonus > 0);
}

// Follows the label that is best with the partial-match bonus and the label that is best without.
void Search::follow_best_labels(const Hypothesis& source, const State& state) {
  const Cell& cell = *state->cell_at(position_.frame);
  struct Pick {
    double score = -kInfinity;
    const ScoredToken* label = nullptr;
    State prefix;
  } with_partial, without_partial;
  for (const ScoredToken& label : cell.labels) {
    if (keeps_speech_ && !may_replace_best(source, cell, label)) continue;
    const State extended = extend(source, state, cell, label);
    if (!extended) continue;
    const auto offer = [&](Pick& pick, double bonus) {
      if (label.score + bonus > pick.score) pick = {label.score + bonus, &label, extended};
    };
    offer(with_partial, extended->bonus.total());
    offer(without_partial, extended->bonus.scores().without_partial);
  }
  if (without_partial.prefix)
    follow_label(source, state, cell, *without_partial.label, without_partial.prefix);
  if (with_partial.prefix != without_partial.prefix)
    follow_label(source, state, cell, *with_partial.label, with_partial.prefix);
  // A closed lexicon may yet refuse the word that the label begins.
  if (!without_partial.prefix || scorer_.words.is_closed()) follow_blanks(source, cell, INT_MAX);
}

bool Search::is_last_label_of_frame() const {
  return position_.symbols + 1 >= max_symbols_ || !model_.classes.labels_may_share_frame();
}

// However much a scorer gains by more words or by fewer, it chooses the kind of arc only where the model is
// in doubt. But a hotword may join what the model takes for several words.
Search::Allowed Search::allowed_by_guide(const Hypothesis& source, const State& state) const {
  const Cell& cell = *state->cell_at(position_.frame);
  const BestOfKinds kinds = best_of_each_kind(source, cell);
  const double best = state == source.prefix ? cell.best : kinds.sound();
  const double lowest = scorer_.has_bonuses() ? best - kDoubt : -kInfinity;
  const bool prefers_sound = kinds.sound() == best;
  const bool is_in_hotword = source.prefix->bonus.partial_bonus > 0;
  const auto can_claim = [&](int64_t claimed) { return speech_->claim(claimed, position_.frame) != kNone; };
  const bool is_due = frames_until_due(source.progress, position_.frame) == 0;

  Allowed allowed{};
  allowed.blank = scorer_.words.is_closed() || (!is_due && (!prefers_sound || cell.best_blank >= lowest));
  allowed.labels[kMark] =
      !(is_due && is_last_label_of_frame()) && (!prefers_sound || kinds.scores[kMark] >= lowest);
  allowed.labels[kFirstPiece] = kinds.scores[kFirstPiece] >= lowest && can_claim(source.progress.claimed);
  allowed.labels[kLaterPiece] =
      (is_in_hotword ? kinds.sound() : kinds.scores[kLaterPiece]) >= lowest && can_claim(0);
  return allowed;
}

void Search::follow_likely_arcs(const Hypothesis& source, const State& state) {
  const Cell& cell = *state->cell_at(position_.frame);
  const Allowed allowed = is_guided() ? allowed_by_guide(source, state) : Allowed{};
  // The caller's class_margin applies only to labels.
  const bool allows_blank =
      allowed.blank && scorer_.allows_blank(cell.best_blank, cell.best - scorer_.class_margin(kInfinity));
  const int longest_blank = frames_until_due(source.progress, position_.frame + 1) + 1;
  const bool may_emit = position_.symbols < max_symbols_;
  if (allows_blank || !may_emit) follow_blanks(source, cell, longest_blank);
  if (!may_emit) return;

  const double gain = scorer_.max_gain();
  bool has_arcs = allows_blank;
  for (const ScoredToken& label : cell.labels) {
    if (is_guided() && (!allowed.labels[kind_of(source, label.token)] || hides_speech(cell, label))) continue;
    const auto may_enter = [&](const Move& move) {
      const double at_most = label.score + move.score + gain;
      return agenda_.would_admit(position_after(move.frames, true), source.scores().plus(at_most));
    };
    if (std::none_of(cell.label_moves.begin(), cell.label_moves.end(), may_enter)) return;
    const State extended = extend(source, state, cell, label);
    if (!extended || extended->bonus.total() == -kInfinity) continue;
    has_arcs = true;
    follow_label(source, state, cell, label, extended);
  }
  if (!has_arcs) follow_blanks(source, cell, longest_blank);
}

// From the frame `from` to the word of greedy search at which a path must write a sound.
int Search::frames_until_due(const Progress& progress, int from) const {
  constexpr int kNever = INT_MAX - 1;
  if (!is_guided()) return kNever;
  const SpeechMap::Sound* word = speech_->next_word(progress.claimed, max(from, progress.last_sound + 1));
  return word != nullptr ? word->frame - from : kNever;
}

// A predictor's start state writes no space before its first character.
int Search::separator_before(const Hypothesis& source, const State& state) const {
  if (state->token != kNone || source.prefix->token == kNone) return kNone;
  const int separator = vocabulary().word_separator();
  return std::count(model_.suppressed.begin(), model_.suppressed.end(), separator) == 0 ? separator : kNone;
}

// Null if the label may not follow.
Search::State Search::extend(const Hypothesis& source, const State& state, const Cell& cell,
                             const ScoredToken& label) {
  const int separator = separator_before(source, state);
  const State text = separator != kNone ? prefixes_.extend(*source.prefix, separator, state) : source.prefix;
  State extended = prefixes_.extend(*text, label.token, state);
  window_.is_finite = window_.is_finite && extended->bonus.total() < kInfinity;
  const bool is_opinion = state != source.prefix || (is_greedy() && cell.prefers_blank);
  const TextStates& states = prefixes_.states();
  const bool is_invented =
      states.invents_ending(extended->text_state, label.score) ||
      (!is_opinion &&
       states.invents_hotword(source.prefix->text_state, extended->text_state, label.score, cell.best_blank));
  return window_.is_finite && !is_invented ? extended : nullptr;
}

// A scorer could also skip a word, or make time for one, by an unlikely duration.
bool Search::is_plausible(const Move& move) const {
  constexpr double kDurationDoubt = 3;
  return move.deficit <= kDurationDoubt || !is_guided() || !scorer_.has_bonuses();
}

void Search::follow_blanks(const Hypothesis& source, const Cell& cell, int longest) {
  // The shortest always stays, since TDT's best duration may be 0, which no blank has.
  for (const Move& move : cell.blank_moves) {
    if (&move == &cell.blank_moves.front() || is_plausible(move))
      follow_blank(source, {min(move.frames, longest), move.score}, 0);
  }
}

void Search::follow_blank(const Hypothesis& source, const Move& move, int blank_end) {
  Hypothesis* next =
      agenda_.add(position_after(move.frames, false), source.prefix, source.acoustic + move.score);
  if (next == nullptr || source.viterbi + move.score <= next->viterbi) return;
  next->viterbi = source.viterbi + move.score;
  next->best_path = source.best_path;
  next->progress = source.progress;
  next->progress.blank_end = blank_end;
}

void Search::follow_label(const Hypothesis& source, const State& state, const Cell& cell,
                          const ScoredToken& label, const State& extended) {
  const bool is_tdt = model_.classes.kind.has_duration_softmax();
  const Kind kind = kind_of(source, label.token);
  Progress progress{kind == kMark ? source.progress.last_sound : position_.frame, 0, source.progress.claimed};
  if (is_guided() && kind == kFirstPiece)
    progress.claimed = speech_->claim(progress.claimed, position_.frame);
  if (speech_ != nullptr && is_greedy() && kind != kMark)
    speech_->add({position_.frame, kind == kFirstPiece ? state : nullptr});
  const int longest = is_tdt ? frames_until_due(progress, position_.frame) : INT_MAX;
  int path = source.best_path;
  if (const int separator = separator_before(source, state); separator != kNone)
    path = traceback_.append(path, {separator, position_.frame, position_.frame, 1});
  for (const Move& move : cell.label_moves) {
    if (!is_plausible(move)) continue;
    const int frames = min(move.frames, longest);
    const double score = label.score + move.score;
    Hypothesis* next = agenda_.add(position_after(frames, true), extended, source.acoustic + score);
    if (next == nullptr || source.viterbi + score <= next->viterbi) continue;
    const int span = is_tdt ? frames : 1;
    next->viterbi = source.viterbi + score;
    next->best_path = traceback_.append(path, {label.token, position_.frame, position_.frame + span,
                                               std::exp(static_cast<float>(label.score))});
    next->progress = progress;
  }
}

Position Search::position_after(int frames, bool is_label) const {
  if (frames == 0) {
    const bool must_move_on = is_greedy() && position_.symbols + 1 == max_symbols_;
    return must_move_on ? Position{position_.frame + 1, 0} : Position{position_.frame, position_.symbols + 1};
  }
  const int frame = position_.frame + frames;
  const int end = window_.frames();
  if (is_greedy()) return {frame, 0};
  // Audio may be cut off within a token's duration, and a beam must not drop that token.
  if (is_guided()) return {min(frame, end), 0};
  // In the loss, a path with durations must end with a blank that lands exactly on the end. Arcs that
  // overshoot are gathered one frame later, and give the result only if no path lands.
  const int last_frame = is_label && model_.classes.kind.has_durations() ? end - 1 : end;
  return {frame > last_frame ? end + 1 : frame, 0};
}

}  // namespace rnnt::decode::transducer
