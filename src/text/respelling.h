// What a model writes for a word as people type it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/vocabulary.h"

namespace rnnt::text {

// The word's parts, in the vocabulary's characters: "Catch-22" may give "CATCH" and "". An empty part is a
// wildcard, for what cannot be spelt. Punctuation alone has no parts.
std::vector<std::string> respell(std::string_view word, const Vocabulary& vocabulary);

}  // namespace rnnt::text
