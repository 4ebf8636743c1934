// Decodes the utterances of a batch, a thread to each.
#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "core/failure.h"
#include "threads/team.h"

namespace rnnt::decode {

// Calls work(utterance) for each. If any call throws, so does this.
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

// The result of decode_one(utterance) for each.
template <class DecodeOne>
auto decode_each(const threads::Team& team, int utterances, const DecodeOne& decode_one) {
  std::vector<decltype(decode_one(0))> results(utterances);
  try_each(team, utterances, [&](int utterance) { results[utterance] = decode_one(utterance); });
  return results;
}

}  // namespace rnnt::decode
