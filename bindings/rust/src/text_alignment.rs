//! Times for a plain text, which may not quite match its audio.
use crate::arguments::zeros;
use crate::error::{check, Outcome, Result};
use crate::segments::RawSpans;
use crate::strings::Strings;
use crate::sys::*;
use crate::{Cue, Element, Options, SegmentScoring, Shape, Span, View, Vocabulary};
use std::mem::size_of;
use std::ptr::{null, null_mut};

/// What lies between spaces or, in a script without them, a character or a piece, as it was typed. Punctuation
/// that stands alone is never spoken.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AlignedWord {
    pub text: String,
    pub span: Span,
}

/// A segment, as it was typed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AlignedSegment {
    pub text: String,
    pub span: Span,
    pub words: Vec<AlignedWord>,
}

/// Unless the outcome is `Ok`, nothing was spoken.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TextAlignment {
    pub segments: Vec<AlignedSegment>,
    /// The path's, with the penalties.
    pub score: f64,
    pub outcome: Outcome,
}

impl TextAlignment {
    /// A cue for each segment that was spoken.
    pub fn segment_cues(&self, seconds_per_frame: f64) -> Vec<Cue> {
        self.segments
            .iter()
            .filter_map(|segment| cue(&segment.text, &segment.span, seconds_per_frame))
            .collect()
    }

    /// A cue for each word that was spoken.
    pub fn word_cues(&self, seconds_per_frame: f64) -> Vec<Cue> {
        let words = self.segments.iter().flat_map(|segment| &segment.words);
        words.filter_map(|word| cue(&word.text, &word.span, seconds_per_frame)).collect()
    }
}

fn cue(text: &str, span: &Span, seconds_per_frame: f64) -> Option<Cue> {
    let frames = span.frames.as_ref()?;
    let [start, end] = [frames.start, frames.end].map(|frame| frame as f64 * seconds_per_frame);
    Some(Cue { text: text.into(), start, end, confidence: Some(span.confidence) })
}

/// [`ctc_align_segments`](crate::ctc_align_segments) for plain text. The blank is the vocabulary's.
///
/// A word takes the vocabulary's case, and loses the accents and punctuation that it lacks. One that still cannot
/// be spelt, such as "1984", matches any speech. The call fails if fewer than a fifth of the words can be spelt.
pub fn align_text<T: Element>(
    logits: &[T],
    shape: Shape,
    segments: &[impl AsRef<str>],
    vocabulary: &Vocabulary,
    scoring: &SegmentScoring,
    options: &Options,
) -> Result<TextAlignment> {
    align_text_view(View::new(logits), shape, segments, vocabulary, scoring, options)
}

/// [`align_text`] with strides.
pub fn align_text_view<T: Element>(
    logits: View<T, 2>,
    shape: Shape,
    segments: &[impl AsRef<str>],
    vocabulary: &Vocabulary,
    scoring: &SegmentScoring,
    options: &Options,
) -> Result<TextAlignment> {
    let ((logits, raw_shape), options) = (shape.raw_rows("logits", logits)?, options.raw()?);
    let (texts, mut found) = (Strings::new(segments), Found(null_mut()));
    check(unsafe {
        rnnt_ctc_align_text(
            logits,
            texts.bytes(),
            texts.offsets(),
            segments.len() as i64,
            null(),
            vocabulary.raw,
            &scoring.raw(None),
            &raw_shape,
            &options,
            &mut found.0,
        )
    })?;
    found.copy(segments)
}

/// Owns the library's result, until it has been copied.
struct Found(*mut rnnt_text_alignment);

impl Found {
    fn copy(&self, texts: &[impl AsRef<str>]) -> Result<TextAlignment> {
        let struct_size = size_of::<rnnt_text_alignment_info>() as u32;
        let mut info = rnnt_text_alignment_info { struct_size, ..Default::default() };
        check(unsafe { rnnt_text_alignment_get_info(self.0, &mut info) })?;
        let (mut wholes, mut words) = (RawSpans::new(texts.len())?, RawSpans::new(info.words as usize)?);
        let (mut offsets, mut places) =
            (zeros(&[texts.len() + 1])?, zeros::<[i64; 2]>(&[info.words as usize])?);
        check(unsafe {
            rnnt_text_alignment_copy(
                self.0,
                wholes.frames.as_mut_ptr().cast(),
                wholes.confidences.as_mut_ptr(),
                offsets.as_mut_ptr(),
                places.as_mut_ptr().cast(),
                words.frames.as_mut_ptr().cast(),
                words.confidences.as_mut_ptr(),
            )
        })?;
        let mut words = words.into_spans().zip(places);
        let segments =
            texts.iter().zip(wholes.into_spans()).zip(offsets.windows(2)).map(|((text, span), ends)| {
                let text = text.as_ref();
                let word = |(span, [begin, end]): (Span, [i64; 2])| AlignedWord {
                    text: text[begin as usize..end as usize].into(),
                    span,
                };
                let words = words.by_ref().take((ends[1] - ends[0]) as usize).map(word).collect();
                AlignedSegment { text: text.into(), span, words }
            });
        Ok(TextAlignment {
            segments: segments.collect(),
            score: info.score,
            outcome: Outcome::from_raw(info.outcome),
        })
    }
}

impl Drop for Found {
    fn drop(&mut self) {
        unsafe { rnnt_text_alignment_destroy(self.0) }
    }
}
