// Aligns each transcript of a batch to its CTC scores.
#include <algorithm>
#include <cmath>

#include "cpu/align/align.h"
#include "cpu/align/viterbi_search.h"
#include "cpu/dispatch.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

ViterbiScratch carve_search(const Batch& batch, Carver& memory) {
  return {batch.max_frames, batch.max_labels, batch.classes, memory};
}

class Aligner final : FrameScores {
 public:
  Aligner(const CtcAlignment& problem, int b, const ViterbiScratch& scratch, const KernelSet& kernels,
          threads::Cancellation& cancellation)
      : problem_(problem),
        b_(b),
        frames_(problem.batch.utterances[b].frames),
        scratch_(scratch),
        kernels_(kernels),
        cancellation_(cancellation) {}

  void run() {
    clear();
    const Batch& batch = problem_.batch;
    const StateGraph graph{batch.labels_of(b_), batch.utterances[b_].labels, batch.classes, batch.blank};
    const double best = find_best_states(graph, *this, frames_, scratch_, kernels_, cancellation_);
    conclude_alignment(problem_, b_, std::isfinite(best) ? describe() : best);
  }

 private:
  bool read_frame(int t, bool normalise, double* scores) const {
    const char* row = static_cast<const char*>(problem_.logits) +
                      problem_.offset(problem_.logit_strides, b_, t, 0, 0) * storage_bytes(problem_.dtype);
    return kernels_.row_log_probabilities(row, problem_.dtype, problem_.batch.classes, normalise, scores);
  }

  // A constant added to a frame changes no path, so logits are searched as they are. But a huge one, as in a
  // masked frame, would swallow the digits of every sum.
  bool read(int frame, double* scores) const override {
    constexpr double kHuge = 1e4;
    if (!read_frame(frame, false, scores)) return false;
    const auto is_usual = [](double score) { return std::abs(score) < kHuge; };
    return std::any_of(scores, scores + problem_.batch.classes, is_usual) || read_frame(frame, true, scores);
  }

  void clear() const {
    const auto fill = [&](auto* array, int64_t count, int value) {
      if (array != nullptr) std::fill_n(array + b_ * count, count, value);
    };
    const int64_t frames = problem_.batch.max_frames;
    const int64_t labels = problem_.batch.max_labels;
    fill(problem_.paths, frames, -1);
    fill(problem_.spans, 2 * labels, -1);
    for (int t = 0; t < frames; ++t) problem_.frame_scores.set(b_ * frames + t, 0);
    for (int u = 0; u < labels; ++u) problem_.confidences.set(b_ * labels + u, 0);
  }

  // Writes the path's classes, spans and confidences, and returns its score.
  double describe() const {
    const Batch& batch = problem_.batch;
    double total = 0;
    double probabilities = 0;
    for (int t = 0, span_begin = 0; t < frames_ && !cancellation_.is_requested_at(t); ++t) {
      const int state = scratch_.states[t];
      const int emitted = state % 2 == 1 ? scratch_.classes[state / 2] : batch.blank;
      read_frame(t, problem_.from_logits, scratch_.scores);
      const double score = scratch_.scores[emitted];
      total += score;
      const int64_t frame = int64_t{b_} * batch.max_frames + t;
      if (problem_.paths != nullptr) problem_.paths[frame] = emitted;
      problem_.frame_scores.set(frame, score);
      probabilities += std::exp(score);
      if (t + 1 < frames_ && scratch_.states[t + 1] == state) continue;
      const int64_t label = int64_t{b_} * batch.max_labels + state / 2;
      if (state % 2 == 1 && problem_.spans != nullptr) {
        problem_.spans[2 * label] = span_begin;
        problem_.spans[2 * label + 1] = t + 1;
      }
      if (state % 2 == 1) problem_.confidences.set(label, probabilities / (t + 1 - span_begin));
      span_begin = t + 1;
      probabilities = 0;
    }
    return total;
  }

  const CtcAlignment& problem_;
  int b_;
  int frames_;
  const ViterbiScratch& scratch_;
  const KernelSet& kernels_;
  threads::Cancellation& cancellation_;
};

struct Searches {
  int64_t bytes_each;
  char* memory;
};

Searches carve_searches(const Batch& batch, Carver& scratch) {
  Carver one = Carver::for_scratch(nullptr);
  carve_search(batch, one);
  const auto bytes = static_cast<int64_t>(one.bytes());
  return {bytes, static_cast<char*>(scratch.take(batch.size, bytes))};
}

}  // namespace

void measure_alignment(const CtcAlignment& problem, Carver& scratch, const Placement& /*placement*/) {
  carve_searches(problem.batch, scratch);
}

void run_alignment(const CtcAlignment& problem, const Transcripts& given, Carver scratch,
                   const Placement& placement) {
  const Batch& batch = problem.batch;
  const Searches searches = carve_searches(batch, scratch);
  const KernelSet& kernels = *choose_kernels(placement.max_kernels).kernels;
  record_batch(batch, given);
  threads::Cancellation cancellation;
  const threads::Team team(placement.num_threads, batch.cells * (batch.classes + batch.max_labels),
                           &cancellation);
  team.for_each(batch.size, [&](int64_t b, int thread) {
    Carver memory =
        Carver::for_scratch(searches.memory + (team.size() <= batch.size ? thread : b) * searches.bytes_each);
    Aligner(problem, static_cast<int>(b), carve_search(batch, memory), kernels, cancellation).run();
  });
}

}  // namespace rnnt::cpu
