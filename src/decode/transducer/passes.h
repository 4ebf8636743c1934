// Runs the predictor and the joiner for a batch of utterances, which share each pass over the weights.
#pragma once

#include "decode/transducer/utterance.h"

namespace rnnt::decode::transducer {

// An utterance and the frames that it has yet to get.
struct Feed {
  Utterance* utterance;
  const char* next_row;
  int rows_left;
  bool ends_utterance;
};

// For one thread at a time, under threads::KernelFloatMode.
class Passes {
 public:
  Passes(const Model& model, const SearchSettings& settings)
      : model_(model), multiplier_(settings.num_threads, settings.max_kernels) {}

  // One step of as many of the utterances as fit in a pass. Each gets frames as it needs them. An utterance
  // that has used all its frames is passed to done(), and removed from `feeds`.
  void step(std::vector<Feed>& feeds, const Frames& layout, threads::Cancellation& cancellation,
            const std::function<void(Utterance*)>& done);

 private:
  bool gather_requests(Feed& feed, const Frames& layout, int look_ahead, threads::Cancellation& cancellation);
  void project_frames(Feed& feed, const Frames& layout);
  void predict();
  void join();

  const Model& model_;
  Multiplier multiplier_;
  Requests requests_;

  // The rest is scratch.
  std::vector<float> rows_;
  std::vector<float> first_state_;
  std::vector<PredictorStep> steps_;
  std::vector<float> logits_;
  std::vector<int> first_cell_of_;
};

}  // namespace rnnt::decode::transducer
