//! Carries a callback's error or panic past the library, through which neither may unwind.
use crate::error::{check, Error, Result};
use crate::sys::*;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};
use std::{any::Any, fmt::Display};

enum Cause {
    Error(String),
    Panic(Box<dyn Any + Send>),
}

/// The first failure among the callbacks of one call.
#[derive(Default)]
pub(crate) struct Failure(Mutex<Option<Cause>>);

impl Failure {
    /// What `callback` returns, unless it fails.
    pub fn catch<T, E: Display>(&self, callback: impl FnOnce() -> std::result::Result<T, E>) -> Option<T> {
        let cause = match catch_unwind(AssertUnwindSafe(|| callback().map_err(|error| error.to_string()))) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(message)) => Cause::Error(message),
            Err(payload) => Cause::Panic(payload),
        };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(cause);
        None
    }

    /// The result of the call that ran the callbacks of `name`. A panic goes on from here.
    pub fn check(&self, name: &str, status: rnnt_status) -> Result<()> {
        let cause = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        match cause {
            None => check(status),
            Some(Cause::Error(message)) => {
                Err(Error { status: RNNT_CALLBACK_FAILED, message: format!("{name} failed: {message}") })
            }
            Some(Cause::Panic(payload)) => resume_unwind(payload),
        }
    }
}
