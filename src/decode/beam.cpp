// The textbook search scores every extension of every hypothesis, then keeps the best. This one
// keeps the same ones, but meets them best first and stops when no other could enter the beam.
#include "decode/beam.h"

#include <cmath>
#include <utility>

namespace rnnt::decode {
namespace {

// Far more than the relative error of a few sums taken in another order.
constexpr double kRoundingSlack = 0x1p-40;

double log_add(double a, double b) {
  const double high = greater(a, b);
  const double low = lesser(a, b);
  // exp(-38) is below half the last place of any number beyond 1.
  if (low == -kInfinity || (low - high < -38 && high < -1)) return high;
  return high + std::log1p(std::exp(low - high));
}

}  // namespace

Beam::Beam(const RowFormat& format, const SearchLimits& limits, const Scorer& scorer)
    : format_(format),
      limits_(limits),
      scorer_(scorer),
      has_bonuses_(scorer.model.present() || !scorer.hotwords.empty()),
      state_words_(scorer.model.state_words()),
      reader_(format),
      beam_(1),
      states_(state_words_),
      shortlist_(limits.beam_width, limits.score_margin) {
  beam_[0].blank = {0, 0, History::kEmpty};
  scorer_.model.start(states_.data());
}

void Beam::feed(const Frames& frames, int utterance, int count) {
  for (int t = 0; t < count; ++t, ++frame_) {
    // Rows are read even once no path is left, because NaN outranks that.
    double* row = finite_ ? reader_.read(frames, utterance, t) : nullptr;
    finite_ = row != nullptr;
    if (finite_ && !beam_.empty()) step(row);
  }
}

void Beam::step(double* row) {
  shortlist_.clear();
  find_parents();
  offer_stays(row);
  offer_extensions(row);
  for (const Hypothesis& hypothesis : beam_) {
    if (hypothesis.last != kNone) first_with_token_[hypothesis.last] = kNone;
  }
  promote(row);
  sweep();
}

void Beam::find_parents() {
  const int count = static_cast<int>(beam_.size());
  kin_.resize(count);
  first_with_token_.resize(format_.classes, kNone);
  rank_of_prefix_.resize(prefixes_.size(), kNone);
  for (int rank = 0; rank < count; ++rank) rank_of_prefix_[beam_[rank].prefix] = rank;
  for (int rank = 0; rank < count; ++rank) {
    const Hypothesis& hypothesis = beam_[rank];
    const int parent =
        hypothesis.last == kNone ? kNone : rank_of_prefix_[prefixes_.parent(hypothesis.prefix)];
    kin_[rank] = {parent, kNone, kNone};
    if (parent != kNone) kin_[rank].next_with_token = std::exchange(first_with_token_[hypothesis.last], rank);
  }
  for (const Hypothesis& hypothesis : beam_) rank_of_prefix_[hypothesis.prefix] = kNone;
}

// A prefix stays by a blank, by repeating its last token, or by its parent's extension.
void Beam::offer_stays(const double* row) {
  const double blank_score = row[format_.blank];
  stays_ = beam_;
  for (int rank = 0; rank < static_cast<int>(beam_.size()); ++rank) {
    const Hypothesis& old = beam_[rank];
    Hypothesis& stay = stays_[rank];
    stay.blank = old.all().plus(blank_score);
    if (old.last != kNone) {
      stay.label = old.label.plus(row[old.last]);
      if (kin_[rank].parent != kNone) {
        const Paths joining = beam_[kin_[rank].parent].before(old.last).plus(row[old.last]);
        stay.label.sum = log_add(stay.label.sum, joining.sum);
        if (joining.peak > stay.label.peak) {
          stay.label.peak = joining.peak;
          stay.label.starts = starts_.append(joining.starts, frame_);
        }
      }
    }
    stay.acoustic = log_add(stay.blank.sum, stay.label.sum);
    offer(stay.acoustic + stay.bonus.total(), kNone, rank);
  }
}

void Beam::offer_extensions(double* row) {
  max_gain_ = scorer_.model.max_score() + scorer_.hotwords.max_gain();
  if (has_bonuses_) {
    double magnitude = 0;
    for (const Hypothesis& hypothesis : beam_) {
      magnitude =
          greater(magnitude, std::abs(hypothesis.bonus.language) + std::abs(hypothesis.bonus.rewards) +
                                 scorer_.hotwords.loan(hypothesis.bonus.hotword_state));
    }
    max_gain_ += kRoundingSlack * (magnitude + max_gain_);
  }

  // The best class goes first, alone: it usually lifts the floor above nearly all the others.
  const double blank_score = std::exchange(row[format_.blank], -kInfinity);
  const int best = best_class(row, format_.classes);
  const double lowest_allowed = greater(greater(row[best], blank_score) - limits_.class_margin, -DBL_MAX);
  if (row[best] < lowest_allowed || !offer_token(best, row[best])) return;

  const double leader = beam_[0].score;
  const double slack = 4 * kRoundingSlack * (std::abs(shortlist_.floor()) + std::abs(leader) + max_gain_);
  const double lowest = greater(lowest_allowed, shortlist_.floor() - (leader + max_gain_ + slack));
  choices_.clear();
  for (int v = 0; v < format_.classes; ++v) {
    if (row[v] >= lowest && v != best) choices_.push_back({row[v], v});
  }
  const auto worse = [](const Choice& a, const Choice& b) {
    return a.score != b.score ? a.score < b.score : a.token > b.token;
  };
  std::make_heap(choices_.begin(), choices_.end(), worse);
  for (int offered = 1; offered < limits_.max_classes && !choices_.empty(); ++offered) {
    if (!offer_token(choices_.front().token, choices_.front().score)) return;
    std::pop_heap(choices_.begin(), choices_.end(), worse);
    choices_.pop_back();
  }
}

// False if neither this token nor any worse one can enter the beam.
bool Beam::offer_token(int token, double token_score) {
  for (int child = first_with_token_[token]; child != kNone; child = kin_[child].next_with_token) {
    kin_[kin_[child].parent].covered_token = token;
  }
  int rank = 0;
  for (; rank < static_cast<int>(beam_.size()) && may_enter(beam_[rank].score, token_score); ++rank) {
    const double acoustic = beam_[rank].before(token).sum + token_score;
    if (kin_[rank].covered_token == token || acoustic == -kInfinity) continue;
    offer(has_bonuses_ ? acoustic + score_extension(rank, token) : acoustic, token, rank);
  }
  return rank > 0;
}

bool Beam::may_enter(double score, double token_score) const {
  const double slack = kRoundingSlack * std::abs(score) + kRoundingSlack * std::abs(token_score);
  return score + max_gain_ + slack + token_score >= shortlist_.floor();
}

// The bonus of an extension, whose details go into the spare slot.
double Beam::score_extension(int source, int token) {
  const size_t slot = shortlist_.spare_slot();
  if (slot >= slot_bonuses_.size()) {
    slot_bonuses_.resize(slot + 1);
    slot_states_.resize((slot + 1) * state_words_);
  }
  Bonus& bonus = slot_bonuses_[slot] = beam_[source].bonus;
  if (!scorer_.hotwords.empty()) {
    bonus.hotword_state = scorer_.hotwords.next(bonus.hotword_state, token);
    bonus.rewards += scorer_.hotwords.reward(bonus.hotword_state);
    bonus.hotwords = bonus.rewards + scorer_.hotwords.loan(bonus.hotword_state);
  }
  if (scorer_.model.present()) {
    bonus.language +=
        scorer_.model.advance(&states_[source * state_words_], token, &slot_states_[slot * state_words_]);
  }
  return bonus.total();
}

void Beam::offer(double score, int token, int source) {
  if (score < kInfinity) {
    shortlist_.offer(score, token, source);
  } else {
    finite_ = false;
  }
}

// Makes the shortlist the beam. Only now do extensions get nodes.
void Beam::promote(const double* row) {
  const std::vector<Candidate>& ranked = shortlist_.ranked();
  next_beam_.resize(ranked.size());
  next_states_.resize(ranked.size() * state_words_);
  for (size_t rank = 0; rank < ranked.size(); ++rank) {
    const auto [score, token, source, slot] = ranked[rank];
    Hypothesis& next = next_beam_[rank];
    if (token == kNone) {
      next = stays_[source];
    } else {
      next.blank = {};
      next.label = beam_[source].before(token).plus(row[token]);
      next.label.starts = starts_.append(next.label.starts, frame_);
      next.acoustic = next.label.sum;
      next.bonus = has_bonuses_ ? slot_bonuses_[slot] : Bonus{};
      next.prefix = prefixes_.extend(beam_[source].prefix, token);
      next.last = token;
    }
    next.score = score;
    if (state_words_ > 0) {
      std::copy_n(token == kNone ? &states_[source * state_words_] : &slot_states_[slot * state_words_],
                  state_words_, &next_states_[rank * state_words_]);
    }
  }
  beam_.swap(next_beam_);
  states_.swap(next_states_);
}

void Beam::sweep() {
  if (prefixes_.wants_sweep()) {
    prefixes_.sweep([&](const auto& visit) {
      for (Hypothesis& hypothesis : beam_) visit(hypothesis.prefix);
    });
  }
  if (starts_.wants_sweep()) {
    starts_.sweep([&](const auto& visit) {
      for (Hypothesis& hypothesis : beam_) {
        visit(hypothesis.blank.starts);
        visit(hypothesis.label.starts);
      }
    });
  }
}

void Beam::finish() {
  for (size_t rank = 0; finite_ && rank < beam_.size(); ++rank) {
    Hypothesis& hypothesis = beam_[rank];
    hypothesis.bonus.language += scorer_.model.finish(states_.data() + rank * state_words_);
    hypothesis.bonus.hotwords = hypothesis.bonus.rewards;
    hypothesis.score = hypothesis.acoustic + hypothesis.bonus.total();
    finite_ = hypothesis.score < kInfinity;
  }
  std::stable_sort(beam_.begin(), beam_.end(),
                   [](const Hypothesis& a, const Hypothesis& b) { return a.score > b.score; });
  while (!beam_.empty() && beam_.back().score == -kInfinity) beam_.pop_back();
}

Decoded Beam::best() const {
  if (!finite_) return {RNNT_OUTCOME_NOT_FINITE, {}};
  if (beam_.empty()) return {RNNT_OUTCOME_NO_PATH, {}};
  Decoded decoded;
  for (size_t rank = 0; rank < lesser<size_t>(limits_.nbest, beam_.size()); ++rank) {
    const Hypothesis& hypothesis = beam_[rank];
    decoded.transcripts.push_back(
        {prefixes_.sequence(hypothesis.prefix),
         starts_.sequence(hypothesis.all().starts),
         hypothesis.score,
         {hypothesis.acoustic, hypothesis.bonus.language, hypothesis.bonus.hotwords}});
  }
  return decoded;
}

}  // namespace rnnt::decode
