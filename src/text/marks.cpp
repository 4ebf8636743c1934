#include "text/marks.h"

namespace rnnt::text {

std::string_view trim_marks(std::string_view word) {
  while (!word.empty() && is_mark(first_character(word).code))
    word.remove_prefix(first_character(word).bytes.size());
  while (!word.empty() && is_mark(last_character(word).code))
    word.remove_suffix(last_character(word).bytes.size());
  return word;
}

bool opens(std::string_view marks, std::string_view word_before) {
  const int first = first_character(marks).code;
  return kind_of(first) == kOpeningMark || is_among(U"¡¿", first) ||
         (is_among(U"-–—―", first) && is_mark(last_character(word_before).code));
}

}  // namespace rnnt::text
