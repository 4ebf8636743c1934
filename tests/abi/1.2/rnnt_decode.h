/* librnnt: CTC decoding on the CPU. The rules at the top of rnnt.h hold here too, but decoders
 * allocate their own working memory.
 * SPDX-License-Identifier: Apache-2.0
 *
 * Input. Logits are (B, T, V). Of rnnt_shape, decoders use dtype, batch, max_frames, classes and
 * the first two strides; of rnnt_options, blank, num_threads, input_kind and max_kernels. loc must
 * be RNNT_CPU.
 *
 * Output. Scores are natural logarithms, and double for every dtype. Tokens and frames are padded
 * with -1. A hypothesis that does not exist has length 0 and scores of -inf, or of NaN if the
 * outcome is RNNT_OUTCOME_NOT_FINITE: NaN or +inf anywhere in a frame, or a sum that reaches +inf.
 * RNNT_OUTCOME_NO_PATH means that no hypothesis is left with a score above -inf. */
#ifndef RNNT_DECODE_H_
#define RNNT_DECODE_H_

#include "rnnt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Greedy decoding --------------------------------------------------------------------------- */

/* The best class of each frame, the lowest among equals, without repeats and blanks.
 *
 *   input_lengths  (B), each in [0, T].
 *   tokens         (B, T). Optional.
 *   frames         (B, T): the frame at which each token begins. Optional.
 *   lengths        (B): the number of tokens.
 *   scores         (B): the log-probability of that one path. Optional.
 *   outcomes       (B) RNNT_OUTCOME_ values. Optional. */
rnnt_status rnnt_ctc_greedy_search(const void* logits, const int32_t* input_lengths, int32_t* tokens,
                                   int32_t* frames, int32_t* lengths, double* scores, int32_t* outcomes,
                                   const rnnt_shape* shape, const rnnt_options* options);

/* ---- Hotwords and language models -------------------------------------------------------------- */

/* A language model of token sequences, for shallow fusion. Its state is state_bytes of plain data,
 * aligned to 8, which the search copies and drops freely. Scores are added as given, so apply any
 * weight or insertion bonus in the callback; -inf forbids a text.
 *
 * A callback returns 0. Anything else, or a score that is NaN, +inf or above max_score, ends the
 * call with RNNT_CALLBACK_FAILED. It must give the same answer whenever it is asked the same thing.
 * A batch calls it from several threads at once unless num_threads is 1; a stream calls it on the
 * caller's thread. It runs with round-to-nearest and denormals flushed to zero, and must not use
 * the stream that called it. It may end its thread; if that is one of the library's, the call fails.
 * It must not leave by longjmp, as MinGW's pthread_exit does: on Windows, use ExitThread. */
typedef struct rnnt_language_model {
  uint32_t struct_size;
  int32_t state_bytes; /* at most 65536 */
  /* No score from `advance` exceeds this, so the search need not ask about tokens that could not
   * enter the beam. 0 suits log-probabilities; +inf promises nothing. */
  double max_score;
  /* Writes the state of the empty text. Optional: the state starts as zeros. */
  int32_t (*start)(void* context, void* state);
  /* Writes the state after `token`, and the score of `token`. */
  int32_t (*advance)(void* context, const void* state, int32_t token, void* next_state, double* score);
  /* Writes the score of ending the text here. Optional. */
  int32_t (*finish)(void* context, const void* state, double* score);
} rnnt_language_model;

/* What a search adds to the acoustic score. It never changes, so any calls may share one. */
typedef struct rnnt_scorer rnnt_scorer;

/* Hotwords are contextual biasing. Each occurrence of a hotword in a text, overlapping or not, earns
 * its bonus times its length. Until the search finishes, a text that ends partway through hotwords
 * also holds a partial-match bonus: the most that any of them would pay for the tokens matched so
 * far. Everything but `context` is copied.
 *
 *   hotword_tokens   Concatenated, at most 2^24 in all; each in [0, V) and not the blank.
 *   hotword_offsets  (hotword_count + 1), rising strictly from 0. Optional without hotwords.
 *   hotword_bonuses  (hotword_count): the bonus for each token, in [-1e30, 1e30].
 *   model            Optional.
 *   context          Passed to the callbacks, for as long as the scorer or a stream made with it lives. */
rnnt_status rnnt_scorer_create(const int32_t* hotword_tokens, const int64_t* hotword_offsets,
                               const double* hotword_bonuses, int64_t hotword_count,
                               const rnnt_language_model* model, void* context, rnnt_scorer** scorer);

