/* librnnt: timed text as SRT, WebVTT, CTM and Praat's TextGrid. The rules at the top of rnnt.h hold here too.
 * SPDX-License-Identifier: Apache-2.0
 *
 * A cue is a text with a start and an end: a subtitle, a sentence or a word. Every writer takes
 *
 *   texts, offsets  A list of strings, as in rnnt_text.h: valid UTF-8, of at most 2^30 bytes in all.
 *   times           (cues, 2): start and end, in seconds from 0 to 1e9. No cue ends before it starts, or
 *                   starts before the one before it. A cue is written as lasting at least a millisecond.
 *   file            (capacity): gets the file's content, as UTF-8 with LF line ends and no closing zero.
 *                   If it is NULL, only the size is found.
 *   file_bytes      Gets that size.
 *
 * No text can end its cue or be read as markup. Control characters count as spaces. Blank lines, and spaces
 * at the ends of a line, are dropped, and a cue with nothing else is left out. */
#ifndef RNNT_CUES_H_
#define RNNT_CUES_H_

#include "rnnt.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rnnt_cue_layout {
  uint32_t struct_size;
  int32_t line_width; /* in letters, of which an ideograph takes two; 0 leaves the lines as they are */
  double shortest;    /* seconds on screen, unless the next cue starts sooner */
  double longest;     /* above 0, and at least `shortest`; it may be +inf */
} rnnt_cue_layout;

/* The usual values. */
#define RNNT_LINE_WIDTH 42
#define RNNT_SHORTEST_CUE 0.7
#define RNNT_LONGEST_CUE 7.0

/* Cuts passages, such as sentences or whole transcripts, into cues that do not overlap, in the order of time.
 * With a line width a cue has one or two lines, and no pause of more than 1.5 s. Breaks keep to punctuation
 * and pauses, and avoid names, abbreviations and the middles of syllables. A line end after a sentence, or
 * before a speaker's turn, is kept.
 *
 *   texts, offsets  The passages.
 *   word_offsets    (passages + 1), into their W spoken words. They start at 0 and never fall.
 *   word_places     (W, 2): each word's first byte in its passage, and the byte after its last; in order.
 *   word_times      (W, 2), as `times` are within a passage.
 *   layout          Optional: the usual values.
 *   cue_texts       (offsets[passages] + W). This and the next two get what the writers below take.
 *   cue_offsets     (W + 1)
 *   cue_times       (W, 2)
 *   cues            Gets their number. */
rnnt_status rnnt_cues_lay_out(const char* texts, const int64_t* offsets, int64_t passages,
                              const int64_t* word_offsets, const int64_t* word_places,
                              const double* word_times, const rnnt_cue_layout* layout, char* cue_texts,
                              int64_t* cue_offsets, double* cue_times, int64_t* cues);

/* SubRip subtitles. The format has no escapes, so an invisible U+2060 breaks up what players would act on:
 * "-->", "<i>", "&lt;", "\N", and an inner line that is only a number. Players hide whatever is in braces,
 * so a pair of braces is written as U+FF5B and U+FF5D. */
rnnt_status rnnt_cues_to_srt(const char* texts, const int64_t* offsets, const double* times, int64_t cues,
                             char* file, int64_t capacity, int64_t* file_bytes);

/* WebVTT subtitles. "&", "<" and ">" are escaped. */
rnnt_status rnnt_cues_to_webvtt(const char* texts, const int64_t* offsets, const double* times, int64_t cues,
                                char* file, int64_t capacity, int64_t* file_bytes);

/* NIST's CTM: a line of "recording channel start duration text confidence" for each cue, which is usually a
 * word. Spaces and line ends within a field become "_".
 *
 *   confidences  (cues), each in [0, 1]. Optional: that field is then left out.
 *   recording    Its name, of at most 1024 bytes. It is not blank, and does not begin with ";;" as a comment
 *                does.
 *   channel      A number from 0, or minus a letter, such as -'A'. The first is usually 1. */
rnnt_status rnnt_cues_to_ctm(const char* texts, const int64_t* offsets, const double* times,
                             const double* confidences, int64_t cues, const char* recording,
                             int64_t recording_bytes, int32_t channel, char* file, int64_t capacity,
                             int64_t* file_bytes);

/* Praat's TextGrid, in its long form, with a tier of intervals for each run of cues. Times start anew in each
 * tier. Its intervals cover the whole duration, without overlap: empty ones fill the gaps, a cue ends where
 * the next starts, if not before, and cues that start together share their time. Line ends become spaces.
 *
 *   tier_offsets         (tiers + 1), into the cues. They start at 0 and never fall.
 *   names, name_offsets  A list of `tiers` strings. There is at least one tier.
 *   duration             Of the recording, in seconds. If a cue ends later, the grid ends there. */
rnnt_status rnnt_cues_to_textgrid(const char* texts, const int64_t* offsets, const double* times,
                                  const int64_t* tier_offsets, const char* names, const int64_t* name_offsets,
                                  int64_t tiers, double duration, char* file, int64_t capacity,
                                  int64_t* file_bytes);

#ifdef __cplusplus
}
#endif

#endif /* RNNT_CUES_H_ */
