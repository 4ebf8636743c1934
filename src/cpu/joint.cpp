// Drives the fused joiner and loss.
#include <algorithm>
#include <cstring>

#include "core/lattice.h"
#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/float_mode.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

int round_up(int count, int unit) { return static_cast<int>(ceil_div(count, unit)) * unit; }

Team team_for(const Joint& problem, const Placement& placement) {
  const int64_t each = problem.batch.classes + int64_t{problem.batch.classes} * problem.width / 16;
  return {placement.num_threads,
          lesser<int64_t>(problem.batch.cells, 1 << 16) * lesser<int64_t>(each, 1 << 16)};
}

// Carves a pass's scratch. Rooms and tiles are alike, so one of each is measured and then repeated.
class Layout {
 public:
  Layout(const Joint& problem, int threads, bool for_backward, Carver& scratch)
      : real_(real_bytes(problem.dtype)), for_backward_(for_backward) {
    memory.padded_width = round_up(problem.width, kJointColumns);
    memory.padded_classes = round_up(problem.batch.classes, kJointColumns);
    memory.width_pitch = memory.padded_width + kLaneSlack;
    memory.class_pitch = memory.padded_classes + kLaneSlack;
    const int64_t weights = int64_t{memory.padded_classes} * memory.padded_width;
    memory.class_panels = scratch.take(weights, real_);
    memory.bias = scratch.take(memory.padded_classes, real_);
    Carver one_room = Carver::for_scratch(nullptr);
    carve_room(one_room);
    room_bytes_ = static_cast<int64_t>(one_room.bytes());
    rooms_ = static_cast<char*>(scratch.take(threads, room_bytes_));
    if (!for_backward) return;

    memory.width_panels = scratch.take(weights, real_);
    // Enough for the threads to even out, and few enough to be still in the cache when summed.
    tile_count = static_cast<int>(std::min<int64_t>(6 * threads, ceil_div(problem.batch.cells, kJointTile)));
    tiles = scratch.take<JointTile>(tile_count);
    cells = scratch.take<JointCell>(int64_t{tile_count} * kJointTile);
    for (int i = 0; i < tile_count; ++i) {
      const JointTile tile{nullptr,
                           0,
                           tile_of(scratch, memory.width_pitch),
                           tile_of(scratch, memory.class_pitch),
                           tile_of(scratch, memory.width_pitch),
                           scratch.take(memory.class_pitch, real_)};
      if (tiles != nullptr) tiles[i] = tile;
    }
    memory.weight_sums =
        scratch.take(round_up(problem.batch.classes, kJointMicroRows) * memory.width_pitch, real_);
    memory.bias_sums = scratch.take(memory.class_pitch, real_);
    memory.encoder_sums = scratch.take(memory.width_pitch, real_);
    memory.predictor_sums = scratch.take((problem.batch.max_labels + 1) * memory.width_pitch, real_);
    sums_end_ = scratch.take<char>(0);
  }

  JointRoom room(int thread) const {
    Carver carver = Carver::for_scratch(rooms_ + thread * room_bytes_);
    return carve_room(carver);
  }

  void clear_sums() const { std::fill(static_cast<char*>(memory.weight_sums), sums_end_, 0); }

  JointMemory memory{};
  int tile_count = 0;
  JointTile* tiles = nullptr;
  JointCell* cells = nullptr;

 private:
  void* tile_of(Carver& carver, int64_t pitch) const { return carver.take(kJointTile * pitch, real_); }

  JointRoom carve_room(Carver& carver) const {
    return {tile_of(carver, memory.width_pitch), carver.take(2 * memory.width_pitch, real_),
            tile_of(carver, for_backward_ ? memory.class_pitch : 0)};
  }

  int real_;
  bool for_backward_;
  int64_t room_bytes_;
  char* rooms_;
  char* sums_end_ = nullptr;
};

void pack_weights(const Joint& problem, const JointMemory& memory, const Team& team,
                  const KernelSet& kernels) {
  team.for_each(memory.padded_classes / kJointColumns, [&](int64_t block, int /*thread*/) {
    kernels.joint_pack(problem, memory, static_cast<int>(block) * kJointColumns);
  });
}

template <class Visit>
void for_each_kept_cell(const Joint& problem, int b, Visit visit) {
  if (problem.batch.utterances[b].outcome != RNNT_OUTCOME_OK) return;
  with_real(problem.dtype, [&](auto real) {
    const Lattice<decltype(real)> lattice(problem, b);
    for (int t = 0; t < lattice.frames; ++t) {
      for (int u = lattice.band_begin(t); u < lattice.band_end(t); ++u) {
        const int64_t cell = problem.batch.utterances[b].first_cell + lattice.cell(t, u);
        if (problem.is_kept<decltype(real)>(cell)) visit(JointCell{cell, b, t, u});
      }
    }
  });
}

