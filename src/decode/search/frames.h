// The caller's rows, of any type and strides: a CTC model's scores, or an encoder's output.
#pragma once

#include <cstdint>

namespace rnnt::decode {

struct Frames {
  const char* first;
  int dtype;
  int64_t utterance_bytes;
  int64_t frame_bytes;

  const char* row(int64_t utterance, int64_t frame) const {
    return first + utterance * utterance_bytes + frame * frame_bytes;
  }
};

}  // namespace rnnt::decode
