use crate::arguments::expect;
use crate::callback::check_callbacks;
use crate::decode::checked;
use crate::error::{check, Result};
use crate::predictor::Context;
use crate::sys::*;
use crate::transcripts::Results;
use crate::{Options, Real, Search, Shape, TextScorer, Transcription, TransducerModel};
use std::{ptr::null_mut, sync::Arc};

/// The best texts of each utterance of logits (B, T, V). The blank is the vocabulary's, not that of `options`.
/// Margins make this many times faster: 6 for classes and 12 for scores are usual.
pub fn ctc_decode<T: Real>(
    logits: &[T],
    input_lengths: &[i32],
    shape: Shape,
    scorer: &TextScorer,
    search: &Search,
    options: &Options,
) -> Result<Vec<Transcription>> {
    let (raw, options) = (checked(logits, input_lengths, shape)?, options.raw()?);
    let (search, mut results) = (search.raw_for_text()?, Results(null_mut()));
    check(unsafe {
        rnnt_ctc_decode(
            logits.as_ptr().cast(),
            input_lengths.as_ptr(),
            scorer.raw,
            &search,
            &raw,
            &options,
            &mut results.0,
        )
    })?;
    results.batch(shape.batch)
}

/// A transducer's search. A `beam_width` of 1 is greedy; with a wider one, a `score_margin` of 10 is usual.
#[derive(Clone, Copy, Default)]
pub struct TransducerSearch<'a> {
    pub search: Search<'a>,
    /// The most labels on a frame. 0 means 10.
    pub max_symbols: i32,
}

/// The best texts of each utterance of an encoder's output (B, T, E), where `shape.classes` is E. Of `options`,
/// only `num_threads` is used.
pub fn transducer_decode<T: Real>(
    encoder: &[T],
    input_lengths: &[i32],
    shape: Shape,
    model: &TransducerModel,
    scorer: &TextScorer,
    search: &TransducerSearch,
    options: &Options,
) -> Result<Vec<Transcription>> {
    expect("encoder", Some(encoder), &[shape.batch, shape.max_frames, shape.classes])?;
    expect("input_lengths", Some(input_lengths), &[shape.batch])?;
    let (raw, options) = (shape.raw::<T>()?, options.raw()?);
    let (limits, mut results) = (search.search.raw_for_text()?, Results(null_mut()));
    check_callbacks(unsafe {
        rnnt_transducer_decode(
            encoder.as_ptr().cast(),
            input_lengths.as_ptr(),
            model.raw,
            scorer.raw,
            &limits,
            search.max_symbols,
            &raw,
            &options,
            &mut results.0,
        )
    })?;
    results.batch(shape.batch)
}

/// A search over the words of one utterance, as its frames arrive. It keeps alive what it was made from.
pub struct TextStream {
    raw: *mut rnnt_text_stream,
    width: usize,
    _predictor: Option<Arc<Context>>,
}

// Any thread may use a stream, one at a time.
unsafe impl Send for TextStream {}

impl TextStream {
    /// A stream of [`ctc_decode`].
    pub fn ctc(scorer: &TextScorer, search: &Search, options: &Options) -> Result<Self> {
        let (search, options, mut raw) = (search.raw_for_text()?, options.raw()?, null_mut());
        check(unsafe { rnnt_ctc_text_stream_create(scorer.raw, &search, &options, &mut raw) })?;
        Ok(Self { raw, width: scorer.classes, _predictor: None })
    }

    /// A stream of [`transducer_decode`], to be fed the encoder's frames.
    pub fn transducer(
        model: &TransducerModel,
        scorer: &TextScorer,
        search: &TransducerSearch,
        options: &Options,
    ) -> Result<Self> {
        let (limits, options, mut raw) = (search.search.raw_for_text()?, options.raw()?, null_mut());
        check_callbacks(unsafe {
            rnnt_transducer_stream_create(
                model.raw,
                scorer.raw,
                &limits,
                search.max_symbols,
                &options,
                &mut raw,
            )
        })?;
        Ok(Self { raw, width: model.encoder_width(), _predictor: model.predictor.clone() })
    }

    /// Takes any number of whole frames. After a predictor has failed, the stream must be reset.
    pub fn feed<T: Real>(&mut self, frames: &[T]) -> Result<()> {
        let shape =
            Shape { batch: 1, max_frames: frames.len() / self.width, max_labels: 0, classes: self.width };
        expect("the chunk", Some(frames), &[shape.max_frames, self.width])?;
        let shape = shape.raw::<T>()?;
        check_callbacks(unsafe { rnnt_text_stream_feed(self.raw, frames.as_ptr().cast(), &shape) })
    }

    /// The best so far or, after `finish`, the result.
    pub fn read(&self) -> Result<Transcription> {
        let mut results = Results(null_mut());
        check_callbacks(unsafe { rnnt_text_stream_read(self.raw, &mut results.0) })?;
        results.transcription(0)
    }

    /// Ends the utterance.
    pub fn finish(&mut self) -> Result<()> {
        check_callbacks(unsafe { rnnt_text_stream_finish(self.raw) })
    }

    /// Begins a new utterance.
    pub fn reset(&mut self) -> Result<()> {
        check_callbacks(unsafe { rnnt_text_stream_reset(self.raw) })
    }
}

impl Drop for TextStream {
    fn drop(&mut self) {
        unsafe { rnnt_text_stream_destroy(self.raw) }
    }
}
