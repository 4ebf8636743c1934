// Vocabularies, text scorers and the CTC search over words. A stream must equal the batch.
#include "text.h"

using namespace fuzz;

namespace {

void check_spelling(const rnnt_vocabulary* vocabulary, const std::string& text) {
  const auto bytes = static_cast<int64_t>(text.size());
  std::vector<int32_t> tokens(bytes + 1);
  int64_t count = 0;
  require(succeeded(rnnt_vocabulary_spell(vocabulary, text.data(), bytes, tokens.data(), bytes + 1, &count)),
          "a token for each byte, and one more, are enough");
  if (count < 0) return;
  std::string written(text.size(), ' ');
  int64_t written_bytes = 0;
  require(succeeded(rnnt_vocabulary_decode(vocabulary, tokens.data(), count, written.data(), bytes,
                                           &written_bytes)),
          "a spelling writes no more than its text");
  const auto without_spaces = [](std::string own) {
    own.erase(std::remove_if(own.begin(), own.end(), [](unsigned char byte) { return byte <= ' '; }),
              own.end());
    return own;
  };
  require(without_spaces(written) == without_spaces(text), "a spelling writes its text");
}

}  // namespace

FUZZ(bytes, size) {
  Draw draw(bytes, size);
  const int classes = 1 + draw.below(12);
  const auto vocabulary = draw_vocabulary(draw, classes, draw.integer(0, classes - 1));
  if (!vocabulary) return 0;
  check_spelling(vocabulary.get(), draw_words(draw, 8));
  const auto scorer = draw_text_scorer(draw, vocabulary.get());
  const rnnt_search search = draw_search(draw);
  const rnnt_options options = draw.options(classes);
  rnnt_shape shape = draw.shape();
  if (!draw.one_in(32)) shape.classes = classes;
  const int64_t count = elements({shape.batch, shape.max_frames, shape.classes});
  if (std::max(count, elements({shape.batch})) > kMostElements) return 0;
  Buffer lengths = draw.integers(elements({shape.batch}), 0, elements({shape.max_frames}));
  Buffer logits = draw.scores(shape.dtype, count);

  rnnt_transcripts* transcripts = nullptr;
  if (!succeeded(rnnt_ctc_decode(logits.data(), lengths.data<int32_t>(), scorer.get(), &search, &shape,
                                 &options, &transcripts))) {
    return 0;
  }
  if (shape.batch == 0) {
    rnnt_transcripts_destroy(transcripts);
    return 0;
  }
  rnnt_text_stream* stream = nullptr;
  require(succeeded(rnnt_ctc_text_stream_create(scorer.get(), &search, &options, &stream)), "create");
  require(
      stream_first(draw, stream, logits.data(), *lengths.data<int32_t>(), shape) == take_first(transcripts),
      "a stream gives the bits of the batch");
  return 0;
}
