// The handle that decodes a stream with CTC.
#include "api/decode/ctc_arguments.h"
#include "api/decode/stream.h"
#include "api/guard.h"
#include "decode/tokens/prefix_search.h"

using namespace rnnt;
using namespace rnnt::api;
using decode::tokens::PrefixSearch;

struct rnnt_ctc_stream {
  Stream<PrefixSearch> state;
  int nbest;
};

RNNT_EXPORT rnnt_status rnnt_ctc_stream_create(int64_t classes, const rnnt_scorer* scorer,
                                               const rnnt_search* search, const rnnt_options* options,
                                               rnnt_ctc_stream** stream) {
  return guarded([&] {
    require_array("stream", stream, 1);
    const decode::RowFormat format = read_row_format(classes, read_options(options));
    const decode::SearchLimits limits = read_search(search);
    const std::shared_ptr<const decode::Scorer> own = read_scorer(scorer, format.classes, format.blank);
    const auto make_search = [=] { return std::make_unique<PrefixSearch>(format, limits, *own); };
    *stream = new rnnt_ctc_stream{{make_search, classes, INT_MAX}, limits.nbest};
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_stream_feed(rnnt_ctc_stream* stream, const void* logits,
                                             const rnnt_shape* shape) {
  return guarded([&] { require_handle("stream", stream).state.feed("logits", logits, shape); });
}

RNNT_EXPORT rnnt_status rnnt_ctc_stream_finish(rnnt_ctc_stream* stream) {
  return guarded([&] { require_handle("stream", stream).state.finish(); });
}

RNNT_EXPORT rnnt_status rnnt_ctc_stream_read(const rnnt_ctc_stream* stream, int64_t max_tokens,
                                             int32_t* tokens, int32_t* frames, int32_t* lengths,
                                             double* scores, double* score_parts, int32_t* counts,
                                             int32_t* outcomes) {
  return guarded([&] {
    const PrefixSearch& search = require_handle("stream", stream).state.search();
    require_range("max_tokens", max_tokens, 0, INT_MAX);
    const decode::tokens::Outputs outputs{stream->nbest, max_tokens,  tokens, frames,  lengths,
                                          scores,        score_parts, counts, outcomes};
    check_outputs(outputs, 1);
    require_array("counts", counts, 1);
    const decode::tokens::Decoded decoded = search.best();
    int64_t longest = 0;
    for (const decode::tokens::Transcript& transcript : decoded.transcripts) {
      longest = max(longest, static_cast<int64_t>(transcript.tokens.size()));
    }
    if (longest > max_tokens && (tokens != nullptr || frames != nullptr)) {
      fail(RNNT_BUFFER_TOO_SMALL, "max_tokens is %" PRId64 "; this call needs %" PRId64, max_tokens, longest);
    }
    outputs.write(0, decoded);
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_stream_reset(rnnt_ctc_stream* stream) {
  return guarded([&] { require_handle("stream", stream).state.reset(); });
}

RNNT_EXPORT void rnnt_ctc_stream_destroy(rnnt_ctc_stream* stream) { delete stream; }
