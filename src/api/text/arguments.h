// The handles of rnnt_text.h, and the checks of the strings that its functions take.
#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "api/decode/stream.h"
#include "decode/search/timed_words.h"
#include "rnnt_text.h"

struct rnnt_vocabulary {
  std::shared_ptr<const rnnt::text::Vocabulary> shared;
};

// The two are one, unless the caller left the weights to the library.
struct rnnt_text_scorer {
  std::shared_ptr<const rnnt::decode::TextScorer> for_ctc;
  std::shared_ptr<const rnnt::decode::TextScorer> for_transducers;
};

namespace rnnt::api {

constexpr int64_t kLongestText = int64_t{1} << 30;

std::string_view read_text(const char* name, const char* text, int64_t bytes);

// A list of strings, of at most `most_bytes` in all.
std::vector<std::string_view> read_strings(const char* name, const char* bytes, const int64_t* offsets,
                                           int64_t count, int64_t most_bytes);

// Copies `content` to the caller's array, unless that is null, and returns its size.
template <class Content>
int64_t copy_out(const Content& content, typename Content::value_type* array, int64_t capacity) {
  const auto size = static_cast<int64_t>(content.size());
  if (array == nullptr) return size;
  if (capacity < size)
    fail(RNNT_BUFFER_TOO_SMALL, "capacity is %" PRId64 "; this call needs %" PRId64, capacity, size);
  std::copy(content.begin(), content.end(), array);
  return size;
}

rnnt_options with_blank_of(const text::Vocabulary& vocabulary, const rnnt_options* given);
void require_classes_of(const text::Vocabulary& vocabulary, const rnnt_shape& scores);

// The caller owns the result.
rnnt_transcripts* new_transcripts(std::vector<decode::TimedTexts> utterances,
                                  const text::Vocabulary& vocabulary);

// One text that has only words.
rnnt_transcripts* new_transcripts(std::vector<decode::TimedWord> words);

// A stream whose rows have `width` numbers. The caller owns the stream.
rnnt_text_stream* new_stream(Stream<decode::TextSearch>::MakeSearch make_search, int64_t width,
                             std::shared_ptr<const text::Vocabulary> vocabulary);

}  // namespace rnnt::api
