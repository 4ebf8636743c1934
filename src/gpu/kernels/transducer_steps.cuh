// A transducer's lattice as the sweeps take it: in steps, whose cells do not depend on each other.
//
// Lane u holds the cells that have u labels. Where a label can keep its frame, the steps are the
// anti-diagonals t + u, and otherwise the frames. Arcs and sums are stored step by step, so that a warp reads
// and writes neighbouring words.
#pragma once

#include "core/lattice.h"
#include "gpu/kernels/sweep.cuh"

namespace rnnt::gpu {

// The fewest threads of a sweep that has strips.
constexpr int kLeastStrip = 128;

struct LatticeScratch {
  // Backward's, then forward's. A sweep of two arcs finds each cell's scores where its sum belongs.
  StoredSum* sums[2];
  SweepResult* results;  // two for each utterance, in the same order
  StoredSum* edges;      // for each direction, edge_count
  int64_t edge_count;
  const int32_t* is_settled;  // optional: the utterances to leave alone

  // The rest is for durations. A jump is an arc that advances some frames, with its duration's index or else
  // -1 for the plain blank.
  Sum<double> sigma_factor;
  int jump_count;
  int jump_frames[RNNT_MAX_DURATIONS + 1];
  int jump_durations[RNNT_MAX_DURATIONS + 1];
  StoredSum* arcs;   // of float32 sweeps: see duration_lattice.cuh
  StoredSum* rings;  // of float64 sweeps
  int ring_slots;    // a power of two

  RNNT_INLINE static bool is_diagonal(const Transducer& problem) {
    return problem.kind.label_keeps_frame || problem.kind.has_durations();
  }

  // A whole lattice's diagonals wrap around into its own cells. A band's would collide, so each gets a row.
  RNNT_INLINE static bool has_row_for_each_step(const Transducer& problem) {
    return problem.batch.pruned && is_diagonal(problem);
  }

  RNNT_DEVICE bool skips(int b) const { return is_settled != nullptr && is_settled[b] != 0; }
};

struct Steps {
  int first;
  int count;

  RNNT_DEVICE bool has(int step) const { return is_within(step, first, count); }
};

template <class Real>
struct StepLattice : Lattice<Real> {
  const Transducer& problem;
  const LatticeScratch& scratch;
  int b;
  int64_t first_cell;
  int slope;  // steps a label
  int rows;
  int64_t first_place;

  RNNT_DEVICE StepLattice(const Transducer& problem, const LatticeScratch& scratch, int b)
      : Lattice<Real>(problem, b),
        problem(problem),
        scratch(scratch),
        b(b),
        first_cell(problem.batch.utterances[b].first_cell),
        slope(LatticeScratch::is_diagonal(problem) ? 1 : 0),
        rows(max(this->frames, 1)),
        first_place(first_cell) {
    if (!LatticeScratch::has_row_for_each_step(problem)) return;
    rows += this->labels;
    first_place += int64_t{b} * problem.batch.max_labels * this->pitch;
  }

  RNNT_DEVICE Steps steps_of(int u) const {
    const int begin = first_where(this->frames, [&](int t) { return this->band_end(t) > u; });
    const int end = first_where(this->frames, [&](int t) { return this->band_begin(t) > u; });
    return {begin + slope * u, max(0, end - begin)};
  }

  RNNT_DEVICE int64_t place_in_row(int row, int u) const {
    return first_place + int64_t{row} * this->pitch + (this->starts != nullptr ? u % this->pitch : u);
  }
  RNNT_DEVICE int64_t place(int t, int u) const { return place_in_row((t + slope * u) % rows, u); }

  // Room for a sum on each frame, if the utterance has strips.
  RNNT_DEVICE StoredSum* edges(bool forward) const {
    const Batch& batch = problem.batch;
    return scratch.edges + (forward ? scratch.edge_count : 0) +
           (batch.packed ? first_cell / kLeastStrip : int64_t{b} * batch.max_frames);
  }

  // NaN becomes +inf, which a maximum does not lose.
  RNNT_DEVICE static Real checked(Real score) {
    return score == score ? score : static_cast<Real>(kInfinity);
  }

