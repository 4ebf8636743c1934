// Runs the threads of a launch. Blocks run one at a time, and each warp runs up to the next barrier before
// another starts, because a round-robin schedule would hide a missing barrier.
#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "kernel.h"
#include "memory.h"
#include "runner.h"

namespace runner {

Order order = [] {
  const char* name = std::getenv("RUNNER_ORDER");
  return name != nullptr && std::string(name) == "descending" ? Order::kDescending : Order::kAscending;
}();
std::vector<Profile>* profiles = nullptr;

namespace {

unsigned in_order(unsigned index, unsigned count) {
  return order == Order::kAscending ? index : count - 1 - index;
}

template <class Value>
void fill_all(Register& to, Value value) {
  fill(to, kAllLanes, [=](int /*lane*/) { return value; });
}

class Warp {
 public:
  Warp(const Kernel& kernel, Register* registers) : code_(kernel.code.data()), registers_(registers) {}

  // The instruction that it has stopped or faulted at.
  int position() const { return position_; }
  const Instruction& instruction() const { return code_[position_]; }
  Register& operand(int index) const { return registers_[instruction().operands[index]]; }
  int64_t longest_thread() const { return together_ + *std::max_element(apart_, apart_ + kWarp); }

  // Up to the next barrier or the end.
  void run() {
    begin_warp();
    for (run_to_meeting(); instruction().flow < Flow::kBarrier; run_to_meeting()) {
      const Register& mask = operand(instruction().operand_count - 1);
      if (std::accumulate(mask.low, mask.low + kWarp, kAllLanes, std::bit_and<>()) != kAllLanes)
        throw Fault("partial mask");
      if (instruction().flow == Flow::kWarpBarrier) {
        pass_warp_barrier();
      } else {
        instruction().execute(instruction(), registers_, kAllLanes);
      }
    }
  }

 private:
  // Lanes that are at the same instruction.
  struct Group {
    int position;
    Lanes lanes;
  };

  // Up to the next instruction that needs all lanes. The group that is furthest behind runs first, so that
  // lanes join again where their branches do.
  void run_to_meeting() {
    int meeting = -1;
    wait_at(position_ + 1, kAllLanes);
    while (waiting_count_ > 0) {
      if (!run_group(waiting_[--waiting_count_])) continue;
      if (meeting >= 0 && meeting != position_) throw Fault("lanes diverge");
      meeting = position_;
    }
    position_ = meeting;
  }

  // False if the group has split, or has caught up with another.
  bool run_group(Group group) {
    const int limit = waiting_count_ > 0 ? waiting_[waiting_count_ - 1].position : INT32_MAX;
    int64_t executed = 0;
    int at = group.position;
    while (at < limit) {
      const Instruction& next = code_[at];
      position_ = at++;
      ++executed;
      Lanes lanes = group.lanes;
      if (next.guard >= 0) lanes &= lanes_of(registers_[next.guard]) ^ next.guard_flip;
      if (lanes == 0) continue;
      if (next.flow == Flow::kStraight) {
        next.execute(next, registers_, lanes | next.spare_lanes);
      } else if (next.flow != Flow::kBranch) {
        count(group.lanes, executed);
        return true;
      } else if (lanes == group.lanes) {
        at = static_cast<int>(next.offset);
      } else {
        wait_at(static_cast<int>(next.offset), lanes);
        count(lanes, executed);
        group.lanes &= ~lanes;
        break;
      }
    }
    wait_at(at, group.lanes);
    count(group.lanes, executed);
    return false;
  }

  void wait_at(int position, Lanes lanes) {
    Group* const end = waiting_ + waiting_count_;
    Group* place =
        std::find_if(waiting_, end, [=](const Group& group) { return group.position <= position; });
    if (place != end && place->position == position) {
      place->lanes |= lanes;
      return;
    }
    std::move_backward(place, end, end + 1);
    *place = {position, lanes};
    ++waiting_count_;
  }

  void count(Lanes lanes, int64_t executed) {
    if (lanes == kAllLanes) {
      together_ += executed;
    } else if (profiles != nullptr) {
      for (int lane = 0; lane < kWarp; ++lane) apart_[lane] += (lanes >> lane & 1) * executed;
    }
  }

