// Text as people type it has three kinds of words: said as they are spelt; perhaps said otherwise; and shown,
// but perhaps not said.
#pragma once

#include <string_view>
#include <vector>

#include "text/words.h"

namespace rnnt::text {

struct TypedWord {
  WordBytes bytes;
  bool is_short_form = false;  // a numeral or an abbreviation
  bool is_time_stamp = false;  // which nobody reads out
  int note_words = 0;          // if a note or a speaker's name begins here, how many words it has
};

std::vector<TypedWord> read_typed_words(std::string_view segment);

}  // namespace rnnt::text
