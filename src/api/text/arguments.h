// The handles of rnnt_text.h, and the checks of the strings that its functions take.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "api/decode/stream.h"
#include "decode/search/text_search.h"
#include "rnnt_text.h"

struct rnnt_vocabulary {
  std::shared_ptr<const rnnt::text::Vocabulary> shared;
};

struct rnnt_text_scorer {
  std::shared_ptr<const rnnt::decode::TextScorer> shared;
};

namespace rnnt::api {

constexpr int64_t kLongestText = int64_t{1} << 30;

std::string_view read_text(const char* name, const char* text, int64_t bytes);

// A list of strings, of at most `most_bytes` in all.
std::vector<std::string_view> read_strings(const char* name, const char* bytes, const int64_t* offsets,
                                           int64_t count, int64_t most_bytes);

void require_capacity(int64_t capacity, size_t needed);

// The caller owns the result.
rnnt_transcripts* new_transcripts(std::vector<decode::TimedTexts> utterances,
                                  const text::Vocabulary& vocabulary);

// A stream whose rows have `width` numbers. The caller owns it.
rnnt_text_stream* new_stream(Stream<decode::TextSearch>::MakeSearch make_search, int64_t width,
                             std::shared_ptr<const text::Vocabulary> vocabulary);

}  // namespace rnnt::api
