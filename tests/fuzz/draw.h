// Turns a fuzzer's bytes into arguments that are mostly valid, so that calls get past their checks.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "rnnt.h"

namespace fuzz {

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s (last error: %s)\n", promise, rnnt_last_error());
  std::abort();
}

// An array of exactly its size, so that the sanitizer sees any stray access.
class Buffer {
 public:
  explicit Buffer(size_t bytes = 0) : bytes_(bytes, kPoison) {}

  template <class T>
  explicit Buffer(const std::vector<T>& values) : bytes_(values.size() * sizeof(T)) {
    std::copy_n(reinterpret_cast<const char*>(values.data()), size(), bytes_.data());
  }

  template <class T = char>
  T* data() {
    return bytes_.empty() ? nullptr : reinterpret_cast<T*>(bytes_.data());
  }
  size_t size() const { return bytes_.size(); }
  bool untouched() const { return bytes_ == std::vector<char>(size(), kPoison); }
  bool operator==(const Buffer& other) const { return bytes_ == other.bytes_; }

 private:
  static constexpr char kPoison = 0x5a;
  std::vector<char> bytes_;
};

// Whether the call succeeded. One that did not must say why, and have written nothing.
inline bool succeeded(rnnt_status status, std::initializer_list<const Buffer*> outputs = {}) {
  if (status == RNNT_SUCCESS) return true;
  require(status != RNNT_INTERNAL_ERROR && *rnnt_last_error() != 0, "a failure has a cause");
  for (const Buffer* output : outputs) require(output->untouched(), "a failed call writes nothing");
  return false;
}

// The harness cannot afford arrays above this. Their shapes still reach the size queries.
constexpr int64_t kMostElements = 1 << 15;
constexpr size_t kMostWorkspace = 1 << 23;

// A product of extents, which stops just above kMostElements. Negative ones count as 0.
inline int64_t elements(const std::vector<int64_t>& extents) {
  int64_t product = 1;
  for (const int64_t extent : extents)
    product = std::min(product * std::clamp<int64_t>(extent, 0, kMostElements + 1), kMostElements + 1);
  return product;
}

inline size_t element_bytes(int dtype) { return dtype == RNNT_FLOAT64 ? 8 : dtype == RNNT_FLOAT32 ? 4 : 2; }

// Past the end of the bytes every draw is the first, and most ordinary, choice.
class Draw {
 public:
  Draw(const uint8_t* bytes, size_t size) : next_(bytes), end_(bytes + size) {}

  int below(int count) { return next_ < end_ ? *next_++ % count : 0; }
  bool one_in(int count) { return below(count) == count - 1; }

  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  // Usually in [low, high], of which the first 128 values are drawn.
  template <class Integer = int32_t>
  Integer integer(int64_t low, int64_t high) {
    const int byte = below(256);
    if (byte < 254) return static_cast<Integer>(low + byte % std::clamp<int64_t>(high - low + 1, 1, 128));
    return static_cast<Integer>(
        among<int64_t>({low - 1, high + 1, -1, 0, 1 << 20, 1 << 29, (1 << 29) + 1, INT32_MAX, INT32_MIN,
                        int64_t{1} << 54, INT64_MAX, INT64_MIN}));
  }

  // Usually 0, which is each option's default.
  double real() {
    if (!one_in(4)) return 0;
    if (!one_in(8)) return among({0.5, 1e-3, 1.0, 1e-30});
    return among({-1.0, 7.0, 1e30, 3e38, 1e300, 5e-324, HUGE_VAL, -HUGE_VAL, std::nan("")});
  }

  // Of an array of `bytes`, the size to claim.
  size_t claimed(size_t bytes) { return bytes > 0 && one_in(128) ? bytes - 1 : bytes; }

  template <class Struct>
  Struct sized() {
    Struct zeroed{};
    zeroed.struct_size = one_in(128) ? below(sizeof zeroed) : sizeof zeroed;
    return zeroed;
  }

  std::string text() {
    const auto* first = next_;
    next_ = std::find(next_, end_, 0);
    return {first, std::exchange(next_, std::min(next_ + 1, end_))};
  }

  template <class Integer = int32_t>
  Buffer integers(int64_t count, int64_t low, int64_t high) {
    std::vector<Integer> values(count);
    for (Integer& value : values) value = integer<Integer>(low, high);
    return Buffer(values);
  }

