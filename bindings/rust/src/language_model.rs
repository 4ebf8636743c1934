//! The caller's own model of token sequences.
use crate::callback::{attempt, check_callbacks, Failure};
use crate::error::Result;
use crate::sys::*;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{collections::VecDeque, error::Error, mem::size_of, os::raw::c_void};

/// What a [`LanguageModel`] answers.
pub type ModelResult<T> = std::result::Result<T, Box<dyn Error>>;

/// A model that scores a text token by token. [`Hotwords::with_model`](crate::Hotwords::with_model) puts it in a
/// search.
///
/// Scores are natural logarithms, and are added as given, so apply any weight here. Minus infinity forbids a text.
/// The same question must always get the same answer. A batch asks from several threads at once, with denormals
/// flushed to zero. An error or a panic ends the search, and reaches its caller.
pub trait LanguageModel: Send + Sync + 'static {
    /// What the model remembers of a text, in at most 65536 bytes. The search copies and drops states freely.
    type State: Copy + Send + Sync;

    /// The state of the empty text.
    fn start(&self) -> ModelResult<Self::State>;

    /// The state after `token`, and the score of `token`.
    fn advance(&self, state: &Self::State, token: i32) -> ModelResult<(Self::State, f64)>;

    /// The score of ending the text here.
    fn finish(&self, _state: &Self::State) -> ModelResult<f64> {
        Ok(0.)
    }

    /// At least 0. A higher score from `advance` is an error, so the search need not ask about tokens that could not
    /// enter the beam. 0 suits log-probabilities, and infinity promises nothing.
    fn max_score(&self) -> f64 {
        0.
    }
}

/// The library's context for a model.
struct Context<Model: ?Sized> {
    failures: Mutex<Failures>,
    model: Model,
}

/// A callback cannot tell which of the calls that share a model it serves, as it may run on the library's threads.
/// So it files its failure under a ticket and returns that, and the library quotes it to the right caller.
#[derive(Default)]
struct Failures {
    last_ticket: i32,
    unclaimed: VecDeque<(i32, Failure)>,
}

/// Several threads of a call may fail, and only one ticket is claimed. The rest are dropped beyond this many.
const MOST_UNCLAIMED: usize = 4096;

impl<Model: ?Sized> Context<Model> {
    fn failures(&self) -> MutexGuard<'_, Failures> {
        self.failures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives 0, or the ticket of the failure.
    fn run(&self, callback: impl FnOnce(&Model) -> ModelResult<()>) -> i32 {
        attempt("the language model", || callback(&self.model)).err().map_or(0, |failure| {
            let mut failures = self.failures();
            let ticket = failures.last_ticket % i32::MAX + 1;
            failures.last_ticket = ticket;
            failures.unclaimed.push_back((ticket, failure));
            ticket
        })
    }

    fn claim(&self, message: &str) -> Option<Failure> {
        let ticket: i32 = message.strip_prefix("model.")?.split_once(" returned ")?.1.parse().ok()?;
        let unclaimed = &mut self.failures().unclaimed;
        let index = unclaimed.iter().position(|(filed, _)| *filed == ticket)?;
        let failure = unclaimed.remove(index)?.1;
        unclaimed.drain(..unclaimed.len().saturating_sub(MOST_UNCLAIMED));
        Some(failure)
    }
}

/// Keeps a model alive, if there is one, for a scorer or a stream that may call it.
#[derive(Clone, Default)]
pub(crate) struct SharedModel(Option<Arc<Context<dyn Send + Sync>>>);

// A model's answers may not change, so a panic leaves nothing half done. Streams and hotwords inherit this.
impl UnwindSafe for SharedModel {}
impl RefUnwindSafe for SharedModel {}

impl SharedModel {
    /// Also gives the model's callbacks, which need its `context`.
    pub fn new<Model: LanguageModel>(model: Model) -> (Self, rnnt_language_model) {
        let table = rnnt_language_model {
            struct_size: size_of::<rnnt_language_model>() as u32,
            state_bytes: size_of::<Model::State>().try_into().unwrap_or(i32::MAX),
            max_score: model.max_score(),
            start: Some(start::<Model>),
            advance: Some(advance::<Model>),
            finish: Some(finish::<Model>),
        };
        (Self(Some(Arc::new(Context { failures: Mutex::default(), model }))), table)
    }

    pub fn context(&self) -> *mut c_void {
        self.0.as_ref().map_or(std::ptr::null_mut(), |context| Arc::as_ptr(context) as *mut c_void)
    }

    /// The result of a call that may have run this model, or any other callback. A panic goes on from here.
    pub fn check(&self, status: rnnt_status) -> Result<()> {
        check_callbacks(status).map_err(|error| {
            let failure = self.0.as_ref().and_then(|context| context.claim(&error.message));
            failure.map_or(error, Failure::raise)
        })
    }
}

// The library aligns states to 8 bytes, and a `State` may need more.

unsafe extern "C" fn start<Model: LanguageModel>(context: *mut c_void, state: *mut c_void) -> i32 {
    (*context.cast::<Context<Model>>()).run(|model| {
        state.cast::<Model::State>().write_unaligned(model.start()?);
        Ok(())
    })
}

unsafe extern "C" fn advance<Model: LanguageModel>(
    context: *mut c_void,
    state: *const c_void,
    token: i32,
    next_state: *mut c_void,
    score: *mut f64,
) -> i32 {
    (*context.cast::<Context<Model>>()).run(|model| {
        let (next, token_score) = model.advance(&state.cast::<Model::State>().read_unaligned(), token)?;
        next_state.cast::<Model::State>().write_unaligned(next);
        score.write(token_score);
        Ok(())
    })
}

unsafe extern "C" fn finish<Model: LanguageModel>(
    context: *mut c_void,
    state: *const c_void,
    score: *mut f64,
) -> i32 {
    (*context.cast::<Context<Model>>()).run(|model| {
        score.write(model.finish(&state.cast::<Model::State>().read_unaligned())?);
        Ok(())
    })
}
