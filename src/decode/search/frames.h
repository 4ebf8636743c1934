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

struct ScoredToken {
  int token;
  double score;
};

// Among equal scores, the lower token comes first.
struct BestFirst {
  bool operator()(const ScoredToken& a, const ScoredToken& b) const {
    return a.score != b.score ? a.score > b.score : a.token < b.token;
  }
};

// The argmax. Among equal scores, the lowest class.
inline int best_class(const double* row, int classes) {
  int best = 0;
  double best_score = row[0];
  for (int v = 1; v < classes; ++v) {
    if (row[v] > best_score) {
      best_score = row[v];
      best = v;
    }
  }
  return best;
}

}  // namespace rnnt::decode
