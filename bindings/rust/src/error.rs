use crate::sys::*;
use std::{ffi::CStr, fmt};

/// A failed call: an `RNNT_` status, and the reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub status: rnnt_status,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Whether the check of [`with_cancel_check`](crate::with_cancel_check) ended the call.
    pub fn is_cancelled(&self) -> bool {
        self.status == RNNT_CANCELLED
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub(crate) fn invalid(message: String) -> Error {
    Error { status: RNNT_INVALID_ARGUMENT, message }
}

pub(crate) fn check(status: rnnt_status) -> Result<()> {
    if status == RNNT_SUCCESS {
        return Ok(());
    }
    let message = unsafe { CStr::from_ptr(rnnt_last_error()) }.to_string_lossy().into_owned();
    Err(Error { status, message })
}

/// What became of one utterance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    NoPath,
    NotFinite,
}

impl Outcome {
    pub(crate) fn from_raw(outcome: i32) -> Self {
        match outcome {
            RNNT_OUTCOME_OK => Self::Ok,
            RNNT_OUTCOME_NO_PATH => Self::NoPath,
            _ => Self::NotFinite,
        }
    }

    pub(crate) fn all(outcomes: Vec<i32>) -> Vec<Self> {
        outcomes.into_iter().map(Self::from_raw).collect()
    }
}
