// The handle that decodes a stream with CTC.
#include "api/decode/arguments.h"
#include "api/decode/ctc_arguments.h"
#include "api/guard.h"
#include "api/loss_arguments.h"
#include "decode/tokens/prefix_search.h"
#include "threads/float_mode.h"

using namespace rnnt;
using namespace rnnt::api;
using decode::tokens::PrefixSearch;

struct rnnt_ctc_stream {
  decode::RowFormat format;
  decode::SearchLimits limits;
  std::shared_ptr<const decode::Scorer> scorer;
  std::unique_ptr<PrefixSearch> search;  // null after a failure partway through a change
  bool finished;
};

namespace {

void require_stream(const rnnt_ctc_stream* stream) {
  if (stream == nullptr) fail(RNNT_INVALID_ARGUMENT, "stream is NULL");
}

const PrefixSearch& search_of(const rnnt_ctc_stream* stream) {
  require_stream(stream);
  if (!stream->search) fail(RNNT_INVALID_ARGUMENT, "stream failed in an earlier call; it must be reset");
  return *stream->search;
}

void restart(rnnt_ctc_stream& stream) {
  const threads::KernelFloatMode mode;
  stream.search = std::make_unique<PrefixSearch>(stream.format, stream.limits, *stream.scorer);
  stream.finished = false;
}

// The stream gets its search back only if the change succeeds.
template <class Change>
void change_search(rnnt_ctc_stream& stream, const Change& change) {
  const threads::KernelFloatMode mode;
  std::unique_ptr<PrefixSearch> search = std::move(stream.search);
  change(*search);
  stream.search = std::move(search);
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_ctc_stream_create(int64_t classes, const rnnt_scorer* scorer,
                                               const rnnt_search* search, const rnnt_options* options,
                                               rnnt_ctc_stream** stream) {
  return guarded([&] {
    require_array("stream", stream, 1);
    auto made = std::make_unique<rnnt_ctc_stream>();
    made->format = read_row_format(classes, read_options(options));
    made->limits = read_search(search);
    made->scorer = read_scorer(scorer, made->format.classes, made->format.blank);
    restart(*made);
    *stream = made.release();
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_stream_feed(rnnt_ctc_stream* stream, const void* logits,
                                             const rnnt_shape* shape) {
  return guarded([&] {
    const int seen = search_of(stream).frames_seen();
    if (stream->finished)
      fail(RNNT_INVALID_ARGUMENT, "stream is finished; it must be reset to take more frames");
    const rnnt_shape chunk = read_shape(shape);
    require_range("batch", chunk.batch, 1, 1);
    require_range("classes", chunk.classes, stream->format.classes, stream->format.classes);
    if (chunk.max_frames > INT_MAX - seen) {
      fail(RNNT_INVALID_ARGUMENT,
           "max_frames is %" PRId64 " after %d frames; a stream takes %d between resets", chunk.max_frames,
           seen, INT_MAX);
    }
    const decode::Frames frames = read_frames("logits", logits, chunk);
    threads::Cancellation cancellation;
    change_search(*stream, [&](PrefixSearch& search) {
      search.feed(frames, 0, static_cast<int>(chunk.max_frames), cancellation);
    });
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_stream_finish(rnnt_ctc_stream* stream) {
  return guarded([&] {
    search_of(stream);
    if (!stream->finished) change_search(*stream, [](PrefixSearch& search) { search.finish(); });
    stream->finished = true;
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_stream_read(const rnnt_ctc_stream* stream, int64_t max_tokens,
                                             int32_t* tokens, int32_t* frames, int32_t* lengths,
                                             double* scores, double* score_parts, int32_t* counts,
                                             int32_t* outcomes) {
  return guarded([&] {
    const PrefixSearch& search = search_of(stream);
    require_range("max_tokens", max_tokens, 0, INT_MAX);
    const decode::tokens::Outputs outputs{stream->limits.nbest, max_tokens, tokens,  frames, lengths, scores,
                                          score_parts,          counts,     outcomes};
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
  return guarded([&] {
    require_stream(stream);
    restart(*stream);
  });
}

RNNT_EXPORT void rnnt_ctc_stream_destroy(rnnt_ctc_stream* stream) { delete stream; }
