use crate::arguments::*;
use crate::error::{check, Outcome, Result};
use crate::sys::*;
use std::ptr::null;

/// Paths and frame scores are (B, T), spans and confidences (B, U). Paths and spans are padded with -1.
#[derive(Clone, Debug)]
pub struct CtcAlignment {
    pub paths: Vec<i32>,
    pub frame_scores: Vec<f64>,
    pub spans: Vec<[i32; 2]>,
    pub confidences: Vec<f64>,
    pub scores: Vec<f64>,
    pub outcomes: Vec<Outcome>,
}

/// The most probable CTC path of each transcript.
pub fn ctc_align<T: Real>(logits: &[T], batch: &Batch, options: &Options) -> Result<CtcAlignment> {
    let (shape, options) = (batch.raw::<T>()?, options.raw()?);
    expect("logits", Some(logits), &batch.ctc_extents()?)?;
    let (count, frames, labels) =
        ([batch.shape.batch], [batch.shape.batch, batch.shape.max_frames], [batch.labels.len()]);
    let (mut paths, mut frame_scores) = (zeros(&frames)?, zeros(&frames)?);
    let (mut spans, mut confidences) = (zeros::<[i32; 2]>(&labels)?, zeros(&labels)?);
    let (mut scores, mut outcomes, mut bytes) = (zeros(&count)?, zeros(&count)?, 0);
    check(unsafe { rnnt_ctc_align_workspace_size(&shape, &options, &mut bytes) })?;
    let mut workspace = reserve::<u8>(&[bytes])?;
    check(unsafe {
        rnnt_ctc_align(
            logits.as_ptr().cast(),
            batch.labels.as_ptr(),
            batch.input_lengths.as_ptr(),
            batch.label_lengths.as_ptr(),
            null(),
            paths.as_mut_ptr(),
            frame_scores.as_mut_ptr(),
            spans.as_mut_ptr().cast(),
            confidences.as_mut_ptr(),
            scores.as_mut_ptr(),
            outcomes.as_mut_ptr(),
            workspace.as_mut_ptr().cast(),
            bytes,
            &shape,
            &options,
        )
    })?;
    Ok(CtcAlignment { paths, frame_scores, spans, confidences, scores, outcomes: Outcome::all(outcomes) })
}

/// `label_frames`, (B, U), holds the frame at which each label is emitted, or -1.
#[derive(Clone, Debug)]
pub struct TransducerAlignment {
    pub label_frames: Vec<i32>,
    pub scores: Vec<f64>,
    pub outcomes: Vec<Outcome>,
}

/// The best path through each transducer lattice.
pub fn transducer_align<T: Real>(
    logits: &[T],
    batch: &Batch,
    options: &Options,
) -> Result<TransducerAlignment> {
    let (shape, options, count) = (batch.raw::<T>()?, options.raw()?, [batch.shape.batch]);
    expect("logits", Some(logits), &batch.transducer_extents())?;
    let mut label_frames = zeros(&[batch.labels.len()])?;
    let (mut scores, mut outcomes, mut bytes) = (zeros(&count)?, zeros(&count)?, 0);
    check(unsafe { rnnt_transducer_align_workspace_size(&shape, &options, &mut bytes) })?;
    let mut workspace = reserve::<u8>(&[bytes])?;
    check(unsafe {
        rnnt_transducer_align(
            logits.as_ptr().cast(),
            batch.labels.as_ptr(),
            batch.input_lengths.as_ptr(),
            batch.label_lengths.as_ptr(),
            null(),
            null(),
            input(batch.band_starts),
            input(batch.label_windows),
            label_frames.as_mut_ptr(),
            scores.as_mut_ptr(),
            outcomes.as_mut_ptr(),
            workspace.as_mut_ptr().cast(),
            bytes,
            &shape,
            &options,
        )
    })?;
    Ok(TransducerAlignment { label_frames, scores, outcomes: Outcome::all(outcomes) })
}