  template <class Number>
  RNNT_DEVICE Arcs<Number> scores(int t, int u) const {
    const Arcs<Real> saved = this->arcs[this->cell(t, u)];
    Arcs<Number> arcs{checked(saved.blank), checked(saved.label)};
    if (u < this->labels) {
      const int landing = slope != 0 || this->constrained ? t : t + 1;
      const bool leaves_band = landing < this->frames && u + 1 >= this->band_end(landing);
      // A defect must reach the outcome even so.
      if (leaves_band && arcs.label < static_cast<Number>(kInfinity))
        arcs.label = static_cast<Number>(-kInfinity);
      // Each path has each label once, so it may be measured from its frame at an even pace. That keeps the
      // likely arcs' penalties small beside their scores.
      if (this->delay_penalty != 0)
        arcs.label +=
            static_cast<Number>(this->delay_penalty * ((u + 0.5) / this->labels * (this->frames - 1) - t));
    }
    return arcs;
  }

  RNNT_DEVICE Real* duration_scores(int t, int u) const {
    return problem.duration_scores_of<Real>(first_cell + this->cell(t, u));
  }

  // With durations: plane 0 is the blank, 1 the label, and 2 + i duration i. Sigma goes with the tokens.
  template <class Number>
  RNNT_DEVICE Sum<Number> factor(int plane, int t, int u) const {
    const Sum<Number> own = Sum<Number>::of_score(plane == 0   ? checked(this->arcs[this->cell(t, u)].blank)
                                                  : plane == 1 ? scores<Number>(t, u).label
                                                               : checked(duration_scores(t, u)[plane - 2]));
    if (plane >= 2 && problem.kind.has_duration_softmax()) return own;
    return own * Sum<Number>{static_cast<Number>(scratch.sigma_factor.mantissa),
                             static_cast<Number>(scratch.sigma_factor.exponent)};
  }
};

// Walks down one lane's column of places, step by step. Float32 sweeps take only lattices that 32 bits can
// count, which saves a tenth of their instructions.
template <class Number, bool Forward>
class Cursor {
 public:
  using Offset = std::conditional_t<sizeof(Number) == 4, uint32_t, uint64_t>;
  static constexpr Offset kNoCell = ~Offset{0};

  int step;

  template <class Real>
  RNNT_DEVICE Cursor(const StepLattice<Real>& lattice, int u, int first_step)
      : step(first_step),
        own_(lattice.steps_of(u)),
        pitch_(lattice.pitch),
        size_(pitch_ * lattice.rows),
        offset_(pitch_ * (max(first_step, 0) % lattice.rows)) {}

  RNNT_DEVICE bool has_cell() const { return own_.has(step); }
  RNNT_DEVICE Offset offset() const { return offset_; }

  RNNT_DEVICE void advance() {
    step += Forward ? 1 : -1;
    offset_ = Forward ? min(offset_ + pitch_, offset_ + (pitch_ - size_))
                      : min(offset_ - pitch_, offset_ + (size_ - pitch_));
  }

