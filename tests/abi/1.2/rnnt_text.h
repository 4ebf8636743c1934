/* librnnt: from scores to words. The rules at the top of rnnt.h and rnnt_decode.h hold here too.
 * SPDX-License-Identifier: Apache-2.0
 *
 *   vocabulary --+
 *   n-gram model +--> text scorer --> rnnt_ctc_decode, or a stream --> transcripts
 *   hotwords ----+
 *
 * Text is UTF-8, and needs no closing zero. A list of n strings is their bytes, one after another,
 * and (n + 1) offsets that start at 0 and never fall. Times are frames, with the end exclusive.
 *
 * Handles other than streams never change, so any threads may share them. Each keeps alive what it
 * was made from, so they can be destroyed in any order. Destroying NULL does nothing. */
#ifndef RNNT_TEXT_H_
#define RNNT_TEXT_H_

#include "rnnt_decode.h"
#include "rnnt_ngram.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Vocabularies ------------------------------------------------------------------------------ */

/* How tokens mark the gaps between words. In every style white space in a token is such a gap, and
 * so is "<space>"; "<0x00>" to "<0xFF>" are single bytes. A text has one space at each gap, and none at its
 * ends. */
enum {
  RNNT_TOKENS_DETECT = 0,        /* SentencePiece or WordPiece if a token has its mark; else characters */
  RNNT_TOKENS_CHARACTERS = 1,    /* "|" is a space, unless " " or "<space>" is a token */
  RNNT_TOKENS_SENTENCEPIECE = 2, /* U+2581 is a space */
  RNNT_TOKENS_WORDPIECE = 3,     /* a token begins a word, unless it begins with "##" */
  RNNT_TOKENS_WORDS = 4          /* each token is a word, as phonemes are */
};

/* What a token writes. */
enum {
  RNNT_TOKEN_WRITTEN = 0, /* itself */
  RNNT_TOKEN_SILENT = 1,  /* nothing */
  RNNT_TOKEN_SPECIAL = 2, /* nothing; but "<unk>", "[UNK]" and "<oov>" write U+2047, as in SentencePiece */
  RNNT_TOKEN_BY_NAME = 3  /* as a special token if it is in angle or square brackets, and else itself */
};

typedef struct rnnt_vocabulary rnnt_vocabulary;

/* What each class writes.
 *
 *   tokens, offsets  A list of `count` strings, in the order of the classes: at most 2^22 of them,
 *                    of at most 1024 bytes each.
 *   special          (count) RNNT_TOKEN_ values. Optional: RNNT_TOKEN_BY_NAME for each.
 *   blank            In [0, count). It writes nothing.
 *   style            An RNNT_TOKENS_ value. */
rnnt_status rnnt_vocabulary_create(const char* tokens, const int64_t* offsets, const int32_t* special,
                                   int64_t count, int32_t blank, int32_t style, rnnt_vocabulary** vocabulary);

void rnnt_vocabulary_destroy(rnnt_vocabulary* vocabulary);

/* The text that `count` tokens write. If `text` is NULL, only its size. */
rnnt_status rnnt_vocabulary_decode(const rnnt_vocabulary* vocabulary, const int32_t* tokens, int64_t count,
                                   char* text, int64_t capacity, int64_t* text_bytes);

enum { RNNT_CASE_EITHER = 0, RNNT_CASE_LOWER = 1, RNNT_CASE_UPPER = 2 };

/* The case of nearly all tokens with letters; RNNT_CASE_EITHER if they have both, or there are none. */
rnnt_status rnnt_vocabulary_get_case(const rnnt_vocabulary* vocabulary, int32_t* letter_case);

/* `typed` in the vocabulary's case, Unicode form, quotation marks and dashes, with single spaces. If `text`
 * is NULL, only its size. */
rnnt_status rnnt_vocabulary_normalize(const rnnt_vocabulary* vocabulary, const char* typed,
                                      int64_t typed_bytes, char* text, int64_t capacity, int64_t* text_bytes);

/* The fewest tokens that write `text`; text_bytes + 1 of them are always enough. `count` is -1 if
 * none do, which is no failure. If `tokens` is NULL, only the count. */
