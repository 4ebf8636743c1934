#include "lm/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/failure.h"

namespace rnnt::lm {
namespace {

[[noreturn]] void fail_to(const char* action) {
  const int error = errno;
  fail(error == ENOMEM ? RNNT_OUT_OF_MEMORY : RNNT_INVALID_ARGUMENT, "cannot %s the model's file: %s", action,
       std::generic_category().message(error).c_str());
}

}  // namespace

File::File(const char* path) : descriptor_(open(path, O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_to("open");
  struct stat status = {};
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
}

File::~File() { close(descriptor_); }

int64_t File::read(char* buffer, size_t capacity) const {
  const ssize_t count = ::read(descriptor_, buffer, capacity);
  if (count < 0 && errno != EINTR) fail_to("read");
  return count;
}

SharedBytes File::map() const {
  void* memory = mmap(nullptr, size_, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (memory == MAP_FAILED) fail_to("map");
  return {{memory, [size = size_](void* mapped) { munmap(mapped, size); }},
          {static_cast<const char*>(memory), size_}};
}

void prefer_large_pages([[maybe_unused]] char* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kLargePage = 2 << 20;
  const size_t skipped = -reinterpret_cast<uintptr_t>(memory) % kLargePage;
  if (bytes >= skipped + kLargePage)
    madvise(memory + skipped, (bytes - skipped) / kLargePage * kLargePage, MADV_HUGEPAGE);
#endif
}

}  // namespace rnnt::lm
