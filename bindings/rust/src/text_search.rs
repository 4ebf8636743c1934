use crate::decode::checked;
use crate::error::Result;
use crate::language_model::SharedModel;
use crate::predictor::Context;
use crate::sys::*;
use crate::transcripts::Results;
use crate::{Element, Options, Search, Shape, TextScorer, Transcription, TransducerModel, View, Word};
use std::{ptr::null_mut, sync::Arc};

/// The best texts of each utterance of logits (B, T, V). The blank is the vocabulary's, not that of `options`.
/// Margins, such as [`RNNT_CTC_CLASS_MARGIN`] and [`RNNT_CTC_SCORE_MARGIN`], make this many times faster.
pub fn ctc_decode<T: Element>(
    logits: &[T],
    input_lengths: &[i32],
    shape: Shape,
    scorer: &TextScorer,
    search: &Search,
    options: &Options,
) -> Result<Vec<Transcription>> {
    ctc_decode_view(View::new(logits), input_lengths, shape, scorer, search, options)
}

/// [`ctc_decode`] with strides.
pub fn ctc_decode_view<T: Element>(
    logits: View<T, 2>,
    input_lengths: &[i32],
    shape: Shape,
    scorer: &TextScorer,
    search: &Search,
    options: &Options,
) -> Result<Vec<Transcription>> {
    let ((logits, raw), options) = (checked("logits", logits, input_lengths, shape)?, options.raw()?);
    let (search, mut results) = (search.raw_for_text()?, Results(null_mut()));
    scorer.token_model.check(unsafe {
        rnnt_ctc_decode(logits, input_lengths.as_ptr(), scorer.raw, &search, &raw, &options, &mut results.0)
    })?;
    results.batch(shape.batch)
}

/// A transducer's search. A `beam_width` of 1 is greedy; a wider one wants a margin, such as
/// [`RNNT_TRANSDUCER_SCORE_MARGIN`].
#[derive(Clone, Copy, Default)]
pub struct TransducerSearch<'a> {
    pub search: Search<'a>,
    /// The most labels on a frame. 0 means [`RNNT_TRANSDUCER_MAX_SYMBOLS`].
    pub max_symbols: i32,
}

/// The best texts of each utterance of an encoder's output (B, T, E), where `shape.classes` is E. Of `options`,
/// only `num_threads` is used.
pub fn transducer_decode<T: Element>(
    encoder: &[T],
    input_lengths: &[i32],
    shape: Shape,
    model: &TransducerModel,
    scorer: &TextScorer,
    search: &TransducerSearch,
    options: &Options,
) -> Result<Vec<Transcription>> {
    transducer_decode_view(View::new(encoder), input_lengths, shape, model, scorer, search, options)
}

/// [`transducer_decode`] with strides.
pub fn transducer_decode_view<T: Element>(
    encoder: View<T, 2>,
    input_lengths: &[i32],
    shape: Shape,
    model: &TransducerModel,
    scorer: &TextScorer,
    search: &TransducerSearch,
    options: &Options,
) -> Result<Vec<Transcription>> {
    let ((encoder, raw), options) = (checked("encoder", encoder, input_lengths, shape)?, options.raw()?);
    let (limits, mut results) = (search.search.raw_for_text()?, Results(null_mut()));
    scorer.token_model.check(unsafe {
        rnnt_transducer_decode(
            encoder,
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
/// After a cancelled call or a callback's failure, it must be reset.
pub struct TextStream {
    raw: *mut rnnt_text_stream,
    width: usize,
    token_model: SharedModel,
    _predictor: Option<Arc<Context>>,
}

// Any thread may use a stream, one at a time.
unsafe impl Send for TextStream {}

impl TextStream {
    /// A stream of [`ctc_decode`].
    pub fn ctc(scorer: &TextScorer, search: &Search, options: &Options) -> Result<Self> {
        let (search, options, mut raw) = (search.raw_for_text()?, options.raw()?, null_mut());
        scorer
            .token_model
            .check(unsafe { rnnt_ctc_text_stream_create(scorer.raw, &search, &options, &mut raw) })?;
        Ok(Self { raw, width: scorer.classes, token_model: scorer.token_model.clone(), _predictor: None })
    }

    /// A stream of [`transducer_decode`], to be fed the encoder's frames.
    pub fn transducer(
        model: &TransducerModel,
        scorer: &TextScorer,
        search: &TransducerSearch,
        options: &Options,
    ) -> Result<Self> {
        let (limits, options, mut raw) = (search.search.raw_for_text()?, options.raw()?, null_mut());
        scorer.token_model.check(unsafe {
            rnnt_transducer_stream_create(
                model.raw,
                scorer.raw,
                &limits,
                search.max_symbols,
                &options,
                &mut raw,
            )
        })?;
        Ok(Self {
            raw,
            width: model.encoder_width(),
            token_model: scorer.token_model.clone(),
            _predictor: model.predictor.clone(),
        })
    }

    /// Takes any number of whole frames.
    pub fn feed<T: Element>(&mut self, frames: &[T]) -> Result<()> {
        self.feed_view(View::new(frames), frames.len() / self.width)
    }

    /// Takes frames (1, `frame_count`, V or E) with strides, of which the first is not used.
    pub fn feed_view<T: Element>(&mut self, frames: View<T, 2>, frame_count: usize) -> Result<()> {
        let (frames, shape) = Shape::chunk(frame_count, self.width).raw_rows("the chunk", frames)?;
        self.token_model.check(unsafe { rnnt_text_stream_feed(self.raw, frames, &shape) })
    }

    /// The best so far or, after `finish`, the result.
    pub fn read(&self) -> Result<Transcription> {
        let mut results = Results(null_mut());
        self.token_model.check(unsafe { rnnt_text_stream_read(self.raw, &mut results.0) })?;
        results.transcription(0)
    }

    /// The words that later frames cannot change, without the first `first_word` of them. They only grow, and
    /// after `finish` are all the words of the best text. If the search has no text there are none, and `read`
    /// says why.
    pub fn settled(&mut self, first_word: usize) -> Result<Vec<Word>> {
        let (first_word, mut results) = (i64::try_from(first_word).unwrap_or(i64::MAX), Results(null_mut()));
        self.token_model.check(unsafe { rnnt_text_stream_settled(self.raw, first_word, &mut results.0) })?;
        Ok(results.transcription(0)?.transcripts.pop().map_or_else(Vec::new, |text| text.words))
    }

    /// Ends the utterance.
    pub fn finish(&mut self) -> Result<()> {
        self.token_model.check(unsafe { rnnt_text_stream_finish(self.raw) })
    }

    /// Begins a new utterance.
    pub fn reset(&mut self) -> Result<()> {
        self.token_model.check(unsafe { rnnt_text_stream_reset(self.raw) })
    }
}

impl Drop for TextStream {
    fn drop(&mut self) {
        unsafe { rnnt_text_stream_destroy(self.raw) }
    }
}
