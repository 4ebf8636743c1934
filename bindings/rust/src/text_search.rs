use crate::decode::checked;
use crate::error::{check, Result};
use crate::sys::*;
use crate::transcripts::Results;
use crate::{Options, Real, Search, Shape, TextScorer, Transcription};
use std::ptr::null_mut;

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

/// A search over the words of one utterance, as its frames arrive. It keeps alive what it was made from.
pub struct TextStream {
    raw: *mut rnnt_text_stream,
    width: usize,
}

// Any thread may use a stream, one at a time.
unsafe impl Send for TextStream {}

impl TextStream {
    /// A stream of [`ctc_decode`].
    pub fn ctc(scorer: &TextScorer, search: &Search, options: &Options) -> Result<Self> {
        let (search, options, mut raw) = (search.raw_for_text()?, options.raw()?, null_mut());
        check(unsafe { rnnt_ctc_text_stream_create(scorer.raw, &search, &options, &mut raw) })?;
        Ok(Self { raw, width: scorer.classes })
    }

    /// Takes any number of whole frames.
    pub fn feed<T: Real>(&mut self, frames: &[T]) -> Result<()> {
        let shape =
            Shape { batch: 1, max_frames: frames.len() / self.width, max_labels: 0, classes: self.width };
        let shape = checked(frames, &[0], shape)?;
        check(unsafe { rnnt_text_stream_feed(self.raw, frames.as_ptr().cast(), &shape) })
    }

    /// The best so far or, after `finish`, the result.
    pub fn read(&self) -> Result<Transcription> {
        let mut results = Results(null_mut());
        check(unsafe { rnnt_text_stream_read(self.raw, &mut results.0) })?;
        results.transcription(0)
    }

    /// Ends the utterance.
    pub fn finish(&mut self) -> Result<()> {
        check(unsafe { rnnt_text_stream_finish(self.raw) })
    }

    /// Begins a new utterance.
    pub fn reset(&mut self) -> Result<()> {
        check(unsafe { rnnt_text_stream_reset(self.raw) })
    }
}

impl Drop for TextStream {
    fn drop(&mut self) {
        unsafe { rnnt_text_stream_destroy(self.raw) }
    }
}
