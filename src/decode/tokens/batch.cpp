#include "decode/tokens/batch.h"

#include "decode/search/batch.h"
#include "decode/tokens/prefix_search.h"

namespace rnnt::decode::tokens {
namespace {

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

}  // namespace rnnt::decode::tokens
