use crate::arguments::expect;
use crate::error::{check, invalid, Result};
use crate::predictor::Context;
use crate::sys::*;
use crate::{AnyActivation, Element, Options, Predictor};
use std::ptr::{null, null_mut};
use std::sync::{atomic::Ordering, Arc};
use std::{ffi::CString, mem::size_of};

/// The tensors that a [`TransducerModel`] is made from. `rnnt_transducer.h` gives their names and shapes.
#[derive(Debug)]
pub struct Weights(*mut rnnt_weights);

// Any thread may use them, one at a time.
unsafe impl Send for Weights {}

impl Weights {
    pub fn new() -> Result<Self> {
        let mut raw = null_mut();
        check(unsafe { rnnt_weights_create(&mut raw) })?;
        Ok(Self(raw))
    }

    /// Copies a tensor, in place of any of that name.
    pub fn set<T: Element>(&mut self, name: &str, values: &[T], extents: &[usize]) -> Result<()> {
        expect(&format!("the tensor {name:?}"), Some(values), extents)?;
        let name = CString::new(name).map_err(|_| invalid(format!("the name {name:?} holds a zero byte")))?;
        let rank = extents.len().try_into().unwrap_or(i32::MAX);
        let extents: Vec<_> = extents.iter().map(|&extent| extent as i64).collect();
        check(unsafe {
            rnnt_weights_set(self.0, name.as_ptr(), values.as_ptr().cast(), T::DTYPE, extents.as_ptr(), rank)
        })
    }
}

impl Drop for Weights {
    fn drop(&mut self) {
        unsafe { rnnt_weights_destroy(self.0) }
    }
}

/// The fields of `rnnt_transducer_design`: what the weights do not show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TransducerDesign {
    pub activation: AnyActivation,
    /// The predictor's first step takes zeros, not the blank's embedding.
    pub starts_from_zeros: bool,
    /// 16 or 8 rounds the matrices, which is faster and smaller but can change a result.
    pub weight_bits: i32,
}

/// A transducer's predictor and joiner, packed for decoding.
pub struct TransducerModel {
    pub(crate) raw: *mut rnnt_transducer_model,
    pub(crate) predictor: Option<Arc<Context>>,
    info: rnnt_transducer_info,
}

// A model never changes, and a Predictor is Send and Sync.
unsafe impl Send for TransducerModel {}
unsafe impl Sync for TransducerModel {}

impl TransducerModel {
    /// `options` has the blank, lattice and durations of the model's loss, and `rescue`, `blank_penalty` and
    /// `suppress` for all its searches. The weights can then be dropped.
    pub fn new(weights: &Weights, design: &TransducerDesign, options: &Options) -> Result<Self> {
        Self::create(weights, None, design, options)
    }

    /// The same, where `weights` holds no embedding, LSTM or convolution.
    pub fn with_predictor(
        weights: &Weights,
        predictor: impl Predictor,
        design: &TransducerDesign,
        options: &Options,
    ) -> Result<Self> {
        Self::create(weights, Some(Arc::new(Context::new(predictor)?)), design, options)
    }

    fn create(
        weights: &Weights,
        predictor: Option<Arc<Context>>,
        design: &TransducerDesign,
        options: &Options,
    ) -> Result<Self> {
        let design = rnnt_transducer_design_1_2 {
            first: rnnt_transducer_design {
                struct_size: size_of::<rnnt_transducer_design_1_2>() as u32,
                activation: design.activation as i32,
                starts_from_zeros: design.starts_from_zeros.into(),
                weight_bits: design.weight_bits,
            },
            rescue: match options.rescue {
                None => RNNT_RESCUE_DEFAULT,
                Some(true) => RNNT_RESCUE_ON,
                Some(false) => RNNT_RESCUE_OFF,
            },
            suppress_count: options.suppress.len().try_into().unwrap_or(-1),
            suppress: options.suppress.as_ptr(),
            blank_penalty: options.blank_penalty,
        };
        let (table, context) =
            (predictor.as_deref().map(Context::table), predictor.as_ref().map_or(null(), Arc::as_ptr));
        let struct_size = size_of::<rnnt_transducer_info>() as u32;
        let info = rnnt_transducer_info { struct_size, ..Default::default() };
        let mut model = Self { raw: null_mut(), predictor, info };
        check(unsafe {
            rnnt_transducer_model_create(
                weights.0,
                table.as_ref().map_or(null(), |table| table),
                context as *mut _,
                std::ptr::addr_of!(design).cast(),
                &options.raw()?,
                &mut model.raw,
            )
        })?;
        check(unsafe { rnnt_transducer_model_get_info(model.raw, &mut model.info) })?;
        if let Some(context) = &model.predictor {
            context.output_width.store(model.predictor_width(), Ordering::Relaxed);
        }
        Ok(model)
    }

    /// V, which counts the blanks but not TDT's durations.
    pub fn tokens(&self) -> usize {
        self.info.tokens as usize
    }

    /// E, the numbers in each of the encoder's frames.
    pub fn encoder_width(&self) -> usize {
        self.info.encoder_width as usize
    }

    /// H, the numbers that the predictor gives for each text.
    pub fn predictor_width(&self) -> usize {
        self.info.predictor_width as usize
    }

    /// The size of the packed weights.
    pub fn bytes(&self) -> usize {
        self.info.bytes as usize
    }
}

impl Drop for TransducerModel {
    fn drop(&mut self) {
        unsafe { rnnt_transducer_model_destroy(self.raw) }
    }
}