// Gives the gradients what the sums will be added to: 0, or NaN wherever a NaN utterance has a part.
void start_gradients(const Joint& problem) {
  const Batch& batch = problem.batch;
  const int64_t bytes = storage_bytes(problem.dtype);
  const auto set = [&](int input, int64_t first, int64_t count, int byte) {
    auto* gradient = static_cast<char*>(problem.input_gradients[input]);
    if (gradient != nullptr) std::memset(gradient + first * bytes, byte, count * bytes);
  };
  const auto set_parameters = [&](int byte) {
    set(kWeight, 0, int64_t{batch.classes} * problem.width, byte);
    set(kBias, 0, batch.classes, byte);
  };
  if (!problem.accumulate) {
    set(kEncoder, 0, problem.encoder_row(batch.size, 0), 0);
    set(kPredictor, 0, problem.predictor_row(batch.size, 0), 0);
    set_parameters(0);
  }
  constexpr int kNaNByte = 0xff;  // in every type
  bool any_nan = false;
  for (int b = 0; b < batch.size; ++b) {
    const Utterance& utterance = batch.utterances[b];
    if (utterance.outcome != RNNT_OUTCOME_NOT_FINITE) continue;
    set(kEncoder, problem.encoder_row(b, 0), problem.encoder_row(0, utterance.frames), kNaNByte);
    set(kPredictor, problem.predictor_row(b, 0), problem.predictor_row(0, utterance.labels + 1), kNaNByte);
    any_nan = true;
  }
  if (any_nan) set_parameters(kNaNByte);
}

}  // namespace

void CpuEngine::measure(const Joint& problem, Pass pass, Carver& scratch, const Placement& placement) const {
  const Layout layout(problem, team_for(problem, placement).size(), pass == Pass::kBackward, scratch);
  if (pass == Pass::kForward) measure_lattice(problem, scratch);
}

void CpuEngine::forward(const Joint& problem, const Transcripts& given, Carver scratch,
                        const Placement& placement) const {
  const Batch& batch = problem.batch;
  const KernelSet& kernels = *choose_kernels(placement.max_kernels).kernels;
  const Team team = team_for(problem, placement);
  const Layout layout(problem, team.size(), false, scratch);
  record_batch(batch, given);
  pack_weights(problem, layout.memory, team, kernels);
  const int64_t span =
      kJointTile * std::clamp<int64_t>(batch.cells / (int64_t{kJointTile} * 16 * team.size()), 1, 32);
  team.for_each(ceil_div(batch.cells, span), [&](int64_t i, int thread) {
    kernels.joint_scores(problem, layout.memory, layout.room(thread), i * span,
                         std::min(batch.cells, (i + 1) * span));
  });
  run_lattice(problem, scratch, team, kernels);
  team.for_each(problem.kept_cells != nullptr ? batch.size : 0, [&](int64_t b, int /*thread*/) {
    int64_t kept = 0;
    for_each_kept_cell(problem, static_cast<int>(b), [&](const JointCell& /*cell*/) { ++kept; });
    problem.kept_cells[b] = static_cast<int32_t>(std::min<int64_t>(kept, INT32_MAX));
  });
}

void CpuEngine::backward(const Joint& problem, Carver scratch, const Placement& placement) const {
  start_gradients(problem);
  if (problem.batch.cells == 0) return;
  const KernelSet& kernels = *choose_kernels(placement.max_kernels).kernels;
  const Team team = team_for(problem, placement);
  const Layout layout(problem, team.size(), true, scratch);
  layout.clear_sums();
  pack_weights(problem, layout.memory, team, kernels);

  const int class_blocks = static_cast<int>(ceil_div(problem.batch.classes, kJointTile));
  JointChunk chunk{layout.tiles, 0, {0, -1, 0, 0}, false};
  int listed = 0;
  const auto run_chunk = [&] {
    chunk.count = static_cast<int>(ceil_div(listed, kJointTile));
    team.for_each(chunk.count, [&](int64_t i, int thread) {
      JointTile& tile = layout.tiles[i];
      tile.cells = layout.cells + i * kJointTile;
      tile.count = static_cast<int>(std::min<int64_t>(kJointTile, listed - i * kJointTile));
      kernels.joint_differentiate(problem, layout.memory, layout.room(thread), tile);
    });
    team.for_each(
        class_blocks + layout.memory.padded_width / kJointColumns, [&](int64_t index, int /*thread*/) {
          const int block = static_cast<int>(index);
          if (block < class_blocks)
            return kernels.joint_sum_weights(problem, layout.memory, chunk, block * kJointTile);
          kernels.joint_sum_inputs(problem, layout.memory, chunk, (block - class_blocks) * kJointColumns);
        });
    if (listed > 0) chunk.previous = layout.cells[listed - 1];
    listed = 0;
  };
  // The floor is compared in the kernels' mode, as it was when forward counted.
  const KernelFloatMode mode;
  for (int b = 0; b < problem.batch.size; ++b) {
    for_each_kept_cell(problem, b, [&](const JointCell& cell) {
      layout.cells[listed++] = cell;
      if (listed == layout.tile_count * kJointTile) run_chunk();
    });
  }
  chunk.is_last = true;
  run_chunk();
}

}  // namespace rnnt::cpu
