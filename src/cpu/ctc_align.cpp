// The best CTC path in bounded memory.
//
// The way forward keeps only a checkpoint every K frames. The way back runs each segment again,
// with choices, but only in the K lanes from which the path can reach its known state at the
// segment's end. K = cbrt(8 T U) balances the two, and the second run costs next to nothing.
#include <algorithm>
#include <cmath>

#include "cpu/cancellation.h"
#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

int round_down(int lane) { return lane / kViterbiBlock * kViterbiBlock; }
int round_past(int lane) { return round_down(lane) + kViterbiBlock; }

// The memory of one utterance's search.
struct Room {
  int lanes;
  int segment;
  int cone;  // lanes of a segment's choices
  double* blanks;
  double* labels;
  double* skip_bias;
  int32_t* classes;
  double* scores;
  double* checkpoints;
  uint8_t* choices;
  int32_t* states;  // of each frame: 2i for blank i, 2i + 1 for label i

  Room(const Batch& batch, Carver& memory)
      : lanes(round_past(batch.max_labels)),
        segment(std::max(256, static_cast<int>(std::cbrt(8.0 * batch.max_frames * lanes)))),
        cone(std::min(lanes, segment + 2 * kViterbiBlock)),
        blanks(memory.take<double>(lanes)),
        labels(memory.take<double>(lanes + kViterbiBlock)),
        skip_bias(memory.take<double>(lanes)),
        classes(memory.take<int32_t>(lanes)),
        scores(memory.take<double>(std::max(batch.classes + kLaneSlack, kSmallTable))),
        checkpoints(memory.take<double>(ceil_div(batch.max_frames, segment) * 2 * lanes)),
        choices(memory.take<uint8_t>(int64_t{std::min(segment, batch.max_frames)} * cone)),
        states(memory.take<int32_t>(batch.max_frames)) {}
};

class Aligner {
 public:
  Aligner(const CtcAlignment& problem, int b, const Room& room, const KernelSet& kernels,
          Cancellation& cancellation)
      : problem_(problem),
        b_(b),
        frames_(problem.batch.utterances[b].frames),
        count_(problem.batch.utterances[b].labels),
        room_(room),
        kernels_(kernels),
        cancellation_(cancellation),
        frame_{room.blanks, room.labels + kViterbiBlock, room.skip_bias,     room.classes,
               room.scores, problem.batch.classes + 1,   problem.batch.blank} {}

  void run() {
    clear();
    const double best = search();
    conclude_alignment(problem_, b_, std::isfinite(best) ? describe() : best);
  }

 private:
  bool is_cancelled(int t) const {
    constexpr int kFramesPerCheck = 64;
    return t % kFramesPerCheck == 0 && cancellation_.is_requested();
  }

  // False if the frame holds NaN or +inf.
  bool read_frame(int t, bool normalise) const {
    const char* row = static_cast<const char*>(problem_.logits) +
                      problem_.offset(problem_.logit_strides, b_, t, 0, 0) * storage_bytes(problem_.dtype);
    const bool finite =
        kernels_.row_log_probabilities(row, problem_.dtype, problem_.batch.classes, normalise, room_.scores);
    room_.scores[problem_.batch.classes] = -kInfinity;
    return finite;
  }

  void start() const {
    const int32_t* labels = problem_.batch.labels_of(b_);
    std::fill_n(room_.blanks, room_.lanes, -kInfinity);
    std::fill_n(room_.labels, room_.lanes + kViterbiBlock, -kInfinity);
    room_.blanks[0] = 0;
    for (int i = 0; i < room_.lanes; ++i) {
      room_.classes[i] = i < count_ ? labels[i] : problem_.batch.classes;
      room_.skip_bias[i] = i > 0 && i < count_ && labels[i] == labels[i - 1] ? -kInfinity : 0;
    }
  }

  double* checkpoint(int t) const { return room_.checkpoints + int64_t{t / room_.segment} * 2 * room_.lanes; }

  // Advances through the frames [begin, end), in the lanes that can reach lane `top` by frame `due`.
  // A constant added to a frame changes no path, so logits are searched as they are.
  bool advance(int begin, int end, int top, int due, bool with_choices) const {
    for (int t = begin; t < end; ++t) {
      if (is_cancelled(t) || !read_frame(t, false)) return false;
      uint8_t* choices = with_choices ? room_.choices + int64_t{t - begin} * room_.cone : nullptr;
      kernels_.viterbi_advance(frame_, first_lane(top, due, t), round_past(std::min(top, t)), choices);
    }
    return true;
  }

