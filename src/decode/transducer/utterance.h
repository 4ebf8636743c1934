// The decoding of one utterance: its search and, ahead of a beam, the greedy search that maps its speech. It
// runs neither the predictor nor the joiner: it asks for the cells that it needs, so that many utterances can
// share a pass over the weights.
//
//   for (;;) {
//     if (utterance.ask(look_ahead, requests)) { predict and join; utterance.take(logits, stride); }
//     else if (frames are left)                { fill utterance.add_frames(count); }
//     else if (!utterance.is_ending())         { utterance.end_frames(); }
//     else break;
//   }
//   utterance.finish();
#pragma once

#include "decode/transducer/search.h"

namespace rnnt::decode::transducer {

class Utterance {
 public:
  // The model and the scorer must outlive this.
  Utterance(const Model& model, const TextScorer& scorer, const SearchSettings& settings);

  // Where the caller must write the next `count` frames, after the encoder's projection.
  float* add_frames(int count);
  void end_frames() { window_.is_complete = true; }
  bool is_ending() const { return window_.is_complete; }
  void reject_frames() { window_.is_finite = false; }

  // False if no search can go further with the frames that there are. A lone hypothesis in a run of blanks
  // may ask about `look_ahead` frames at once.
  bool ask(int look_ahead, Requests& requests);

  // Takes the logits of the cells that ask() requested, in that order.
  void take(const float* logits, int64_t stride);

  void finish() { search_.finish(); }
  const Search& search() const { return search_; }

 private:
  // A search's prefixes point into that search, so the map that holds some is destroyed first.
  struct Guide {
    Guide(const Model& model, const TextScorer& scorer, const SearchSettings& settings, Window& window);

    TextScorer no_bonuses;
    Search greedy;
    SpeechMap speech;
  };

  Window window_;
  std::unique_ptr<Guide> guide_;
  Search search_;
};

}  // namespace rnnt::decode::transducer
