use crate::arguments::*;
use crate::error::{check, invalid, Outcome, Result};
use crate::sys::*;
use std::{
    mem::size_of,
    ptr::{null, null_mut},
};

/// A text, and the frame at which each of its tokens begins.
#[derive(Clone, Debug, PartialEq)]
pub struct Hypothesis {
    pub tokens: Vec<i32>,
    pub frames: Vec<i32>,
    pub score: f64,
}

/// The hypotheses of one utterance, best first.
#[derive(Clone, Debug, PartialEq)]
pub struct Decoding {
    pub hypotheses: Vec<Hypothesis>,
    pub outcome: Outcome,
}

/// The fields of `rnnt_search`, and what it favours. `beam_width` has no default.
#[derive(Clone, Copy, Default)]
pub struct Search<'a> {
    pub beam_width: i32,
    pub nbest: i32,
    pub max_classes: i32,
    pub class_margin: f64,
    pub score_margin: f64,
    pub hotwords: Option<&'a Hotwords>,
}

impl Search<'_> {
    fn raw(&self) -> Result<(rnnt_search, *const rnnt_scorer)> {
        let Search { beam_width, nbest, max_classes, class_margin, score_margin, hotwords } = *self;
        if beam_width > 65536 || !(0..=beam_width).contains(&nbest) {
            return Err(invalid(format!(
                "need nbest ({nbest}) <= beam_width ({beam_width}), both in [0, 65536]"
            )));
        }
        let struct_size = size_of::<rnnt_search>() as u32;
        let search = rnnt_search {
            struct_size,
            beam_width,
            nbest: nbest.max(1),
            max_classes,
            class_margin,
            score_margin,
        };
        Ok((search, hotwords.map_or(null(), |hotwords| hotwords.0)))
    }

    /// For the searches over words, whose hotwords belong to their scorer.
    pub(crate) fn raw_for_text(&self) -> Result<rnnt_search> {
        if self.hotwords.is_some() {
            return Err(invalid(
                "a search over words takes its hotwords from the TextScorer, not the Search".into(),
            ));
        }
        Ok(self.raw()?.0)
    }
}

/// Token sequences that a search favours.
pub struct Hotwords(pub(crate) *mut rnnt_scorer);

// A scorer never changes.
unsafe impl Send for Hotwords {}
unsafe impl Sync for Hotwords {}

impl Hotwords {
    /// Takes each word's tokens and its bonus a token.
    pub fn new(words: &[(&[i32], f64)]) -> Result<Self> {
        let (mut tokens, mut offsets, mut bonuses, mut scorer) = (vec![], vec![0], vec![], null_mut());
        for &(word, bonus) in words {
            tokens.extend_from_slice(word);
            offsets.push(tokens.len() as i64);
            bonuses.push(bonus);
        }
        check(unsafe {
            rnnt_scorer_create(
                tokens.as_ptr(),
                offsets.as_ptr(),
                bonuses.as_ptr(),
                words.len() as i64,
                null(),
                null_mut(),
                &mut scorer,
            )
        })?;
        Ok(Self(scorer))
    }
}

impl Drop for Hotwords {
    fn drop(&mut self) {
        unsafe { rnnt_scorer_destroy(self.0) }
    }
}

/// The padded arrays that decoders fill.
struct Padded {
    nbest: usize,
    width: usize,
    tokens: Vec<i32>,
    frames: Vec<i32>,
    lengths: Vec<i32>,
    scores: Vec<f64>,
    counts: Vec<i32>,
    outcomes: Vec<i32>,
}

impl Padded {
    fn new(batch: usize, nbest: usize, width: usize) -> Result<Self> {
        Ok(Self {
            nbest,
            width,
            tokens: zeros(&[batch, nbest, width])?,
            frames: zeros(&[batch, nbest, width])?,
            lengths: zeros(&[batch, nbest])?,
            scores: zeros(&[batch, nbest])?,
            counts: zeros(&[batch])?,
            outcomes: zeros(&[batch])?,
        })
    }

    fn decoding(&self, utterance: usize) -> Decoding {
        let hypothesis = |rank| {
            let index = utterance * self.nbest + rank;
            let span = index * self.width..index * self.width + self.lengths[index] as usize;
            Hypothesis {
                tokens: self.tokens[span.clone()].to_vec(),
                frames: self.frames[span].to_vec(),
                score: self.scores[index],
            }
        };
        Decoding {
            hypotheses: (0..self.counts[utterance] as usize).map(hypothesis).collect(),
            outcome: Outcome::from_raw(self.outcomes[utterance]),
        }
    }
}

pub(crate) fn checked<T: Real>(logits: &[T], input_lengths: &[i32], shape: Shape) -> Result<rnnt_shape> {
    expect("logits", Some(logits), &[shape.batch, shape.max_frames, shape.classes])?;
    expect("input_lengths", Some(input_lengths), &[shape.batch])?;
    shape.raw::<T>()
}

