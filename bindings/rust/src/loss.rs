use crate::arguments::*;
use crate::error::{check, Outcome, Result};
use crate::sys::*;
use crate::{Element, Real, View, ViewMut};
use std::{
    mem::size_of,
    ptr::{null, null_mut},
};

/// The cost, -log P(labels), and the outcome of each utterance.
#[derive(Clone, Debug)]
pub struct Loss<T> {
    pub costs: Vec<T>,
    pub outcomes: Vec<Outcome>,
}

/// The loss of logits (B, T, U + 1, V), or of pruned ones. `scales`, (B), multiply the gradients.
pub fn transducer_loss<T: Real>(
    logits: &[T],
    gradients: Option<&mut [T]>,
    scales: Option<&[T]>,
    batch: &Batch,
    options: &Options,
) -> Result<Loss<T>> {
    transducer_loss_view(View::new(logits), gradients.map(ViewMut::new), scales, batch, options)
}

/// [`transducer_loss`] with strides, or of a half type.
pub fn transducer_loss_view<T: Element>(
    logits: View<T, 3>,
    gradients: Option<ViewMut<T, 3>>,
    scales: Option<&[T::Cost]>,
    batch: &Batch,
    options: &Options,
) -> Result<Loss<T::Cost>> {
    let (mut shape, options, count) = (batch.raw::<T>()?, options.raw()?, [batch.shape.batch]);
    let (logits, strides) = logits.raw("logits", &batch.transducer_extents())?;
    let (gradients, gradient_strides) = ViewMut::raw(gradients, &batch.transducer_extents())?;
    (shape.strides, shape.gradient_strides) = (strides, gradient_strides);
    expect("scales", scales, &count)?;
    let (mut costs, mut outcomes, mut bytes) = (zeros::<T::Cost>(&count)?, zeros(&count)?, 0);
    check(unsafe { get_workspace_size(&shape, &options, &mut bytes) })?;
    let mut workspace = reserve::<u8>(&[bytes])?;
    check(unsafe {
        rnnt_transducer_loss(
            logits,
            gradients,
            input(scales).cast(),
            batch.labels.as_ptr(),
            batch.input_lengths.as_ptr(),
            batch.label_lengths.as_ptr(),
            null(),
            null(),
            input(batch.band_starts),
            input(batch.label_windows),
            costs.as_mut_ptr().cast(),
            outcomes.as_mut_ptr(),
            workspace.as_mut_ptr().cast(),
            bytes,
            &shape,
            &options,
        )
    })?;
    Ok(Loss { costs, outcomes: Outcome::all(outcomes) })
}

/// The CTC loss of logits (B, T, V).
pub fn ctc_loss<T: Real>(
    logits: &[T],
    gradients: Option<&mut [T]>,
    scales: Option<&[T]>,
    batch: &Batch,
    options: &Options,
) -> Result<Loss<T>> {
    ctc_loss_view(View::new(logits), gradients.map(ViewMut::new), scales, batch, options)
}

/// [`ctc_loss`] with strides, or of a half type.
pub fn ctc_loss_view<T: Element>(
    logits: View<T, 2>,
    gradients: Option<ViewMut<T, 2>>,
    scales: Option<&[T::Cost]>,
    batch: &Batch,
    options: &Options,
) -> Result<Loss<T::Cost>> {
    let (mut shape, options, count) = (batch.raw::<T>()?, options.raw()?, [batch.shape.batch]);
    let costs_alone = gradients.is_none();
    let (logits, strides) = logits.raw("logits", &batch.ctc_extents()?)?;
    let (gradients, gradient_strides) = ViewMut::raw(gradients, &batch.ctc_extents()?)?;
    (shape.strides, shape.gradient_strides) = (strides, gradient_strides);
    expect("scales", scales, &count)?;
    let (mut costs, mut outcomes, mut saved, mut scratch) = (zeros::<T::Cost>(&count)?, zeros(&count)?, 0, 0);
    if costs_alone {
        check(unsafe { rnnt_ctc_costs_workspace_size(&shape, &options, &mut scratch) })?;
    } else {
        check(unsafe { rnnt_ctc_sizes(&shape, &options, &mut saved, &mut scratch) })?;
    }
    let mut workspace = reserve::<u8>(&[saved + scratch])?;
    check(unsafe {
        rnnt_ctc_loss(
            logits,
            gradients,
            input(scales).cast(),
            batch.labels.as_ptr(),
            batch.input_lengths.as_ptr(),
            batch.label_lengths.as_ptr(),
            null(),
            costs.as_mut_ptr().cast(),
            outcomes.as_mut_ptr(),
            workspace.as_mut_ptr().cast(),
            saved + scratch,
            &shape,
            &options,
        )
    })?;
    Ok(Loss { costs, outcomes: Outcome::all(outcomes) })
}

