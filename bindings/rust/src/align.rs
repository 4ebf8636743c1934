use crate::arguments::*;
use crate::error::{check, Outcome, Result};
use crate::sys::*;
use crate::{Element, Joiner, JoinerSettings, View};
use std::ptr::{null, null_mut};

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
pub fn ctc_align<T: Element>(logits: &[T], batch: &Batch, options: &Options) -> Result<CtcAlignment> {
    ctc_align_view(View::new(logits), batch, options)
}

/// [`ctc_align`] with strides.
pub fn ctc_align_view<T: Element>(
    logits: View<T, 2>,
    batch: &Batch,
    options: &Options,
) -> Result<CtcAlignment> {
    let (shape, options) = (batch.raw::<T>()?, options.raw()?);
    let (logits, strides) = logits.raw("logits", &batch.ctc_extents()?)?;
    let shape = rnnt_shape { strides, ..shape };
    let (count, frames, labels) =
        ([batch.shape.batch], [batch.shape.batch, batch.shape.max_frames], [batch.labels.len()]);
    let (mut paths, mut frame_scores) = (zeros(&frames)?, zeros(&frames)?);
    let (mut spans, mut confidences) = (zeros::<[i32; 2]>(&labels)?, zeros(&labels)?);
    let (mut scores, mut outcomes, mut bytes) = (zeros(&count)?, zeros(&count)?, 0);
    check(unsafe { rnnt_ctc_align_workspace_size(&shape, &options, &mut bytes) })?;
    let mut workspace = reserve::<u8>(&[bytes])?;
    check(unsafe {
        rnnt_ctc_align(
            logits,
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
pub fn transducer_align<T: Element>(
    logits: &[T],
    batch: &Batch,
    options: &Options,
) -> Result<TransducerAlignment> {
    transducer_align_view(View::new(logits), batch, options)
}

/// [`transducer_align`] with strides.
pub fn transducer_align_view<T: Element>(
    logits: View<T, 3>,
    batch: &Batch,
    options: &Options,
) -> Result<TransducerAlignment> {
    let (shape, options, count) = (batch.raw::<T>()?, options.raw()?, [batch.shape.batch]);
    let (logits, strides) = logits.raw("logits", &batch.transducer_extents())?;
    let shape = rnnt_shape { strides, ..shape };
    let mut label_frames = zeros(&[batch.labels.len()])?;
    let (mut scores, mut outcomes, mut bytes) = (zeros(&count)?, zeros(&count)?, 0);
    check(unsafe { rnnt_transducer_align_workspace_size(&shape, &options, &mut bytes) })?;
    let mut workspace = reserve::<u8>(&[bytes])?;
    check(unsafe {
        rnnt_transducer_align(
            logits,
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

/// A [`TransducerAlignment`] that also says how long each label lasts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DurationAlignment {
    pub label_frames: Vec<i32>,
    /// (B, U), in frames: TDT's choice, which may be 0, and 1 in other lattices. It is -1 where `label_frames` is.
    pub label_durations: Vec<i32>,
    pub scores: Vec<f64>,
    pub outcomes: Vec<Outcome>,
}

impl DurationAlignment {
    /// Lends `align` the label frames, the durations, the scores and the outcomes to fill.
    fn find(
        batch: &Batch,
        align: impl FnOnce(*mut i32, *mut i32, *mut f64, *mut i32) -> rnnt_status,
    ) -> Result<Self> {
        let (labels, count) = ([batch.labels.len()], [batch.shape.batch]);
        let (mut label_frames, mut label_durations) = (zeros(&labels)?, zeros(&labels)?);
        let (mut scores, mut outcomes) = (zeros(&count)?, zeros(&count)?);
        check(align(
            label_frames.as_mut_ptr(),
            label_durations.as_mut_ptr(),
            scores.as_mut_ptr(),
            outcomes.as_mut_ptr(),
        ))?;
        Ok(Self { label_frames, label_durations, scores, outcomes: Outcome::all(outcomes) })
    }
}

/// [`transducer_align`] with durations, for TDT, multi-blank or any other lattice. It takes no band or windows.
pub fn tdt_align<T: Element>(logits: &[T], batch: &Batch, options: &Options) -> Result<DurationAlignment> {
    tdt_align_view(View::new(logits), batch, options)
}

/// [`tdt_align`] with strides.
pub fn tdt_align_view<T: Element>(
    logits: View<T, 3>,
    batch: &Batch,
    options: &Options,
) -> Result<DurationAlignment> {
    let (shape, options, mut bytes) = (batch.raw::<T>()?, options.raw()?, 0);
    batch.refuse_band("tdt_align")?;
    let (logits, strides) = logits.raw("logits", &batch.transducer_extents())?;
    let shape = rnnt_shape { strides, ..shape };
    check(unsafe { rnnt_transducer_align_workspace_size(&shape, &options, &mut bytes) })?;
    let mut workspace = reserve::<u8>(&[bytes])?;
    DurationAlignment::find(batch, |frames, durations, scores, outcomes| unsafe {
        rnnt_tdt_align(
            logits,
            batch.labels.as_ptr(),
            batch.input_lengths.as_ptr(),
            batch.label_lengths.as_ptr(),
            null(),
            null(),
            frames,
            durations,
            scores,
            outcomes,
            workspace.as_mut_ptr().cast(),
            bytes,
            &shape,
            &options,
        )
    })
}

/// The best path of any lattice, through a joiner without dropout, so that the logits are never all in memory.
pub fn joint_align<T: Element>(
    joiner: &Joiner<T>,
    settings: JoinerSettings,
    batch: &Batch,
    options: &Options,
) -> Result<DurationAlignment> {
    let (shape, options, mut bytes) = (batch.raw::<T>()?, options.raw()?, 0);
    let whole = joiner.raw(settings, batch.shape)?;
    let raw = (&whole as *const rnnt_joiner_1_1).cast();
    check(unsafe { rnnt_joint_align_workspace_size(raw, &shape, &options, &mut bytes) })?;
    let mut workspace = reserve::<u8>(&[bytes])?;
    DurationAlignment::find(batch, |frames, durations, scores, outcomes| unsafe {
        rnnt_joint_align(
            joiner.encoder.as_ptr().cast(),
            joiner.predictor.as_ptr().cast(),
            joiner.weight.as_ptr().cast(),
            input(joiner.bias).cast(),
            batch.labels.as_ptr(),
            batch.input_lengths.as_ptr(),
            batch.label_lengths.as_ptr(),
            null(),
            input(batch.band_starts),
            input(batch.label_windows),
            frames,
            durations,
            scores,
            outcomes,
            null_mut(),
            workspace.as_mut_ptr().cast(),
            bytes,
            raw,
            &shape,
            &options,
        )
    })
}
