// A model's bytes as they arrive, from a file or a callback.
#pragma once

#include <algorithm>
#include <functional>

#include "os/file.h"
#include "threads/cancellation.h"

namespace rnnt::lm {

class Input {
 public:
  // As File::read.
  using Read = std::function<int64_t(char* buffer, size_t capacity)>;

  // How far past a line's end it is safe to read.
  static constexpr size_t kPadding = 8;

  // `size` is 0 if it is not known.
  Input(Read read, uint64_t size);

  // The first bytes, enough to tell the format, until any are taken.
  std::string_view head() const { return {buffer_.get(), end_}; }
  void skip(size_t bytes) { start_ += bytes; }

  // The next line, which a line feed follows in memory, or null at the end. Valid until the next call.
  const char* next_line() {
    const size_t feed = unread().find('\n');
    return feed == std::string_view::npos ? refill_for_line() : take_line(feed);
  }
  int64_t line_number() const { return line_number_; }
  // Whether the last line given stopped at the end of the file, without a line feed.
  bool is_line_cut_off() const { return is_line_cut_off_; }

  os::SharedBytes take_all();

  // How many bytes are known to exist. Unlike a count in a header, this is safe to size an allocation by.
  uint64_t proven_bytes() const { return std::max(size_, bytes_read_); }

  threads::Cancellation& cancellation() { return cancellation_; }

 private:
  std::string_view unread() const { return {buffer_.get() + start_, end_ - start_}; }
  const char* take_line(size_t length) {
    const char* line = buffer_.get() + start_;
    start_ += length + 1;
    ++line_number_;
    return line;
  }
  const char* refill_for_line();
  // Fewer than `capacity` only at the end.
  size_t read_fully(char* buffer, size_t capacity);

  Read read_;
  uint64_t size_, bytes_read_ = 0;
  std::unique_ptr<char[]> buffer_;
  size_t start_ = 0, end_ = 0;
  int64_t line_number_ = 0;
  bool has_ended_ = false, is_line_cut_off_ = false;
  threads::Cancellation cancellation_;
};

}  // namespace rnnt::lm
