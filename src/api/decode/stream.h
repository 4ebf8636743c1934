// The state machine of every stream: it takes frames, or is finished, or has failed and needs a reset.
#pragma once

#include <functional>
#include <memory>

#include "api/decode/arguments.h"
#include "api/loss_arguments.h"
#include "threads/cancellation.h"
#include "threads/float_mode.h"

namespace rnnt::api {

template <class Search>
class Stream {
 public:
  // The function must own whatever its searches refer to.
  using MakeSearch = std::function<std::unique_ptr<Search>()>;

  // A frame has `width` numbers. `most_frames` is the limit between resets.
  Stream(MakeSearch make_search, int64_t width, int64_t most_frames)
      : make_search_(std::move(make_search)), width_(width), most_frames_(most_frames) {
    reset();
  }

  const Search& search() const {
    require_search();
    return *search_;
  }

  bool is_finished() const { return finished_; }

  // `name` is what messages call `rows`.
  void feed(const char* name, const void* rows, const rnnt_shape* shape) {
    require_search();
    if (finished_) fail(RNNT_INVALID_ARGUMENT, "stream is finished; it must be reset to take more frames");
    const rnnt_shape chunk = read_shape(shape);
    require_range("batch", chunk.batch, 1, 1);
    if (chunk.classes != width_) {
      fail(RNNT_INVALID_ARGUMENT,
           "classes is %" PRId64 ", but this stream takes frames of %" PRId64 " numbers", chunk.classes,
           width_);
    }
    if (chunk.max_frames > most_frames_ - frames_) {
      fail(RNNT_INVALID_ARGUMENT,
           "max_frames is %" PRId64 " after %" PRId64 " frames; a stream takes %" PRId64 " between resets",
           chunk.max_frames, frames_, most_frames_);
    }
    const decode::Frames frames = read_frames(name, rows, chunk);
    threads::Cancellation cancellation;
    update([&](Search& search) { search.feed(frames, 0, static_cast<int>(chunk.max_frames), cancellation); });
    frames_ += chunk.max_frames;
  }

  void finish() {
    require_search();
    if (!finished_) update([](Search& search) { search.finish(); });
    finished_ = true;
  }

  void reset() {
    const threads::KernelFloatMode mode;
    search_ = make_search_();
    frames_ = 0;
    finished_ = false;
  }

 private:
  void require_search() const {
    if (!search_) fail(RNNT_INVALID_ARGUMENT, "stream failed in an earlier call; it must be reset");
  }

  // An exception leaves a search half changed, so the stream gets its search back only on success.
  template <class Change>
  void update(const Change& change) {
    const threads::KernelFloatMode mode;
    std::unique_ptr<Search> search = std::move(search_);
    change(*search);
    search_ = std::move(search);
  }

  MakeSearch make_search_;
  int64_t width_;
  int64_t most_frames_;
  std::unique_ptr<Search> search_;  // null after a failure
  int64_t frames_ = 0;
  bool finished_ = false;
};

}  // namespace rnnt::api
