#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "os/file.h"

namespace rnnt::os {

File::File(const char* path) : descriptor_(open(path, O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_to("open", errno);
  struct stat status = {};
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
}

File::~File() { close(descriptor_); }

int64_t File::read(char* buffer, size_t capacity) const {
  const ssize_t count = ::read(descriptor_, buffer, capacity);
  if (count < 0 && errno != EINTR) fail_to("read", errno);
  return count;
}

SharedBytes File::map() const {
  void* memory = mmap(nullptr, size_, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (memory == MAP_FAILED) fail_to("map", errno);
  return {{memory, [size = size_](void* mapped) { munmap(mapped, size); }},
          {static_cast<const char*>(memory), size_}};
}

}  // namespace rnnt::os
