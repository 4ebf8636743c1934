#include "cpu/align/viterbi_search.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace rnnt::cpu {
namespace {

// One more bit of a back-pointer, beside the ViterbiChoice values.
constexpr uint8_t kFillerFromSkip = 8;

constexpr int kFailed = -1;  // in place of a state

int round_down(int lane) { return lane / kViterbiBlock * kViterbiBlock; }
int round_past(int lane) { return round_down(lane) + kViterbiBlock; }

// The lanes that each frame of a run advances.
struct Window {
  static constexpr int kCone = -1;

  int top;
  // Without skips a path climbs at most a lane a frame. kCone takes only the lanes that it can have reached,
  // and from which it can reach `top` by frame `due`.
  int floor;
  int due;
  int pitch;  // between two frames' choices; 0 keeps none

  int first(int t) const { return floor == kCone ? round_down(std::max(0, top - (due - t))) : floor; }
  int end(int t) const { return round_past(floor == kCone ? std::min(top, t) : top); }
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
    Window whole{top, has_skips() ? 0 : Window::kCone, frames, 0};
    start();
    int begin = 0;
    for (; begin + scratch_.block < frames; begin += scratch_.block) {
      save(checkpoint(begin));
      if (!advance(begin, begin + scratch_.block, whole)) return kNaN;
    }
    // Without skips, the last block's cone is already known.
    if (!has_skips()) whole.pitch = scratch_.cone;
    if (has_skips() && frames > 0) save(checkpoint(begin));
    if (!advance(begin, frames, whole)) return kNaN;
    int state = frame_.blanks[top] > frame_.labels[top - 1] ? 2 * top : 2 * top - 1;
    const double best = std::max(frame_.blanks[top], frame_.labels[top - 1]);
    if (!std::isfinite(best) || frames == 0) return best;

    state = has_skips() ? retrace(checkpoint(begin), begin, frames, state, best)
                        : trace_back(begin, frames, whole, state);
    for (int end = begin; end > 0 && state != kFailed; end -= scratch_.block) {
      begin = end - scratch_.block;
      state = has_skips() ? retrace(checkpoint(begin), begin, end, state, score_in(checkpoint(end), state))
                          : retrace_cone(begin, end, state);
    }
    return state == kFailed ? kNaN : best;
  }

