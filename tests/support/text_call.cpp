#include "support/text_call.h"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <tuple>

#include "support/catch.h"

namespace test {
namespace {

std::vector<double> flatten(const Rows& rows) {
  std::vector<double> values;
  for (const auto& row : rows) values.insert(values.end(), row.begin(), row.end());
  return values;
}

}  // namespace

const char* const kTinyArpa = R"(\data\
ngram 1=7
ngram 2=5

\1-grams:
-1.5	<unk>	0
-99	<s>	-0.3
-0.7	</s>	0
-0.6	a	-0.2
-0.9	b	-0.4
-0.8	ab	-0.1
-1.2	ba	-0.25

\2-grams:
-0.2	<s> ab
-0.3	a b
-0.1	b </s>
-0.5	ab a
-0.4	ba ba

\end\
)";

StringList::StringList(const Strings& strings) {
  for (const std::string& string : strings) {
    bytes += string;
    offsets.push_back(static_cast<int64_t>(bytes.size()));
  }
}

bool Transcript::operator==(const Transcript& other) const {
  const auto fields = [](const Transcript& t) {
    return std::tie(t.text, t.tokens, t.token_frames, t.token_confidences, t.word_frames, t.word_confidences,
                    t.score, t.acoustic, t.language, t.hotwords);
  };
  return fields(*this) == fields(other);
}

std::ostream& operator<<(std::ostream& out, const Transcript& transcript) {
  return out << '"' << transcript.text << "\" " << transcript.score;
}

void require_success(rnnt_status status) {
  CAPTURE(rnnt_last_error());
  REQUIRE(status == RNNT_SUCCESS);
}

rnnt_options cpu_options() noexcept {
  rnnt_options options{};
  options.struct_size = sizeof options;
  return options;
}

Strings words_of(const std::string& text) {
  Strings words;
  std::istringstream in(text);
  for (std::string word; in >> word;) words.push_back(word);
  return words;
}

rnnt_shape rows_shape(int64_t batch, int64_t frames, int64_t width, int dtype) {
  rnnt_shape shape{};
  shape.struct_size = sizeof shape;
  shape.dtype = dtype;
  shape.batch = batch;
  shape.max_frames = frames;
  shape.classes = width;
  return shape;
}

Owned<rnnt_vocabulary> make_vocabulary(const Strings& tokens, int blank, int style) {
  const StringList list(tokens);
  rnnt_vocabulary* made = nullptr;
  require_success(rnnt_vocabulary_create(list.bytes.data(), list.offsets.data(), nullptr,
                                         static_cast<int64_t>(tokens.size()), blank, style, &made));
  return {made, rnnt_vocabulary_destroy};
}

Owned<rnnt_ngram_model> make_ngram_model(const std::string& arpa) {
  std::istringstream in(arpa);
  const auto read = [](void* context, void* buffer, int64_t capacity) -> int64_t {
    return static_cast<std::istringstream*>(context)->read(static_cast<char*>(buffer), capacity).gcount();
  };
  rnnt_ngram_model* made = nullptr;
  if (!arpa.empty()) require_success(rnnt_ngram_model_read(read, &in, &made));
  return {made, rnnt_ngram_model_destroy};
}

// Its parts are destroyed first, which the header allows.
Owned<rnnt_text_scorer> make_text_scorer(const Scoring& scoring, const rnnt_scorer* token_scorer) {
  rnnt_text_scorer* made = nullptr;
  require_success(rnnt_text_scorer_create(make_vocabulary(scoring.tokens, scoring.blank, scoring.style).get(),
                                          make_ngram_model(scoring.arpa).get(), scoring.lexicon.data(),
                                          static_cast<int64_t>(scoring.lexicon.size()), token_scorer,
                                          &scoring.weights, &made));
  Owned<rnnt_text_scorer> base(made, rnnt_text_scorer_destroy);
  if (scoring.hotwords.empty()) return base;
  const StringList list(scoring.hotwords);
  require_success(
      rnnt_text_scorer_derive(base.get(), list.bytes.data(), list.offsets.data(),
                              scoring.hotword_weights.empty() ? nullptr : scoring.hotword_weights.data(),
                              static_cast<int64_t>(scoring.hotwords.size()), nullptr, nullptr, &made));
  return {made, rnnt_text_scorer_destroy};
}

std::string text_of(const rnnt_vocabulary* vocabulary, const Tokens& tokens) {
  const auto count = static_cast<int64_t>(tokens.size());
  int64_t bytes = 0;
  require_success(rnnt_vocabulary_decode(vocabulary, tokens.data(), count, nullptr, 0, &bytes));
  std::string text(bytes, '?');
  require_success(rnnt_vocabulary_decode(vocabulary, tokens.data(), count, text.data(), bytes, &bytes));
  return text;
}

