// The entry points that decode a batch, and the scorer.
#include <cmath>

#include "api/decode_arguments.h"
#include "api/guard.h"
#include "api/loss_arguments.h"
#include "cpu/float_mode.h"

using namespace rnnt;
using namespace rnnt::api;

namespace {

// Returns the number of tokens.
int64_t check_hotwords(const int32_t* tokens, const int64_t* offsets, const double* bonuses, int64_t count) {
  constexpr int64_t kMostTokens = 1 << 24;
  constexpr double kLargestBonus = 1e30;
  require_range("hotword_count", count, 0, kMostTokens);
  require_array("hotword_offsets", offsets, count);
  require_array("hotword_bonuses", bonuses, count);
  require_array("hotword_tokens", tokens, count);
  if (count == 0) return 0;
  require_range("hotword_offsets[0]", offsets[0], 0, 0);
  for (int word = 0; word < count; ++word) {
    if (offsets[word + 1] <= offsets[word] || offsets[word + 1] > kMostTokens) {
      fail(RNNT_INVALID_ARGUMENT,
           "hotword_offsets[%d] is %" PRId64 "; it must be above the one before and at most %" PRId64,
           word + 1, offsets[word + 1], kMostTokens);
    }
    if (!(std::abs(bonuses[word]) <= kLargestBonus)) {
      fail(RNNT_INVALID_ARGUMENT, "hotword_bonuses[%d] is %g; it must be in [%g, %g]", word, bonuses[word],
           -kLargestBonus, kLargestBonus);
    }
  }
  for (int at = 0; at < offsets[count]; ++at) {
    if (tokens[at] < 0)
      fail(RNNT_INVALID_ARGUMENT, "hotword_tokens[%d] is %d, which is negative", at, tokens[at]);
  }
  return offsets[count];
}

decode::LanguageModel read_model(const rnnt_language_model* given, void* context) {
  constexpr int kLargestState = 1 << 16;
  if (given == nullptr) return {};
  const rnnt_language_model model = read_struct("model", given);
  require_range("model.state_bytes", model.state_bytes, 0, kLargestState);
  require_real_range("model.max_score", model.max_score, 0, kInfinity);
  if (model.advance == nullptr) fail(RNNT_INVALID_ARGUMENT, "model.advance is NULL");
  return {model, context};
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_scorer_create(const int32_t* hotword_tokens, const int64_t* hotword_offsets,
                                           const double* hotword_bonuses, int64_t hotword_count,
                                           const rnnt_language_model* model, void* context,
                                           rnnt_scorer** scorer) {
  return guarded([&] {
    require_array("scorer", scorer, 1);
    const int64_t total = check_hotwords(hotword_tokens, hotword_offsets, hotword_bonuses, hotword_count);
    const decode::LanguageModel checked = read_model(model, context);
    const cpu::KernelFloatMode mode;
    auto made = std::make_unique<rnnt_scorer>();
    made->shared = std::make_shared<decode::Scorer>(
        decode::Scorer{{hotword_tokens, hotword_offsets, hotword_bonuses, hotword_count}, checked});
    made->hotword_tokens.assign(hotword_tokens, hotword_tokens + total);
    *scorer = made.release();
  });
}

RNNT_EXPORT void rnnt_scorer_destroy(rnnt_scorer* scorer) { delete scorer; }

RNNT_EXPORT rnnt_status rnnt_ctc_greedy_search(const void* logits, const int32_t* input_lengths,
                                               int32_t* tokens, int32_t* frames, int32_t* lengths,
                                               double* scores, int32_t* outcomes, const rnnt_shape* shape,
                                               const rnnt_options* options) {
  return guarded([&] {
    const rnnt_shape extents = read_shape(shape);
    const decode::BatchInput input = read_batch(logits, input_lengths, extents, read_options(options));
    const decode::Outputs outputs{
        1, extents.max_frames, tokens, frames, lengths, scores, nullptr, nullptr, outcomes};
    check_outputs(outputs, input.size);
    decode::greedy_search(input, outputs);
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_beam_search(const void* logits, const int32_t* input_lengths,
                                             const rnnt_scorer* scorer, int32_t* tokens, int32_t* frames,
                                             int32_t* lengths, double* scores, double* score_parts,
                                             int32_t* counts, int32_t* outcomes, const rnnt_search* search,
                                             const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    const rnnt_shape extents = read_shape(shape);
    const decode::BatchInput input = read_batch(logits, input_lengths, extents, read_options(options));
    const decode::SearchLimits limits = read_search(search);
    const decode::Outputs outputs{limits.nbest, extents.max_frames, tokens, frames,  lengths,
                                  scores,       score_parts,        counts, outcomes};
    check_outputs(outputs, input.size);
    require_array("counts", counts, input.size);
    decode::beam_search(input, limits, *read_scorer(scorer, input.format), outputs);
  });
}
