//! Times for a plain text, which may not quite match its audio.
use crate::error::{invalid, Outcome, Result};
use crate::spelling::{space_class, spell_word};
use crate::{
    ctc_align_segments_view, Cue, Element, Options, Segment, SegmentScoring, Shape, Span, View, Vocabulary,
};

/// What lies between spaces, as it was typed. Punctuation that stands alone is never spoken.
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
/// A word is spelt as typed or, failing that, in another case or without its punctuation. One that still cannot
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
    if shape.classes != vocabulary.classes() {
        let tokens = vocabulary.classes();
        return Err(invalid(format!("classes is {}, but the vocabulary has {tokens} tokens", shape.classes)));
    }
    let mut spelt = vec![Segment::default(); segments.len()];
    let mut is_said = Vec::new();
    for (text, segment) in segments.iter().zip(&mut spelt) {
        for word in text.as_ref().split_whitespace() {
            let labels = spell_word(vocabulary, word)?;
            is_said.push(labels.is_some());
            segment.words.extend(labels);
        }
    }
    let space = match some_spelt_word(&spelt)? {
        Some(word) => space_class(vocabulary, word)?,
        None => None,
    };
    let options = Options { blank: vocabulary.blank(), ..options.clone() };
    let found = ctc_align_segments_view(logits, shape, &spelt, space, scoring, &options)?;

    let mut is_said = is_said.into_iter();
    let segments = segments.iter().zip(found.segments).map(|(text, spans)| {
        let (text, mut word_spans) = (text.as_ref(), spans.words.into_iter());
        let words = text.split_whitespace().zip(&mut is_said).map(|(word, is_said)| {
            let span = if is_said { word_spans.next() } else { None };
            AlignedWord { text: word.into(), span: span.unwrap_or_default() }
        });
        AlignedSegment { text: text.into(), span: spans.span, words: words.collect() }
    });
    Ok(TextAlignment { segments: segments.collect(), score: found.score, outcome: found.outcome })
}

/// Fails for a text of little but wildcards. They match anything, so its times would mean nothing.
fn some_spelt_word(segments: &[Segment]) -> Result<Option<&Vec<i32>>> {
    let words = segments.iter().flat_map(|segment| &segment.words);
    let mut spelt = words.clone().filter(|labels| !labels.is_empty());
    let (count, all) = (spelt.clone().count(), words.count());
    if 5 * count < all {
        return Err(invalid(format!(
            "the vocabulary can spell only {count} of {all} words. Is the model for this language and script?"
        )));
    }
    Ok(spelt.next())
}
