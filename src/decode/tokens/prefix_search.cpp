#include "decode/tokens/prefix_search.h"

#include <algorithm>
#include <cfloat>
#include <utility>

#include "decode/search/log_add.h"

namespace rnnt::decode::tokens {
namespace {

using Hypothesis = Beam<Paths>::Hypothesis;

// The paths that may go on to begin `token`: a repeat needs a blank first.
PathSet paths_before(const Hypothesis& hypothesis, int token) {
  return token == hypothesis.last ? hypothesis.paths.blank : hypothesis.paths.all();
}

}  // namespace

PrefixSearch::PrefixSearch(const RowFormat& format, const SearchLimits& limits, const Scorer& scorer)
    : format_(format), limits_(limits), reader_(format), beam_(limits, scorer, Paths::of_empty_text()) {}

void PrefixSearch::feed(const Frames& frames, int utterance, int count, threads::Cancellation& cancellation) {
  for (int t = 0; t < count; ++t, ++frame_) {
    cancellation.fail_if_requested();
    // Rows are read even with an empty beam: a later NaN changes the outcome from NO_PATH to NOT_FINITE.
    double* row = beam_.finite() ? reader_.read(frames, utterance, t) : nullptr;
    if (row == nullptr) {
      beam_.mark_not_finite();
    } else if (!beam_.empty()) {
      step(row);
    }
  }
}

void PrefixSearch::finish() { beam_.finish(); }

Decoded PrefixSearch::best() const {
  return beam_.best([&](const Paths& paths) { return starts_.sequence(paths.all().starts); });
}

void PrefixSearch::step(double* row) {
  beam_.begin_step(format_.classes);
  offer_stays(row);
  offer_extensions(row);
  beam_.end_step([&](const Hypothesis& extended, int token) {
    PathSet label = paths_before(extended, token).plus(row[token]);
    label.starts = starts_.append(label.starts, frame_);
    return Paths{{}, label, label.sum};
  });
  collect_garbage();
}

// A text stays by a blank or a repeat of its last token, and gains the paths that extend its parent.
void PrefixSearch::offer_stays(const double* row) {
  const double blank_score = row[format_.blank];
  for (int rank = 0, count = beam_.size(); rank < count; ++rank) {
    const Hypothesis& old = beam_[rank];
    const PathSet blank = old.paths.all().plus(blank_score);
    PathSet label = old.last == kNone ? PathSet{} : old.paths.label.plus(row[old.last]);
    if (const int parent = beam_.parent(rank); parent != kNone) {
      const PathSet joining = paths_before(beam_[parent], old.last).plus(row[old.last]);
      label.sum = log_add(label.sum, joining.sum);
      if (joining.viterbi > label.viterbi) {
        label.viterbi = joining.viterbi;
        label.starts = starts_.append(joining.starts, frame_);
      }
    }
    beam_.offer_stay(rank, {blank, label, log_add(blank.sum, label.sum)});
  }
}

// Offers the row's tokens best first, and overwrites the blank's score in the row.
void PrefixSearch::offer_extensions(double* row) {
  // The best class goes first, alone: it usually lifts the beam's floor above nearly all the others.
  const double blank_score = std::exchange(row[format_.blank], -kInfinity);
  const int best = best_class(row, format_.classes);
  const double lowest_allowed = max(max(row[best], blank_score) - limits_.class_margin, -DBL_MAX);
  if (row[best] < lowest_allowed) return;
  const bool best_may_enter = offer_token(best, row[best]);
  const double lowest = max(lowest_allowed, beam_.lowest_useful_token_score());
  if (!best_may_enter && row[best] < lowest) return;

  choices_.clear();
  for (int v = 0; v < format_.classes; ++v) {
    if (row[v] >= lowest && v != best) choices_.push_back({v, row[v]});
  }
  const auto worse = [](const ScoredToken& a, const ScoredToken& b) { return BestFirst{}(b, a); };
  std::make_heap(choices_.begin(), choices_.end(), worse);
  const size_t beyond_limit = choices_.size() - min<size_t>(choices_.size(), limits_.max_classes - 1);
  while (choices_.size() > beyond_limit) {
    const ScoredToken choice = choices_.front();
    if (offer_token(choice.token, choice.score)) {
      std::pop_heap(choices_.begin(), choices_.end(), worse);
      choices_.pop_back();
      continue;
    }
    if (choice.score < beam_.lowest_useful_token_score()) return;
    // This token lost a tie, and so would all with its score, of which a flat row has many. A token that
    // scores a little less can still tie after rounding, and win as the lower class.
    const auto is_equal = [&](const ScoredToken& other) { return other.score == choice.score; };
    choices_.erase(std::remove_if(choices_.begin(), choices_.end(), is_equal), choices_.end());
    std::make_heap(choices_.begin(), choices_.end(), worse);
  }
}

bool PrefixSearch::offer_token(int token, double token_score) {
  return beam_.offer_token(token, token_score, [=](const Hypothesis& hypothesis) {
    return paths_before(hypothesis, token).sum + token_score;
  });
}

void PrefixSearch::collect_garbage() {
  if (!starts_.needs_collection()) return;
  starts_.collect_garbage([&](const auto& visit) {
    beam_.for_each_paths([&](Paths& paths) {
      visit(paths.blank.starts);
      visit(paths.label.starts);
    });
  });
}

}  // namespace rnnt::decode::tokens
