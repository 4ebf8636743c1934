#include "decode/transducer/search.h"

#include <climits>

namespace rnnt::decode::transducer {
namespace {

CellLimits cell_limits(const SearchSettings& settings, const TextScorer& scorer) {
  const SearchLimits& limits = settings.limits;
  const bool is_greedy = limits.beam_width == 1;
  // Without a scorer, only a cell's best few labels can enter the beam.
  const int useful = scorer.has_bonuses() ? INT_MAX : is_greedy ? 1 : 2 * limits.beam_width;
  return {is_greedy, settings.asks_earlier_states, min(useful, limits.max_classes),
          scorer.class_margin(limits.class_margin)};
}

}  // namespace

Search::Search(const Model& model, const TextScorer& scorer, const SearchSettings& settings, Window& window,
               SpeechMap* speech)
    : model_(model),
      scorer_(scorer),
      limits_(settings.limits),
      max_symbols_(settings.max_symbols),
      keeps_speech_(settings.keeps_speech),
      reader_(model.classes, cell_limits(settings, scorer),
              *cpu::choose_kernels(settings.max_kernels).kernels),
      window_(window),
      speech_(speech),
      prefixes_(scorer, is_greedy() ? 0 : min(4 * limits_.beam_width, 1024)),
      agenda_(limits_, prefixes_.states()) {
  const State start = prefixes_.start();
  agenda_.add(position_, start, 0)->viterbi = 0;
  if (is_greedy() && settings.asks_earlier_states) start_ = start;
}

int Search::first_needed_frame() const {
  const int frames = window_.frames();
  if (window_.is_finite && !beam_.empty()) return position_.frame;
  return agenda_.empty() || !window_.is_finite ? frames : min(agenda_.next_position().frame, frames);
}

// A beam must know whether an arc passes the end of the audio or the start of a word, so it stays behind both
// the frames and its map.
bool Search::can_expand(int frame) const {
  const int reach = is_greedy() ? 0 : model_.classes.longest_duration();
  return frame + (window_.is_complete ? 0 : reach) < window_.frames() &&
         (!is_guided() || speech_->is_complete_through(frame + max(reach, SpeechMap::kNearFrames)));
}

// Expands hypotheses until one lacks a cell, which gives true, or until the frames run out.
bool Search::advance() {
  while (window_.is_finite) {
    if (expanded_ < beam_.size()) {
      if (!(is_greedy() ? expand_greedily(beam_[expanded_]) : expand_in_beam(beam_[expanded_])))
        return window_.is_finite && (!trial_ || trial_->frame() < window_.frames());
      ++expanded_;
      continue;
    }
    beam_.clear();
    expanded_ = 0;
    if (agenda_.empty()) return false;
    const int frame = agenda_.next_position().frame;
    if (speech_ != nullptr && is_greedy())
      speech_->complete_before(window_.is_complete && frame >= window_.frames() ? INT_MAX : frame);
    if (!can_expand(frame)) return false;
    take_next_position();
  }
  return false;
}

void Search::take_next_position() {
  if (traceback_.needs_collection()) {
    traceback_.collect_garbage([&](const auto& visit) {
      agenda_.for_each([&](Position /*position*/, Hypothesis& hypothesis) { visit(hypothesis.best_path); });
    });
  }
  position_ = agenda_.next_position();
  agenda_.take_next(is_greedy() ? INT_MAX : window_.frames(), beam_);
  borrowed_.reset();
  if (is_guided()) speech_->advance_to(position_.frame);
}

bool Search::ask(int look_ahead, Requests& requests) {
  constexpr size_t kMostCells = 48;
  asked_.clear();
  if (!advance()) return false;
  if (trial_) {
    ask_cells(trial_->state(), trial_->frame(), 1, requests);
    return true;
  }
  const bool follows_blanks = beam_.size() == 1 && position_.symbols == 0 && model_.classes.durations.empty();
  const int frames = follows_blanks ? min(look_ahead, window_.frames() - position_.frame) : 1;
  const size_t predictions = requests.predictions.size();

  // Further rows of a pass are cheap, so opinions are asked for as soon as they are likely to be needed.
  const Hypothesis& next = beam_[expanded_];
  const bool is_blank_likely = is_greedy() && (next.prefix->is_predicted() || next.prefix->before_marks);
  if (is_blank_likely || next.prefix->cell_at(position_.frame) != nullptr) {
    for (const State& opinion : opinions_on(next)) {
      if (opinion) ask_cells(opinion, position_.frame, frames, requests);
    }
  }
  for (size_t i = expanded_; i < beam_.size() && asked_.size() < kMostCells; ++i) {
    if (position_.frame >= beam_[i].progress.blank_end)
      ask_cells(beam_[i].prefix, position_.frame, frames, requests);
  }
  if (look_ahead > 1 && requests.predictions.size() > predictions) ask_likely_predictions(requests);
  return true;
}

void Search::ask_cells(const State& state, int first, int frames, Requests& requests) {
  if (state->cell_at(first) != nullptr) return;
  ask_prediction(state, requests);
  asked_.push_back(state.get());
  state->first_cell_frame = first;
  state->cell_count = frames;
  state->cells.resize(max<size_t>(state->cells.size(), frames));
  for (int t = first; t < first + frames; ++t) requests.cells.push_back({state.get(), window_.frame(t)});
}

void Search::ask_prediction(const State& state, Requests& requests) {
  if (state->is_predicted()) return;
  state->prediction.resize(model_.joint_width() + model_.predictor->state_floats());
  prefixes_.remember(state);
  requests.predictions.push_back(state.get());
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

const float* Search::take(const float* logits, int64_t stride) {
  for (Prefix* prefix : asked_) {
    for (int i = 0; i < prefix->cell_count; ++i, logits += stride) reader_.read(logits, prefix->cells[i]);
  }
  advance();
  return logits;
}

void Search::finish() {
  KeyTable is_finished;
  agenda_.for_each([&](Position /*position*/, const Hypothesis& hypothesis) {
    Prefix& prefix = *hypothesis.prefix;
    if (!window_.is_finite || is_finished.find(prefix.identity) != kNone) return;
    is_finished.set(prefix.identity, 1);
    prefixes_.states().finish(prefix.text_state);
    prefix.bonus = prefixes_.states().bonus(prefix.text_state);
    window_.is_finite = prefix.bonus.total() < kInfinity;
  });
}

TimedTexts Search::best() const {
  if (!window_.is_finite) return {RNNT_OUTCOME_NOT_FINITE, {}};
  std::vector<const Hypothesis*> ranked;
  bool has_landed = false;
  for_each_live([&](Position position, const Hypothesis& hypothesis) {
    if (hypothesis.score() == -kInfinity || (has_landed && position.frame > window_.frames())) return;
    has_landed = window_.is_complete && !is_greedy() && position.frame == window_.frames();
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
  for_each_live([&](Position /*position*/, const Hypothesis& hypothesis) {
    if (window_.is_finite && hypothesis.score() > -kInfinity) live.paths.push_back({hypothesis.best_path});
  });
  return live;
}

}  // namespace rnnt::decode::transducer
