#include "cpu/align/viterbi_search.h"

#include <algorithm>
#include <cmath>

namespace rnnt::cpu {
namespace {

constexpr int kFailed = -1;  // in place of a state

int round_down(int lane) { return lane / kViterbiBlock * kViterbiBlock; }
int round_past(int lane) { return round_down(lane) + kViterbiBlock; }

// The lanes that each frame of a run advances. A path climbs at most a lane a frame, so these are the ones
// that it can have reached, and from which it can reach `top` by frame `due`.
struct Cone {
  int top;
  int due;
  int pitch;  // between two frames' choices; 0 keeps none

  int first(int t) const { return round_down(std::max(0, top - (due - t))); }
  int end(int t) const { return round_past(std::min(top, t)); }
};

class Search {
 public:
  Search(const StateGraph& graph, const FrameScores& scores, const ViterbiScratch& scratch,
         const KernelSet& kernels, threads::Cancellation& cancellation)
      : graph_(graph),
        scores_(scores),
        scratch_(scratch),
        kernels_(kernels),
        cancellation_(cancellation),
        frame_{scratch.blanks, scratch.labels + kViterbiBlock, scratch.skip_bias, scratch.classes,
               scratch.scores, graph.class_count + 1,          graph.blank} {}

  double run(int frames) const {
    const int top = graph_.label_count;
    Cone whole{top, frames, 0};
    start();
    int begin = 0;
    for (; begin + scratch_.block < frames; begin += scratch_.block) {
      save(checkpoint(begin));
      if (!advance(begin, begin + scratch_.block, whole)) return kNaN;
    }
    // The last block's cone is already known.
    whole.pitch = scratch_.cone;
    if (!advance(begin, frames, whole)) return kNaN;
    int state = frame_.blanks[top] > frame_.labels[top - 1] ? 2 * top : 2 * top - 1;
    const double best = std::max(frame_.blanks[top], frame_.labels[top - 1]);
    if (!std::isfinite(best) || frames == 0) return best;

    state = trace_back(begin, frames, whole, state);
    for (int end = begin; end > 0 && state != kFailed; end -= scratch_.block)
      state = retrace(end - scratch_.block, end, state);
    return state == kFailed ? kNaN : best;
  }

 private:
  void start() const {
    const int32_t* labels = graph_.labels;
    std::fill_n(scratch_.blanks, scratch_.lanes, -kInfinity);
    std::fill_n(scratch_.labels, scratch_.lanes + kViterbiBlock, -kInfinity);
    scratch_.blanks[0] = 0;
    for (int i = 0; i < scratch_.lanes; ++i) {
      const bool is_used = i < graph_.label_count;
      scratch_.classes[i] = is_used ? labels[i] : graph_.class_count;
      scratch_.skip_bias[i] = i > 0 && is_used && labels[i] == labels[i - 1] ? -kInfinity : 0;
    }
  }

  double* checkpoint(int t) const {
    return scratch_.checkpoints + int64_t{t / scratch_.block} * 2 * scratch_.lanes;
  }

  void save(double* to) const {
    std::copy_n(frame_.blanks, scratch_.lanes, to);
    std::copy_n(frame_.labels, scratch_.lanes, to + scratch_.lanes);
  }

  void restore(const double* saved) const {
    std::copy_n(saved, scratch_.lanes, frame_.blanks);
    std::copy_n(saved + scratch_.lanes, scratch_.lanes, frame_.labels);
  }

  // Through the frames [begin, end).
  bool advance(int begin, int end, const Cone& cone) const {
    for (int t = begin; t < end; ++t) {
      if (cancellation_.is_requested_at(t) || !scores_.read(t, scratch_.scores)) return false;
      scratch_.scores[graph_.class_count] = -kInfinity;
      uint8_t* choices = cone.pitch > 0 ? scratch_.choices + int64_t{t - begin} * cone.pitch : nullptr;
      kernels_.viterbi_advance(frame_, cone.first(t), cone.end(t), choices);
    }
    return true;
  }

  // These two trace back: given the state of frame end - 1, they return that of frame begin - 1.
  int retrace(int begin, int end, int state) const {
    const Cone cone{state / 2, end, scratch_.cone};
    restore(checkpoint(begin));
    return advance(begin, end, cone) ? trace_back(begin, end, cone, state) : kFailed;
  }

  int trace_back(int begin, int end, const Cone& cone, int state) const {
    for (int t = end - 1; t >= begin; --t) {
      scratch_.states[t] = state;
      const uint8_t choice = scratch_.choices[int64_t{t - begin} * cone.pitch + state / 2 - cone.first(t)];
      if (state % 2 == 0) {
        state -= (choice & kBlankFromLabel) != 0 ? 1 : 0;
      } else {
        state -= (choice & kLabelFromLabel) != 0 ? 2 : (choice & kLabelFromBlank) != 0 ? 1 : 0;
      }
    }
    return state;
  }

  const StateGraph& graph_;
  const FrameScores& scores_;
  const ViterbiScratch& scratch_;
  const KernelSet& kernels_;
  threads::Cancellation& cancellation_;
  ViterbiFrame frame_;
};

}  // namespace

ViterbiScratch::ViterbiScratch(int frames, int label_count, int class_count, Carver& memory)
    : lanes(round_past(label_count)),
      block(std::max(256, static_cast<int>(std::cbrt(8.0 * frames * lanes)))),
      cone(std::min(lanes, block + 2 * kViterbiBlock)),
      blanks(memory.take<double>(lanes)),
      labels(memory.take<double>(lanes + kViterbiBlock)),
      skip_bias(memory.take<double>(lanes)),
      classes(memory.take<int32_t>(lanes)),
      scores(memory.take<double>(std::max(class_count + kLaneSlack, kSmallTable))),
      checkpoints(memory.take<double>(ceil_div(frames, block) * 2 * lanes)),
      choices(memory.take<uint8_t>(int64_t{std::min(block, frames)} * cone)),
      states(memory.take<int32_t>(frames)) {}

double find_best_states(const StateGraph& graph, const FrameScores& scores, int frames,
                        const ViterbiScratch& scratch, const KernelSet& kernels,
                        threads::Cancellation& cancellation) {
  return Search(graph, scores, scratch, kernels, cancellation).run(frames);
}

}  // namespace rnnt::cpu
