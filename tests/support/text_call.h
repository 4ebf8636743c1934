// The handles of rnnt_text.h with owners, and transcripts as plain values.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rnnt_text.h"
#include "support/decode_call.h"

namespace test {

using Strings = std::vector<std::string>;

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

// Strings as the library takes them.
struct StringList {
  explicit StringList(const Strings& strings);

  std::string bytes;
  std::vector<int64_t> offsets{0};
};

struct Transcript {
  std::string text;
  Tokens tokens;
  Tokens token_frames;  // start and end of each
  std::vector<float> token_confidences;
  Tokens word_frames;
  std::vector<float> word_confidences;
  double score = 0;
  double acoustic = 0;
  double language = 0;
  double hotwords = 0;

  bool operator==(const Transcript& other) const;
};

std::ostream& operator<<(std::ostream& out, const Transcript& transcript);

using Transcripts = std::vector<Transcript>;

// What a text scorer is made from.
struct Scoring {
  Strings tokens;
  int blank = 0;
  int style = RNNT_TOKENS_DETECT;
  std::string arpa{};
  std::string lexicon{};
  rnnt_text_scoring weights{sizeof weights, 0, 0, 0, 0, 0, 0, 0, 0};
  Strings hotwords{};
  std::vector<double> hotword_weights{};
};

// A bigram model of "a", "b", "ab" and "ba".
extern const char* const kTinyArpa;

void require_success(rnnt_status status);
rnnt_options cpu_options() noexcept;
inline rnnt_search beam_of(int width, int nbest = 1) { return {sizeof(rnnt_search), width, nbest, 0, 0, 0}; }
Strings words_of(const std::string& text);
rnnt_shape rows_shape(int64_t batch, int64_t frames, int64_t width, int dtype = RNNT_FLOAT64);

// These require success.
Owned<rnnt_vocabulary> make_vocabulary(const Strings& tokens, int blank = 0, int style = RNNT_TOKENS_DETECT);
Owned<rnnt_ngram_model> make_ngram_model(const std::string& arpa);
Owned<rnnt_text_scorer> make_text_scorer(const Scoring& scoring, const rnnt_scorer* token_scorer = nullptr);
std::string text_of(const rnnt_vocabulary* vocabulary, const Tokens& tokens);
Transcripts read_transcripts(const rnnt_transcripts* transcripts, int64_t utterance = 0);
Transcripts read_stream(const rnnt_text_stream* stream);
Transcripts ctc_transcripts(const Rows& rows, const rnnt_text_scorer* scorer, const rnnt_search& search);

// Feeds `rows` in chunks of random sizes, some empty, and finishes.
Transcripts stream_in_chunks(Random& random, rnnt_text_stream* stream, const Rows& rows, int64_t width);

// What the scorer adds to a finished text, from the definition in the header.
double language_score_of(const Scoring& scoring, const std::string& text);
double hotword_score_of(const Scoring& scoring, const std::string& text);

}  // namespace test