/// The best class of each frame of logits (B, T, V), without repeats and blanks.
pub fn greedy_search<T: Real>(
    logits: &[T],
    input_lengths: &[i32],
    shape: Shape,
    options: &Options,
) -> Result<Vec<Decoding>> {
    let (raw, options) = (checked(logits, input_lengths, shape)?, options.raw()?);
    let mut out = Padded::new(shape.batch, 1, shape.max_frames)?;
    check(unsafe {
        rnnt_ctc_greedy_search(
            logits.as_ptr().cast(),
            input_lengths.as_ptr(),
            out.tokens.as_mut_ptr(),
            out.frames.as_mut_ptr(),
            out.lengths.as_mut_ptr(),
            out.scores.as_mut_ptr(),
            out.outcomes.as_mut_ptr(),
            &raw,
            &options,
        )
    })?;
    out.counts = out.outcomes.iter().map(|&outcome| (outcome == RNNT_OUTCOME_OK).into()).collect();
    Ok((0..shape.batch).map(|utterance| out.decoding(utterance)).collect())
}

/// The best texts of each utterance of logits (B, T, V).
pub fn beam_search<T: Real>(
    logits: &[T],
    input_lengths: &[i32],
    shape: Shape,
    search: &Search,
    options: &Options,
) -> Result<Vec<Decoding>> {
    let (raw, options) = (checked(logits, input_lengths, shape)?, options.raw()?);
    let (search, scorer) = search.raw()?;
    let mut out = Padded::new(shape.batch, search.nbest as usize, shape.max_frames)?;
    check(unsafe {
        rnnt_ctc_beam_search(
            logits.as_ptr().cast(),
            input_lengths.as_ptr(),
            scorer,
            out.tokens.as_mut_ptr(),
            out.frames.as_mut_ptr(),
            out.lengths.as_mut_ptr(),
            out.scores.as_mut_ptr(),
            null_mut(),
            out.counts.as_mut_ptr(),
            out.outcomes.as_mut_ptr(),
            &search,
            &raw,
            &options,
        )
    })?;
    Ok((0..shape.batch).map(|utterance| out.decoding(utterance)).collect())
}

/// The beam search of one utterance, as its frames arrive.
pub struct Stream {
    raw: *mut rnnt_ctc_stream,
    classes: usize,
    nbest: usize,
}

// Any thread may use a stream, one at a time.
unsafe impl Send for Stream {}

impl Stream {
    pub fn new(classes: usize, search: &Search, options: &Options) -> Result<Self> {
        let ((search, scorer), options, mut raw) = (search.raw()?, options.raw()?, null_mut());
        check(unsafe {
            rnnt_ctc_stream_create(extent("classes", classes)?, scorer, &search, &options, &mut raw)
        })?;
        Ok(Self { raw, classes, nbest: search.nbest as usize })
    }

    /// Takes any number of whole frames.
    pub fn feed<T: Real>(&mut self, logits: &[T]) -> Result<()> {
        let shape =
            Shape { batch: 1, max_frames: logits.len() / self.classes, max_labels: 0, classes: self.classes };
        let shape = checked(logits, &[0], shape)?;
        check(unsafe { rnnt_ctc_stream_feed(self.raw, logits.as_ptr().cast(), &shape) })
    }

    /// The best so far or, after `finish`, the result.
    pub fn read(&self) -> Result<Decoding> {
        let mut out = Padded::new(1, self.nbest, 0)?;
        check(unsafe {
            rnnt_ctc_stream_read(
                self.raw,
                0,
                null_mut(),
                null_mut(),
                out.lengths.as_mut_ptr(),
                null_mut(),
                null_mut(),
                out.counts.as_mut_ptr(),
                null_mut(),
            )
        })?;
        let longest = out.lengths.iter().copied().max().unwrap_or(0);
        out = Padded::new(1, self.nbest, longest as usize)?;
        check(unsafe {
            rnnt_ctc_stream_read(
                self.raw,
                longest.into(),
                out.tokens.as_mut_ptr(),
                out.frames.as_mut_ptr(),
                out.lengths.as_mut_ptr(),
                out.scores.as_mut_ptr(),
                null_mut(),
                out.counts.as_mut_ptr(),
                out.outcomes.as_mut_ptr(),
            )
        })?;
        Ok(out.decoding(0))
    }

    /// Ends the utterance.
    pub fn finish(&mut self) -> Result<()> {
        check(unsafe { rnnt_ctc_stream_finish(self.raw) })
    }

    /// Begins a new utterance.
    pub fn reset(&mut self) -> Result<()> {
        check(unsafe { rnnt_ctc_stream_reset(self.raw) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        unsafe { rnnt_ctc_stream_destroy(self.raw) }
    }
}
