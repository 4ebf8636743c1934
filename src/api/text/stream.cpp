// The handle that runs any search over text as a stream.
#include "api/guard.h"
#include "api/text/arguments.h"
#include "decode/search/settled_words.h"
#include "threads/float_mode.h"

using namespace rnnt;
using namespace rnnt::api;

struct rnnt_text_stream {
  Stream<decode::TextSearch> state;
  std::shared_ptr<const text::Vocabulary> vocabulary;
  decode::SettledWords settled;
};

rnnt_text_stream* rnnt::api::new_stream(Stream<decode::TextSearch>::MakeSearch make_search, int64_t width,
                                        std::shared_ptr<const text::Vocabulary> vocabulary) {
  // A duration that jumps past the last frame must still fit an int.
  constexpr int64_t kMostFrames = (int64_t{1} << 31) - (1 << 16);
  return new rnnt_text_stream{{std::move(make_search), width, kMostFrames}, std::move(vocabulary), {}};
}

RNNT_EXPORT rnnt_status rnnt_text_stream_feed(rnnt_text_stream* stream, const void* rows,
                                              const rnnt_shape* shape) {
  return guarded([&] { require_handle("stream", stream).state.feed("rows", rows, shape); });
}

RNNT_EXPORT rnnt_status rnnt_text_stream_finish(rnnt_text_stream* stream) {
  return guarded([&] { require_handle("stream", stream).state.finish(); });
}

RNNT_EXPORT rnnt_status rnnt_text_stream_read(const rnnt_text_stream* stream,
                                              rnnt_transcripts** transcripts) {
  return guarded([&] {
    const decode::TextSearch& search = require_handle("stream", stream).state.search();
    require_array("transcripts", transcripts, 1);
    const threads::KernelFloatMode mode;
    *transcripts = new_transcripts({search.best()}, *stream->vocabulary);
  });
}

RNNT_EXPORT rnnt_status rnnt_text_stream_settled(rnnt_text_stream* stream, int64_t first_word,
                                                 rnnt_transcripts** transcripts) {
  return guarded([&] {
    const decode::TextSearch& search = require_handle("stream", stream).state.search();
    require_range("first_word", first_word, 0, INT64_MAX);
    require_array("transcripts", transcripts, 1);
    const auto give = [&](const std::vector<decode::TimedWord>& words) {
      const int64_t first = min(first_word, static_cast<int64_t>(words.size()));
      *transcripts = new_transcripts({words.begin() + first, words.end()});
    };
    const threads::KernelFloatMode mode;
    const text::Vocabulary& vocabulary = *stream->vocabulary;
    const decode::LivePaths live = stream->state.is_finished() ? decode::LivePaths{} : search.live_paths();
    if (!live.paths.empty()) {
      stream->settled.update(vocabulary, live);
      give(stream->settled.words());
    } else if (const decode::TimedTexts best = search.best(); !best.texts.empty()) {
      give(decode::timed_words(vocabulary, best.texts[0].tokens, decode::PathEnd::kFinal));
    } else {
      *transcripts = new_transcripts({best}, vocabulary);
    }
  });
}

RNNT_EXPORT rnnt_status rnnt_text_stream_reset(rnnt_text_stream* stream) {
  return guarded([&] {
    require_handle("stream", stream).state.reset();
    stream->settled = {};
  });
}

RNNT_EXPORT void rnnt_text_stream_destroy(rnnt_text_stream* stream) { delete stream; }
