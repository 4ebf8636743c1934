#include "decode/batch.h"

#include <atomic>
#include <exception>
#include <numeric>

#include "cpu/team.h"

namespace rnnt::decode {
namespace {

template <class DecodeOne>
void decode_batch(const BatchInput& input, int64_t work_per_frame, const Outputs& outputs,
                  const DecodeOne& decode_one) {
  const int64_t frames = std::accumulate(input.lengths, input.lengths + input.size, int64_t{0});
  const cpu::Team team(input.num_threads, lesser<int64_t>(frames, INT_MAX) * work_per_frame);
  std::vector<Decoded> results(input.size);
  std::atomic<bool> failed{false};
  std::exception_ptr first_failure;
  team.for_each(input.size, [&](int64_t utterance, int /*thread*/) {
    try {
      if (!failed) results[utterance] = decode_one(static_cast<int>(utterance));
    } catch (...) {
      if (!failed.exchange(true)) first_failure = std::current_exception();
    }
  });
  if (failed) std::rethrow_exception(first_failure);
  for (int utterance = 0; utterance < input.size; ++utterance) outputs.write(utterance, results[utterance]);
}

Decoded best_path(const BatchInput& input, int utterance) {
  RowReader reader(input.format);
  Transcript transcript{};
  int previous = kNone;
  for (int t = 0; t < input.lengths[utterance]; ++t) {
    const double* row = reader.read(input.frames, utterance, t);
    if (row == nullptr) return {RNNT_OUTCOME_NOT_FINITE, {}};
    const int token = best_class(row, input.format.classes);
    transcript.score += row[token];
    if (token != previous && token != input.format.blank) {
      transcript.tokens.push_back(token);
      transcript.frames.push_back(t);
    }
    previous = token;
  }
  if (!(transcript.score < kInfinity)) return {RNNT_OUTCOME_NOT_FINITE, {}};
  if (transcript.score == -kInfinity) return {RNNT_OUTCOME_NO_PATH, {}};
  return {RNNT_OUTCOME_OK, {std::move(transcript)}};
}

}  // namespace

void greedy_search(const BatchInput& input, const Outputs& outputs) {
  decode_batch(input, input.format.classes, outputs,
               [&](int utterance) { return best_path(input, utterance); });
}

void beam_search(const BatchInput& input, const SearchLimits& limits, const Scorer& scorer,
                 const Outputs& outputs) {
  constexpr int64_t kWorkPerHypothesis = 64;
  decode_batch(input, input.format.classes + kWorkPerHypothesis * limits.beam_width, outputs,
               [&](int utterance) {
                 Beam beam(input.format, limits, scorer);
                 beam.feed(input.frames, utterance, input.lengths[utterance]);
                 beam.finish();
                 return beam.best();
               });
}

}  // namespace rnnt::decode
