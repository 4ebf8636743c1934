// Any bytes as typed text: its words, its normal form and its alignment.
#include "rnnt_align.h"
#include "text.h"

using namespace fuzz;

namespace {

void require_whole_words(const rnnt_text_alignment* alignment, const StringList& texts, int segments) {
  rnnt_text_alignment_info info{};
  info.struct_size = sizeof info;
  require(succeeded(rnnt_text_alignment_get_info(alignment, &info)), "info");
  std::vector<int64_t> offsets(segments + 1);
  std::vector<int64_t> places(2 * info.words);
  require(succeeded(rnnt_text_alignment_copy(alignment, nullptr, nullptr, offsets.data(), places.data(),
                                             nullptr, nullptr)),
          "copy");
  for (int s = 0; s < segments; ++s) {
    int64_t end = 0;
    for (int64_t word = offsets[s]; word < offsets[s + 1]; end = places[2 * word++ + 1])
      require(end <= places[2 * word] && places[2 * word] < places[2 * word + 1], "words are in order");
    require(end <= texts.offsets[s + 1] - texts.offsets[s], "words are within their segment");
  }
}

}  // namespace

FUZZ(bytes, size) {
  Draw draw(bytes, size);
  const int classes = 2 + draw.below(10);
  const auto vocabulary = draw_vocabulary(draw, classes, 0);
  if (!vocabulary) return 0;
  const int segments = draw.below(4);
  const StringList texts(draw, segments, 12);
  const auto text_bytes = static_cast<int64_t>(texts.bytes.size());
  int64_t count = 0;
  require(succeeded(rnnt_find_words(texts.bytes.data(), text_bytes, nullptr, 0, &count)), "words");
  require(succeeded(rnnt_vocabulary_normalize(vocabulary.get(), texts.bytes.data(), text_bytes, nullptr, 0,
                                              &count)),
          "normal form");

  rnnt_shape shape{};
  shape.struct_size = sizeof shape;
  shape.batch = 1;
  shape.max_frames = draw.below(40);
  shape.classes = classes;
  rnnt_options options{};
  options.struct_size = sizeof options;
  Buffer logits = draw.scores(shape.dtype, shape.max_frames * classes);
  const int tokens = draw.below(12);
  Buffer heard = draw.integers(tokens, 0, classes - 1);
  std::vector<int32_t> times;
  for (int i = 0, start = 0; i < tokens; ++i, start += draw.below(4))
    times.insert(times.end(), {start, start + draw.below(4)});
  rnnt_text_alignment* alignment = nullptr;
  const rnnt_status status =
      draw.one_in(2) ? rnnt_ctc_align_text(logits.data(), texts.bytes.data(), texts.offsets.data(), segments,
                                           nullptr, vocabulary.get(), nullptr, &shape, &options, &alignment)
                     : rnnt_align_recognised_text(heard.data<int32_t>(), times.data(), nullptr, tokens,
                                                  shape.max_frames, texts.bytes.data(), texts.offsets.data(),
                                                  segments, nullptr, vocabulary.get(), nullptr, &alignment);
  if (succeeded(status)) require_whole_words(alignment, texts, segments);
  rnnt_text_alignment_destroy(alignment);
  return 0;
}
