// A kernel as the runner executes it: each instruction on all the lanes of a warp at once.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

namespace runner {

constexpr int kWarp = 32;

// A bit for each lane.
using Lanes = uint32_t;
constexpr Lanes kAllLanes = ~0U;

// One register of each lane. Only 64-bit types use the high halves, and a predicate is 0 or 1.
struct alignas(64) Register {
  uint32_t low[kWarp];
  uint32_t high[kWarp];
};

// A warp's registers begin with these.
enum SpecialRegister { kThread, kThreads, kBlock, kBlocks, kLane, kSpecialRegisters };

enum class Space : uint8_t { kGeneric, kGlobal, kShared, kParameters };

enum class Flow : uint8_t {
  kStraight,
  kBranch,
  // From here on, all the lanes of the warp must arrive together.
  kExchange,
  kWarpBarrier,
  // From here on, all the threads of the block.
  kBarrier,
  kVotingBarrier,
  kExit,
};

struct Instruction;
using Execute = void (*)(const Instruction&, Register*, Lanes);

struct Instruction {
  static constexpr int kMostOperands = 6;

  Execute execute = nullptr;
  int operands[kMostOperands] = {};  // registers, with the results first
  int guard = -1;
  Lanes guard_flip = 0;
  Lanes spare_lanes = 0;  // all, if idle lanes have nothing to keep in the results
  Flow flow = Flow::kStraight;
  Space space = Space::kGeneric;
  uint8_t result_count = 0;
  uint8_t operand_count = 0;
  int64_t offset = 0;  // of an address, or a branch's target
};

struct Kernel {
  struct Parameter {
    size_t offset;
    size_t bytes;
  };
  struct Constant {
    int index;
    uint64_t bits;
  };

  std::string name;
  std::vector<Parameter> parameters;
  size_t parameter_bytes = 0;
  unsigned most_threads = 1024;
  std::vector<Instruction> code;
  std::vector<std::string> statements;  // the text of the code
  std::vector<Constant> constants;
  int register_count = kSpecialRegisters;
};

// `ptx` runs from ".entry" to the closing brace. Faults on whatever the runner does not know.
Kernel parse_kernel(std::string_view ptx);

struct Launch {
  unsigned blocks;
  unsigned threads;
  size_t shared_bytes;
  int card;
  std::vector<char> parameters;
};

void run_kernel(const Kernel& kernel, const Launch& launch);

// By opcode, such as "add.f32".
using InstructionSet = std::unordered_map<std::string, Execute>;
void add_integer_instructions(InstructionSet& set);
void add_float_instructions(InstructionSet& set);
void add_memory_instructions(InstructionSet& set);

template <class To, class From>
To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

template <class T>
T get(const Register& from, int lane) {
  if constexpr (sizeof(T) == 8) {
    return bit_cast<T>(uint64_t{from.high[lane]} << 32 | from.low[lane]);
  } else if constexpr (std::is_same_v<T, float>) {
    return bit_cast<float>(from.low[lane]);
  } else {
    return static_cast<T>(from.low[lane]);
  }
}

template <class T>
void put(Register& to, int lane, T value) {
  if constexpr (sizeof(T) == 8) {
    to.low[lane] = static_cast<uint32_t>(bit_cast<uint64_t>(value));
    to.high[lane] = static_cast<uint32_t>(bit_cast<uint64_t>(value) >> 32);
  } else if constexpr (std::is_same_v<T, float>) {
    to.low[lane] = bit_cast<uint32_t>(value);
  } else {
    to.low[lane] = static_cast<uint32_t>(value);
  }
}

// The lanes in which a predicate holds.
Lanes lanes_of(const Register& predicate);

void copy_lanes(const Register& from, Register& to, Lanes lanes);

// Sets `lanes` of a register to value(lane). That is called for every lane, so that the loop is vectorised,
// and so must accept any operands.
template <class Value>
void fill(Register& to, Lanes lanes, Value value) {
  Register spare;
  Register& written = lanes == kAllLanes ? to : spare;
#pragma GCC ivdep
  for (int lane = 0; lane < kWarp; ++lane) put(written, lane, value(lane));
  if (lanes != kAllLanes) copy_lanes(spare, to, lanes);
}

template <class... Operands, class Function, size_t... Index>
void apply_to_lanes(Function function, const Instruction& instruction, Register* registers, Lanes lanes,
                    std::index_sequence<Index...> /*indices*/) {
  const Register* const sources[] = {registers + instruction.operands[Index + 1]...};
  fill(registers[instruction.operands[0]], lanes,
       [&](int lane) { return function(get<Operands>(*sources[Index], lane)...); });
}

// The instruction that applies a function without state to operands of the given types.
template <class... Operands, class Function>
Execute lanewise(Function function) {
  static const Function kFunction = function;
  return [](const Instruction& instruction, Register* registers, Lanes lanes) {
    apply_to_lanes<Operands...>(kFunction, instruction, registers, lanes,
                                std::index_sequence_for<Operands...>());
  };
}

}  // namespace runner
