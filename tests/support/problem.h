// A loss problem in one plain form, apart from how it is laid out or called.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "rnnt.h"

namespace test {

using Labels = std::vector<int32_t>;

struct Sample {
  int frames;
  Labels labels;
  std::vector<int32_t> band_starts{};  // for each frame, if pruned
  std::vector<int32_t> windows{};      // two for each label, if restricted
  std::vector<double> offsets{};       // (frames, labels + 1, 2); only the reference reads them
};

rnnt_options default_options();

struct Problem {
  std::vector<Sample> samples;
  int max_frames = 0;
  int max_labels = 0;
  int classes = 0;
  int band_width = 0;
  int dtype = RNNT_FLOAT32;
  bool is_ctc = false;
  bool restricted = false;
  rnnt_options options = default_options();
  std::vector<double> logits;  // (B, T, width, V), already rounded to dtype
  std::vector<double> scales;  // empty: none

  int batch() const { return static_cast<int>(samples.size()); }
  int tokens() const { return classes - (options.lattice == RNNT_LATTICE_TDT ? options.duration_count : 0); }
  int width() const { return is_ctc ? 1 : band_width > 0 ? band_width : max_labels + 1; }
  int64_t row(int b, int t, int j) const { return (int64_t{b} * max_frames + t) * width() + j; }
  int64_t size() const { return row(batch(), 0, 0) * classes; }
  bool is_padding(int64_t row) const;
  rnnt_shape shape() const;
  double& at(int b, int t, int j, int v) { return logits[row(b, t, j) * classes + v]; }
};

struct Result {
  std::vector<double> costs;
  std::vector<int32_t> outcomes;
  std::vector<double> gradients;  // like Problem::logits
};

// All logits 0, in arrays just large enough.
Problem zero_transducer(const std::vector<Sample>& samples, int classes, int dtype = RNNT_FLOAT32);

Problem zero_ctc(const std::vector<Sample>& samples, int classes, int dtype = RNNT_FLOAT32);

// 1, 2, ..., classes - 1, 1, 2, ...
Labels cycling_labels(int count, int classes);

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool one_in(int n) { return between(1, n) == 1; }
  double normal() { return normal_(engine_); }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, static_cast<int>(choices.size()) - 1)];
  }

  Labels labels(int count, int classes, int blank);
  std::vector<double> normals(int64_t count, int dtype, double deviation = 1);

 private:
  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
};

// The max_kernels values that differ on this machine; just one on a GPU target.
std::vector<int> kernel_levels();

bool on_gpu();
bool last_error_has(const std::string& text);

}  // namespace test
