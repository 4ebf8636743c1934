// The entry points of the CTC search over words.
#include "api/decode/arguments.h"
#include "api/decode/ctc_arguments.h"
#include "api/guard.h"
#include "api/loss_arguments.h"
#include "api/text/arguments.h"
#include "decode/ctc/word_search.h"
#include "decode/search/batch.h"

using namespace rnnt;
using namespace rnnt::api;

RNNT_EXPORT rnnt_status rnnt_ctc_decode(const void* logits, const int32_t* input_lengths,
                                        const rnnt_text_scorer* scorer, const rnnt_search* search,
                                        const rnnt_shape* shape, const rnnt_options* options,
                                        rnnt_transcripts** transcripts) {
  return guarded([&] {
    const decode::TextScorer& own = *require_handle("scorer", scorer).for_ctc;
    require_array("transcripts", transcripts, 1);
    const rnnt_shape extents = read_shape(shape);
    require_classes_of(*own.vocabulary, extents);
    const decode::BatchInput input =
        read_batch(logits, input_lengths, extents, with_blank_of(*own.vocabulary, options));
    *transcripts = new_transcripts(
        decode::search_each<decode::ctc::WordSearch>(input, read_search(search), own), *own.vocabulary);
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_text_stream_create(const rnnt_text_scorer* scorer, const rnnt_search* search,
                                                    const rnnt_options* options, rnnt_text_stream** stream) {
  return guarded([&] {
    const std::shared_ptr<const decode::TextScorer> own = require_handle("scorer", scorer).for_ctc;
    require_array("stream", stream, 1);
    const int classes = own->vocabulary->size();
    const decode::RowFormat format = read_row_format(classes, with_blank_of(*own->vocabulary, options));
    const decode::SearchLimits limits = read_search(search);
    const auto make_search = [=] { return std::make_unique<decode::ctc::WordSearch>(format, limits, *own); };
    *stream = new_stream(make_search, classes, own->vocabulary);
  });
}