 private:
  bool has_skips() const { return graph_.filler_count > 0; }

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
    for (int k = 1; k < graph_.filler_count; ++k) {
      const Filler& filler = graph_.fillers[k];
      scratch_.blanks[filler.lane] = scratch_.blanks[graph_.fillers[k - 1].lane] - filler.skip_cost;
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

  double score_in(const double* saved, int state) const {
    return saved[state % 2 * scratch_.lanes + state / 2];
  }

  int first_filler_from(int lane) const {
    return first_where(graph_.filler_count, [&](int k) { return graph_.fillers[k].lane >= lane; });
  }

  // Through the frames [begin, end).
  bool advance(int begin, int end, const Window& window) const {
    const int first_filler = first_filler_from(window.floor);
    const int end_filler = first_filler_from(window.top + 1);
    for (int t = begin; t < end; ++t) {
      if (cancellation_.is_requested_at(t) || !scores_.read(t, scratch_.scores)) return false;
      scratch_.scores[graph_.class_count] = -kInfinity;
      uint8_t* choices = window.pitch > 0 ? scratch_.choices + int64_t{t - begin} * window.pitch : nullptr;
      // The kernel treats a filler as a blank. So each filler's best predecessor is saved here, and
      // advance_fillers overwrites the kernel's result.
      for (int k = first_filler; k < end_filler; ++k) {
        const int lane = graph_.fillers[k].lane;
        scratch_.fillers[k] = std::max(frame_.blanks[lane], frame_.labels[lane - 1]);
      }
      kernels_.viterbi_advance(frame_, window.first(t), window.end(t), choices);
      advance_fillers(first_filler, end_filler, choices, window.floor);
    }
    return true;
  }

  void advance_fillers(int first, int end, uint8_t* choices, int first_lane) const {
    const double score = scratch_.scores[graph_.filler_class];
    double below = -kInfinity;
    for (int k = first; k < end; ++k) {
      const Filler& filler = graph_.fillers[k];
      const double staying = scratch_.fillers[k] + score;
      const double skipping = below - filler.skip_cost;
      frame_.blanks[filler.lane] = below = std::max(staying, skipping);
      if (choices != nullptr && skipping > staying) choices[filler.lane - first_lane] |= kFillerFromSkip;
    }
  }

  // These three trace back: given the state of frame end - 1, they return that of frame begin - 1.
  int retrace_cone(int begin, int end, int state) const {
    const Window cone{state / 2, Window::kCone, end, scratch_.cone};
    restore(checkpoint(begin));
    return advance(begin, end, cone) ? trace_back(begin, end, cone, state) : kFailed;
  }

  // `saved` holds the scores before frame `begin`, and `score` is that of `state`.
  int retrace(const double* saved, int begin, int end, int state,
              double score) const {  // NOLINT(misc-no-recursion)
    if (begin == end) return state;
    const int top = state / 2;
    const int width = round_down(
        static_cast<int>(std::min<int64_t>(scratch_.choice_count / (end - begin), round_past(top))));
    const Window window{top, round_past(top) - width, end, width};
    restore(saved);
    frame_.labels[window.floor - 1] = -kInfinity;
    if (!advance(begin, end, window)) return kFailed;
    // A path that stays in the window repeats the first run's additions, to the last bit.
    const double found = (state % 2 == 0 ? frame_.blanks : frame_.labels)[top];
    if (window.floor == 0 || found == score) return trace_back(begin, end, window, state);

    const int middle = begin + (end - begin) / 2;
    std::vector<double> halfway(size_t{2} * scratch_.lanes);
    restore(saved);
    if (!advance(begin, middle, {top, 0, end, 0})) return kFailed;
    save(halfway.data());
    state = retrace(halfway.data(), middle, end, state, score);
    return state == kFailed ? kFailed : retrace(saved, begin, middle, state, score_in(halfway.data(), state));
  }

  int trace_back(int begin, int end, const Window& window, int state) const {
    for (int t = end - 1; t >= begin; --t) {
      scratch_.states[t] = state;
      const auto choice_at = [&](int lane) {
        return scratch_.choices[int64_t{t - begin} * window.pitch + lane - window.first(t)];
      };
      while (state % 2 == 0 && (choice_at(state / 2) & kFillerFromSkip) != 0) {
        state = 2 * graph_.fillers[first_filler_from(state / 2) - 1].lane;
      }
      const uint8_t choice = choice_at(state / 2);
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

ViterbiScratch::ViterbiScratch(int frames, int label_count, int class_count, int filler_count, Carver& memory)
    : lanes(round_past(label_count)),
      block(std::max(256, static_cast<int>(std::cbrt(8.0 * frames * lanes)))),
      cone(std::min(lanes, block + 2 * kViterbiBlock)),
      // Halving a block ends at the latest with one frame, which needs space for every lane.
      choice_count(std::max<int64_t>(int64_t{std::min(block, frames)} * cone, filler_count > 0 ? lanes : 0)),
      blanks(memory.take<double>(lanes)),
      labels(memory.take<double>(lanes + kViterbiBlock)),
      skip_bias(memory.take<double>(lanes)),
      classes(memory.take<int32_t>(lanes)),
      scores(memory.take<double>(std::max(class_count + kLaneSlack, kSmallTable))),
      checkpoints(memory.take<double>(ceil_div(frames, block) * 2 * lanes)),
      choices(memory.take<uint8_t>(choice_count)),
      fillers(memory.take<double>(filler_count)),
      states(memory.take<int32_t>(frames)) {}

double find_best_states(const StateGraph& graph, const FrameScores& scores, int frames,
                        const ViterbiScratch& scratch, const KernelSet& kernels,
                        threads::Cancellation& cancellation) {
  return Search(graph, scores, scratch, kernels, cancellation).run(frames);
}

}  // namespace rnnt::cpu
