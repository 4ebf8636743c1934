// Where a subtitle's line may end, and how well it reads there.
#pragma once

#include <string_view>

#include "text/words.h"

namespace rnnt::text {

struct LineBreak {
  size_t place;  // of the next line's first byte
  double cost;   // 1.4 between two plain words
  bool is_forced;
};

// Between two spoken words of a text. What lies between them goes with the one that it belongs to.
LineBreak break_between(std::string_view text, WordBytes before, WordBytes after);

// In letters. An ideograph is as wide as two, an accent has no width, and spaces count once.
int64_t width_of(std::string_view text);

}  // namespace rnnt::text