/// The commonest activations. [`AnyActivation`] has them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activation {
    #[default]
    Tanh = 0,
    Relu = 1,
    Identity = 2,
}

/// Every activation that the library has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AnyActivation {
    #[default]
    Tanh = 0,
    Relu = 1,
    Identity = 2,
    Sigmoid = 3,
    /// By the error function.
    Gelu = 4,
    /// With a slope of 0.01 below 0.
    LeakyRelu = 5,
}

impl From<Activation> for AnyActivation {
    fn from(activation: Activation) -> Self {
        match activation {
            Activation::Tanh => Self::Tanh,
            Activation::Relu => Self::Relu,
            Activation::Identity => Self::Identity,
        }
    }
}

/// What [`joint_loss_with`] and [`joint_align`](crate::joint_align) take beyond a [`Joiner`].
#[derive(Clone, Copy, Debug, Default)]
pub struct JoinerSettings {
    activation: Option<AnyActivation>,
    every_row: bool,
}

impl JoinerSettings {
    /// Takes the place of the joiner's own.
    pub fn activation(self, activation: AnyActivation) -> Self {
        Self { activation: Some(activation), ..self }
    }

    /// As in [`joint_loss_every_row`].
    pub fn every_row(self, every_row: bool) -> Self {
        Self { every_row, ..self }
    }
}

/// Logits as `weight * dropout(activation(encoder[t] + predictor[u])) + bias`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Joiner<'a, T> {
    /// (B, T, width).
    pub encoder: &'a [T],
    /// (B, U + 1, width).
    pub predictor: &'a [T],
    /// (V, width).
    pub weight: &'a [T],
    pub bias: Option<&'a [T]>,
    pub width: usize,
    pub activation: Activation,
    pub dropout: f64,
    pub seed: [u32; 2],
}

impl<T> Joiner<'_, T> {
    pub(crate) fn raw(&self, settings: JoinerSettings, shape: Shape) -> Result<rnnt_joiner_1_1> {
        expect("encoder", Some(self.encoder), &[shape.batch, shape.max_frames, self.width])?;
        expect("predictor", Some(self.predictor), &[shape.batch, shape.max_labels + 1, self.width])?;
        expect("weight", Some(self.weight), &[shape.classes, self.width])?;
        expect("bias", self.bias, &[shape.classes])?;
        let first = rnnt_joiner {
            struct_size: size_of::<rnnt_joiner_1_1>() as u32,
            activation: settings.activation.unwrap_or_else(|| self.activation.into()) as i32,
            width: extent("width", self.width)?,
            dropout: self.dropout,
        };
        Ok(rnnt_joiner_1_1 { first, every_row: settings.every_row.into(), allow_tf32: 0 })
    }
}

/// Where to write the gradients that are wanted.
#[derive(Debug, Default)]
pub struct JoinerGradients<'a, T> {
    pub encoder: Option<&'a mut [T]>,
    pub predictor: Option<&'a mut [T]>,
    pub weight: Option<&'a mut [T]>,
    pub bias: Option<&'a mut [T]>,
}

