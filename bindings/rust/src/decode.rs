use crate::arguments::*;
use crate::error::{check, invalid, Outcome, Result};
use crate::language_model::SharedModel;
use crate::sys::*;
use crate::{Element, Hotwords, View};
use std::{
    mem::size_of,
    os::raw::c_void,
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
    /// Also the way to search with a [`LanguageModel`](crate::LanguageModel).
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
        Ok((search, hotwords.map_or(null(), |hotwords| hotwords.raw)))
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

/// The first row and the shape of a batch to decode.
pub(crate) fn checked<T: Element>(
    name: &str,
    rows: View<T, 2>,
    input_lengths: &[i32],
    shape: Shape,
) -> Result<(*const c_void, rnnt_shape)> {
    let raw = shape.raw_rows(name, rows)?;
    expect("input_lengths", Some(input_lengths), &[shape.batch])?;
    Ok(raw)
}

/// The best class of each frame of logits (B, T, V), without repeats and blanks.
pub fn greedy_search<T: Element>(
    logits: &[T],
    input_lengths: &[i32],
    shape: Shape,
    options: &Options,
) -> Result<Vec<Decoding>> {
    greedy_search_view(View::new(logits), input_lengths, shape, options)
}

/// [`greedy_search`] with strides.
pub fn greedy_search_view<T: Element>(
    logits: View<T, 2>,
    input_lengths: &[i32],
    shape: Shape,
    options: &Options,
) -> Result<Vec<Decoding>> {
    let ((logits, raw), options) = (checked("logits", logits, input_lengths, shape)?, options.raw()?);
    let mut out = Padded::new(shape.batch, 1, shape.max_frames)?;
    check(unsafe {
        rnnt_ctc_greedy_search(
            logits,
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
pub fn beam_search<T: Element>(
    logits: &[T],
    input_lengths: &[i32],
    shape: Shape,
    search: &Search,
    options: &Options,
) -> Result<Vec<Decoding>> {
    beam_search_view(View::new(logits), input_lengths, shape, search, options)
}

/// [`beam_search`] with strides.
pub fn beam_search_view<T: Element>(
    logits: View<T, 2>,
    input_lengths: &[i32],
    shape: Shape,
    search: &Search,
    options: &Options,
) -> Result<Vec<Decoding>> {
    let ((logits, raw), options) = (checked("logits", logits, input_lengths, shape)?, options.raw()?);
    let ((search, scorer), model) = (search.raw()?, Hotwords::model_of(search.hotwords));
    let mut out = Padded::new(shape.batch, search.nbest as usize, shape.max_frames)?;
    model.check(unsafe {
        rnnt_ctc_beam_search(
            logits,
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

/// The beam search of one utterance, as its frames arrive. After a cancelled call or a model's failure, it must be
/// reset.
pub struct Stream {
    raw: *mut rnnt_ctc_stream,
    classes: usize,
    nbest: usize,
    model: SharedModel,
}

// Any thread may use a stream, one at a time.
unsafe impl Send for Stream {}

impl Stream {
    pub fn new(classes: usize, search: &Search, options: &Options) -> Result<Self> {
        let model = Hotwords::model_of(search.hotwords);
        let ((search, scorer), options, mut raw) = (search.raw()?, options.raw()?, null_mut());
        model.check(unsafe {
            rnnt_ctc_stream_create(extent("classes", classes)?, scorer, &search, &options, &mut raw)
        })?;
        Ok(Self { raw, classes, nbest: search.nbest as usize, model })
    }

    /// Takes any number of whole frames.
    pub fn feed<T: Element>(&mut self, logits: &[T]) -> Result<()> {
        self.feed_view(View::new(logits), logits.len() / self.classes)
    }

    /// Takes logits (1, `frame_count`, V) with strides, of which the first is not used.
    pub fn feed_view<T: Element>(&mut self, logits: View<T, 2>, frame_count: usize) -> Result<()> {
        let (logits, shape) = Shape::chunk(frame_count, self.classes).raw_rows("logits", logits)?;
        self.model.check(unsafe { rnnt_ctc_stream_feed(self.raw, logits, &shape) })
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
        self.model.check(unsafe { rnnt_ctc_stream_finish(self.raw) })
    }

    /// Begins a new utterance.
    pub fn reset(&mut self) -> Result<()> {
        self.model.check(unsafe { rnnt_ctc_stream_reset(self.raw) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        unsafe { rnnt_ctc_stream_destroy(self.raw) }
    }
}