  static int first_lane(int top, int due, int t) { return round_down(std::max(0, top - (due - t))); }

  // Fills room_.states, and returns the unnormalised score: -inf without a path, NaN on a defect
  // or once cancelled.
  double search() const {
    start();
    int begin = 0;
    for (; begin + room_.segment < frames_; begin += room_.segment) {
      std::copy_n(frame_.blanks, room_.lanes, checkpoint(begin));
      std::copy_n(frame_.labels, room_.lanes, checkpoint(begin) + room_.lanes);
      if (!advance(begin, begin + room_.segment, count_, frames_, false)) return kNaN;
    }
    if (!advance(begin, frames_, count_, frames_, true)) return kNaN;
    const double best = std::max(frame_.blanks[count_], frame_.labels[count_ - 1]);
    if (!std::isfinite(best)) return best;

    int state = frame_.blanks[count_] > frame_.labels[count_ - 1] ? 2 * count_ : 2 * count_ - 1;
    state = trace_back(begin, frames_, count_, state);
    for (int end = begin; end > 0; end -= room_.segment) {
      begin = end - room_.segment;
      std::copy_n(checkpoint(begin), room_.lanes, frame_.blanks);
      std::copy_n(checkpoint(begin) + room_.lanes, room_.lanes, frame_.labels);
      if (!advance(begin, end, state / 2, end, true)) return kNaN;
      state = trace_back(begin, end, state / 2, state);
    }
    return best;
  }

  // From the state of frame end - 1 to that of frame begin - 1.
  int trace_back(int begin, int end, int top, int state) const {
    for (int t = end - 1; t >= begin; --t) {
      room_.states[t] = state;
      const uint8_t choice =
          room_.choices[int64_t{t - begin} * room_.cone + state / 2 - first_lane(top, end, t)];
      if (state % 2 == 0) {
        state -= (choice & kBlankFromLabel) != 0 ? 1 : 0;
      } else {
        state -= (choice & kLabelFromLabel) != 0 ? 2 : (choice & kLabelFromBlank) != 0 ? 1 : 0;
      }
    }
    return state;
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

  // Writes what the path implies, and returns its score.
  double describe() const {
    const Batch& batch = problem_.batch;
    double total = 0;
    double probabilities = 0;
    for (int t = 0, span_begin = 0; t < frames_ && !is_cancelled(t); ++t) {
      const int state = room_.states[t];
      const int emitted = state % 2 == 1 ? room_.classes[state / 2] : batch.blank;
      read_frame(t, problem_.from_logits);
      const double score = room_.scores[emitted];
      total += score;
      const int64_t frame = int64_t{b_} * batch.max_frames + t;
      if (problem_.paths != nullptr) problem_.paths[frame] = emitted;
      problem_.frame_scores.set(frame, score);
      probabilities += std::exp(score);
      if (t + 1 < frames_ && room_.states[t + 1] == state) continue;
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
  int count_;  // of labels
  const Room& room_;
  const KernelSet& kernels_;
  Cancellation& cancellation_;
  ViterbiFrame frame_;
};

struct Rooms {
  int64_t bytes_each;
  char* memory;
};

Rooms carve_rooms(const Batch& batch, Carver& scratch) {
  Carver one = Carver::for_scratch(nullptr);
  const Room measured(batch, one);
  const auto bytes = static_cast<int64_t>(one.bytes());
  return {bytes, static_cast<char*>(scratch.take(batch.size, bytes))};
}

}  // namespace

void CpuEngine::measure(const CtcAlignment& problem, Pass /*pass*/, Carver& scratch,
                        const Placement& /*placement*/) const {
  carve_rooms(problem.batch, scratch);
}

void CpuEngine::forward(const CtcAlignment& problem, const Transcripts& given, Carver scratch,
                        const Placement& placement) const {
  const Batch& batch = problem.batch;
  const Rooms rooms = carve_rooms(batch, scratch);
  const KernelSet& kernels = *choose_kernels(placement.max_kernels).kernels;
  record_batch(batch, given);
  Cancellation cancellation;
  const Team team(placement.num_threads, batch.cells * (batch.classes + batch.max_labels), &cancellation);
  team.for_each(batch.size, [&](int64_t b, int thread) {
    Carver memory =
        Carver::for_scratch(rooms.memory + (team.size() <= batch.size ? thread : b) * rooms.bytes_each);
    Aligner(problem, static_cast<int>(b), Room(batch, memory), kernels, cancellation).run();
  });
}

}  // namespace rnnt::cpu
