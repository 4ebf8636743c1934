// The entry points that decode a batch with CTC.
#include "api/decode/arguments.h"
#include "api/decode/ctc_arguments.h"
#include "api/guard.h"
#include "api/loss_arguments.h"
#include "decode/tokens/batch.h"

using namespace rnnt;
using namespace rnnt::api;

RNNT_EXPORT rnnt_status rnnt_ctc_greedy_search(const void* logits, const int32_t* input_lengths,
                                               int32_t* tokens, int32_t* frames, int32_t* lengths,
                                               double* scores, int32_t* outcomes, const rnnt_shape* shape,
                                               const rnnt_options* options) {
  return guarded([&] {
    const rnnt_shape extents = read_shape(shape);
    const decode::BatchInput input = read_batch(logits, input_lengths, extents, read_options(options));
    const decode::tokens::Outputs outputs{
        1, extents.max_frames, tokens, frames, lengths, scores, nullptr, nullptr, outcomes};
    check_outputs(outputs, input.size);
    decode::tokens::greedy_search(input, outputs);
  });
}

RNNT_EXPORT rnnt_status rnnt_ctc_beam_search(const void* logits, const int32_t* input_lengths,
                                             const rnnt_scorer* scorer, int32_t* tokens, int32_t* frames,
                                             int32_t* lengths, double* scores, double* score_parts,
                                             int32_t* counts, int32_t* outcomes, const rnnt_search* search,
                                             const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    const rnnt_shape extents = read_shape(shape);
    const decode::BatchInput input = read_batch(logits, input_lengths, extents, read_options(options));
    const decode::SearchLimits limits = read_search(search);
    const decode::tokens::Outputs outputs{limits.nbest, extents.max_frames, tokens, frames,  lengths,
                                          scores,       score_parts,        counts, outcomes};
    check_outputs(outputs, input.size);
    require_array("counts", counts, input.size);
    decode::tokens::beam_search(input, limits, *read_scorer(scorer, input.format.classes, input.format.blank),
                                outputs);
  });
}
