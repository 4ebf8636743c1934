//! Carries a callback's error or panic past the library, through which neither may unwind.
use crate::error::{check, Error, Result};
use crate::sys::*;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::{any::Any, cell::Cell, fmt::Display};

pub(crate) enum Failure {
    Error(String),
    Panic(Box<dyn Any + Send>),
}

impl Failure {
    /// The error of the call that ran the callback. A panic goes on from here.
    pub fn raise(self) -> Error {
        match self {
            Self::Error(message) => Error { status: RNNT_CALLBACK_FAILED, message },
            Self::Panic(payload) => resume_unwind(payload),
        }
    }
}

/// What the callback called `name` returns, or how it failed.
pub(crate) fn attempt<T, E: Display>(
    name: &str,
    callback: impl FnOnce() -> std::result::Result<T, E>,
) -> std::result::Result<T, Failure> {
    let described = || callback().map_err(|error| Failure::Error(format!("{name} failed: {error}")));
    catch_unwind(AssertUnwindSafe(described)).map_err(Failure::Panic)?
}

thread_local! {
    // Readers and predictors run on the thread that called the library, and the first to fail ends the call.
    static FAILURE: Cell<Option<Failure>> = const { Cell::new(None) };
}

/// [`attempt`] on the caller's thread, which keeps a failure for [`check_callbacks`].
pub(crate) fn catch<T, E: Display>(
    name: &str,
    callback: impl FnOnce() -> std::result::Result<T, E>,
) -> Option<T> {
    // On a thread that is ending, the library's own message has to do.
    attempt(name, callback).map_err(|failure| FAILURE.try_with(|slot| slot.set(Some(failure)))).ok()
}

/// The result of a call that may have run callbacks. A panic goes on from here.
pub(crate) fn check_callbacks(status: rnnt_status) -> Result<()> {
    match FAILURE.try_with(Cell::take).unwrap_or(None) {
        None => check(status),
        Some(failure) => Err(failure.raise()),
    }
}