 private:
  Steps own_;
  Offset pitch_;
  Offset size_;
  Offset offset_;
};

template <class Scores, class Places>
struct CellInput : StepInput<Scores> {
  typename Places::Offset offset;
};

// Takes a Lane of each strip through its steps, and returns the largest exponent as sweep_exactly asks.
// A Lane has:
//   fetch(cursor)              the scores of its cell, or of none
//   convert(scores)            its arcs
//   step(k, step, arcs, pass)  the cell's sum. pass(sum) hands one to the next lane, and returns the one
//   before's total(), largest
template <class Lane, bool Forward, bool HasStrips, class Real>
RNNT_DEVICE auto sweep_lanes(const StepLattice<Real>& lattice) {
  using Number = typename Lane::Number;
  const Neighbours<Number> neighbours;
  StoredSum* const sums = lattice.scratch.sums[Forward ? 1 : 0];
  Number largest = 0;
  for (int done = 0; done <= (HasStrips ? lattice.labels : 0); done += thread_count()) {
    const auto lane_of = [&](int thread) { return Forward ? done + thread : lattice.labels - done - thread; };
    const int u = lane_of(thread_index());
    // With a lane more on each side, so that both strips take the steps of the labels between them.
    const Steps lowest = lattice.steps_of(max(lane_of(Forward ? -1 : thread_count()), 0));
    const Steps highest = lattice.steps_of(min(lane_of(Forward ? thread_count() : -1), lattice.labels));
    const int count = max(0, highest.first + highest.count - lowest.first);

    // An edge is stored by the frame of the cell whose label crosses it.
    const bool reads_edge = HasStrips && thread_index() == 0 && done > 0;
    const bool writes_edge =
        HasStrips && thread_index() == thread_count() - 1 && done + thread_count() <= lattice.labels;
    const int edge_lane = reads_edge == Forward ? u - 1 : u;
    const Steps crossing = reads_edge || writes_edge ? lattice.steps_of(edge_lane) : Steps{};
    StoredSum* const edges = HasStrips ? lattice.edges(Forward) : nullptr;

    using Places = Cursor<Number, Forward>;
    int step = Forward ? lowest.first : lowest.first + count - 1;
    Places ahead(lattice, u, step);
    const int64_t column = lattice.place_in_row(0, max(u, 0));
    StoredSum* const own_sums = held(sums + column);
    Lane lane(lattice, u, column, own_sums);
    const auto fetch = [&] {
      CellInput<decltype(lane.fetch(ahead)), Places> input{
          {lane.fetch(ahead), StoredSum::of(Sum<Number>::zero())},
          ahead.has_cell() ? ahead.offset() : Places::kNoCell};
      if (reads_edge && crossing.has(ahead.step)) input.edge = edges[ahead.step - lattice.slope * edge_lane];
      ahead.advance();
      return input;
    };
    const auto convert = [&](const auto& input) {
      return CellInput<decltype(lane.convert(input.scores)), Places>{{lane.convert(input.scores), input.edge},
                                                                     input.offset};
    };
    run_ahead<Lane::kGroup>(count, fetch, convert, [&](int k, const auto& input) {
      const Sum<Number> sum = lane.step(k, step, input.scores, [&](const Sum<Number>& passed) {
        if (HasStrips) neighbours.set_edge(k % 2, input.edge.template get<Number>());
        const Sum<Number> received = neighbours.pass(k % 2, passed);
        // After the barrier, as thread 0 may have had to read this frame's edge first.
        if (writes_edge && crossing.has(step))
          edges[step - lattice.slope * edge_lane] = StoredSum::of(passed);
        return received;
      });
      if (input.offset != Places::kNoCell) StoredSum::of(sum).store(own_sums + input.offset);
      step += Forward ? 1 : -1;
    });
    if (u == (Forward ? lattice.labels : 0))
      lattice.scratch.results[2 * lattice.b + (Forward ? 1 : 0)].log_total = log_of(lane.total());
    largest = fmax(largest, lane.largest);
    __syncthreads();
  }
  return largest;
}

// A block to each utterance and direction. With `directions` = 1, only the costs are computed.
// sweep(lattice, number, is_forward) calls sweep_lanes with those two types.
template <class Real, class Sweep>
RNNT_DEVICE void sweep_utterances(const Transducer& problem, const LatticeScratch& scratch, int directions,
                                  bool tries_float, Sweep sweep) {
  for_each_job(int64_t{problem.batch.size} * directions, [&](int64_t job) {
    const int b = static_cast<int>(job / directions);
    if (scratch.skips(b)) return;
    const bool forward = job % directions == 1;
    const StepLattice<Real> lattice(problem, scratch, b);
    SweepResult& result = scratch.results[2 * b + (forward ? 1 : 0)];
    const int scores_per_arc = problem.kind.has_duration_softmax() || lattice.constrained ? 2 : 1;
    // A larger penalty would round away digits of a float32 score.
    const bool has_small_delays = fabs(problem.delay_penalty) * lattice.frames <= 32;
    const bool is_countable = int64_t{lattice.rows} * lattice.pitch <= INT32_MAX;
    sweep_exactly<Real>(result, tries_float && is_countable && has_small_delays,
                        1.0 * lattice.frames + lattice.labels, scores_per_arc, problem.from_logits,
                        [&](auto number) {
                          return forward ? sweep(lattice, number, std::true_type{})
                                         : sweep(lattice, number, std::false_type{});
                        });
    if (!forward && thread_index() == 0)
      problem.conclude<Real>(b, result.log_total, problem.total_is_probability());
  });
}

}  // namespace rnnt::gpu
