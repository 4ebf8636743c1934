// A model's file, which is read in pieces or mapped.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace rnnt::os {

// Bytes, and whatever keeps them in memory.
struct SharedBytes {
  std::shared_ptr<const void> owner;
  std::string_view view;
};

class File {
 public:
  // On Windows the path is UTF-8, whatever the code page.
  explicit File(const char* path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // 0 for what cannot be mapped, such as a pipe.
  uint64_t size() const { return size_; }

  // Returns how many bytes it wrote: 0 at the end, and -1 if a signal came first.
  int64_t read(char* buffer, size_t capacity) const;

  // The whole file. It outlives this object.
  SharedBytes map() const;

 private:
  // `error` is a value of errno.
  [[noreturn]] static void fail_to(const char* action, int error);

  int descriptor_;
  uint64_t size_ = 0;
};

}  // namespace rnnt::os
