// The searches, with any shape, limits, hotwords and language model. A stream must equal the batch.
#include "draw.h"
#include "rnnt_decode.h"

using namespace fuzz;

namespace {

using Scorer = std::unique_ptr<rnnt_scorer, decltype(&rnnt_scorer_destroy)>;

// Its context is 8 scores, and its state one byte of the text.
int32_t advance(void* context, const void* state, int32_t token, void* next, double* score) {
  const auto hash = static_cast<uint8_t>(*static_cast<const uint8_t*>(state) * 3 + token);
  *static_cast<uint8_t*>(next) = hash;
  *score = static_cast<const double*>(context)[hash % 8];
  return 0;
}

Scorer draw_scorer(Draw& draw, int64_t classes, double (&model_scores)[8]) {
  rnnt_scorer* scorer = nullptr;
  if (draw.one_in(2)) {
    const int count = draw.below(5);
    std::vector<int64_t> offsets{0};
    std::vector<double> bonuses;
    for (int word = 0; word < count; ++word) {
      offsets.push_back(offsets.back() + 1 + draw.below(4));
      bonuses.push_back(draw.real() * draw.among({1, 4, -1}));
    }
    Buffer tokens = draw.integers(offsets.back(), 1, elements({classes}) - 1);
    // The last offset is the array's length, which only the caller can know.
    for (int word = 0; word < count; ++word)
      offsets[word] = draw.integer<int64_t>(offsets[word], offsets[word]);
    auto model = draw.sized<rnnt_language_model>();
    model.state_bytes = draw.integer(1, 20);
    model.max_score = draw.real();
    model.advance = model.state_bytes != 0 ? advance : nullptr;
    for (double& score : model_scores) score = -draw.real();
    succeeded(rnnt_scorer_create(tokens.data<int32_t>(), offsets.data(), bonuses.data(), count,
                                 draw.one_in(2) ? &model : nullptr, model_scores, &scorer));
  }
  return {scorer, rnnt_scorer_destroy};
}

struct Results {
  Buffer tokens, frames, lengths, scores, parts, counts, outcomes;

  Results(int64_t batch, int64_t nbest, int64_t max_frames)
      : tokens(batch * nbest * max_frames * 4),
        frames(tokens.size()),
        lengths(batch * nbest * 4),
        scores(batch * nbest * 8),
        parts(scores.size() * RNNT_PARTS),
        counts(batch * 4),
        outcomes(batch * 4) {}

  template <class Call>
  bool fill(Call call) {
    return succeeded(
        call(tokens.data<int32_t>(), frames.data<int32_t>(), lengths.data<int32_t>(), scores.data<double>(),
             parts.data<double>(), counts.data<int32_t>(), outcomes.data<int32_t>()),
        {&tokens, &frames, &lengths, &scores, &parts, &counts, &outcomes});
  }
};

bool begins_with(Buffer& whole, Buffer& part) {
  return std::equal(part.data(), part.data() + part.size(), whole.data());
}

// The first utterance again, in chunks.
void compare_stream(Draw& draw, const char* logits, int length, const rnnt_scorer* scorer,
                    const rnnt_search& search, const rnnt_shape& shape, const rnnt_options& options,
                    Results& expected) {
  rnnt_ctc_stream* stream = nullptr;
  require(succeeded(rnnt_ctc_stream_create(shape.classes, scorer, &search, &options, &stream)), "create");
  const bool is_dense = std::count(shape.strides, shape.strides + 3, 0) == 3;
  const auto element = static_cast<int64_t>(element_bytes(shape.dtype));
  rnnt_shape chunk = shape;
  chunk.batch = 1;
  for (int64_t t = 0; t < length; t += chunk.max_frames) {
    chunk.max_frames = std::min<int64_t>(length - t, draw.among({1, 0, 2, 9}));
    const char* first = logits + t * (is_dense ? shape.classes : shape.strides[1]) * element;
    require(succeeded(rnnt_ctc_stream_feed(stream, first, &chunk)), "feed");
  }
  require(succeeded(rnnt_ctc_stream_finish(stream)), "finish");
  Results found(1, static_cast<int64_t>(expected.lengths.size() / expected.counts.size()), shape.max_frames);
  require(
      found.fill([&](auto... arrays) { return rnnt_ctc_stream_read(stream, shape.max_frames, arrays...); }) &&
          begins_with(expected.tokens, found.tokens) && begins_with(expected.frames, found.frames) &&
          begins_with(expected.scores, found.scores) && begins_with(expected.outcomes, found.outcomes),
      "a stream gives the bits of the batch");
  rnnt_ctc_stream_destroy(stream);
}

}  // namespace

FUZZ(bytes, size) {
  Draw draw(bytes, size);
  rnnt_shape shape = draw.shape();
  const rnnt_options options = draw.options(shape.classes);
  auto search = draw.sized<rnnt_search>();
  search.beam_width = draw.integer(1, 24);
  search.nbest = draw.integer(0, search.beam_width);
  search.max_classes = draw.integer(0, 5);
  search.class_margin = draw.real();
  search.score_margin = draw.real();
  double model_scores[8] = {};
  const Scorer scorer = draw_scorer(draw, shape.classes, model_scores);

  const std::vector<int64_t> rows{shape.batch, shape.max_frames};
  if (has_strides(shape)) draw_strides(draw, rows, shape.classes, shape.strides);
  const Span span(rows, shape.strides, shape.classes);
  const int64_t batch = elements({shape.batch});
  const int64_t max_frames = elements({shape.max_frames});
  const int64_t nbest = search.struct_size > 8 ? std::max(search.nbest, 1) : 1;
  if (std::max(span.count, elements({batch, nbest, max_frames + 1})) > kMostElements) return 0;
  Buffer lengths = draw.integers(batch, 0, max_frames);
  Buffer scores = draw.scores(shape.dtype, span.count);
  const char* logits = span.in(scores, shape.dtype);

  Results(batch, 1, max_frames)
      .fill([&](auto tokens, auto frames, auto counts, auto sums, auto, auto, auto ends) {
        return rnnt_ctc_greedy_search(logits, lengths.data<int32_t>(), tokens, frames, counts, sums, ends,
                                      &shape, &options);
      });
  Results results(batch, nbest, max_frames);
  const auto beam_search = [&](auto... arrays) {
    return rnnt_ctc_beam_search(logits, lengths.data<int32_t>(), scorer.get(), arrays..., &search, &shape,
                                &options);
  };
  if (results.fill(beam_search) && batch > 0)
    compare_stream(draw, logits, *lengths.data<int32_t>(), scorer.get(), search, shape, options, results);
  return 0;
}
