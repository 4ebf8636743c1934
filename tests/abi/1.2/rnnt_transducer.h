/* librnnt: decoding transducers on the CPU. The rules at the top of rnnt_text.h hold here too.
 * SPDX-License-Identifier: Apache-2.0
 *
 * Run the encoder in any runtime; the library does the rest.
 *
 *   encoder's frame --------------> encoder_projection ----+
 *                                                          +--> activation --> output --> logits
 *   tokens so far --> predictor --> predictor_projection --+
 *
 * Arithmetic is float32. Results do not depend on the threads, on the rest of the batch, or on how
 * a stream is cut into chunks. */
#ifndef RNNT_TRANSDUCER_H_
#define RNNT_TRANSDUCER_H_

#include "rnnt_text.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Weights ----------------------------------------------------------------------------------- */

/* The tensors that a model is made from, for one thread at a time. They have PyTorch's shapes. V
 * counts the tokens, blanks included, and D the durations of TDT. Every bias is optional.
 *
 *   "output.weight"                (V + D, J), with "output.bias" (V + D)
 *   "encoder_projection.weight"    (J, E), with ".bias". Optional: frames are then J wide.
 *   "predictor_projection.weight"  (J, H), with ".bias". Optional: H is then J.
 *   "embedding"                    (V, I). The rows of blanks at its end may be left out.
 *
 * An LSTM predictor has these for each layer k from 0, with the gates in the order i, f, g, o:
 *
 *   "lstm.k.input_weight"          (4H, I) and then (4H, H), with "lstm.k.input_bias" (4H)
 *   "lstm.k.hidden_weight"         (4H, H), with "lstm.k.hidden_bias" (4H)
 *
 * A stateless predictor is a convolution over the embeddings of the last C tokens, oldest first and
 * zeros before the start, and then ReLU. Without the convolution it is the last token's embedding.
 *
 *   "convolution.weight"           (H, I / groups, C), with "convolution.bias" (H) */
typedef struct rnnt_weights rnnt_weights;

rnnt_status rnnt_weights_create(rnnt_weights** weights);

/* Copies a tensor in C order, in place of any of that name. It has at most 2^30 elements, which are
 * finite, except that -inf in "output.bias" masks a class.
 *
 *   name     Ends with a zero.
 *   extents  (rank), where rank is 1, 2 or 3. */
rnnt_status rnnt_weights_set(rnnt_weights* weights, const char* name, const void* tensor, int32_t dtype,
                             const int64_t* extents, int32_t rank);

void rnnt_weights_destroy(rnnt_weights* weights);

/* ---- Models ------------------------------------------------------------------------------------ */

/* Any other predictor. Its state is plain data, which the search copies and drops freely.
 *
 * `advance` takes one step for each of `count` texts, and returns 0; anything else ends the call with
 * RNNT_CALLBACK_FAILED. It runs on the thread that called the library, as the callbacks of
 * rnnt_language_model do for a stream. The first step of an utterance has the token -1 and a state of
 * zeros.
 *
 *   tokens               (count)
 *   states, next_states  (count, state_bytes), beginning at a multiple of 8.
 *   outputs              (count, H) */
typedef struct rnnt_predictor {
  uint32_t struct_size;
  int32_t state_bytes; /* at most 2^24 */
  int32_t (*advance)(void* context, int32_t count, const int32_t* tokens, const void* states,
                     void* next_states, float* outputs);
} rnnt_predictor;

/* Whether the search guards against losing and inventing speech; see rnnt_transducer_decode. */
enum {
  /* On for TDT with an LSTM and the mark "." in its vocabulary, such as Parakeet. For other models, only
   * what keeps a scorer from choosing between speech and silence. */
  RNNT_RESCUE_DEFAULT = 0,
  RNNT_RESCUE_ON = 1,
  RNNT_RESCUE_OFF = 2 /* the textbook search */
};

/* What the weights do not show, and how every search treats them. */
typedef struct rnnt_transducer_design {
  uint32_t struct_size;
  int32_t activation; /* an RNNT_ACTIVATION_ value */
  /* The predictor takes one step before any token: on the blank's embedding or, with 1, on zeros. */
  int32_t starts_from_zeros;
  /* 0 or 32 keeps the matrices as they are. 16 and 8 round them to integers, with a scale for each
   * row, which is faster and smaller but can change a result. */
  int32_t weight_bits;
  int32_t rescue; /* an RNNT_RESCUE_ value */
  /* `suppress` lists so many tokens that are never written. The others share their probability. */
  int32_t suppress_count;
  const int32_t* suppress;
  /* Subtracted from the logit of each blank, before the softmax. At most 1e6 in size. */
  double blank_penalty;
} rnnt_transducer_design;

/* It never changes, so any threads and streams may share one. */
typedef struct rnnt_transducer_model rnnt_transducer_model;

/* Packs the weights, which can then be destroyed. A tensor that is missing, misshapen or of no use is
 * named in the message, between double quotes.
 *
 *   predictor  Optional. With one, `weights` holds no embedding, LSTM or convolution.
 *   context    Passed to it, for as long as the model or a stream of it lives.
 *   options    As for the model's loss: blank, lattice, which cannot be constrained, and durations of at
 *              most 1024. Also num_threads and max_kernels, for this call. */
