// CTC prefix beam search (Hannun et al., 2014, arXiv:1408.2873) over token ids: one step for each frame.
//
//   PrefixSearch search(format, limits, scorer);
//   search.feed(frames, utterance, count, cancellation);  // in any chunks; offline decoding feeds once
//   search.finish();
//   search.best();                                        // also between chunks
//
// Call a search under threads::KernelFloatMode. After an exception, it can only be destroyed.
#pragma once

#include <vector>

#include "decode/search/ctc_input.h"
#include "decode/tokens/beam.h"
#include "decode/tokens/paths.h"
#include "threads/cancellation.h"

namespace rnnt::decode::tokens {

class PrefixSearch {
 public:
  // The scorer must outlive the search.
  PrefixSearch(const RowFormat& format, const SearchLimits& limits, const Scorer& scorer);

  void feed(const Frames& frames, int utterance, int count, threads::Cancellation& cancellation);
  void finish();
  Decoded best() const;

 private:
  void step(double* row);
  void offer_stays(const double* row);
  void offer_extensions(double* row);
  bool offer_token(int token, double token_score);
  void collect_garbage();

  RowFormat format_;
  SearchLimits limits_;
  RowReader reader_;

  int frame_ = 0;
  Beam<Paths> beam_;
  History starts_;                    // the tree that PathSet::starts points into
  std::vector<ScoredToken> choices_;  // lasts one frame
};

}  // namespace rnnt::decode::tokens
