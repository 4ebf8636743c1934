// What a model heard, as a log-probability for each sound on each frame.
#pragma once

#include "align/sounds.h"
#include "decode/search/score_reader.h"
#include "decode/search/text_search.h"

namespace rnnt::align {

struct Span {
  int start = -1;
  int end = -1;
  double confidence = 0;

  bool is_spoken() const { return start >= 0; }
};

class Recording {
 public:
  virtual int frames() const = 0;

  // False if the frame holds NaN or +inf. The first pass over the frames must be in order.
  virtual bool read(int frame, double* scores) = 0;

  // In the model's frames.
  virtual Span times(const Span& span) const { return span; }

 protected:
  ~Recording() = default;
};

// A sound has the best score of its classes.
class CtcRecording final : public Recording {
 public:
  CtcRecording(const decode::Frames& rows, int frames, const decode::RowFormat& format,
               std::vector<int> sound_of_class, int sounds);

  int frames() const override { return frames_; }
  bool read(int frame, double* scores) override;

 private:
  decode::Frames rows_;
  int frames_;
  decode::ScoreReader reader_;
  std::vector<int> sound_of_class_;
  int sounds_;
  std::vector<double> row_;
};

// A transducer's scores depend on the text so far, so they cannot be read apart from a text. This spells out
// what it recognised, with a frame for each letter and blanks for its pauses.
class RecognisedRecording final : public Recording {
 public:
  // `sounds` are single characters.
  RecognisedRecording(const std::vector<decode::TimedToken>& tokens, int frames,
                      const text::Vocabulary& vocabulary, SpeltSounds& sounds);

  int frames() const override { return static_cast<int>(frames_.size()); }
  bool read(int frame, double* scores) override;
  Span times(const Span& span) const override;

 private:
  struct Frame {
    int sound;
    float score;
    float of_others;
    int start;
    int end;
  };

  void add_pause(int from, int to);

  const Sounds& sounds_;
  std::vector<Frame> frames_;
};

}  // namespace rnnt::align
