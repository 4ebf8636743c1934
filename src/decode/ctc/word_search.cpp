#include "decode/ctc/word_search.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "decode/search/log_add.h"

namespace rnnt::decode::ctc {
namespace {

// A closed lexicon may forbid every likely class, and the best text may be partway through a word that the
// audio will never finish. So neither is a measure for the others, and only the beam's width prunes.
SearchLimits limits_for(const TextScorer& scorer, SearchLimits limits) {
  if (scorer.words.is_closed()) limits.class_margin = limits.score_margin = kInfinity;
  return limits;
}

}  // namespace

WordSearch::WordSearch(const RowFormat& format, const SearchLimits& limits, const TextScorer& scorer)
    : format_(format),
      limits_(limits_for(scorer, limits)),
      asked_limits_(limits),
      scorer_(scorer),
      reader_(format),
      states_(scorer),
      pruner_(limits_, states_),
      admitted_(pruner_.admission_lists()) {
  beam_.push_back({{0, 0}, {}, 0, {0, 0}, states_.start(), kNone});
}

void WordSearch::feed(const Frames& frames, int utterance, int count, threads::Cancellation& cancellation) {
  // A check for cancellation reads the clock, which can cost more than a frame.
  constexpr size_t kHypothesesPerCheck = 64;
  size_t unchecked = kHypothesesPerCheck;
  for (int t = 0; t < count; ++t, ++frame_) {
    unchecked += 1 + beam_.size() * (1 + choices_.size());
    if (unchecked >= kHypothesesPerCheck) {
      cancellation.fail_if_requested();
      unchecked = 0;
    }
    // Rows are read even with an empty beam: a later NaN changes the outcome from NO_PATH to NOT_FINITE.
    row_.resize(format_.classes + cpu::kLaneSlack);
    finite_ = finite_ && reader_.read(frames, utterance, t, row_.data());
    if (finite_ && !beam_.empty()) step(row_.data());
  }
}

void WordSearch::step(const double* row) {
  choose_classes(row);
  // In most frames only the blank is within the margin, which changes no ranking.
  if (choices_.empty() && row[format_.blank] > -kInfinity) return pass_blank(row[format_.blank]);
  admitted_.clear();
  candidate_of_.clear();
  candidates_.clear();
  offer_stays(row);
  for (const ScoredToken& choice : choices_) offer_extensions(choice);
  keep_survivors();
  collect_garbage();
}

void WordSearch::choose_classes(const double* row) {
  const int best = best_class(row, format_.classes);
  if (best != std::exchange(best_class_, best) && begins_with_space(best)) last_gap_ = frame_;
  lowest_for_hotwords_ = row[best] - scorer_.class_margin(limits_.class_margin);
  lowest_class_ = scorer_.words.is_closed() ? -DBL_MAX : max(lowest_for_hotwords_, -DBL_MAX);
  choices_.clear();
  for (int v = 0; v < format_.classes; ++v) {
    if (row[v] >= lowest_class_ && v != format_.blank) choices_.push_back({v, row[v]});
  }
  if (choices_.size() <= 1) return;
  if (choices_.size() > static_cast<size_t>(limits_.max_classes)) {
    std::nth_element(choices_.begin(), choices_.begin() + limits_.max_classes, choices_.end(), BestFirst{});
    choices_.resize(limits_.max_classes);
  }
  std::sort(choices_.begin(), choices_.end(), BestFirst{});
}

void WordSearch::pass_blank(double score) {
  for (Hypothesis& hypothesis : beam_) {
    hypothesis.blank = hypothesis.best_paths();
    hypothesis.blank.viterbi += score;
    hypothesis.blank.sum = hypothesis.acoustic += score;
    hypothesis.label = {};
  }
  finite_ = beam_[0].acoustic < kInfinity;
}

// Each hypothesis becomes a candidate with the same text, by a blank or a repeat of its last token. The
// candidate takes over the scorer's state even if it has no paths, since another hypothesis's extension may
// yet join it.
void WordSearch::offer_stays(const double* row) {
  const double blank_score = row[format_.blank];
  for (const Hypothesis& old : beam_) {
    candidate_of_.set(hashed(states_.identity(old.state), old.last), static_cast<int>(candidates_.size()));
    Hypothesis& stay = candidates_.emplace_back(old);
    stay.blank = stay.label = {};
    if (blank_score >= lowest_class_) {
      stay.blank = old.best_paths();
      stay.blank.sum = old.acoustic + blank_score;
      stay.blank.viterbi += blank_score;
    }
    if (old.label.sum > -kInfinity && row[old.last] >= lowest_class_) {
      stay.label = old.label;
      stay.label.sum += row[old.last];
      stay.label.viterbi += row[old.last];
      stay.label.end = frame_ + 1;
      stay.label.probability_sum += std::exp(static_cast<float>(row[old.last]));
    }
    const double at_least = max(stay.blank.sum, stay.label.sum);
    admitted_.offer(stay.bonus.plus(at_least));
  }
}

void WordSearch::offer_extensions(const ScoredToken& choice) {
  const double gain = scorer_.expected_gain(choice.token);
  // A join is seen on one path, so a search without margins, which is exact, looks for none.
  const bool may_join = limits_.class_margin < kInfinity && !begins_with_space(choice.token);
  for (const Hypothesis& source : beam_) {
    // A repeat needs a blank first.
    const bool repeats = choice.token == source.last;
    const double acoustic = (repeats ? source.blank.sum : source.acoustic) + choice.score;
    if (acoustic == -kInfinity || !admitted_.would_admit(source.bonus.plus(acoustic + gain))) {
      // The beam is in the order of its totals, so the rest would fail too.
      if (!repeats && !scorer_.has_partial_bonus()) return;
      continue;
    }
    Hypothesis* candidate = candidate_for(source, choice, acoustic, may_join);
    if (candidate == nullptr) continue;

    PathSet& label = candidate->label;
    label.sum = log_add(label.sum, acoustic);
    const PathSet& before = repeats ? source.blank : source.best_paths();
    if (before.viterbi + choice.score > label.viterbi) {
      const int earlier = source.last == kNone
                              ? before.earlier
                              : traceback_.append(before.earlier, last_token(before, source.last));
      label = {label.sum,  before.viterbi + choice.score,
               earlier,    frame_,
               frame_ + 1, std::exp(static_cast<float>(choice.score))};
    }
  }
}

// The candidate that this extension joins, which is new unless another has the same text and last token. Null
// if a new candidate could not survive.
WordSearch::Hypothesis* WordSearch::candidate_for(const Hypothesis& source, const ScoredToken& choice,
                                                  double acoustic, bool may_join) {
  const uint64_t key = hashed(states_.identity_after(source.state, choice.token), choice.token);
  if (const int found = candidate_of_.find(key); found != kNone) return &candidates_[found];
  const double most = states_.most_after(source.state, choice.token) + acoustic;
  if (!admitted_.would_admit({most, most})) return nullptr;
  const bool joins = may_join && source.best_paths().start < last_gap_;
  const int state = states_.extend(source.state, choice.token, joins);
  const ScorePair bonus = states_.bonus(state).scores();
  const bool forces_hotword = choice.score < lowest_for_hotwords_ &&
                              states_.bonus(state).hotwords() > states_.bonus(source.state).hotwords();
  if (forces_hotword || states_.invents_ending(state, choice.score) ||
      !admitted_.would_admit(bonus.plus(acoustic))) {
    states_.release(state);
    return nullptr;
  }
  admitted_.offer(bonus.plus(acoustic));
  candidate_of_.set(key, static_cast<int>(candidates_.size()));
  return &candidates_.emplace_back(Hypothesis{{}, {}, 0, bonus, state, choice.token});
}

void WordSearch::keep_survivors() {
  pruner_.begin();
  for (int i = 0; i < static_cast<int>(candidates_.size()); ++i) {
    Hypothesis& candidate = candidates_[i];
    candidate.acoustic = log_add(candidate.blank.sum, candidate.label.sum);
    const ScorePair score = candidate.bonus.plus(candidate.acoustic);
    if (score.total < kInfinity) {
      pruner_.enter(i, score, candidate.state, candidate.last);
    } else {
      finite_ = false;
    }
  }
  beam_.clear();
  for (const Candidate& survivor : pruner_.survivors()) {
    beam_.push_back(candidates_[survivor.source]);
    candidates_[survivor.source].state = kNone;
  }
  for (const Hypothesis& dropped : candidates_) {
    if (dropped.state != kNone) states_.release(dropped.state);
  }
}

void WordSearch::collect_garbage() {
  if (!traceback_.needs_collection()) return;
  traceback_.collect_garbage([&](const auto& visit) {
    for (Hypothesis& hypothesis : beam_) {
      visit(hypothesis.blank.earlier);
      visit(hypothesis.label.earlier);
    }
  });
}

TimedToken WordSearch::last_token(const PathSet& paths, int token) {
  return {token, paths.start, paths.end, paths.probability_sum / static_cast<float>(paths.end - paths.start)};
}

void WordSearch::finish() {
  for (size_t rank = 0; finite_ && rank < beam_.size(); ++rank) {
    states_.finish(beam_[rank].state);
    finite_ = beam_[rank].acoustic + states_.bonus(beam_[rank].state).total() < kInfinity;
  }
}

TimedTexts WordSearch::best() const {
  if (!finite_) return {RNNT_OUTCOME_NOT_FINITE, {}};
  struct Text {
    const Hypothesis* best;  // of those with this text, by their best paths
    double acoustic;
    TextBonus bonus;

    double score() const { return acoustic + bonus.total(); }
  };
  std::vector<Text> texts;
  KeyTable text_of;
  for (const Hypothesis& hypothesis : beam_) {
    const TextBonus bonus = states_.bonus(hypothesis.state);
    if (hypothesis.acoustic + bonus.total() == -kInfinity) continue;
    const uint64_t key = states_.identity_once_ended(hypothesis.state);
    if (const int found = text_of.find(key); found != kNone) {
      Text& text = texts[found];
      text.acoustic = log_add(text.acoustic, hypothesis.acoustic);
      if (hypothesis.best_paths().viterbi > text.best->best_paths().viterbi) text.best = &hypothesis;
    } else {
      text_of.set(key, static_cast<int>(texts.size()));
      texts.push_back({&hypothesis, hypothesis.acoustic, bonus});
    }
  }
  std::stable_sort(texts.begin(), texts.end(),
                   [](const Text& a, const Text& b) { return a.score() > b.score(); });

  TimedTexts result{texts.empty() ? RNNT_OUTCOME_NO_PATH : RNNT_OUTCOME_OK, {}};
  std::unordered_set<std::string> written;
  for (const Text& text : texts) {
    if (result.texts.size() == static_cast<size_t>(limits_.nbest)) break;
    const PathSet& paths = text.best->best_paths();
    std::vector<TimedToken> tokens = traceback_.sequence(paths.earlier);
    if (text.best->last != kNone) tokens.push_back(last_token(paths, text.best->last));
    // A model of tokens keeps a text's spellings apart, and the best stands for them all.
    if (scorer_.words.sees_tokens()) {
      std::vector<int32_t> classes(tokens.size());
      std::transform(tokens.begin(), tokens.end(), classes.begin(),
                     [](const auto& own) { return own.token; });
      if (!written.insert(scorer_.vocabulary->write(classes).text).second) continue;
    }
    const auto is_unlikely = [&](const TimedToken& token) {
      return std::log(token.confidence) < -asked_limits_.class_margin;
    };
    const bool is_beyond_margins = scorer_.words.is_closed() && &text != texts.data() &&
                                   (text.score() < texts[0].score() - asked_limits_.score_margin ||
                                    std::any_of(tokens.begin(), tokens.end(), is_unlikely));
    if (!is_beyond_margins) result.texts.push_back({std::move(tokens), text.acoustic, text.bonus});
  }
  return result;
}

LivePaths WordSearch::live_paths() const {
  LivePaths live{&traceback_, {}};
  for (const Hypothesis& hypothesis : beam_) {
    for (const PathSet* paths : {&hypothesis.blank, &hypothesis.label}) {
      if (!finite_ || paths->viterbi == -kInfinity) continue;
      LivePath& path = live.paths.emplace_back(LivePath{paths->earlier, {}, paths == &hypothesis.label});
      if (hypothesis.last != kNone) path.last = last_token(*paths, hypothesis.last);
    }
  }
  return live;
}

}  // namespace rnnt::decode::ctc
