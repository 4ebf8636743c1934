//! The caller's own predictor for a transducer.
use crate::callback::catch;
use crate::error::{invalid, Result};
use crate::sys::*;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{error::Error, mem::size_of, os::raw::c_void, slice};

/// A predictor that is neither an LSTM nor stateless. It runs on each thread that decodes, with denormals
/// flushed to zero. Its error or panic ends the search, and reaches the caller.
pub trait Predictor: Send + Sync + 'static {
    /// How many numbers the state of a text has. The search copies and drops states freely.
    fn state_width(&self) -> usize;

    /// Takes one step for each of several texts.
    fn advance(&self, steps: PredictorSteps) -> std::result::Result<(), Box<dyn Error>>;
}

/// Each array has a row for each text.
#[derive(Debug)]
#[non_exhaustive]
pub struct PredictorSteps<'a> {
    /// The first step of an utterance has the token -1, and a state of zeros.
    pub tokens: &'a [i32],
    pub states: &'a [f32],
    pub next_states: &'a mut [f32],
    /// Rows of the model's `predictor_width`, which must all be written.
    pub outputs: &'a mut [f32],
}

/// The library's context for a predictor, which a model and its streams keep alive.
pub(crate) struct Context {
    predictor: Box<dyn Predictor>,
    state_width: usize,
    /// Known only once the model has been made.
    pub output_width: AtomicUsize,
}

impl Context {
    pub fn new(predictor: impl Predictor) -> Result<Self> {
        let state_width = predictor.state_width();
        if state_width > 1 << 22 {
            return Err(invalid(format!("state_width is {state_width}, above 2^22")));
        }
        Ok(Self { predictor: Box::new(predictor), state_width, output_width: AtomicUsize::new(0) })
    }

    pub fn table(&self) -> rnnt_predictor {
        rnnt_predictor {
            struct_size: size_of::<rnnt_predictor>() as u32,
            state_bytes: (self.state_width * size_of::<f32>()) as i32,
            advance: Some(advance),
        }
    }
}

unsafe extern "C" fn advance(
    context: *mut c_void,
    count: i32,
    tokens: *const i32,
    states: *const c_void,
    next_states: *mut c_void,
    outputs: *mut f32,
) -> i32 {
    let (context, count) = (&*context.cast::<Context>(), count as usize);
    let steps = PredictorSteps {
        tokens: lent(tokens, count),
        states: lent(states.cast(), count * context.state_width),
        next_states: filled(next_states.cast(), count * context.state_width, 0.),
        // NaN makes a forgotten output an error.
        outputs: filled(outputs, count * context.output_width.load(Ordering::Relaxed), f32::NAN),
    };
    catch("the predictor", || context.predictor.advance(steps)).is_none().into()
}

/// An empty array may be null, which a slice may not.
unsafe fn lent<'a, T>(start: *const T, length: usize) -> &'a [T] {
    if length == 0 {
        return &[];
    }
    slice::from_raw_parts(start, length)
}

/// Nor may a slice be uninitialised.
unsafe fn filled<'a>(start: *mut f32, length: usize, value: f32) -> &'a mut [f32] {
    if length == 0 {
        return &mut [];
    }
    (0..length).for_each(|index| start.add(index).write(value));
    slice::from_raw_parts_mut(start, length)
}
