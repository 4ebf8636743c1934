// Punctuation marks: characters that are written, but have no sound.
#pragma once

namespace rnnt::text {

// In any script. Apostrophes and hyphens are marks too.
bool is_mark(int character);

}  // namespace rnnt::text
