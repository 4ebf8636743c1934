// Whatever the readers accept must survive being written and read again, in text and in binary.
#include <cstdlib>

#include "core/failure.h"
#include "features/chain.h"

using namespace rnnt::features;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  Chain chain(1);
  try {
    chain = read_kaldi({bytes, size});
  } catch (const rnnt::Failure&) {
    return 0;
  }
  // A prototype of a few bytes can describe megabytes, which would only slow the search.
  if (chain.indices.size() + chain.values.size() > 4096) return 0;
  summarise(chain);
  const std::string binary = write_kaldi(chain, true);
  for (const std::string& written : {binary, write_kaldi(chain, false)}) {
    if (write_kaldi(read_kaldi(written), true) != binary) std::abort();
  }
  return 0;
}
