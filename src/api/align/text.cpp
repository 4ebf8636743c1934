// The entry points that align text as people type it.
#include "api/align/arguments.h"
#include "api/guard.h"
#include "api/text/arguments.h"
#include "core/loss.h"
#include "text/characters.h"
#include "threads/float_mode.h"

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

// Tuned on wav2vec2.
constexpr double kMismatchPenalty = 7;
constexpr double kPausePenalty = 0x1p-4;

// A call's text and scoring, checked and spelt.
class TypedText {
 public:
  TypedText(const char* texts, const int64_t* offsets, int64_t segments, const double* skip_penalties,
            const text::Vocabulary& vocabulary, const rnnt_segment_scoring* scoring)
      : scoring_(scoring != nullptr ? read_struct("scoring", scoring)
                                    : rnnt_segment_scoring{0, 0, RNNT_FILLER_PENALTY, RNNT_SKIP_PENALTY}),
        skip_penalty_(read_skip_penalties(scoring_, skip_penalties, segments)),
        spelt_(align::spell_text(read_strings("texts", texts, offsets, segments, kMostBytes), vocabulary)) {}

  align::SpeltSounds characters() const {
    align::SpeltSounds sounds;
    sounds.add(" ");
    for (const auto& segment : spelt_) {
      for (const align::SpeltWord& word : segment) {
        for (const std::string& part : word.parts)
          text::for_each_character(part,
                                   [&](int /*character*/, std::string_view bytes) { sounds.add(bytes); });
      }
    }
    return sounds;
  }

  rnnt_text_alignment* align_to(align::Recording& recording, const align::SpeltSounds& sounds) const {
    align::Alignment found =
        align::align(align::graph_of(spelt_, sounds, skip_penalty_), sounds.sounds(), recording,
                     {scoring_.filler_penalty, kMismatchPenalty, kPausePenalty, true});
    rnnt_text_alignment made{
        outcome_of(found.score, kInfinity), found.score, std::move(found.segments), {0}, {}, {}};
    size_t number = 0;
    for (const auto& segment : spelt_) {
      for (const align::SpeltWord& word : segment) {
        const align::Span& span = found.words[number];
        if (!found.shares_token[number++]) {
          made.word_places.insert(made.word_places.end(), 2, static_cast<int64_t>(word.bytes.begin));
          made.words.push_back(span);
        }
        made.word_places.back() = static_cast<int64_t>(word.bytes.end);
        made.words.back().end = max(made.words.back().end, span.end);
      }
      made.word_offsets.push_back(static_cast<int64_t>(made.words.size()));
    }
    return new rnnt_text_alignment(std::move(made));
  }

 private:
  static constexpr int64_t kMostBytes = 1 << 26;

  rnnt_segment_scoring scoring_;
  align::SkipPenalty skip_penalty_;
  align::SpeltText spelt_;
};

std::vector<decode::TimedToken> read_tokens(const int32_t* tokens, const int32_t* token_frames,
                                            const float* confidences, int64_t count, int64_t frames,
                                            int classes) {
  require_range("count", count, 0, 1 << 24);
  require_range("frames", frames, 0, 1 << 26);
  require_array("tokens", tokens, count);
  require_array("token_frames", token_frames, count);
  require_array("confidences", confidences, 0);
  std::vector<decode::TimedToken> timed;
  for (int64_t i = 0; i < count; ++i) {
    const decode::TimedToken token{tokens[i], token_frames[2 * i], token_frames[2 * i + 1],
                                   confidences != nullptr ? confidences[i] : 1};
    require_range("a token", token.token, 0, classes - 1);
    require_range("a token's start", token.start, i > 0 ? timed.back().start : 0, frames - 1);
    require_range("a token's end", token.end, token.start, INT32_MAX);
    require_real_range("a confidence", token.confidence, 0, 1.001);
    timed.push_back(token);
  }
  return timed;
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_ctc_align_text(const void* logits, const char* texts, const int64_t* offsets,
                                            int64_t segments, const double* skip_penalties,
                                            const rnnt_vocabulary* vocabulary,
                                            const rnnt_segment_scoring* scoring, const rnnt_shape* shape,
                                            const rnnt_options* options, rnnt_text_alignment** alignment) {
  return guarded([&] {
    const text::Vocabulary& own = *require_handle("vocabulary", vocabulary).shared;
    require_array("alignment", alignment, 1);
    const rnnt_options settings = with_blank_of(own, options);
    require_classes_of(own, read_shape(shape));
    const CtcInput input = read_ctc_input(logits, shape, &settings);
    const TypedText text(texts, offsets, segments, skip_penalties, own, scoring);

    const threads::KernelFloatMode mode;
    align::SpeltSounds sounds;
    std::vector<int> sound_of_class(own.size());
    for (int v = 0; v < own.size(); ++v) {
      const bool is_unknown = own.spelling(v).find("⁇") != std::string_view::npos;
      sound_of_class[v] = is_unknown ? sounds.add_unspelt() : sounds.add(align::key_of(own.spelling(v), own));
    }
    align::CtcRecording recording(input.rows, input.frames, input.format, std::move(sound_of_class),
                                  sounds.sounds().count());
    *alignment = text.align_to(recording, sounds);
  });
}

RNNT_EXPORT rnnt_status rnnt_align_recognised_text(
    const int32_t* tokens, const int32_t* token_frames, const float* confidences, int64_t count,
    int64_t frames, const char* texts, const int64_t* offsets, int64_t segments, const double* skip_penalties,
    const rnnt_vocabulary* vocabulary, const rnnt_segment_scoring* scoring, rnnt_text_alignment** alignment) {
  return guarded([&] {
    const text::Vocabulary& own = *require_handle("vocabulary", vocabulary).shared;
    require_array("alignment", alignment, 1);
    const std::vector<decode::TimedToken> timed =
        read_tokens(tokens, token_frames, confidences, count, frames, own.size());
    const TypedText text(texts, offsets, segments, skip_penalties, own, scoring);

    const threads::KernelFloatMode mode;
    align::SpeltSounds sounds = text.characters();
    align::RecognisedRecording recording(timed, static_cast<int>(frames), own, sounds);
    *alignment = text.align_to(recording, sounds);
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
