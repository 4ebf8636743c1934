// The entry points that align text as people type it.
#include "align/text_labels.h"
#include "api/align/arguments.h"
#include "api/guard.h"
#include "api/text/arguments.h"

using namespace rnnt;
using namespace rnnt::api;

struct rnnt_text_alignment {
  int32_t outcome;
  double score;
  std::vector<align::Span> segments;
  std::vector<int64_t> word_offsets;
  std::vector<int64_t> word_places;
  std::vector<align::Span> words;
};

namespace {

align::Tokenizer read_tokenizer(rnnt_tokenizer tokenizer, void* context, int classes) {
  if (tokenizer == nullptr) return {};
  return [=](std::string_view text) -> std::optional<std::vector<int32_t>> {
    std::vector<int32_t> tokens(2 * text.size() + 2);
    const auto capacity = static_cast<int64_t>(tokens.size());
    const int64_t count =
        tokenizer(context, text.data(), static_cast<int64_t>(text.size()), tokens.data(), capacity);
    if (count < 0 || count > capacity) fail(RNNT_CALLBACK_FAILED, "tokenizer returned %" PRId64, count);
    tokens.resize(count);
    const auto is_class = [=](int32_t token) { return token >= 0 && token < classes; };
    return std::all_of(tokens.begin(), tokens.end(), is_class) ? std::optional(tokens) : std::nullopt;
  };
}

align::Span span_of(const align::PlacedWord& word, const std::vector<align::Span>& units,
                    const align::TextLabels& text, int space) {
  align::Span span;
  int count = 0;
  for (int unit = word.first_unit; unit < word.end_unit; ++unit) {
    const int64_t first = text.unit_offsets[unit];
    const bool is_space = first < text.unit_offsets[unit + 1] && text.labels[first] == space;
    if (is_space || !units[unit].is_spoken()) continue;
    span = {count++ == 0 ? units[unit].start : span.start, units[unit].end,
            span.confidence + units[unit].confidence};
  }
  span.confidence /= max(count, 1);
  return span;
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_ctc_align_text(const void* logits, const char* texts, const int64_t* offsets,
                                            int64_t segments, const double* skip_penalties,
                                            const rnnt_vocabulary* vocabulary, rnnt_tokenizer tokenizer,
                                            void* context, const rnnt_segment_scoring* scoring,
                                            const rnnt_shape* shape, const rnnt_options* options,
                                            rnnt_text_alignment** alignment) {
  return guarded([&] {
    constexpr int64_t kMostBytes = 1 << 26;
    const text::Vocabulary& own = *require_handle("vocabulary", vocabulary).shared;
    require_array("alignment", alignment, 1);
    const rnnt_options settings = with_blank_of(own, options);
    require_classes_of(own, read_shape(shape));
    align::SegmentProblem problem = read_recording(logits, shape, &settings);
    require_range("segments", segments, 0, 1 << 24);
    problem.scoring = scoring != nullptr ? read_struct("scoring", scoring)
                                         : rnnt_segment_scoring{0, 0, RNNT_FILLER_PENALTY, RNNT_SKIP_PENALTY};
    align::TextLabels text = align::label_text(read_strings("texts", texts, offsets, segments, kMostBytes),
                                               own, read_tokenizer(tokenizer, context, own.size()));
    problem.labels = text.labels.data();
    problem.word_offsets = text.unit_offsets.data();
    problem.segment_offsets = text.segment_offsets.data();
    problem.segments = static_cast<int>(segments);
    problem.skip_penalties = skip_penalties;
    problem.scoring.space = text.space;
    auto [found, outcome] = check_and_align(problem);

    rnnt_text_alignment made{outcome, found.score, std::move(found.segments), std::move(text.word_offsets),
                             {},      {}};
    for (const align::PlacedWord& word : text.words) {
      made.word_places.insert(made.word_places.end(),
                              {static_cast<int64_t>(word.bytes.begin), static_cast<int64_t>(word.bytes.end)});
      made.words.push_back(span_of(word, found.words, text, own.word_separator()));
    }
    *alignment = new rnnt_text_alignment(std::move(made));
  });
}

RNNT_EXPORT rnnt_status rnnt_text_alignment_get_info(const rnnt_text_alignment* alignment,
                                                     rnnt_text_alignment_info* info) {
  return guarded([&] {
    const rnnt_text_alignment& own = require_handle("alignment", alignment);
    write_struct("info",
                 rnnt_text_alignment_info{0, own.outcome, static_cast<int64_t>(own.words.size()), own.score},
                 info);
  });
}

RNNT_EXPORT rnnt_status rnnt_text_alignment_copy(const rnnt_text_alignment* alignment,
                                                 int32_t* segment_frames, double* segment_confidences,
                                                 int64_t* word_offsets, int64_t* word_places,
                                                 int32_t* word_frames, double* word_confidences) {
  return guarded([&] {
    const rnnt_text_alignment& own = require_handle("alignment", alignment);
    require_array("segment_frames", segment_frames, 0);
    require_array("segment_confidences", segment_confidences, 0);
    require_array("word_offsets", word_offsets, 0);
    require_array("word_places", word_places, 0);
    require_array("word_frames", word_frames, 0);
    require_array("word_confidences", word_confidences, 0);
    write_spans(own.segments, segment_frames, segment_confidences);
    copy_out(own.word_offsets, word_offsets, INT64_MAX);
    copy_out(own.word_places, word_places, INT64_MAX);
    write_spans(own.words, word_frames, word_confidences);
  });
}

RNNT_EXPORT void rnnt_text_alignment_destroy(rnnt_text_alignment* alignment) { delete alignment; }
