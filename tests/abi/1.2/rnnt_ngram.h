/* librnnt: back-off n-gram models of words, from ARPA text and KenLM's binary files. The rules at the
 * top of rnnt.h hold here too, but a model allocates its own memory.
 * SPDX-License-Identifier: Apache-2.0
 *
 * A file that is cut off, corrupt or of an unsupported kind gives RNNT_INVALID_ARGUMENT, and a
 * message that names the cause, and the line if it is text. Scores are natural logarithms.
 * rnnt_set_cancel_check can end a long load. */
#ifndef RNNT_NGRAM_H_
#define RNNT_NGRAM_H_

#include "rnnt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It never changes, so any threads and searches may share one. */
typedef struct rnnt_ngram_model rnnt_ngram_model;

/* Opens the file at `path`, which is UTF-8, and recognises its format by its content. A binary file
 * is mapped, not copied, and must not change while the model lives. The order is at most 10. */
rnnt_status rnnt_ngram_model_load(const char* path, rnnt_ngram_model** model);

/* Writes the next bytes of a file to `buffer`, and returns how many: at most `capacity`, 0 at the
 * end, or a negative number to end the call with RNNT_CALLBACK_FAILED. */
typedef int64_t (*rnnt_read_function)(void* context, void* buffer, int64_t capacity);

/* The same from bytes that the caller supplies, as when it decompresses or shows progress. `read` is
 * called on this thread, and only during this call. */
rnnt_status rnnt_ngram_model_read(rnnt_read_function read, void* context, rnnt_ngram_model** model);

/* Scorers made with the model keep working. NULL is ignored. */
void rnnt_ngram_model_destroy(rnnt_ngram_model* model);

typedef struct rnnt_ngram_info {
  uint32_t struct_size;
  int32_t order;
  int64_t words;      /* <s>, </s> and <unk> included */
  int64_t entries;    /* of all orders */
  int64_t word_bytes; /* what rnnt_ngram_model_get_words writes; 0 if the file has no spellings */
} rnnt_ngram_info;

rnnt_status rnnt_ngram_model_get_info(const rnnt_ngram_model* model, rnnt_ngram_info* info);

/* Writes every word, each followed by a line feed. */
rnnt_status rnnt_ngram_model_get_words(const rnnt_ngram_model* model, char* words, int64_t capacity);

/* Flags: whether the text follows <s>, and whether </s> follows it. */
enum { RNNT_SENTENCE_START = 1, RNNT_SENTENCE_END = 2 };

/* ln P of the words of `text`, which spaces, tabs and line ends separate. Accents match in either Unicode
 * form. A word in UTF-8 that is not ASCII fails the call if the model is in another encoding.
 *
 *   boundaries     RNNT_SENTENCE_ flags.
 *   unknown_words  How many words were scored as <unk>. Optional. */
rnnt_status rnnt_ngram_model_score(const rnnt_ngram_model* model, const char* text, int64_t text_bytes,
                                   int32_t boundaries, double* score, int64_t* unknown_words);

#ifdef __cplusplus
}
#endif

#endif /* RNNT_NGRAM_H_ */
