//! CTC alignment of labels that may not quite match their audio.
use crate::arguments::*;
use crate::error::{check, Outcome, Result};
use crate::sys::*;
use crate::{Element, View};
use std::{mem::size_of, ops::Range};

/// What it costs to depart from the text. Start from [`SegmentScoring::USUAL`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SegmentScoring {
    /// For each frame of speech that belongs to no segment. Higher finds segments in worse audio, and in the
    /// wrong audio.
    pub filler_penalty: f64,
    /// For each label of a segment that is called unspoken. Infinity forbids that.
    pub skip_penalty: f64,
}

impl SegmentScoring {
    /// Penalties that suit most recordings.
    pub const USUAL: Self = Self { filler_penalty: RNNT_FILLER_PENALTY, skip_penalty: RNNT_SKIP_PENALTY };

    pub(crate) fn raw(&self, space: Option<i32>) -> rnnt_segment_scoring {
        rnnt_segment_scoring {
            struct_size: size_of::<rnnt_segment_scoring>() as u32,
            space: space.unwrap_or(-1),
            filler_penalty: self.filler_penalty,
            skip_penalty: self.skip_penalty,
        }
    }
}

/// A part of a text that is spoken or skipped as a whole, such as a sentence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Segment {
    /// The labels of each word. A word without any is a wildcard, which matches any speech.
    pub words: Vec<Vec<i32>>,
    /// Takes the place of the scoring's.
    pub skip_penalty: Option<f64>,
}

/// When a word or a segment was heard.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Span {
    /// `None` if it was not spoken.
    pub frames: Option<Range<usize>>,
    /// The model's mean probability for it. Missing and extra speech both lower it.
    pub confidence: f64,
}

/// The spans of a segment and of its words.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SegmentSpans {
    pub span: Span,
    pub words: Vec<Span>,
}

/// Unless the outcome is `Ok`, nothing was spoken.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SegmentAlignment {
    pub segments: Vec<SegmentSpans>,
    /// The path's, with the penalties.
    pub score: f64,
    pub outcome: Outcome,
}

/// Finds each segment in the logits of one recording, (1, T, V), which may hold other speech between segments and
/// may lack some of them. `space` is the class between a segment's words; pieces have none.
pub fn ctc_align_segments<T: Element>(
    logits: &[T],
    shape: Shape,
    segments: &[Segment],
    space: Option<i32>,
    scoring: &SegmentScoring,
    options: &Options,
) -> Result<SegmentAlignment> {
    ctc_align_segments_view(View::new(logits), shape, segments, space, scoring, options)
}

/// [`ctc_align_segments`] with strides.
pub fn ctc_align_segments_view<T: Element>(
    logits: View<T, 2>,
    shape: Shape,
    segments: &[Segment],
    space: Option<i32>,
    scoring: &SegmentScoring,
    options: &Options,
) -> Result<SegmentAlignment> {
    let ((logits, raw_shape), options) = (shape.raw_rows("logits", logits)?, options.raw()?);
    let (mut labels, mut word_offsets, mut segment_offsets) = (Vec::new(), vec![0], vec![0]);
    for segment in segments {
        for word in &segment.words {
            labels.extend_from_slice(word);
            word_offsets.push(labels.len() as i64);
        }
        segment_offsets.push(word_offsets.len() as i64 - 1);
    }
    let skip_penalties: Vec<_> =
        segments.iter().map(|segment| segment.skip_penalty.unwrap_or(scoring.skip_penalty)).collect();
    let (mut words, mut wholes) = (RawSpans::new(word_offsets.len() - 1)?, RawSpans::new(segments.len())?);
    let (mut score, mut outcome) = (0., 0);
    check(unsafe {
        rnnt_ctc_align_segments(
            logits,
            labels.as_ptr(),
            word_offsets.as_ptr(),
            segment_offsets.as_ptr(),
            segments.len() as i64,
            skip_penalties.as_ptr(),
            words.frames.as_mut_ptr().cast(),
            words.confidences.as_mut_ptr(),
            wholes.frames.as_mut_ptr().cast(),
            wholes.confidences.as_mut_ptr(),
            &mut score,
            &mut outcome,
            &scoring.raw(space),
            &raw_shape,
            &options,
        )
    })?;
    let mut words = words.into_spans();
    let segments = (wholes.into_spans().zip(segments))
        .map(|(span, segment)| SegmentSpans {
            span,
            words: words.by_ref().take(segment.words.len()).collect(),
        })
        .collect();
    Ok(SegmentAlignment { segments, score, outcome: Outcome::from_raw(outcome) })
}

pub(crate) struct RawSpans {
    pub frames: Vec<[i32; 2]>,
    pub confidences: Vec<f64>,
}

impl RawSpans {
    pub fn new(count: usize) -> Result<Self> {
        Ok(Self { frames: zeros(&[count])?, confidences: zeros(&[count])? })
    }

    pub fn into_spans(self) -> impl Iterator<Item = Span> {
        self.frames.into_iter().zip(self.confidences).map(|([start, end], confidence)| Span {
            frames: (start >= 0).then_some(start as usize..end as usize),
            confidence,
        })
    }
}
