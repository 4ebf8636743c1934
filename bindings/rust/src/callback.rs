//! Carries a callback's error or panic past the library, through which neither may unwind.
use crate::error::{check, Error, Result};
use crate::sys::*;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::{any::Any, cell::Cell, fmt::Display};

enum Failure {
    Error(String),
    Panic(Box<dyn Any + Send>),
}

thread_local! {
    // Callbacks run on the thread that called the library, and the first to fail ends the call.
    static FAILURE: Cell<Option<Failure>> = const { Cell::new(None) };
}

/// What the callback called `name` returns, unless it fails.
pub(crate) fn catch<T, E: Display>(
    name: &str,
    callback: impl FnOnce() -> std::result::Result<T, E>,
) -> Option<T> {
    let described = || callback().map_err(|error| format!("{name} failed: {error}"));
    let failure = match catch_unwind(AssertUnwindSafe(described)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(message)) => Failure::Error(message),
        Err(payload) => Failure::Panic(payload),
    };
    // On a thread that is ending, the library's own message has to do.
    FAILURE.try_with(|slot| slot.set(Some(failure))).ok();
    None
}

/// The result of a call that may have run callbacks. A panic goes on from here.
pub(crate) fn check_callbacks(status: rnnt_status) -> Result<()> {
    match FAILURE.try_with(Cell::take).unwrap_or(None) {
        None => check(status),
        Some(Failure::Error(message)) => Err(Error { status: RNNT_CALLBACK_FAILED, message }),
        Some(Failure::Panic(payload)) => resume_unwind(payload),
    }
}
