#include "lm/input.h"

#include <cinttypes>
#include <cstdlib>
#include <cstring>
#include <new>

#include "core/failure.h"

namespace rnnt::lm {
namespace {

constexpr size_t kHeadBytes = 4096;
constexpr size_t kBufferBytes = 1 << 18;  // also bounds a line

}  // namespace

Input::Input(Read read, uint64_t size)
    : read_(std::move(read)), size_(size), buffer_(new char[kBufferBytes + 1 + kPadding]) {
  end_ = read_fully(buffer_.get(), kHeadBytes);
  std::memset(buffer_.get() + end_, 0, kPadding);
}

size_t Input::read_fully(char* buffer, size_t capacity) {
  size_t filled = 0;
  while (filled < capacity && !has_ended_) {
    cancellation_.fail_if_requested();
    const int64_t count = read_(buffer + filled, std::min(capacity - filled, kBufferBytes));
    has_ended_ = count == 0;
    filled += std::max<int64_t>(count, 0);
  }
  bytes_read_ += filled;
  return filled;
}

const char* Input::refill_for_line() {
  std::memmove(buffer_.get(), buffer_.get() + start_, end_ - start_);
  end_ -= start_;
  start_ = 0;
  end_ += read_fully(buffer_.get() + end_, kBufferBytes - end_);
  std::memset(buffer_.get() + end_, 0, 1 + kPadding);
  if (end_ == 0) return nullptr;
  const size_t length = std::min(unread().find('\n'), end_);
  if (length == kBufferBytes) {
    fail(RNNT_INVALID_ARGUMENT, "line %" PRId64 ": it is longer than %zu bytes, so this is not an ARPA model",
         line_number_ + 1, kBufferBytes - 1);
  }
  if (length == end_) {
    is_line_cut_off_ = true;
    buffer_[end_++] = '\n';
  }
  return take_line(length);
}

os::SharedBytes Input::take_all() {
  std::unique_ptr<char, decltype(&std::free)> bytes(nullptr, &std::free);
  // realloc moves a large block's pages without copying them, so the file is never in memory twice.
  const auto resize = [&bytes](size_t size) {
    char* old = bytes.release();
    char* moved = static_cast<char*>(std::realloc(old, size));
    bytes.reset(moved == nullptr ? old : moved);
    if (moved == nullptr) throw std::bad_alloc();
  };
  size_t size = end_;
  resize(size);
  std::memcpy(bytes.get(), buffer_.get(), size);
  while (!has_ended_) {
    const size_t more = size / 2;
    resize(size + more);
    size += read_fully(bytes.get() + size, more);
  }
  resize(size);
  const std::string_view view(bytes.get(), size);
  return {std::move(bytes), view};
}

}  // namespace rnnt::lm