/* Streams made with the scorer keep working. NULL is ignored. */
void rnnt_scorer_destroy(rnnt_scorer* scorer);

/* ---- Prefix beam search ------------------------------------------------------------------------ */

/* With the last three fields zero, this is exactly the textbook search over all classes. So that a
 * partial-match bonus evicts no text, the beam holds both the best beam_width texts with that bonus
 * and the best beam_width without, and score_margin applies within each set. */
typedef struct rnnt_search {
  uint32_t struct_size;
  int32_t beam_width; /* in [1, 65536]; it has no default */
  int32_t nbest;      /* N, at most beam_width; 0 means 1 */
  /* Positive: only so many of a frame's best classes, the blank aside, make new hypotheses. */
  int32_t max_classes;
  /* Positive: only classes within this of the frame's best, blank included, make new hypotheses. */
  double class_margin;
  /* Positive: after each frame, drop hypotheses that score more than this below the best. */
  double score_margin;
} rnnt_search;

/* The last axis of score_parts. A score is the sum of its parts. */
enum { RNNT_PART_ACOUSTIC = 0, RNNT_PART_LANGUAGE_MODEL = 1, RNNT_PART_HOTWORDS = 2, RNNT_PARTS = 3 };

/* The N best texts of each utterance, best first. The acoustic part sums the text's paths that
 * stayed in the beam.
 *
 *   input_lengths  (B), each in [0, T].
 *   scorer         Optional.
 *   tokens         (B, N, T). Optional.
 *   frames         (B, N, T): where each token begins on the best of those paths. Optional.
 *   lengths        (B, N): the number of tokens.
 *   scores         (B, N). Optional.
 *   score_parts    (B, N, RNNT_PARTS). Optional.
 *   counts         (B): how many of the N hypotheses exist.
 *   outcomes       (B) RNNT_OUTCOME_ values. Optional. */
rnnt_status rnnt_ctc_beam_search(const void* logits, const int32_t* input_lengths, const rnnt_scorer* scorer,
                                 int32_t* tokens, int32_t* frames, int32_t* lengths, double* scores,
                                 double* score_parts, int32_t* counts, int32_t* outcomes,
                                 const rnnt_search* search, const rnnt_shape* shape,
                                 const rnnt_options* options);

/* ---- The same search, as frames arrive --------------------------------------------------------- */

/* One utterance, for one thread at a time. Any chunking gives the result of rnnt_ctc_beam_search,
 * bit for bit. Memory grows with the tokens of the live hypotheses, not with the frames seen. After
 * RNNT_CALLBACK_FAILED, RNNT_CANCELLED or RNNT_OUT_OF_MEMORY from feed or finish, a stream refuses
 * all but reset and destroy; any other failure leaves it as it was. */
typedef struct rnnt_ctc_stream rnnt_ctc_stream;

/* `scorer` is optional. */
rnnt_status rnnt_ctc_stream_create(int64_t classes, const rnnt_scorer* scorer, const rnnt_search* search,
                                   const rnnt_options* options, rnnt_ctc_stream** stream);

/* Takes all max_frames frames of logits whose batch is 1, up to 2^31 - 1 between resets. */
rnnt_status rnnt_ctc_stream_feed(rnnt_ctc_stream* stream, const void* logits, const rnnt_shape* shape);

/* Ends the utterance: takes back partial-match bonuses and adds the language model's score for
 * ending. Nothing more can be fed; finishing again changes nothing. */
rnnt_status rnnt_ctc_stream_finish(rnnt_ctc_stream* stream);

/* The best so far or, after finish, the result: the arrays of rnnt_ctc_beam_search with B = 1 and
 * max_tokens for T. A longer hypothesis gives RNNT_BUFFER_TOO_SMALL, unless tokens and frames are
 * both NULL, which is how to learn the lengths. */
rnnt_status rnnt_ctc_stream_read(const rnnt_ctc_stream* stream, int64_t max_tokens, int32_t* tokens,
                                 int32_t* frames, int32_t* lengths, double* scores, double* score_parts,
                                 int32_t* counts, int32_t* outcomes);

/* Begins a new utterance. */
rnnt_status rnnt_ctc_stream_reset(rnnt_ctc_stream* stream);

/* NULL is ignored. */
void rnnt_ctc_stream_destroy(rnnt_ctc_stream* stream);

#ifdef __cplusplus
}
#endif

#endif /* RNNT_DECODE_H_ */
