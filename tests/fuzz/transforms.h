// What must hold of any feature transform, however it was made.
#pragma once

#include "draw.h"
#include "rnnt_features.h"

namespace fuzz {

using Transform = std::unique_ptr<rnnt_transform, decltype(&rnnt_transform_destroy)>;

// Null if the bytes are refused.
inline Transform read_transform(const void* bytes, size_t size) {
  rnnt_transform* transform = nullptr;
  succeeded(rnnt_transform_read(bytes, size, &transform));
  return {transform, rnnt_transform_destroy};
}

inline rnnt_transform_info info_of(const Transform& transform) {
  rnnt_transform_info info{sizeof info, 0, 0, 0, 0};
  require(succeeded(rnnt_transform_get_info(transform.get(), &info)), "a transform describes itself");
  return info;
}

inline Buffer written(const Transform& transform, int format) {
  size_t size = 0;
  require(succeeded(rnnt_transform_write(transform.get(), format, nullptr, 0, &size)), "it can be measured");
  Buffer bytes(size);
  require(succeeded(rnnt_transform_write(transform.get(), format, bytes.data(), size, &size)),
          "it is written");
  return bytes;
}

inline void check_round_trips(const Transform& transform) {
  // A prototype of a few bytes can describe megabytes, which would only slow the search.
  if (info_of(transform).parameter_count + info_of(transform).output_dim > 2048) return;
  written(transform, RNNT_FORMAT_SUMMARY);
  for (const int format : {RNNT_FORMAT_BINARY, RNNT_FORMAT_TEXT}) {
    Buffer bytes = written(transform, format);
    const Transform again = read_transform(bytes.data(), bytes.size());
    require(again && written(again, RNNT_FORMAT_BINARY) == written(transform, RNNT_FORMAT_BINARY),
            "what is written reads back alike");
  }
}

}  // namespace fuzz
