// Instructions on integers, bits and predicates, and those that pass values between lanes.
#include <algorithm>
#include <functional>

#include "kernel.h"

namespace runner {
namespace {

template <class T>
constexpr uint32_t kBits = 8 * sizeof(T);

template <class T>
std::string suffix(char kind = std::is_signed_v<T> ? 's' : 'u') {
  return std::string{'.', kind} + std::to_string(kBits<T>);
}

// Those that are the same with and without a sign. They wrap around.
template <class T>
void add_modular(InstructionSet& set) {
  using Promoted = std::common_type_t<T, uint32_t>;
  const auto add = [&](const std::string& name, std::string_view kinds, Execute execute) {
    for (const char kind : kinds) set[name + suffix<T>(kind)] = execute;
  };
  add("mov", "subf", lanewise<T>([](T a) { return a; }));
  add("selp", "subf", lanewise<T, T, uint32_t>([](T a, T b, uint32_t first) { return first != 0 ? a : b; }));
  add("add", "su", lanewise<T, T>(std::plus<T>()));
  add("sub", "su", lanewise<T, T>(std::minus<T>()));
  add("neg", "s", lanewise<T>(std::negate<T>()));
  add("mul.lo", "su", lanewise<T, T>([](Promoted a, T b) { return a * b; }));
  add("mad.lo", "su", lanewise<T, T, T>([](Promoted a, T b, T c) { return a * b + c; }));
  add("and", "b", lanewise<T, T>(std::bit_and<T>()));
  add("or", "b", lanewise<T, T>(std::bit_or<T>()));
  add("xor", "b", lanewise<T, T>(std::bit_xor<T>()));
  add("not", "b", lanewise<T>(std::bit_not<T>()));
  add("shl", "b", lanewise<T, uint32_t>([](Promoted a, uint32_t by) { return by < kBits<T> ? a << by : 0; }));
  add("shr", "ub",
      lanewise<T, uint32_t>([](Promoted a, uint32_t by) { return by < kBits<T> ? a >> by : 0; }));
  add("setp.eq", "sub", lanewise<T, T>([](T a, T b) { return uint32_t{a == b}; }));
  add("setp.ne", "sub", lanewise<T, T>([](T a, T b) { return uint32_t{a != b}; }));
}

// The result of a division by zero is unspecified, so it is junk here.
template <class T, bool Remainder>
T divided(T a, T b) {
  if (b == 0) return static_cast<T>(0x5a5a5a5a5a5a5a5a);
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return Remainder ? 0 : static_cast<T>(0 - a);
  return Remainder ? a % b : a / b;
}

template <class T, class Wide>
void add_ordered(InstructionSet& set) {
  const std::string type = suffix<T>();
  set["min" + type] = lanewise<T, T>([](T a, T b) { return a < b ? a : b; });
  set["max" + type] = lanewise<T, T>([](T a, T b) { return a > b ? a : b; });
  set["setp.lt" + type] = lanewise<T, T>([](T a, T b) { return uint32_t{a < b}; });
  set["setp.le" + type] = lanewise<T, T>([](T a, T b) { return uint32_t{a <= b}; });
  set["setp.gt" + type] = lanewise<T, T>([](T a, T b) { return uint32_t{a > b}; });
  set["setp.ge" + type] = lanewise<T, T>([](T a, T b) { return uint32_t{a >= b}; });
  set["div" + type] = lanewise<T, T>([](T a, T b) { return divided<T, false>(a, b); });
  set["rem" + type] = lanewise<T, T>([](T a, T b) { return divided<T, true>(a, b); });
  set["mul.hi" + type] = lanewise<T, T>([](Wide a, T b) { return static_cast<T>(a * b >> kBits<T>); });
  if constexpr (sizeof(T) < 8) {
    set["mul.wide" + type] = lanewise<T, T>([](Wide a, T b) { return a * b; });
    set["mad.wide" + type] = lanewise<T, T, Wide>([](Wide a, T b, Wide c) { return a * b + c; });
  }
  if constexpr (std::is_signed_v<T>) {
    set["abs" + type] = lanewise<T>([](T a) { return a < 0 ? -a : a; });
    set["shr" + type] =
        lanewise<T, uint32_t>([](T a, uint32_t by) { return a >> std::min(by, kBits<T> - 1); });
  }
}

// A conversion extends its source, and a later instruction reads only as much as its own type holds.
template <class From>
void add_conversions(InstructionSet& set) {
  const Execute narrow = lanewise<From>([](From a) { return static_cast<uint32_t>(a); });
  const Execute wide = lanewise<From>([](From a) { return static_cast<uint64_t>(a); });
  for (const char* to : {".u16", ".s16", ".u32", ".s32"}) set["cvt" + (to + suffix<From>())] = narrow;
  for (const char* to : {".u64", ".s64"}) set["cvt" + (to + suffix<From>())] = wide;
}

template <class T>
T field_mask(uint32_t start, uint32_t length) {
  if (start >= kBits<T>) return 0;
  return (length >= kBits<T> ? ~T{0} : (T{1} << length) - 1) << start;
}

template <class T, class Half>
void add_fields(InstructionSet& set) {
  const std::string type = suffix<T>('b');
  set["popc" + type] = lanewise<T>([](T a) { return __builtin_popcountll(a); });
  set["clz" + type] = lanewise<T>([](T a) { return a == 0 ? kBits<T> : __builtin_clzll(a) + kBits<T> - 64; });
  set["bfi" + type] = lanewise<T, T, uint8_t, uint8_t>([](T field, T into, uint32_t start, uint32_t length) {
    const T mask = field_mask<T>(start, length);
    return (into & ~mask) | (field << start % kBits<T> & mask);
  });
  set["bfe" + suffix<T>()] = lanewise<T, uint8_t, uint8_t>([](T a, uint32_t start, uint32_t length) {
    return (a & field_mask<T>(start, length)) >> start % kBits<T>;
  });
  set["mov" + type + " from halves"] =
      lanewise<Half, Half>([](T low, T high) { return high << kBits<Half> | low; });
  set["mov" + type + " to halves"] = [](const Instruction& instruction, Register* registers, Lanes lanes) {
    const Register& whole = registers[instruction.operands[2]];
    for (int half = 0; half < 2; ++half) {
      fill(registers[instruction.operands[half]], lanes,
           [&](int lane) { return static_cast<Half>(get<T>(whole, lane) >> half * kBits<Half>); });
    }
  };
}

// Each digit of the selector picks a byte, or with its top bit that byte's sign.
uint32_t permuted(uint32_t low, uint32_t high, uint32_t selector) {
  uint32_t result = 0;
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const uint32_t digit = selector >> 4 * i;
    const uint32_t byte = ((digit & 4) != 0 ? high : low) >> 8 * (digit & 3) & 0xff;
    result |= ((digit & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

enum class Shuffle { kUp, kDown, kButterfly, kIndex };

// The operands are the result, whether its source was in range, the value, the lane, the range and the mask.
template <Shuffle Mode>
void shuffle(const Instruction& instruction, Register* registers, Lanes /*lanes*/) {
  const int* operands = instruction.operands;
  uint32_t values[kWarp];
  std::copy_n(registers[operands[2]].low, kWarp, values);
  for (int lane = 0; lane < kWarp; ++lane) {
    const int given = get<int>(registers[operands[3]], lane) & 31;
    const int range = get<int>(registers[operands[4]], lane);
    const int segment = range >> 8 & 31;
    const int bound = (lane & segment) | (range & 31 & ~segment);
    const int source = Mode == Shuffle::kUp          ? lane - given
                       : Mode == Shuffle::kDown      ? lane + given
                       : Mode == Shuffle::kButterfly ? lane ^ given
                                                     : (lane & segment) | (given & ~segment);
    const bool is_in_range = Mode == Shuffle::kUp ? source >= bound : source <= bound;
    put(registers[operands[0]], lane, values[is_in_range ? source : lane]);
    put(registers[operands[1]], lane, is_in_range);
  }
}

enum class Vote { kBallot, kAny, kAll };

template <Vote Mode>
void vote(const Instruction& instruction, Register* registers, Lanes lanes) {
  const Lanes votes = lanes_of(registers[instruction.operands[1]]);
  const uint32_t result = Mode == Vote::kBallot ? votes
                          : Mode == Vote::kAny  ? votes != 0
                                                : votes == kAllLanes;
  fill(registers[instruction.operands[0]], lanes, [=](int /*lane*/) { return result; });
}

}  // namespace

Lanes lanes_of(const Register& predicate) {
  Lanes lanes = 0;
  for (int lane = 0; lane < kWarp; ++lane) lanes |= (predicate.low[lane] & 1) << lane;
  return lanes;
}

void copy_lanes(const Register& from, Register& to, Lanes lanes) {
#pragma GCC ivdep
  for (int lane = 0; lane < kWarp; ++lane) {
    const uint32_t mask = 0 - (lanes >> lane & 1);
    to.low[lane] ^= (to.low[lane] ^ from.low[lane]) & mask;
    to.high[lane] ^= (to.high[lane] ^ from.high[lane]) & mask;
  }
}

void add_integer_instructions(InstructionSet& set) {
  add_modular<uint16_t>(set);
  add_modular<uint32_t>(set);
  add_modular<uint64_t>(set);
  add_ordered<int16_t, int32_t>(set);
  add_ordered<uint16_t, uint32_t>(set);
  add_ordered<int32_t, int64_t>(set);
  add_ordered<uint32_t, uint64_t>(set);
  add_ordered<int64_t, __int128_t>(set);
  add_ordered<uint64_t, __uint128_t>(set);
  add_conversions<int8_t>(set);
  add_conversions<uint8_t>(set);
  add_conversions<int16_t>(set);
  add_conversions<uint16_t>(set);
  add_conversions<int32_t>(set);
  add_conversions<uint32_t>(set);
  add_conversions<int64_t>(set);
  add_conversions<uint64_t>(set);
  add_fields<uint32_t, uint16_t>(set);
  add_fields<uint64_t, uint32_t>(set);

  using Word = uint32_t;
  set["prmt.b32"] = lanewise<Word, Word, Word>([](Word a, Word b, Word c) { return permuted(a, b, c); });
  set["shf.l.wrap.b32"] = lanewise<Word, Word, Word>([](Word low, uint64_t high, Word by) {
    return static_cast<Word>((high << 32 | low) << by % 32 >> 32);
  });
  set["shf.r.wrap.b32"] = lanewise<Word, Word, Word>(
      [](Word low, uint64_t high, Word by) { return static_cast<Word>((high << 32 | low) >> by % 32); });

  set["mov.pred"] = lanewise<Word>([](Word a) { return Word{a != 0}; });
  set["not.pred"] = lanewise<Word>([](Word a) { return a ^ 1; });
  for (const std::string name : {"and", "or", "xor"}) set[name + ".pred"] = set[name + ".b32"];

  // All spaces are parts of one range of addresses.
  for (const std::string space : {"global", "shared", "param"})
    set["cvta." + space + ".u64"] = set["cvta.to." + space + ".u64"] = set["mov.u64"];

  set["shfl.sync.up.b32"] = shuffle<Shuffle::kUp>;
  set["shfl.sync.down.b32"] = shuffle<Shuffle::kDown>;
  set["shfl.sync.bfly.b32"] = shuffle<Shuffle::kButterfly>;
  set["shfl.sync.idx.b32"] = shuffle<Shuffle::kIndex>;
  set["vote.sync.ballot.b32"] = vote<Vote::kBallot>;
  set["vote.sync.any.pred"] = vote<Vote::kAny>;
  set["vote.sync.all.pred"] = vote<Vote::kAll>;
}

}  // namespace runner
