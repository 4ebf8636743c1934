/* librnnt: alignment on the CPU, beyond that of rnnt.h, whose rules hold here too.
 * SPDX-License-Identifier: Apache-2.0
 *
 * Times are frames, with the end exclusive. */
#ifndef RNNT_ALIGN_H_
#define RNNT_ALIGN_H_

#include "rnnt_text.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Text that does not quite match its audio -------------------------------------------------- */

/* A text is cut into segments, such as sentences. Around each lies a filler, which takes any number of
 * frames of anything, and a segment may be skipped:
 *
 *   filler --> segment 0 --> filler --> segment 1 --> filler
 *      |                     ^    |                     ^
 *      +------- skip --------+    +------- skip --------+
 *
 * A frame is quiet if its best class is the blank or the space. A filler's frame scores the better of
 * those two, or the best class less filler_penalty if that is more. Between two segments that are not
 * neighbours, a filler takes at least one frame. */
typedef struct rnnt_segment_scoring {
  uint32_t struct_size;
  int32_t space;         /* the class that is put between a segment's words; -1 for none, as with pieces */
  double filler_penalty; /* in [0, 1e6]. Higher finds segments in worse audio, but also wrong ones */
  double skip_penalty;   /* for each label, space and wildcard skipped; +inf forbids skipping */
} rnnt_segment_scoring;

/* The usual values. */
#define RNNT_FILLER_PENALTY 1.5
#define RNNT_SKIP_PENALTY 2.0

/* The best CTC path through that graph, for one recording. Beyond a few sentences, the search keeps to a band
 * between the places where the best classes spell the text, so time and memory grow with the length.
 *
 * A word without labels is a wildcard, for what the model cannot spell. It takes one frame or more, scored
 * as a filler's, less 1/64 for each quiet one. At the edge of a segment it then gets the speech beside the
 * segment, up to a pause and at most about 50 labels' worth, and none that lies further off.
 *
 * What was not spoken gets frames of -1 and a confidence of 0: a skipped segment and its words, a wildcard
 * that is left without speech, and a segment with no other word. Otherwise a confidence is the path's mean
 * probability, over the frames that it gives to labels and those that are not quiet. So it falls for
 * missing speech and for extra speech alike. A wildcard's is that of the best classes.
 *
 *   logits               (1, T, V), as in rnnt_ctc_decode.
 *   labels               Those of all W words, one after another, without spaces. None is the blank.
 *   word_offsets         (W + 1), into labels. They start at 0 and never fall. W is at most 2^24.
 *   segment_offsets      (segments + 1), into the words, likewise. The last is W.
 *   skip_penalties       (segments). Optional: that of `scoring` for each.
 *   word_frames          (W, 2): start and end. This and the next five are optional.
 *   word_confidences     (W)
 *   segment_frames       (segments, 2)
 *   segment_confidences  (segments)
 *   score                The path's, with the penalties; -inf or NaN as in rnnt_ctc_align.
 *   outcome              An RNNT_OUTCOME_ value. Unless it is RNNT_OUTCOME_OK, nothing was spoken. */
rnnt_status rnnt_ctc_align_segments(const void* logits, const int32_t* labels, const int64_t* word_offsets,
                                    const int64_t* segment_offsets, int64_t segments,
                                    const double* skip_penalties, int32_t* word_frames,
                                    double* word_confidences, int32_t* segment_frames,
                                    double* segment_confidences, double* score, int32_t* outcome,
                                    const rnnt_segment_scoring* scoring, const rnnt_shape* shape,
                                    const rnnt_options* options);

typedef struct rnnt_text_alignment rnnt_text_alignment;

/* rnnt_ctc_align_segments for text as people type it. Its words are those of rnnt_find_words; characters that
 * share a token share a word. A word may take any spelling in tokens, whatever their case and punctuation,
 * and loses the accents that the vocabulary lacks. What still cannot be spelt, such as "1984", is a wildcard,
 * and the call fails if four fifths of the text are that. An abbreviation or a Roman numeral may be a
 * wildcard too. A speaker's name and a note in brackets may be unspoken; a time stamp and punctuation alone
 * always are. Other speech may come between any two words.
 *
 * The skip penalty is for each letter. A segment that fits only into a pause counts as unspoken, and so do
 * short matches where little of the text is heard. Each blank frame within a segment costs 1/16.
 *
 *   texts, offsets  A list of `segments` strings, of at most 2^26 bytes in all.
 *   scoring         Optional: the usual values. Its space is not used, nor the blank of `options`. */
rnnt_status rnnt_ctc_align_text(const void* logits, const char* texts, const int64_t* offsets,
                                int64_t segments, const double* skip_penalties,
                                const rnnt_vocabulary* vocabulary, const rnnt_segment_scoring* scoring,
                                const rnnt_shape* shape, const rnnt_options* options,
                                rnnt_text_alignment** alignment);

