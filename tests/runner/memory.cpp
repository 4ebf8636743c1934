#include "memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <deque>

#include "runner.h"

namespace runner {
namespace {

// An access to a word: from the top, its time, its lane, and a bit for each byte.
using Stamp = uint64_t;
constexpr int kLaneShift = 4;
constexpr Stamp kBytes = 15;
constexpr Stamp kSeveralLanes = 63 << kLaneShift;
constexpr Stamp kTick = 1 << 10;

struct History {
  Stamp write;
  Stamp read;
};

struct Region {
  char* data = nullptr;
  uint64_t bytes = 0;
  History* histories = nullptr;  // for each word
  int card = 0;
};

// A larger array may be sparse, so it gets neither NaNs nor histories, which would fill the host's memory.
constexpr size_t kMostWatchedBytes = 64 << 20;
constexpr size_t kHugePage = 2 << 20;

// Allocations lie from 2^54 up, where the host has nothing.
constexpr uint64_t kFirstAllocation = uint64_t{1} << (54 - kOffsetBits);
std::vector<Region> allocations;
std::deque<size_t> released;

char shared_data[kMostSharedBytes];
History shared_histories[kMostSharedBytes / 4];
const Launch* running;

// When each began. A warp runs alone from one barrier to the next, so a time also tells the warp.
struct {
  Stamp launch, block, step, warp, now;
} times;

uint64_t offset_of(uint64_t address) { return address % (uint64_t{1} << kOffsetBits); }

Region* allocation_at(uint64_t address) {
  const uint64_t index = (address >> kOffsetBits) - kFirstAllocation;
  return index < allocations.size() && allocations[index].data != nullptr ? &allocations[index] : nullptr;
}

[[noreturn]] void fail(const char* what) { throw Fault(what); }

// The accesses of one instruction to one region.
class Access {
 public:
  Access(Space space, uint64_t address, bool is_write) : start_(address - offset_of(address)) {
    if (space == Space::kGeneric)
      space = start_ == 0                    ? Space::kShared
              : start_ == kParametersAddress ? Space::kParameters
                                             : Space::kGlobal;
    if (space == Space::kShared) {
      region_ = {shared_data, running->shared_bytes, shared_histories};
      start_ = kSharedAddress;
      relevant_ = times.block;
    } else if (space == Space::kParameters) {
      if (is_write) fail("write to a parameter");
      region_ = {const_cast<char*>(running->parameters.data()), running->parameters.size()};
    } else {
      const Region* allocation = allocation_at(address);
      if (allocation == nullptr || allocation->card != running->card)
        fail("access outside the card's memory");
      region_ = *allocation;
      lines_ = touched_lines;
    }
  }

  bool is_near(uint64_t address) const { return (address ^ start_) >> kOffsetBits == 0; }

  // A write says what it is about to write.
  template <uint64_t Bytes, bool IsWrite>
  char* reach(uint64_t address, Stamp lane, const void* written = nullptr) const {
    const uint64_t offset = address - start_;
    if (offset >= region_.bytes || offset + Bytes > region_.bytes) fail("access out of bounds");
    if (offset % Bytes != 0) fail("misaligned access");
    if (lines_ != nullptr) lines_->push_back(address / 128);
    if (region_.histories != nullptr) {
      const Stamp stamp = times_.now | lane | (Bytes >= 4 ? kBytes : ((1 << Bytes % 4) - 1) << offset % 4);
      bool is_repeat = false;
      if constexpr (IsWrite) is_repeat = std::memcmp(region_.data + offset, written, Bytes) == 0;
      for (uint64_t word = 0; word < (Bytes + 3) / 4; ++word)
        record<IsWrite>(region_.histories[offset / 4 + word], stamp, is_repeat);
    }
    return region_.data + offset;
  }

