// Launches the three stages of the transducer loss.
#include "gpu/cuda_engine.cuh"
#include "gpu/kernels/duration_lattice.cuh"
#include "gpu/kernels/transducer_lattice.cuh"
#include "gpu/kernels/transducer_posteriors.cuh"
#include "gpu/kernels/transducer_rows.cuh"
#include "gpu/launch.cuh"

namespace rnnt::gpu {
namespace {

// How one problem's sweeps are launched.
struct SweepPlan {
  int threads;
  size_t shared_bytes;
  int ring_slots;
  LatticeScratch jumps{};  // only those
  bool holds_arcs;         // with durations: whether float32 sweeps can run

  explicit SweepPlan(const Transducer& problem)
      : threads(sweep_threads(problem.batch.max_labels + 1,
                              problem.dtype != RNNT_FLOAT64 && !problem.kind.label_pays_blank)),
        ring_slots(0),
        holds_arcs(false) {
    if (problem.kind.has_durations()) {
      if (!problem.kind.has_duration_softmax()) add_jump(1, -1);
      for (int i = 0; i < problem.duration_count; ++i) {
        if (is_within(problem.durations[i], 1, problem.batch.max_frames)) add_jump(problem.durations[i], i);
      }
      constexpr size_t kMostRingBytes = 32 << 10;
      for (ring_slots = 1; ring_slots < problem.longest_jump(problem.batch.max_frames);) ring_slots *= 2;
      threads = min(threads,
                    ring_bytes(kMostDurationThreads) <= kMostRingBytes ? kMostDurationThreads : kLeastStrip);
      holds_arcs = problem.dtype != RNNT_FLOAT64 && jumps.jump_count <= kMostHeldJumps &&
                   ring_bytes(kLeastStrip) <= kMostRingBytes;
    }
    shared_bytes = Neighbours<double>::bytes(threads) + (holds_arcs ? ring_bytes(threads) : 0);
  }

  void add_jump(int frames, int duration_index) {
    jumps.jump_frames[jumps.jump_count] = frames;
    jumps.jump_durations[jumps.jump_count++] = duration_index;
  }

