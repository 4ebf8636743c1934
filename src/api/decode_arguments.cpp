#include "api/decode_arguments.h"

#include <climits>
#include <cmath>

#include "core/carver.h"

namespace rnnt::api {

decode::SearchLimits read_search(const rnnt_search* given) {
  constexpr int kWidestBeam = 1 << 16;
  const rnnt_search search = read_struct("search", given);
  require_range("beam_width", search.beam_width, 1, kWidestBeam);
  require_range("nbest", search.nbest, 0, search.beam_width);
  require_range("max_classes", search.max_classes, 0, INT_MAX);
  require_real_range("class_margin", search.class_margin, 0, kInfinity);
  require_real_range("score_margin", search.score_margin, 0, kInfinity);
  const auto margin_of = [](double margin) { return margin > 0 ? margin : HUGE_VAL; };
  return {search.beam_width, greater(search.nbest, 1), search.max_classes > 0 ? search.max_classes : INT_MAX,
          margin_of(search.class_margin), margin_of(search.score_margin)};
}

std::shared_ptr<const decode::Scorer> read_scorer(const rnnt_scorer* given, int classes, int blank) {
  if (given == nullptr) return std::make_shared<decode::Scorer>();
  for (size_t at = 0; at < given->hotword_tokens.size(); ++at) {
    const int token = given->hotword_tokens[at];
    if (token >= classes || token == blank) {
      fail(RNNT_INVALID_ARGUMENT,
           "hotword_tokens[%zu] is %d; a token must be in [0, %d) and not the blank, %d", at, token, classes,
           blank);
    }
  }
  return given->shared;
}

void check_outputs(const decode::Outputs& outputs, int64_t batch) {
  checked_product(batch * outputs.nbest, outputs.max_tokens * int64_t{sizeof(int32_t)});
  require_array("tokens", outputs.tokens, 0);
  require_array("frames", outputs.frames, 0);
  require_array("lengths", outputs.lengths, batch);
  require_array("scores", outputs.scores, 0);
  require_array("score_parts", outputs.score_parts, 0);
  require_array("outcomes", outputs.outcomes, 0);
}

}  // namespace rnnt::api
