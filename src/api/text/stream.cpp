// The handle that runs any search over text as a stream.
#include <climits>

#include "api/decode/arguments.h"
#include "api/guard.h"
#include "api/loss_arguments.h"
#include "api/text/arguments.h"
#include "threads/float_mode.h"

using namespace rnnt;
using namespace rnnt::api;

struct rnnt_text_stream {
  MakeSearch make_search;
  int64_t width;
  std::shared_ptr<const text::Vocabulary> vocabulary;
  std::unique_ptr<decode::TextSearch> search;  // null after a failure partway through a change
  int64_t frames;
  bool finished;
};

namespace {

// Leaves room in an int for a duration that jumps past the last frame.
constexpr int64_t kMostFrames = (int64_t{1} << 31) - (1 << 16);

const decode::TextSearch& search_of(const rnnt_text_stream* stream) {
  if (!require_handle("stream", stream).search) {
    fail(RNNT_INVALID_ARGUMENT, "stream failed in an earlier call; it must be reset");
  }
  return *stream->search;
}

void restart(rnnt_text_stream& stream) {
  const threads::KernelFloatMode mode;
  stream.search = stream.make_search();
  stream.frames = 0;
  stream.finished = false;
}

// The stream gets its search back only if the change succeeds.
template <class Change>
void change_search(rnnt_text_stream& stream, const Change& change) {
  const threads::KernelFloatMode mode;
  std::unique_ptr<decode::TextSearch> search = std::move(stream.search);
  change(*search);
  stream.search = std::move(search);
}

}  // namespace

rnnt_text_stream* rnnt::api::new_stream(MakeSearch make_search, int64_t width,
                                        std::shared_ptr<const text::Vocabulary> vocabulary) {
  auto stream = std::make_unique<rnnt_text_stream>(
      rnnt_text_stream{std::move(make_search), width, std::move(vocabulary), nullptr, 0, false});
  restart(*stream);
  return stream.release();
}

RNNT_EXPORT rnnt_status rnnt_text_stream_feed(rnnt_text_stream* stream, const void* rows,
                                              const rnnt_shape* shape) {
  return guarded([&] {
    search_of(stream);
    if (stream->finished)
      fail(RNNT_INVALID_ARGUMENT, "stream is finished; it must be reset to take more frames");
    const rnnt_shape chunk = read_shape(shape);
    require_range("batch", chunk.batch, 1, 1);
    if (chunk.classes != stream->width) {
      fail(RNNT_INVALID_ARGUMENT,
           "classes is %" PRId64 ", but this stream takes frames of %" PRId64 " numbers", chunk.classes,
           stream->width);
    }
    if (chunk.max_frames > kMostFrames - stream->frames) {
      fail(RNNT_INVALID_ARGUMENT,
           "max_frames is %" PRId64 " after %" PRId64 " frames; a stream takes %" PRId64 " between resets",
           chunk.max_frames, stream->frames, kMostFrames);
    }
    const decode::Frames frames = read_frames("rows", rows, chunk);
    threads::Cancellation cancellation;
    change_search(*stream, [&](decode::TextSearch& search) {
      search.feed(frames, 0, static_cast<int>(chunk.max_frames), cancellation);
    });
    stream->frames += chunk.max_frames;
  });
}

RNNT_EXPORT rnnt_status rnnt_text_stream_finish(rnnt_text_stream* stream) {
  return guarded([&] {
    search_of(stream);
    if (!stream->finished) change_search(*stream, [](decode::TextSearch& search) { search.finish(); });
    stream->finished = true;
  });
}

RNNT_EXPORT rnnt_status rnnt_text_stream_read(const rnnt_text_stream* stream,
                                              rnnt_transcripts** transcripts) {
  return guarded([&] {
    const decode::TextSearch& search = search_of(stream);
    require_array("transcripts", transcripts, 1);
    const threads::KernelFloatMode mode;
    *transcripts = new_transcripts({search.best()}, *stream->vocabulary);
  });
}

RNNT_EXPORT rnnt_status rnnt_text_stream_reset(rnnt_text_stream* stream) {
  return guarded([&] {
    require_handle("stream", stream);
    restart(*stream);
  });
}

RNNT_EXPORT void rnnt_text_stream_destroy(rnnt_text_stream* stream) { delete stream; }