rnnt_status rnnt_vocabulary_spell(const rnnt_vocabulary* vocabulary, const char* text, int64_t text_bytes,
                                  int32_t* tokens, int64_t capacity, int64_t* count);

/* A text's words are its parts between spaces. In a script without spaces, such as Chinese, Japanese, Thai or
 * Khmer, each character with its marks is a word.
 *
 *   word_places  (words, 2): the first byte of each, and the byte after its last. `capacity` counts numbers.
 *                If it is NULL, only the words are counted. */
rnnt_status rnnt_find_words(const char* text, int64_t text_bytes, int64_t* word_places, int64_t capacity,
                            int64_t* words);

/* ---- Scoring texts ----------------------------------------------------------------------------- */

/* The usual values for a CTC search. rnnt_transducer.h has a transducer's. */
#define RNNT_CTC_MODEL_WEIGHT 0.5
#define RNNT_CTC_WORD_BONUS 0.5
#define RNNT_CTC_UNKNOWN_WORD_SCORE (-10.0)
#define RNNT_CTC_UNKNOWN_BYTE_SCORE (-0.5)
#define RNNT_CTC_HOTWORD_WEIGHT 1.0
#define RNNT_CTC_BEAM_WIDTH 25
#define RNNT_CTC_CLASS_MARGIN 6.0
#define RNNT_CTC_SCORE_MARGIN 12.0

/* A word that the model has, but the lexicon lacks. */
enum {
  RNNT_UNLISTED_ARE_UNKNOWN = 0,
  /* It has its own probability, and adds unknown_word_score, as in pyctcdecode. */
  RNNT_UNLISTED_KEEP_SCORES = 1
};

/* Shallow fusion: each word adds model_weight * ln P(word | the words before) + word_bonus to its
 * text's score. An unknown word takes the probability of <unk>, or 1e-10 if that is more, and adds
 * the two unknown_ scores as well. Until a word ends, it counts as the likeliest word that it can become (LM
 * look-ahead). Numbers are at most 1e6 in size. With neither a model nor a lexicon, no word is
 * unknown, and each adds only word_bonus.
 *
 * What lies between two spaces is one word if that is known. Otherwise it scores as its best segmentation: a
 * word may end beside any mark, which then counts for nothing, and after any character of a script without
 * spaces.
 *
 * The model's words match in any case and Unicode form. Where the model and the vocabulary both have both
 * cases, a word is a hundred times less likely in a case that the model lacks, unless it only gains a first
 * capital.
 *
 * A model may also be of characters, with "|", "<space>" or nothing between words; or of the vocabulary's own
 * tokens, by their names or, as NeMo writes them, as the character 100 + class. Its words tell which. Each of
 * its units then counts as a word, and it takes no lexicon. A model of tokens keeps the spellings of a text
 * apart. */
typedef struct rnnt_text_scoring {
  uint32_t struct_size;
  int32_t closed;      /* 1: a text may hold no unknown word */
  double model_weight; /* at least 0 */
  double word_bonus;
  double unknown_word_score;
  double unknown_byte_score; /* for each of its bytes */
  int32_t within_sentence;   /* 1: the text neither follows <s> nor is followed by </s> */
  int32_t reserved;          /* 0 */
  int64_t unlisted_words;    /* an RNNT_UNLISTED_ value; only rnnt_text_scorer_create reads it */
} rnnt_text_scoring;

/* What a search adds to the acoustic score. It sees text, so all spellings of a text score alike. */
typedef struct rnnt_text_scorer rnnt_text_scorer;

/* This indexes the known words, which is slow, so make one scorer and derive others from it. It fails
 * if the vocabulary can spell fewer than one in twenty of those words, as when their script differs.
 *
 *   model         Optional.
 *   lexicon       The known words, between spaces or line ends. Optional: those of the model.
 *                 Without a model, they take the endings and the vocabulary's case as hotwords do; "every
 *                 case" is then small letters, capitalised, and capitals.
 *   token_scorer  Optional: hotwords as tokens, and the caller's own model. Different
 *                 spellings of a text are then different hypotheses.
 *   scoring       Optional: with a model or a lexicon, each search's usual values, and else zeros. */
