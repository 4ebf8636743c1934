#include "decode/ctc/batch.h"

#include <climits>
#include <numeric>

#include "decode/ctc/prefix_search.h"
#include "decode/ctc/word_search.h"
#include "decode/search/batch.h"

namespace rnnt::decode::ctc {
namespace {

constexpr int64_t kWorkPerHypothesis = 64;

threads::Team team_for(const BatchInput& input, int64_t work_per_frame, threads::Cancellation& cancellation) {
  const int64_t frames = std::accumulate(input.lengths, input.lengths + input.size, int64_t{0});
  return {input.num_threads, min<int64_t>(frames, INT_MAX) * work_per_frame, &cancellation};
}

// The best class of each frame, without repeats and blanks.
Decoded best_path(const BatchInput& input, int utterance, threads::Cancellation& cancellation) {
  constexpr int kFramesPerCheck = 256;
  RowReader reader(input.format);
  Transcript transcript{};
  int previous = kNone;
  for (int t = 0; t < input.lengths[utterance]; ++t) {
    if (t % kFramesPerCheck == 0) cancellation.fail_if_requested();
    const double* row = reader.read(input.frames, utterance, t);
    if (row == nullptr) return {RNNT_OUTCOME_NOT_FINITE, {}};
    const int token = best_class(row, input.format.classes);
    transcript.score += row[token];
    if (token != previous && token != input.format.blank) {
      transcript.tokens.push_back(token);
      transcript.frames.push_back(t);
    }
    previous = token;
  }
  if (!(transcript.score < kInfinity)) return {RNNT_OUTCOME_NOT_FINITE, {}};
  if (transcript.score == -kInfinity) return {RNNT_OUTCOME_NO_PATH, {}};
  return {RNNT_OUTCOME_OK, {std::move(transcript)}};
}

// Feeds each utterance, whole, to a beam search of its own.
template <class Search, class AnyScorer>
auto search_each(const BatchInput& input, const SearchLimits& limits, const AnyScorer& scorer) {
  threads::Cancellation cancellation;
  const threads::Team team =
      team_for(input, input.format.classes + kWorkPerHypothesis * limits.beam_width, cancellation);
  return decode_each(team, input.size, [&](int utterance) {
    Search search(input.format, limits, scorer);
    search.feed(input.frames, utterance, input.lengths[utterance], cancellation);
    search.finish();
    return search.best();
  });
}

void write_all(const Outputs& outputs, const std::vector<Decoded>& results) {
  for (int utterance = 0; utterance < static_cast<int>(results.size()); ++utterance)
    outputs.write(utterance, results[utterance]);
}

}  // namespace

void greedy_search(const BatchInput& input, const Outputs& outputs) {
  threads::Cancellation cancellation;
  const threads::Team team = team_for(input, input.format.classes, cancellation);
  write_all(outputs, decode_each(team, input.size,
                                 [&](int utterance) { return best_path(input, utterance, cancellation); }));
}

void beam_search(const BatchInput& input, const SearchLimits& limits, const Scorer& scorer,
                 const Outputs& outputs) {
  write_all(outputs, search_each<PrefixSearch>(input, limits, scorer));
}

std::vector<TimedTexts> word_search(const BatchInput& input, const SearchLimits& limits,
                                    const TextScorer& scorer) {
  return search_each<WordSearch>(input, limits, scorer);
}

}  // namespace rnnt::decode::ctc
