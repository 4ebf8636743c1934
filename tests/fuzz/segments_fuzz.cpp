// Alignment of segments, with any text, penalties and scores. What it finds must be in order.
#include "draw.h"
#include "rnnt_align.h"

using namespace fuzz;

namespace {

// The last offset is the array's length, which only the caller can know.
std::vector<int64_t> draw_offsets(Draw& draw, int64_t count, int longest) {
  std::vector<int64_t> offsets{0};
  for (int64_t i = 0; i < count; ++i) offsets.push_back(offsets.back() + draw.below(longest + 1));
  if (count > 0 && draw.one_in(64))
    offsets[draw.below(static_cast<int>(count))] = draw.integer<int64_t>(0, 9);
  return offsets;
}

void require_in_order(Buffer& spans, int64_t frames) {
  int last_end = 0;
  for (const int32_t* span = spans.data<int32_t>(); span != spans.data<int32_t>() + spans.size() / 4;
       span += 2) {
    if (span[0] == -1 && span[1] == -1) continue;
    require(last_end <= span[0] && span[0] < span[1] && span[1] <= frames,
            "spans are in order, and within the audio");
    last_end = span[1];
  }
}

}  // namespace

FUZZ(bytes, size) {
  Draw draw(bytes, size);
  rnnt_shape shape = draw.shape();
  if (!draw.one_in(32)) shape.batch = 1;
  // Now and then more frames than a block, and more labels than its lanes.
  const bool is_long = draw.one_in(32);
  if (is_long) shape.max_frames = 250 + draw.below(256);
  const rnnt_options options = draw.options(shape.classes);
  const int64_t count = elements({shape.max_frames, shape.classes});
  if (count > kMostElements) return 0;
  Buffer logits = draw.scores(shape.dtype, count);

  auto scoring = draw.sized<rnnt_segment_scoring>();
  scoring.space = draw.integer(-1, 2);
  scoring.filler_penalty = draw.among({2, 0, 9}) + draw.real();
  scoring.skip_penalty = draw.among({3, 0}) + draw.real();
  const int segments = draw.below(is_long ? 100 : 6);
  std::vector<double> skip_penalties(draw.one_in(2) ? segments : 0);
  for (double& penalty : skip_penalties) penalty = draw.real();
  const std::vector<int64_t> segment_offsets = draw_offsets(draw, segments, 4);
  const int64_t words = segment_offsets.back();
  const std::vector<int64_t> word_offsets = draw_offsets(draw, words, 6);
  Buffer labels = draw.integers(word_offsets.back(), 1, elements({shape.classes}) - 1);

  Buffer word_frames(words * 8);
  Buffer word_confidences(words * 8);
  Buffer segment_frames(size_t{8} * segments);
  Buffer segment_confidences(size_t{8} * segments);
  double score = 0;
  int32_t outcome = 0;
  if (!succeeded(rnnt_ctc_align_segments(logits.data(), labels.data<int32_t>(), word_offsets.data(),
                                         segment_offsets.data(), segments,
                                         skip_penalties.empty() ? nullptr : skip_penalties.data(),
                                         word_frames.data<int32_t>(), word_confidences.data<double>(),
                                         segment_frames.data<int32_t>(), segment_confidences.data<double>(),
                                         &score, &outcome, &scoring, &shape, &options),
                 {&word_frames, &word_confidences, &segment_frames, &segment_confidences})) {
    return 0;
  }
  require(std::isfinite(score) == (outcome == RNNT_OUTCOME_OK), "the outcome agrees with the score");
  require_in_order(word_frames, shape.max_frames);
  require_in_order(segment_frames, shape.max_frames);
  return 0;
}
