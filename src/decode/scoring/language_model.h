// The caller's language model: the callbacks of rnnt_language_model, with their answers checked. A
// callback that fails, or gives a score that it must not, throws RNNT_CALLBACK_FAILED.
#pragma once

#include "core/failure.h"
#include "core/platform.h"
#include "rnnt_decode.h"

namespace rnnt::decode {

class LanguageModel {
 public:
  LanguageModel() = default;
  LanguageModel(const rnnt_language_model& table, void* context) : table_(table), context_(context) {}

  bool present() const { return table_.advance != nullptr; }
  double max_score() const { return table_.max_score; }

  // Never 0 for a model, so that callbacks get real pointers.
  size_t state_words() const { return present() ? max<int64_t>(ceil_div(table_.state_bytes, 8), 1) : 0; }

  void start(uint64_t* state) const {
    if (table_.start != nullptr) check("start", table_.start(context_, state), 0);
  }

  double advance(const uint64_t* state, int token, uint64_t* next_state) const {
    double score = kNaN;
    const int32_t code = table_.advance(context_, state, token, next_state, &score);
    check("advance", code, score);
    if (score > table_.max_score) {
      fail(RNNT_CALLBACK_FAILED, "model.advance gave token %d the score %g, above model.max_score, %g", token,
           score, table_.max_score);
    }
    return score;
  }

  double finish(const uint64_t* state) const {
    if (table_.finish == nullptr) return 0;
    double score = kNaN;
    const int32_t code = table_.finish(context_, state, &score);
    check("finish", code, score);
    return score;
  }

 private:
  static void check(const char* callback, int32_t code, double score) {
    if (code != 0) fail(RNNT_CALLBACK_FAILED, "model.%s returned %d", callback, code);
    if (!(score < kInfinity)) fail(RNNT_CALLBACK_FAILED, "model.%s gave the score %g", callback, score);
  }

  rnnt_language_model table_{};
  void* context_ = nullptr;
};

}  // namespace rnnt::decode
