// Decodes the utterances of a batch, a thread to each.
#pragma once

#include <atomic>
#include <climits>
#include <exception>
#include <numeric>
#include <vector>

#include "core/failure.h"
#include "decode/search/ctc_input.h"
#include "decode/search/limits.h"
#include "threads/cancellation.h"
#include "threads/team.h"

namespace rnnt::decode {

// Calls work(utterance) for each utterance, and rethrows the first exception of any call.
template <class Work>
void try_each(const threads::Team& team, int utterances, const Work& work) {
  std::atomic<bool> failed{false};
  std::atomic<int> finished{0};
  std::exception_ptr first_failure;
  team.for_each(utterances, [&](int64_t utterance, int /*thread*/) {
    try {
      if (!failed) work(static_cast<int>(utterance));
      ++finished;
    } catch (...) {
      if (!failed.exchange(true)) first_failure = std::current_exception();
      if (is_thread_ending()) throw;
    }
  });
  if (first_failure) std::rethrow_exception(first_failure);
  if (finished < utterances) fail(RNNT_CALLBACK_FAILED, "a callback ended the thread that it ran on");
}

// The result of decode_one(utterance) for each utterance.
template <class DecodeOne>
auto decode_each(const threads::Team& team, int utterances, const DecodeOne& decode_one) {
  std::vector<decltype(decode_one(0))> results(utterances);
  try_each(team, utterances, [&](int utterance) { results[utterance] = decode_one(utterance); });
  return results;
}

inline threads::Team team_for(const BatchInput& input, int64_t work_per_frame,
                              threads::Cancellation& cancellation) {
  const int64_t frames = std::accumulate(input.lengths, input.lengths + input.size, int64_t{0});
  return {input.num_threads, min<int64_t>(frames, INT_MAX) * work_per_frame, &cancellation};
}

// Feeds each utterance, whole, to a CTC beam search of its own.
template <class Search, class AnyScorer>
auto search_each(const BatchInput& input, const SearchLimits& limits, const AnyScorer& scorer) {
  constexpr int64_t kWorkPerHypothesis = 64;
  threads::Cancellation cancellation;
  const threads::Team team =
      team_for(input, input.format.classes + kWorkPerHypothesis * limits.beam_width, cancellation);
  return decode_each(team, input.size, [&](int utterance) {
    Search search(input.format, limits, scorer);
    search.feed(input.frames, utterance, input.lengths[utterance], cancellation);
    search.finish();
    return search.best();
  });
}

}  // namespace rnnt::decode