/// The joiner and the transducer loss, fused, so that the logits are never all in memory.
/// It takes any lattice. Forward computes only the rows that matter in full, and the loss is still exact.
pub fn joint_loss<T: Real>(
    joiner: &Joiner<T>,
    gradients: Option<JoinerGradients<T>>,
    scales: Option<&[T]>,
    batch: &Batch,
    options: &Options,
) -> Result<Loss<T>> {
    joint_loss_with(joiner, JoinerSettings::default(), gradients, scales, batch, options)
}

/// [`joint_loss`] with `every_row`: forward computes every row in full, and uses no bounds.
pub fn joint_loss_every_row<T: Real>(
    joiner: &Joiner<T>,
    gradients: Option<JoinerGradients<T>>,
    scales: Option<&[T]>,
    batch: &Batch,
    options: &Options,
) -> Result<Loss<T>> {
    joint_loss_with(joiner, JoinerSettings::default().every_row(true), gradients, scales, batch, options)
}

/// [`joint_loss`] with more settings, such as `JoinerSettings::default().activation(AnyActivation::Gelu)`.
/// It also takes the half types.
pub fn joint_loss_with<T: Element>(
    joiner: &Joiner<T>,
    settings: JoinerSettings,
    gradients: Option<JoinerGradients<T>>,
    scales: Option<&[T::Cost]>,
    batch: &Batch,
    options: &Options,
) -> Result<Loss<T::Cost>> {
    let (shape, options) = (batch.raw::<T>()?, options.raw()?);
    let Shape { batch: count, max_frames, max_labels, classes } = batch.shape;
    let (whole, width) = (joiner.raw(settings, batch.shape)?, joiner.width);
    let (backward, gradients) = (gradients.is_some(), gradients.unwrap_or_default());
    expect("the gradient of encoder", gradients.encoder.as_deref(), &[count, max_frames, width])?;
    expect("the gradient of predictor", gradients.predictor.as_deref(), &[count, max_labels + 1, width])?;
    expect("the gradient of weight", gradients.weight.as_deref(), &[classes, width])?;
    expect("the gradient of bias", gradients.bias.as_deref(), &[classes])?;
    expect("scales", scales, &[count])?;
    let raw = (&whole as *const rnnt_joiner_1_1).cast();
    let (mut costs, mut outcomes) = (zeros::<T::Cost>(&[count])?, zeros(&[count])?);
    let (mut saved_bytes, mut scratch_bytes) = (0, 0);
    check(unsafe { rnnt_joint_sizes(raw, &shape, &options, &mut saved_bytes, &mut scratch_bytes) })?;
    let (mut saved, mut scratch) =
        (reserve::<u64>(&[saved_bytes / 8 + 1])?, reserve::<u8>(&[scratch_bytes])?);
    let [encoder, predictor, weight] =
        [joiner.encoder, joiner.predictor, joiner.weight].map(|values| values.as_ptr().cast());
    let (bias, seed) = (input(joiner.bias).cast(), joiner.seed.as_ptr());
    check(unsafe {
        rnnt_joint_forward(
            encoder,
            predictor,
            weight,
            bias,
            seed,
            batch.labels.as_ptr(),
            batch.input_lengths.as_ptr(),
            batch.label_lengths.as_ptr(),
            null(),
            input(batch.band_starts),
            input(batch.label_windows),
            costs.as_mut_ptr().cast(),
            outcomes.as_mut_ptr(),
            null_mut(),
            saved.as_mut_ptr().cast(),
            saved_bytes,
            scratch.as_mut_ptr().cast(),
            scratch_bytes,
            raw,
            &shape,
            &options,
        )
    })?;
    if backward {
        check(unsafe {
            rnnt_joint_backward(
                encoder,
                predictor,
                weight,
                bias,
                seed,
                output(gradients.encoder).cast(),
                output(gradients.predictor).cast(),
                output(gradients.weight).cast(),
                output(gradients.bias).cast(),
                input(scales).cast(),
                saved.as_ptr().cast(),
                saved_bytes,
                scratch.as_mut_ptr().cast(),
                scratch_bytes,
                raw,
                &shape,
                &options,
            )
        })?;
    }
    Ok(Loss { costs, outcomes: Outcome::all(outcomes) })
}
