#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>
#include <windows.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "core/failure.h"
#include "os/file.h"

namespace rnnt::os {
namespace {

// The functions that take narrow paths would read them in the user's code page.
std::wstring utf16_of(const char* path) {
  const int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, nullptr, 0);
  if (length == 0) fail(RNNT_INVALID_ARGUMENT, "the path of the model's file is not UTF-8");
  std::wstring wide(length, L'\0');
  MultiByteToWideChar(CP_UTF8, 0, path, -1, wide.data(), length);
  return wide;
}

bool is_directory(const std::wstring& path) {
  const DWORD attributes = GetFileAttributesW(path.c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

}  // namespace

File::File(const char* path) {
  const std::wstring wide_path = utf16_of(path);
  descriptor_ = _wopen(wide_path.c_str(), _O_RDONLY | _O_BINARY | _O_NOINHERIT);
  if (descriptor_ < 0) {
    // Windows says "permission denied" of a directory.
    const int error = errno;
    fail_to("open", is_directory(wide_path) ? EISDIR : error);
  }
  struct _stat64 status = {};
  if (_fstat64(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
}

File::~File() { _close(descriptor_); }

int64_t File::read(char* buffer, size_t capacity) const {
  const int count = _read(descriptor_, buffer, std::min<size_t>(capacity, INT_MAX));
  if (count < 0) fail_to("read", errno);
  return count;
}

SharedBytes File::map() const {
  auto* file = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor_));  // NOLINT(performance-no-int-to-ptr)
  HANDLE mapping = CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  void* memory = mapping == nullptr ? nullptr : MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size_);
  const DWORD error = GetLastError();
  // The view keeps the mapping alive.
  if (mapping != nullptr) CloseHandle(mapping);
  if (memory == nullptr) fail_to("map", error == ERROR_NOT_ENOUGH_MEMORY ? ENOMEM : EIO);
  return {{memory, UnmapViewOfFile}, {static_cast<const char*>(memory), size_}};
}

}  // namespace rnnt::os
