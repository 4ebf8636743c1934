/* librnnt: timed text as SRT, WebVTT, CTM and Praat's TextGrid. The rules at the top of rnnt.h hold here too.
 * SPDX-License-Identifier: Apache-2.0
 *
 * A cue is a text with a start and an end: a subtitle, a sentence or a word. Every function takes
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
 *   channel      At least 0. The first is usually 1. */
rnnt_status rnnt_cues_to_ctm(const char* texts, const int64_t* offsets, const double* times,
                             const double* confidences, int64_t cues, const char* recording,
                             int64_t recording_bytes, int32_t channel, char* file, int64_t capacity,
                             int64_t* file_bytes);

/* Praat's TextGrid, in its long form, with a tier of intervals for each run of cues. Times start anew in each
 * tier. Its intervals cover the whole duration, without overlap: empty ones fill the gaps, a cue ends where
 * the next starts, if not before, and cues that start together are joined. Line ends become spaces.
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