  size_t ring_bytes(int count) const { return sizeof(RingSlot) * ring_slots * count; }
};

LatticeScratch carve_lattice(const Transducer& problem, Carver& scratch) {
  const Batch& batch = problem.batch;
  const SweepPlan plan(problem);
  const int64_t extra_rows =
      LatticeScratch::has_row_for_each_step(problem) ? int64_t{batch.size} * batch.max_labels : 0;
  const int64_t places = batch.cells + checked_product(extra_rows, batch.width);
  const int64_t frames =
      batch.packed ? batch.cells / kLeastStrip + 1 : int64_t{batch.size} * batch.max_frames;
  LatticeScratch carved = plan.jumps;
  carved.sums[0] = scratch.take<StoredSum>(places);
  carved.sums[1] = scratch.take<StoredSum>(places);
  carved.results = scratch.take<SweepResult>(int64_t{2} * batch.size);
  carved.edge_count = batch.max_labels >= plan.threads ? frames : 0;
  carved.edges = scratch.take<StoredSum>(2 * carved.edge_count);
  carved.sigma_factor = Sum<double>::of_score(-problem.sigma);
  if (plan.holds_arcs)
    carved.arcs = scratch.take<StoredSum>(checked_product(batch.cells, kFirstJump + carved.jump_count));
  carved.rings = static_cast<StoredSum*>(
      scratch.take(int64_t{2} * batch.size, static_cast<int64_t>(plan.ring_bytes(plan.threads))));
  carved.ring_slots = plan.ring_slots;
  return carved;
}

template <class Real>
auto sweep_kernel(const Transducer& problem, bool has_strips) {
  // Only the usual cases are worth kernels that are spared the strips' edges.
  constexpr bool kAlways = sizeof(Real) == 8;
  if (problem.kind.has_durations())
    return has_strips ? sweep_durations<Real, true> : sweep_durations<Real, kAlways>;
  if (problem.kind.label_pays_blank) return sweep_transducer<Real, true, true>;
  return has_strips ? sweep_transducer<Real, false, true> : sweep_transducer<Real, false, kAlways>;
}

template <class Real>
void launch_lattice(const Transducer& problem, const LatticeScratch& scratch, const Placement& placement) {
  const Batch& batch = problem.batch;
  const SweepPlan plan(problem);
  const int directions = problem.wants_posteriors ? 2 : 1;
  const Grid each_cell{ceil_div(batch.cells, kBlock), kBlock};
  if (problem.has_offsets())
    launch("adding offsets", add_arc_offsets<Real>, each_cell, placement, problem, scratch.is_settled);
  if (plan.holds_arcs) {
    launch("ordering arcs", order_duration_arcs, each_cell, placement, problem, scratch);
  } else if (sizeof(Real) == 4 && !problem.kind.has_durations()) {
    launch("ordering arcs", order_arcs, each_cell, placement, problem, scratch, directions);
  }
  launch("sweeping the lattice", sweep_kernel<Real>(problem, batch.max_labels >= plan.threads),
         {int64_t{batch.size} * directions, plan.threads, plan.shared_bytes}, placement, problem, scratch,
         directions);
  if (!problem.wants_posteriors) return;
  // For packed rows max_frames may be a loose bound, so no more warps start than can fill a card.
  constexpr int kMostWarps = 1 << 16;
  const auto blocks = static_cast<int>(ceil_div(batch.max_frames, problem.longest_jump(batch.max_frames)));
  const int warps_each = clamped(kMostWarps / batch.size, 1, max(blocks, 1));
  launch("finding posteriors", transducer_posteriors<Real>, warp_rows(int64_t{batch.size} * warps_each),
         placement, problem, scratch, warps_each);
}

}  // namespace

void measure_lattice(const Transducer& problem, Carver& scratch) { carve_lattice(problem, scratch); }

void run_lattice(const Transducer& problem, Carver scratch, const Placement& placement,
                 const int32_t* is_settled) {
  LatticeScratch carved = carve_lattice(problem, scratch);
  carved.is_settled = is_settled;
  with_real(problem.dtype, [&](auto real) { launch_lattice<decltype(real)>(problem, carved, placement); });
}

void CudaEngine::measure(const Transducer& problem, Pass pass, Carver& scratch,
                         const Placement& /*placement*/) const {
  if (pass == Pass::kForward) measure_lattice(problem, scratch);
}

void CudaEngine::forward(const Transducer& problem, const Transcripts& given, Carver scratch,
                         const Placement& placement) const {
  record_batch(problem.batch, given, placement);
  with_storage(problem.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    const RowTeams teams = RowTeams::for_rows<Storage>(problem.from_logits ? problem.batch.classes : 0);
    launch("scoring arcs", transducer_scores<Storage>, teams.grid(problem.batch.cells), placement, problem,
           teams);
    if (problem.duration_count == 0) return;
    launch("scoring durations", transducer_duration_scores<Storage>,
           {ceil_div(problem.batch.cells, kBlock), kBlock}, placement, problem);
  });
  run_lattice(problem, scratch, placement);
  if (problem.gradients != nullptr) backward(problem, scratch, placement);
}

void CudaEngine::backward(const Transducer& problem, Carver /*scratch*/, const Placement& placement) const {
  with_storage(problem.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    const RowTeams teams = gradient_teams<Storage>(problem);
    launch("writing gradients", transducer_gradients<Storage>, teams.grid(problem.batch.cells), placement,
           problem, teams);
  });
}

void CudaEngine::write_arcs(const Transducer& problem, const ArcOutput& output,
                            const Placement& placement) const {
  with_real(problem.dtype, [&](auto real) {
    launch("writing posteriors", write_arc_output<decltype(real)>,
           {ceil_div(arc_pairs(problem.batch), kBlock), kBlock}, placement, problem, output);
  });
}

}  // namespace rnnt::gpu