 private:
  bool is_concurrent(Stamp past, Stamp stamp) const {
    if (past < relevant_ || (past & stamp & kBytes) == 0) return false;
    if (past >= times_.now) return (past ^ stamp) > kBytes || (past & kSeveralLanes) == kSeveralLanes;
    return past < times_.block || (past >= times_.step && past < times_.warp);
  }

  // Threads may write the same value, since CUDA promises that one of them wins.
  template <bool IsWrite>
  void record(History& history, Stamp stamp, bool is_repeat) const {
    if (!is_repeat && is_concurrent(history.write, stamp))
      fail(IsWrite ? "race: write after another thread's write" : "race: read after another thread's write");
    const bool was_read = is_concurrent(history.read, stamp);
    if (IsWrite) {
      if (was_read) fail("race: write after another thread's read");
      history.write = stamp;
    } else if (was_read) {
      // Keeps the earlier time, with which more later writes would race.
      history.read = (history.read | kSeveralLanes) & (stamp | ~kBytes);
    } else {
      history.read = stamp;
    }
  }

  Region region_;
  uint64_t start_;
  decltype(times) times_ = times;
  Stamp relevant_ = times.launch;
  std::vector<uint64_t>* lines_ = nullptr;
};

// Shared memory has 32-bit addresses.
void find_addresses(const Instruction& instruction, const Register& base, uint64_t (&addresses)[kWarp]) {
  const uint64_t mask = instruction.space == Space::kShared ? UINT32_MAX : UINT64_MAX;
  for (int lane = 0; lane < kWarp; ++lane)
    addresses[lane] = (get<uint64_t>(base, lane) + instruction.offset) & mask;
}

// Calls visit(lane, access) for each of the lanes.
template <class Visit>
void for_each_access(Space space, bool is_write, const uint64_t (&addresses)[kWarp], Lanes lanes,
                     Visit visit) {
  while (lanes != 0) {
    const Access access(space, addresses[__builtin_ctz(lanes)], is_write);
    do {
      visit(__builtin_ctz(lanes), access);
      lanes &= lanes - 1;
    } while (lanes != 0 && access.is_near(addresses[__builtin_ctz(lanes)]));
  }
}

// The register may be wider than the type.
template <class T>
auto extended(const char* bytes, int index) {
  T value;
  std::memcpy(&value, bytes + index * sizeof value, sizeof value);
  return std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>{value};
}

// All the lanes load from one address.
template <class T, int Count>
void broadcast(const Instruction& instruction, Register* registers, Lanes lanes) {
  const int first = __builtin_ctz(lanes);
  uint64_t address = get<uint64_t>(registers[instruction.operands[Count]], first) + instruction.offset;
  if (instruction.space == Space::kShared) address &= UINT32_MAX;
  const char* bytes =
      Access(instruction.space, address, false).reach<Count * sizeof(T), false>(address, kSeveralLanes);
  for (int i = 0; i < Count; ++i)
    fill(registers[instruction.operands[i]], lanes,
         [value = extended<T>(bytes, i)](int /*lane*/) { return value; });
}

template <class T, int Count>
void load(const Instruction& instruction, Register* registers, Lanes lanes) {
  uint64_t addresses[kWarp];
  find_addresses(instruction, registers[instruction.operands[Count]], addresses);
  uint64_t differences = 0;
  for (const uint64_t address : addresses) differences |= address ^ addresses[0];
  if (differences == 0 && (lanes & (lanes - 1)) != 0)
    return broadcast<T, Count>(instruction, registers, lanes);
  for_each_access(instruction.space, false, addresses, lanes, [&](int lane, const Access& access) {
    const char* bytes = access.reach<Count * sizeof(T), false>(addresses[lane], lane << kLaneShift);
    for (int i = 0; i < Count; ++i) put(registers[instruction.operands[i]], lane, extended<T>(bytes, i));
  });
}

template <class T, int Count>
void store(const Instruction& instruction, Register* registers, Lanes lanes) {
  uint64_t addresses[kWarp];
  find_addresses(instruction, registers[instruction.operands[0]], addresses);
  for_each_access(instruction.space, true, addresses, lanes, [&](int lane, const Access& access) {
    T values[Count];
    for (int i = 0; i < Count; ++i) values[i] = get<T>(registers[instruction.operands[i + 1]], lane);
    std::memcpy(access.reach<sizeof values, true>(addresses[lane], lane << kLaneShift, values), values,
                sizeof values);
  });
}

template <class T, int Count>
void add_accesses(InstructionSet& set, const std::string& vector) {
  for (const char kind : {'s', 'u', 'b', 'f'}) {
    const std::string type = vector + '.' + kind + std::to_string(8 * sizeof(T));
    using Signed = std::make_signed_t<T>;
    set["ld" + type] = kind == 's' ? load<Signed, Count> : load<T, Count>;
    set["ld" + type + " by name"] = kind == 's' ? broadcast<Signed, Count> : broadcast<T, Count>;
    set["st" + type] = store<T, Count>;
  }
}

template <class T>
void add_accesses(InstructionSet& set) {
  add_accesses<T, 1>(set, "");
  add_accesses<T, 2>(set, ".v2");
  if constexpr (sizeof(T) < 8) add_accesses<T, 4>(set, ".v4");
}

}  // namespace

std::vector<uint64_t>* touched_lines = nullptr;

void add_memory_instructions(InstructionSet& set) {
  add_accesses<uint8_t>(set);
  add_accesses<uint16_t>(set);
  add_accesses<uint32_t>(set);
  add_accesses<uint64_t>(set);
}

void* allocate(size_t bytes, int card) {
  if (offset_of(bytes) != bytes) return nullptr;
  Region region{nullptr, bytes, nullptr, card};
  if (bytes < kHugePage) {
    region.data = static_cast<char*>(std::malloc(bytes + 1));
  } else {
    void* mapping =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;
    madvise(mapping, bytes, MADV_HUGEPAGE);
    region.data = static_cast<char*>(mapping);
  }
  if (bytes <= kMostWatchedBytes) {
    std::memset(region.data, 0xff, bytes);
    region.histories = static_cast<History*>(std::calloc(bytes / 4 + 1, sizeof(History)));
  }
  // An address stays unused for a while, so that a use after its release faults.
  constexpr size_t kResting = 1024;
  if (released.size() < kResting) {
    released.push_front(allocations.size());
    allocations.emplace_back();
  }
  const size_t index = released.front();
  released.pop_front();
  allocations[index] = region;
  return bit_cast<void*>((kFirstAllocation + index) << kOffsetBits);
}

bool release(void* start) {
  const auto address = bit_cast<uint64_t>(start);
  Region* region = allocation_at(address);
  if (region == nullptr || offset_of(address) != 0) return false;
  std::free(region->histories);
  if (region->bytes < kHugePage) {
    std::free(region->data);
  } else {
    munmap(region->data, region->bytes);
  }
  *region = {};
  released.push_back(region - allocations.data());
  return true;
}

int card_of(const void* pointer) {
  const Region* region = allocation_at(bit_cast<uint64_t>(pointer));
  return region == nullptr ? -1 : region->card;
}

char* on_host(const void* on_card, size_t bytes) {
  const auto address = bit_cast<uint64_t>(on_card);
  const Region* region = allocation_at(address);
  if (region == nullptr || offset_of(address) + bytes > region->bytes) fail("copy or product out of bounds");
  return region->data + offset_of(address);
}

void begin_launch(const Launch& launch) {
  running = &launch;
  times.launch = times.now += kTick;
}

void begin_block() {
  std::fill_n(shared_data, running->shared_bytes, '\xff');
  times.block = times.step = times.now += kTick;
}

void pass_barrier() { times.step = times.now += kTick; }
void begin_warp() { times.warp = times.now += kTick; }
void pass_warp_barrier() { times.now += kTick; }

}  // namespace runner