rnnt_status rnnt_transducer_model_create(const rnnt_weights* weights, const rnnt_predictor* predictor,
                                         void* context, const rnnt_transducer_design* design,
                                         const rnnt_options* options, rnnt_transducer_model** model);

typedef struct rnnt_transducer_info {
  uint32_t struct_size;
  int32_t tokens;          /* V */
  int32_t encoder_width;   /* E */
  int32_t predictor_width; /* H */
  int64_t bytes;           /* of the packed weights */
} rnnt_transducer_info;

rnnt_status rnnt_transducer_model_get_info(const rnnt_transducer_model* model, rnnt_transducer_info* info);

void rnnt_transducer_model_destroy(rnnt_transducer_model* model);

/* ---- Search ------------------------------------------------------------------------------------ */

/* The usual values. The predictor is a language model already, so another counts for little, and the bonus
 * repays a word's cost. A transducer is surer of its mistakes than CTC is, so hotwords count for more. */
#define RNNT_TRANSDUCER_MODEL_WEIGHT 0.1
#define RNNT_TRANSDUCER_WORD_BONUS 1.0
#define RNNT_TRANSDUCER_UNKNOWN_WORD_SCORE (-0.5)
#define RNNT_TRANSDUCER_UNKNOWN_BYTE_SCORE 0.0
#define RNNT_TRANSDUCER_HOTWORD_WEIGHT 1.5
#define RNNT_TRANSDUCER_CLASS_MARGIN 6.0
#define RNNT_TRANSDUCER_SCORE_MARGIN 10.0
#define RNNT_TRANSDUCER_MAX_SYMBOLS 10

/* The N best texts of each utterance. A token starts at the frame that chose it. It lasts one frame
 * or, in TDT, its duration, which may be 0. Its confidence is its probability there.
 *
 * The textbook search, with RNNT_RESCUE_OFF:
 *
 * - A beam_width of 1 is greedy search. Each step takes the best token, the lowest among equals, and the
 *   best duration. A blank of duration 0, and a frame's max_symbols-th label, move on by one frame. The
 *   last token may end after the audio. The acoustic score is that one path's. A scorer chooses among the
 *   labels, where the model's best is not a blank; with hotwords, a second path follows the label that is
 *   best with its partial-match bonus.
 * - A wider beam searches the lattice of the loss, durations included, with at most max_symbols labels on
 *   a frame. The acoustic score sums the paths of a text's tokens that stayed in the beam, so it is at
 *   most minus those tokens' loss. Of the spellings of one text, the result has the best.
 *
 * That search can stay on the blank through whole sentences, and a beam or a scorer makes it worse. The
 * rescue adds two rules:
 *
 * - Greedy search gets a second opinion on a blank that follows a mark, or a token and a pause: from the
 * predictor's present state, its start, and its state before the marks. If one of them hears a word, and
 * reading on from there gives sure tokens, the search goes on from that state. After a long pause, an unsure
 * label is written only if the start state hears one too. Where neither happens, the result is the
 * textbook's.
 * - Greedy search, without the scorer, says where there is speech, and a beam says which words. Each of the
 *   beam's words begins within two frames of a token of its own in the greedy text, and the beam writes a
 *   token wherever that text begins a word. A scorer chooses between a blank, a mark, a new word and a
 *   word's next piece only where they score within 2 of each other; greedy search gives it no choice
 *   between a mark and a word. As in greedy search, the last token may end after the audio. A closed
 *   lexicon may refuse any word, so with one the blank is always a choice, and the beam is at least 8 wide
 * and has no score_margin.
 *
 * With the rescue, the acoustic score adds up the log-probabilities of the arcs that were taken, each under
 * the state that took it. It ranks one utterance's texts, but it is not minus their loss.
 *
 * In a beam, score_margin saves most of the work; with a scorer, so does class_margin.
 *
 * NaN or an infinity in an utterance's frames gives RNNT_OUTCOME_NOT_FINITE.
 *
 *   encoder        (B, T, E); shape.classes is E.
 *   input_lengths  (B), each in [0, T].
 *   scorer         Its vocabulary has the model's V tokens, and its blank.
 *   max_symbols    In [0, 1024]; 0 means RNNT_TRANSDUCER_MAX_SYMBOLS.
 *   options        Only num_threads and max_kernels are used. Threads share the passes over the
 *                  weights, so they serve one utterance too; utterances share those passes. */
rnnt_status rnnt_transducer_decode(const void* encoder, const int32_t* input_lengths,
                                   const rnnt_transducer_model* model, const rnnt_text_scorer* scorer,
                                   const rnnt_search* search, int32_t max_symbols, const rnnt_shape* shape,
                                   const rnnt_options* options, rnnt_transcripts** transcripts);

/* A stream of rnnt_transducer_decode, to be fed the encoder's frames. Until it is finished, a beam lags by
 * the longest duration and, behind greedy search, by at least two frames. Any search also waits for the
 * frames that decide a second opinion: usually one or two tokens. */
rnnt_status rnnt_transducer_stream_create(const rnnt_transducer_model* model, const rnnt_text_scorer* scorer,
                                          const rnnt_search* search, int32_t max_symbols,
                                          const rnnt_options* options, rnnt_text_stream** stream);

#ifdef __cplusplus
}
#endif

#endif /* RNNT_TRANSDUCER_H_ */