rnnt_status rnnt_text_scorer_create(const rnnt_vocabulary* vocabulary, const rnnt_ngram_model* model,
                                    const char* lexicon, int64_t lexicon_bytes,
                                    const rnnt_scorer* token_scorer, const rnnt_text_scoring* scoring,
                                    rnnt_text_scorer** scorer);

/* `base` with these hotwords in place of its own, in time that depends on the hotwords alone.
 *
 * A hotword is a word or a phrase. It matches whole words, in any spelling in tokens; punctuation
 * counts as a space, and each character of a script without spaces as a word. Each match earns the
 * hotword's weight for each of its first seven characters, and its words are not unknown. A partial
 * match holds its share as a partial-match bonus, which evicts no other text from the beam.
 *
 * A match may end in an English possessive or contraction, a Turkish ending after an apostrophe, or Korean
 * particles, and may follow a French or Italian elision such as "l'".
 *
 * Hotwords are taken as rnnt_vocabulary_normalize gives them, so if the tokens have one case, they take that.
 * If they have both, a hotword that mixes capitals and small letters keeps its case, and
 * any other matches in every case. One in capitals earns half in the other cases, so an acronym stays one.
 *
 * So that no weight floods the text with hotwords, a weight above 3 counts as 3, and class_margin is at
 * most 6. A transducer begins a hotword only with a label that scores at most 2 below the blank.
 *
 *   hotwords, offsets  A list of `count` strings, of at most 2^24 bytes in all.
 *   weights            (count), each at most 1e6 in size; a negative one discourages. Optional: 1.
 *   scoring            Optional: that of `base`.
 *   unspellable        (count): 1 for a hotword that the vocabulary cannot write, or that has no word,
 *                      and so is left out. Optional: such a hotword then fails the call. */
rnnt_status rnnt_text_scorer_derive(const rnnt_text_scorer* base, const char* hotwords,
                                    const int64_t* offsets, const double* weights, int64_t count,
                                    const rnnt_text_scoring* scoring, int32_t* unspellable,
                                    rnnt_text_scorer** scorer);

void rnnt_text_scorer_destroy(rnnt_text_scorer* scorer);

/* ---- Results ----------------------------------------------------------------------------------- */

/* The best texts of each utterance of a batch, best first. */
typedef struct rnnt_transcripts rnnt_transcripts;

/* How many texts an utterance has. `outcome`, which is optional, says why if there is none. */
rnnt_status rnnt_transcripts_count(const rnnt_transcripts* transcripts, int64_t utterance, int32_t* count,
                                   int32_t* outcome);

typedef struct rnnt_transcript_info {
  uint32_t struct_size;
  int32_t tokens;
  int64_t words;
  int64_t text_bytes;
  double score; /* the sum of the next three */
  double acoustic_score;
  double language_model_score; /* bonuses for words included */
  double hotword_score;
} rnnt_transcript_info;

rnnt_status rnnt_transcripts_get_info(const rnnt_transcripts* transcripts, int64_t utterance, int32_t rank,
                                      rnnt_transcript_info* info);

/* Copies one text, into arrays of the sizes that its info gives. Each is optional. Tokens and times
 * are those of the text's best path.
 *
 *   text               (text_bytes + 1), with a closing zero. Byte tokens may make it invalid UTF-8.
 *   tokens             (tokens)
 *   token_frames       (tokens, 2): start and end.
 *   token_confidences  (tokens): its probability, averaged over its frames.
 *   word_frames        (words, 2). They are those of rnnt_find_words, but characters that share a token share
 *                      a word.
 *   word_confidences   (words): the lowest of its tokens'.
 *
 * Punctuation at either end of a word counts for neither its frames nor its confidence. A word of
 * punctuation alone has no frames: it stands at the end of the word before or, if it opens a quotation
 * or the like, at the start of the next. */
