#include "decode/tokens/results.h"

#include <algorithm>

#include "core/platform.h"

namespace rnnt::decode::tokens {
namespace {

void write_padded(const std::vector<int32_t>& values, int32_t* array, int64_t row, int64_t width) {
  if (array == nullptr) return;
  int32_t* begin = array + row * width;
  std::fill(std::copy(values.begin(), values.end(), begin), begin + width, -1);
}

}  // namespace

void Outputs::write(int utterance, const Decoded& decoded) const {
  const int count = static_cast<int>(decoded.transcripts.size());
  const double none = decoded.outcome == RNNT_OUTCOME_NOT_FINITE ? kNaN : -kInfinity;
  const Transcript absent{{}, {}, none, {none, none, none}};
  for (int rank = 0; rank < nbest; ++rank) {
    const Transcript& transcript = rank < count ? decoded.transcripts[rank] : absent;
    const int64_t row = int64_t{utterance} * nbest + rank;
    write_padded(transcript.tokens, tokens, row, max_tokens);
    write_padded(transcript.frames, frames, row, max_tokens);
    lengths[row] = static_cast<int32_t>(transcript.tokens.size());
    if (scores != nullptr) scores[row] = transcript.score;
    if (score_parts != nullptr)
      std::copy_n(transcript.parts.begin(), RNNT_PARTS, score_parts + row * RNNT_PARTS);
  }
  if (counts != nullptr) counts[utterance] = count;
  if (outcomes != nullptr) outcomes[utterance] = decoded.outcome;
}

}  // namespace rnnt::decode::tokens