  // Small numbers, with ties, and a few awkward ones.
  Buffer scores(int dtype, int64_t count) {
    std::minstd_rand random(below(256) + 1);
    const int levels = among({1024, 2, 1});
    Buffer buffer(count * element_bytes(dtype));
    const auto set = [&](int64_t index, float value) {
      const double wide = value;
      uint32_t bits = 0;
      std::memcpy(&bits, &value, sizeof bits);
      // As float16, bfloat16's bits are other numbers, so infinities are mapped by hand.
      if (dtype == RNNT_FLOAT16 && std::isinf(value)) bits &= 0xfc000000U;
      if (dtype == RNNT_FLOAT16 || dtype == RNNT_BFLOAT16) bits >>= 16;
      std::memcpy(buffer.data() + index * element_bytes(dtype),
                  dtype == RNNT_FLOAT64 ? static_cast<const void*>(&wide) : &bits, element_bytes(dtype));
    };
    for (int64_t i = 0; i < count; ++i)
      set(i, -8.0F * static_cast<float>(random() % levels) / static_cast<float>(levels));
    for (int odd = one_in(2) ? below(40) : 0; odd > 0 && count > 0; --odd) {
      set(static_cast<int64_t>(random() % count),
          among({-HUGE_VALF, -1e30F, 3e38F, -3e38F, 100.0F, 1e-40F, HUGE_VALF, std::nanf("")}));
    }
    return buffer;
  }

  // The options that every kind of call reads.
  rnnt_options options(int64_t classes) {
    auto drawn = sized<rnnt_options>();
    drawn.loc = integer(RNNT_CPU, RNNT_CPU);
    drawn.blank = integer(0, elements({classes}) - 1);
    drawn.num_threads = integer(1, 3);
    drawn.input_kind = integer(RNNT_LOGITS, RNNT_LOG_PROBS);
    drawn.max_kernels = integer(RNNT_KERNELS_BEST, RNNT_KERNELS_AVX512_BF16);
    return drawn;
  }

  // Enough for the joiner to use its bound, and now and then for backward to take several slabs.
  int64_t many_classes() { return 64 + below(256) * among({1, 1, 5}); }

  rnnt_shape shape() {
    auto drawn = sized<rnnt_shape>();
    drawn.dtype = integer(RNNT_FLOAT32, RNNT_BFLOAT16);
    drawn.batch = integer<int64_t>(0, 9);
    drawn.max_frames = integer<int64_t>(0, 40);
    drawn.max_labels = integer<int64_t>(0, 36);
    drawn.classes = integer<int64_t>(1, 20) | (one_in(8) ? below(256) * 8 : 0);
    return drawn;
  }

 private:
  const uint8_t* next_;
  const uint8_t* end_;
};

// Where rows with some strides lie in an array that holds exactly them.
struct Span {
  int64_t first = 0;
  int64_t count = 0;

  Span(const std::vector<int64_t>& extents, const int64_t* strides, int64_t classes) {
    count = elements({elements(extents), classes});
    if (count == 0 || count > kMostElements || std::count(strides, strides + 3, 0) == 3) return;
    count = classes;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      const int64_t reach = (extents[axis] - 1) * std::clamp(strides[axis], -kMostElements, kMostElements);
      count += std::abs(reach);
      first -= std::min<int64_t>(reach, 0);
    }
  }

  char* in(Buffer& buffer, int dtype) const { return buffer.data() + first * element_bytes(dtype); }
};

// The library would not see the strides of a shorter struct, so its arrays must be dense.
inline bool has_strides(const rnnt_shape& shape) { return shape.struct_size == sizeof shape; }

// Half the time none; else the axes in any order and direction, with gaps or overlaps.
inline void draw_strides(Draw& draw, const std::vector<int64_t>& extents, int64_t classes, int64_t* strides) {
  if (!draw.one_in(2)) return;
  int64_t step = elements({classes});
  const size_t finest = draw.below(3);
  for (size_t i = 0; i < extents.size(); ++i) {
    const size_t axis = (finest + i) % extents.size();
    strides[axis] =
        draw.one_in(32) ? draw.integer<int64_t>(0, 3) : (step + draw.below(3)) * draw.among({1, -1});
    step = elements({step + 2, extents[axis]});
  }
}

}  // namespace fuzz

// Defines libFuzzer's entry point.
#define FUZZ(bytes, size) extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size)