/* The same for a transducer, whose scores depend on the text so far. Recognise the recording first, with
 * rnnt_transducer_decode or a stream. The text is then aligned to the letters of that result, and gets their
 * tokens' times, so two words that share a frame overlap.
 *
 *   tokens, token_frames  `count` of each, at most 2^24, as rnnt_transcripts_copy gives them.
 *   confidences           (count). Optional.
 *   frames                The recording's, at most 2^26. */
rnnt_status rnnt_align_recognised_text(const int32_t* tokens, const int32_t* token_frames,
                                       const float* confidences, int64_t count, int64_t frames,
                                       const char* texts, const int64_t* offsets, int64_t segments,
                                       const double* skip_penalties, const rnnt_vocabulary* vocabulary,
                                       const rnnt_segment_scoring* scoring, rnnt_text_alignment** alignment);

typedef struct rnnt_text_alignment_info {
  uint32_t struct_size;
  int32_t outcome;
  int64_t words; /* W */
  double score;
} rnnt_text_alignment_info;

rnnt_status rnnt_text_alignment_get_info(const rnnt_text_alignment* alignment,
                                         rnnt_text_alignment_info* info);

/* Each array is optional. Frames and confidences are as in rnnt_ctc_align_segments.
 *
 *   word_offsets  (segments + 1), into the words.
 *   word_places   (W, 2): each word's first byte in its segment, and the byte after its last. */
rnnt_status rnnt_text_alignment_copy(const rnnt_text_alignment* alignment, int32_t* segment_frames,
                                     double* segment_confidences, int64_t* word_offsets, int64_t* word_places,
                                     int32_t* word_frames, double* word_confidences);

void rnnt_text_alignment_destroy(rnnt_text_alignment* alignment);

/* ---- Transducers ------------------------------------------------------------------------------- */

/* rnnt_transducer_align with all that is known of each label, and with its workspace. The three arrays of
 * labels are (B, U), and optional.
 *
 *   label_durations  The duration that TDT's best path gives the label, which may be 0. In other lattices a
 *                    label lasts one frame. It holds -1 where label_frames does.
 *   confidences      The probability of the label's token in the cell where the path emits it, or else 0. */
rnnt_status rnnt_transducer_align_labels(const void* logits, const int32_t* labels,
                                         const int32_t* input_lengths, const int32_t* label_lengths,
                                         const int64_t* label_offsets, const int64_t* row_offsets,
                                         const int32_t* band_starts, const int32_t* label_windows,
                                         int32_t* label_frames, int32_t* label_durations, double* confidences,
                                         double* scores, int32_t* outcomes, void* workspace,
                                         size_t workspace_bytes, const rnnt_shape* shape,
                                         const rnnt_options* options);

/* The same without bands, windows and confidences. */
rnnt_status rnnt_tdt_align(const void* logits, const int32_t* labels, const int32_t* input_lengths,
                           const int32_t* label_lengths, const int64_t* label_offsets,
                           const int64_t* row_offsets, int32_t* label_frames, int32_t* label_durations,
                           double* scores, int32_t* outcomes, void* workspace, size_t workspace_bytes,
                           const rnnt_shape* shape, const rnnt_options* options);

rnnt_status rnnt_joint_align_workspace_size(const rnnt_joiner* joiner, const rnnt_shape* shape,
                                            const rnnt_options* options, size_t* bytes);

/* The best path of any lattice, from the inputs of rnnt_joint_forward, with no logits tensor and no
 * dropout. Results are those of rnnt_transducer_align_labels.
 *
 * Every cell first gets upper bounds on its arcs, from a few classes. The cells near the best path then get
 * their full rows, until that path crosses only such cells, which proves that it is the best.
 *
 *   full_rows  (B): how many cells got their full rows. Optional. */
rnnt_status rnnt_joint_align_labels(const void* encoder, const void* predictor, const void* weight,
                                    const void* bias, const int32_t* labels, const int32_t* input_lengths,
                                    const int32_t* label_lengths, const int64_t* label_offsets,
                                    const int32_t* band_starts, const int32_t* label_windows,
                                    int32_t* label_frames, int32_t* label_durations, double* confidences,
                                    double* scores, int32_t* outcomes, int32_t* full_rows, void* workspace,
                                    size_t workspace_bytes, const rnnt_joiner* joiner,
                                    const rnnt_shape* shape, const rnnt_options* options);

/* The same without confidences. */
rnnt_status rnnt_joint_align(const void* encoder, const void* predictor, const void* weight, const void* bias,
                             const int32_t* labels, const int32_t* input_lengths,
                             const int32_t* label_lengths, const int64_t* label_offsets,
                             const int32_t* band_starts, const int32_t* label_windows, int32_t* label_frames,
                             int32_t* label_durations, double* scores, int32_t* outcomes, int32_t* full_rows,
                             void* workspace, size_t workspace_bytes, const rnnt_joiner* joiner,
                             const rnnt_shape* shape, const rnnt_options* options);

#ifdef __cplusplus
}
#endif

#endif /* RNNT_ALIGN_H_ */
