// The frames that an utterance's searches have yet to pass, after the encoder's projection.
#pragma once

#include <cstdint>
#include <vector>

namespace rnnt::decode::transducer {

class Window {
 public:
  explicit Window(int64_t width) : width_(width) {}

  // How many have been added in all.
  int frames() const { return frames_; }
  const float* frame(int t) const { return &values_[(t - first_frame_) * width_]; }

  // Drops the frames before `first_needed`. Returns where the caller must write the next `count` frames.
  float* add(int count, int first_needed) {
    values_.erase(values_.begin(), values_.begin() + (first_needed - first_frame_) * width_);
    first_frame_ = first_needed;
    frames_ += count;
    values_.resize((frames_ - first_frame_) * width_);
    return values_.data() + (frames_ - count - first_frame_) * width_;
  }

  bool is_complete = false;  // no frame will follow
  bool is_finite = true;     // false ends every search

 private:
  int64_t width_;
  std::vector<float> values_;
  int first_frame_ = 0;
  int frames_ = 0;
};

}  // namespace rnnt::decode::transducer