Transcripts read_transcripts(const rnnt_transcripts* transcripts, int64_t utterance) {
  int32_t count = 0;
  require_success(rnnt_transcripts_count(transcripts, utterance, &count, nullptr));
  Transcripts all(count);
  for (int rank = 0; rank < count; ++rank) {
    rnnt_transcript_info info{};
    info.struct_size = sizeof info;
    require_success(rnnt_transcripts_get_info(transcripts, utterance, rank, &info));
    Transcript& own = all[rank];
    own = {std::string(info.text_bytes, '?'),
           Tokens(info.tokens),
           Tokens(size_t{2} * info.tokens),
           std::vector<float>(info.tokens),
           Tokens(2 * info.words),
           std::vector<float>(info.words),
           info.score,
           info.acoustic_score,
           info.language_model_score,
           info.hotword_score};
    require_success(rnnt_transcripts_copy(transcripts, utterance, rank, own.text.data(), own.tokens.data(),
                                          own.token_frames.data(), own.token_confidences.data(),
                                          own.word_frames.data(), own.word_confidences.data()));
  }
  return all;
}

Transcripts read_stream(const rnnt_text_stream* stream) {
  rnnt_transcripts* made = nullptr;
  require_success(rnnt_text_stream_read(stream, &made));
  return read_transcripts(Owned<rnnt_transcripts>(made, rnnt_transcripts_destroy).get());
}

Transcripts ctc_transcripts(const Rows& rows, const rnnt_text_scorer* scorer, const rnnt_search& search) {
  const auto frames = static_cast<int32_t>(rows.size());
  const rnnt_shape shape = rows_shape(1, frames, static_cast<int64_t>(rows[0].size()));
  const rnnt_options options = cpu_options();
  rnnt_transcripts* made = nullptr;
  require_success(rnnt_ctc_decode(flatten(rows).data(), &frames, scorer, &search, &shape, &options, &made));
  return read_transcripts(Owned<rnnt_transcripts>(made, rnnt_transcripts_destroy).get());
}

Transcripts stream_in_chunks(Random& random, rnnt_text_stream* stream, const Rows& rows, int64_t width) {
  const std::vector<double> values = flatten(rows);
  const auto frames = static_cast<int>(rows.size());
  for (int t = 0; t < frames;) {
    const int count = std::min(frames - t, random.between(0, 5));
    const rnnt_shape shape = rows_shape(1, count, width);
    require_success(rnnt_text_stream_feed(stream, values.data() + t * width, &shape));
    if (random.one_in(4)) read_stream(stream);  // Looking must change nothing.
    t += count;
  }
  require_success(rnnt_text_stream_finish(stream));
  return read_stream(stream);
}

double language_score_of(const Scoring& scoring, const std::string& text) {
  if (scoring.arpa.empty()) return 0;
  const rnnt_text_scoring& weights = scoring.weights;
  const Owned<rnnt_ngram_model> model = make_ngram_model(scoring.arpa);
  const auto ask = [&](const std::string& words, int boundaries) {
    std::pair<double, int64_t> answer;
    require_success(rnnt_ngram_model_score(model.get(), words.data(), static_cast<int64_t>(words.size()),
                                           boundaries, &answer.first, &answer.second));
    return answer;
  };
  double score = weights.model_weight *
                 ask(text, weights.within_sentence != 0 ? 0 : RNNT_SENTENCE_START | RNNT_SENTENCE_END).first;
  for (const std::string& word : words_of(text)) {
    score += weights.word_bonus;
    if (ask(word, 0).second == 0) continue;
    if (weights.closed != 0) return -HUGE_VAL;
    score += weights.unknown_word_score + weights.unknown_byte_score * static_cast<double>(word.size());
  }
  return score;
}

double hotword_score_of(const Scoring& scoring, const std::string& text) {
  const std::string padded = " " + text + " ";
  double score = 0;
  for (size_t i = 0; i < scoring.hotwords.size(); ++i) {
    const std::string& hotword = scoring.hotwords[i];
    const double weight = scoring.hotword_weights.empty() ? 1 : scoring.hotword_weights[i];
    for (size_t at = 0; (at = padded.find(" " + hotword + " ", at)) != std::string::npos; ++at) {
      score += std::min(weight, 3.0) * static_cast<double>(std::min<size_t>(hotword.size(), 7));
    }
  }
  return score;
}

}  // namespace test