  const Instruction* code_;
  Register* registers_;
  int position_ = -1;
  Group waiting_[kWarp] = {};  // the last is furthest behind
  int waiting_count_ = 0;
  int64_t together_ = 0;
  int64_t apart_[kWarp] = {};
};

class Grid {
 public:
  Grid(const Kernel& kernel, const Launch& launch)
      : kernel_(kernel), launch_(launch), warp_count_(launch.threads / kWarp) {
    // Kept from one launch to the next, as clearing them would take longer than most kernels.
    static std::vector<Register> all_registers;
    all_registers.resize(std::max<size_t>(all_registers.size(), size_t{warp_count_} * kernel.register_count));
    registers_ = all_registers.data();
    for (unsigned warp = 0; warp < warp_count_; ++warp) {
      Register* own = registers_of(warp);
      fill(own[kThread], kAllLanes, [=](int lane) { return warp * kWarp + lane; });
      fill(own[kLane], kAllLanes, [](int lane) { return lane; });
      fill_all(own[kThreads], launch.threads);
      fill_all(own[kBlocks], launch.blocks);
      for (const Kernel::Constant& constant : kernel.constants) fill_all(own[constant.index], constant.bits);
    }
  }

  void run() {
    profile_ = {kernel_.name, std::vector<int64_t>(launch_.blocks)};
    touched_lines = profiles != nullptr ? &lines_ : nullptr;
    begin_launch(launch_);
    for (unsigned block = 0; block < launch_.blocks; ++block) run_block(in_order(block, launch_.blocks));
    if (profiles != nullptr) profiles->push_back(std::move(profile_));
  }

 private:
  Register* registers_of(unsigned warp) const { return registers_ + size_t{warp} * kernel_.register_count; }

  void run_block(unsigned block) {
    begin_block();
    warps_.clear();
    for (unsigned warp = 0; warp < warp_count_; ++warp) {
      warps_.emplace_back(kernel_, registers_of(warp));
      fill_all(registers_of(warp)[kBlock], block);
    }
    line_totals_.assign(warp_count_, 0);
    int64_t steps = 0;
    do {
      run_step(block);
      ++steps;
    } while (warps_[0].instruction().flow != Flow::kExit);
    if (profiles == nullptr) return;
    for (unsigned warp = 0; warp < warp_count_; ++warp) {
      profile_.longest_threads[block] =
          std::max(profile_.longest_threads[block], warps_[warp].longest_thread());
      if (line_totals_[warp] <= most_lines_in_all_) continue;
      most_lines_in_all_ = line_totals_[warp];
      profile_.mean_lines = static_cast<double>(most_lines_in_all_) / static_cast<double>(steps);
    }
  }

  void run_step(unsigned block) {
    const Warp& first = warps_[in_order(0, warp_count_)];
    for (unsigned turn = 0; turn < warp_count_; ++turn) {
      const unsigned index = in_order(turn, warp_count_);
      Warp& warp = warps_[index];
      try {
        warp.run();
        if (warp.position() != first.position()) throw Fault("warps diverge");
      } catch (const Fault& fault) {
        throw Fault(fault.what() + (" at `" + kernel_.statements[warp.position()]) + "` in warp " +
                    std::to_string(index) + " of block " + std::to_string(block) + " of " + kernel_.name);
      }
      count_lines(index);
    }
    pass_barrier();
    if (first.instruction().flow != Flow::kVotingBarrier) return;
    const bool any = std::any_of(warps_.begin(), warps_.end(),
                                 [](const Warp& warp) { return lanes_of(warp.operand(2)) != 0; });
    for (const Warp& warp : warps_) fill_all(warp.operand(0), any);
  }

  void count_lines(unsigned warp) {
    std::sort(lines_.begin(), lines_.end());
    const int64_t lines = std::unique(lines_.begin(), lines_.end()) - lines_.begin();
    lines_.clear();
    line_totals_[warp] += lines;
    profile_.most_lines = std::max(profile_.most_lines, lines);
  }

  const Kernel& kernel_;
  const Launch& launch_;
  unsigned warp_count_;
  Register* registers_;
  std::vector<Warp> warps_;
  Profile profile_;
  std::vector<uint64_t> lines_;
  std::vector<int64_t> line_totals_;
  int64_t most_lines_in_all_ = 0;
};

}  // namespace

void run_kernel(const Kernel& kernel, const Launch& launch) { Grid(kernel, launch).run(); }

}  // namespace runner
