// The entry points of a transducer's search.
#include "api/decode/arguments.h"
#include "api/guard.h"
#include "api/loss_arguments.h"
#include "api/text/arguments.h"
#include "api/transducer/handle.h"
#include "decode/transducer/decoder.h"
#include "threads/float_mode.h"

using namespace rnnt;
using namespace rnnt::api;
using namespace rnnt::decode::transducer;

namespace {

void require_same_tokens(const Classes& classes, const text::Vocabulary& vocabulary) {
  if (vocabulary.size() != classes.tokens || vocabulary.blank() != classes.blank) {
    fail(RNNT_INVALID_ARGUMENT,
         "the model has %d tokens and the blank %d, but the vocabulary has %d tokens and the blank %d",
         classes.tokens, classes.blank, vocabulary.size(), vocabulary.blank());
  }
}

bool has_full_stop(const text::Vocabulary& vocabulary) {
  const auto tokens = vocabulary.spell(".");
  return tokens && vocabulary.is_mark(tokens->back());
}

SearchSettings read_settings(const Model& model, const decode::TextScorer& scorer, const rnnt_search* search,
                             int max_symbols, const rnnt_options* given) {
  const rnnt_options options = read_options(given);
  require_cpu(options);
  require_range("max_symbols", max_symbols, 0, 1024);
  const bool is_default = model.rescue == RNNT_RESCUE_DEFAULT;
  const bool rescues = is_default ? model.is_known_to_stall && has_full_stop(*scorer.vocabulary)
                                  : model.rescue == RNNT_RESCUE_ON;
  // A narrower search cannot back out of a word that the lexicon will not let it finish.
  constexpr int kNarrowestForClosedLexicon = 8;
  decode::SearchLimits limits = read_search(search);
  if (scorer.words.is_closed() && model.rescue != RNNT_RESCUE_OFF) {
    limits.beam_width = max(limits.beam_width, kNarrowestForClosedLexicon);
    limits.score_margin = kInfinity;
  }
  return {limits,
          max_symbols != 0 ? max_symbols : RNNT_TRANSDUCER_MAX_SYMBOLS,
          rescues,
          rescues || (is_default && scorer.has_bonuses()),
          options.num_threads,
          options.max_kernels};
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_transducer_decode(const void* encoder, const int32_t* input_lengths,
                                               const rnnt_transducer_model* model,
                                               const rnnt_text_scorer* scorer, const rnnt_search* search,
                                               int32_t max_symbols, const rnnt_shape* shape,
                                               const rnnt_options* options, rnnt_transcripts** transcripts) {
  return guarded([&] {
    const Model& own = *require_handle("model", model).shared;
    const decode::TextScorer& scoring = *require_handle("scorer", scorer).for_transducers;
    require_array("transcripts", transcripts, 1);
    require_same_tokens(own.classes, *scoring.vocabulary);
    const SearchSettings settings = read_settings(own, scoring, search, max_symbols, options);
    const rnnt_shape extents = read_shape(shape);
    if (extents.classes != own.encoder_width()) {
      fail(RNNT_INVALID_ARGUMENT, "the encoder's frames have %" PRId64 " numbers, but the model takes %d",
           extents.classes, own.encoder_width());
    }
    const decode::Frames frames = read_frames("encoder", encoder, extents);
    check_input_lengths(input_lengths, extents);
    const threads::KernelFloatMode mode;
    *transcripts = new_transcripts(
        decode_batch(own, scoring, settings, frames, {input_lengths, input_lengths + extents.batch}),
        *scoring.vocabulary);
  });
}

RNNT_EXPORT rnnt_status rnnt_transducer_stream_create(const rnnt_transducer_model* model,
                                                      const rnnt_text_scorer* scorer,
                                                      const rnnt_search* search, int32_t max_symbols,
                                                      const rnnt_options* options,
                                                      rnnt_text_stream** stream) {
  return guarded([&] {
    const std::shared_ptr<const Model> own = require_handle("model", model).shared;
    const std::shared_ptr<const decode::TextScorer> scoring =
        require_handle("scorer", scorer).for_transducers;
    require_array("stream", stream, 1);
    require_same_tokens(own->classes, *scoring->vocabulary);
    const SearchSettings settings = read_settings(*own, *scoring, search, max_symbols, options);
    *stream = new_stream([=] { return make_stream(*own, *scoring, settings); }, own->encoder_width(),
                         scoring->vocabulary);
  });
}
