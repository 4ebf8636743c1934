#include "api/decode/arguments.h"

#include <climits>
#include <cmath>

#include "core/carver.h"
#include "core/storage.h"

namespace rnnt::api {

void require_cpu(const rnnt_options& options) {
  if (options.loc != RNNT_CPU) fail(RNNT_UNSUPPORTED, "loc is RNNT_GPU, but decoding runs only on the CPU");
}

decode::Frames read_frames(const char* name, const void* rows, const rnnt_shape& shape) {
  if (shape.total_rows != 0 || shape.band_width != 0) {
    fail(RNNT_UNSUPPORTED,
         "total_rows is %" PRId64 " and band_width is %" PRId64
         ", but decoders take neither packed nor pruned logits",
         shape.total_rows, shape.band_width);
  }
  const int bytes = storage_bytes(shape.dtype);
  const bool c_order = shape.strides[0] == 0 && shape.strides[1] == 0 && shape.strides[2] == 0;
  const auto step_bytes = [&](int64_t extent, int64_t stride) {
    require_range("strides", stride, -kMaxSize / 16, kMaxSize / 16);
    checked_product(extent, stride * bytes);
    return stride * bytes;
  };
  require_array(name, rows, shape.batch * shape.max_frames, bytes);
  return {static_cast<const char*>(rows), shape.dtype,
          step_bytes(shape.batch, c_order ? shape.max_frames * shape.classes : shape.strides[0]),
          step_bytes(shape.max_frames, c_order ? shape.classes : shape.strides[1])};
}

void check_input_lengths(const int32_t* input_lengths, const rnnt_shape& shape) {
  require_array("input_lengths", input_lengths, shape.batch);
  for (int b = 0; b < shape.batch; ++b) {
    if (input_lengths[b] < 0 || input_lengths[b] > shape.max_frames) {
      fail(RNNT_INVALID_ARGUMENT, "input_lengths[%d] is %d; it must be in [0, %" PRId64 "]", b,
           input_lengths[b], shape.max_frames);
    }
  }
}

decode::SearchLimits read_search(const rnnt_search* given) {
  constexpr int kWidestBeam = 1 << 16;
  const rnnt_search search = read_struct("search", given);
  require_range("beam_width", search.beam_width, 1, kWidestBeam);
  require_range("nbest", search.nbest, 0, search.beam_width);
  require_range("max_classes", search.max_classes, 0, INT_MAX);
  require_real_range("class_margin", search.class_margin, 0, kInfinity);
  require_real_range("score_margin", search.score_margin, 0, kInfinity);
  const auto margin_of = [](double margin) { return margin > 0 ? margin : HUGE_VAL; };
  return {search.beam_width, max(search.nbest, 1), search.max_classes > 0 ? search.max_classes : INT_MAX,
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

void check_outputs(const decode::tokens::Outputs& outputs, int64_t batch) {
  checked_product(batch * outputs.nbest, outputs.max_tokens * int64_t{sizeof(int32_t)});
  require_array("tokens", outputs.tokens, 0);
  require_array("frames", outputs.frames, 0);
  require_array("lengths", outputs.lengths, batch);
  require_array("scores", outputs.scores, 0);
  require_array("score_parts", outputs.score_parts, 0);
  require_array("outcomes", outputs.outcomes, 0);
}

}  // namespace rnnt::api
