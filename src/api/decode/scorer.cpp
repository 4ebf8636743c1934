// The handle of a scorer of tokens, which any decoder takes.
#include <cmath>

#include "api/decode/arguments.h"
#include "api/guard.h"
#include "threads/float_mode.h"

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
    const threads::KernelFloatMode mode;
    auto made = std::make_unique<rnnt_scorer>();
    const auto bonus_for = [&](int64_t word, int matched) { return hotword_bonuses[word] * matched; };
    made->shared = std::make_shared<decode::Scorer>(
        decode::Scorer{{hotword_tokens, hotword_offsets, hotword_count, bonus_for}, checked});
    made->hotword_tokens.assign(hotword_tokens, hotword_tokens + total);
    *scorer = made.release();
  });
}

RNNT_EXPORT void rnnt_scorer_destroy(rnnt_scorer* scorer) { delete scorer; }
