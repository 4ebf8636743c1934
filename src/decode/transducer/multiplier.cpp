#include "decode/transducer/multiplier.h"

namespace rnnt::decode::transducer {

void Multiplier::Tile::prepare(int first, int row_count, int inputs) {
  first_row = first;
  rows = row_count;
  given.resize(max(given.size(), size_t{1} * rows * inputs));
  values.resize(given.size());
  kept.resize(max<size_t>(kept.size(), inputs + cpu::kDenseLookAhead));
}

// Without a branch, since which inputs are 0 cannot be foreseen.
void Multiplier::Tile::drop_zeros(int inputs) {
  int next = 0;
  for (int input = 0; input < inputs; ++input) {
    uint32_t bits = 0;
    for (int r = 0; r < rows; ++r) {
      const float value = given[int64_t{r} * inputs + input];
      values[int64_t{next} * rows + r] = value;
      bits |= bit_cast<uint32_t>(value);
    }
    kept[next] = input;
    next += (bits << 1) != 0 ? 1 : 0;
  }
  count = next;
  std::fill_n(&kept[count], cpu::kDenseLookAhead, inputs - 1);
}

}  // namespace rnnt::decode::transducer