rnnt_status rnnt_transcripts_copy(const rnnt_transcripts* transcripts, int64_t utterance, int32_t rank,
                                  char* text, int32_t* tokens, int32_t* token_frames,
                                  float* token_confidences, int32_t* word_frames, float* word_confidences);

/* word_places is (words, 2): each word's first byte in the text, and the byte after its last. */
rnnt_status rnnt_transcripts_copy_word_places(const rnnt_transcripts* transcripts, int64_t utterance,
                                              int32_t rank, int64_t* word_places);

void rnnt_transcripts_destroy(rnnt_transcripts* transcripts);

/* ---- CTC search over words --------------------------------------------------------------------- */

/* The N best texts of each utterance. The acoustic score sums the paths of all spellings of a text
 * that stayed in the beam; with no margins and a beam that never fills, that is every path. A full
 * beam, or a score_margin, also drops the texts that end in the same few words as N better ones
 * (hypothesis recombination).
 *
 * Unlike in rnnt_ctc_beam_search, class_margin applies to the blank and to repeats too. The usual margins
 * make this search many times faster. With a closed lexicon they prune only the result. With a class_margin,
 * an unknown word that runs on where the best classes begin a new word costs as much as two.
 *
 *   logits         (B, T, V), where V is the size of the scorer's vocabulary. With RNNT_LOGITS, an
 *                  utterance's rows are taken as probabilities for as long as none is negative and each
 *                  sums to 1, and a row of zeros is padding. So is any row of equal scores of -100 or
 *                  less. Padding counts as silence.
 *   input_lengths  (B), each in [0, T].
 *   options        Its blank is not used: the vocabulary has one. */
rnnt_status rnnt_ctc_decode(const void* logits, const int32_t* input_lengths, const rnnt_text_scorer* scorer,
                            const rnnt_search* search, const rnnt_shape* shape, const rnnt_options* options,
                            rnnt_transcripts** transcripts);

/* ---- Streams ----------------------------------------------------------------------------------- */

/* One utterance, for one thread at a time. Any chunking gives the result of the offline search, bit
 * for bit. Memory grows with the tokens of the live texts, not with the frames seen. After
 * RNNT_CALLBACK_FAILED, RNNT_CANCELLED or RNNT_OUT_OF_MEMORY from feed or finish, a stream refuses
 * all but reset and destroy; any other failure leaves it as it was. */
typedef struct rnnt_text_stream rnnt_text_stream;

/* A stream of rnnt_ctc_decode. */
rnnt_status rnnt_ctc_text_stream_create(const rnnt_text_scorer* scorer, const rnnt_search* search,
                                        const rnnt_options* options, rnnt_text_stream** stream);

/* Takes all max_frames frames of `rows`, whose batch is 1, up to 2^31 - 2^16 between resets. */
rnnt_status rnnt_text_stream_feed(rnnt_text_stream* stream, const void* rows, const rnnt_shape* shape);

/* Ends the utterance. Nothing more can be fed; finishing again changes nothing. */
rnnt_status rnnt_text_stream_finish(rnnt_text_stream* stream);

/* The best so far or, after finish, the result: a batch of one. */
rnnt_status rnnt_text_stream_read(const rnnt_text_stream* stream, rnnt_transcripts** transcripts);

/* The words that later frames cannot change, in text, frames or confidence, without the first
 * `first_word` of them. They only grow, are the first words of the final best text, and after finish are
 * all of its words. A word settles once it has ended, and is the same, on every path in the beam. With
 * an nbest above 1, the beam keeps other texts for good, and so holds words back.
 *
 * The result is a batch of one, whose one text has no tokens and scores of 0. If the search has no text,
 * neither has the result, and its outcome says why. Before finish, a call's time depends only on the
 * words that it gives and on those that had not yet settled. */
rnnt_status rnnt_text_stream_settled(rnnt_text_stream* stream, int64_t first_word,
                                     rnnt_transcripts** transcripts);

/* Begins a new utterance. */
rnnt_status rnnt_text_stream_reset(rnnt_text_stream* stream);

void rnnt_text_stream_destroy(rnnt_text_stream* stream);

#ifdef __cplusplus
}
#endif

#endif /* RNNT_TEXT_H_ */
