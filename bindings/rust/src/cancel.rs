//! Stopping a long call.
use crate::sys::rnnt_set_cancel_check;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::{any::Any, cell::Cell, os::raw::c_void, ptr::null};

/// Runs `work`, and lets `should_stop` cancel the searches, alignments and loads of n-gram models that it calls on
/// this thread. Losses always run to their end.
///
/// Each such call asks `should_stop` about every 50 ms, on this thread, so a shorter call never does. Once it gives
/// `true`, the call soon fails with an error that [`is_cancelled`](crate::Error::is_cancelled). A stream must then
/// be reset. If `should_stop` panics, the call is cancelled, and the panic goes on when `work` returns.
///
/// Within another `with_cancel_check`, either check can cancel.
pub fn with_cancel_check<R>(should_stop: impl Fn() -> bool, work: impl FnOnce() -> R) -> R {
    let scope = Scope { should_stop: &should_stop, outer: INNERMOST.with(Cell::get), panic: Cell::new(None) };
    make_innermost((&scope as *const Scope).cast());
    let result = work();
    if let Some(payload) = scope.panic.take() {
        resume_unwind(payload);
    }
    result
}

thread_local! {
    // A `Scope` on this thread's stack, or null.
    static INNERMOST: Cell<*const c_void> = const { Cell::new(null()) };
}

fn make_innermost(scope: *const c_void) {
    INNERMOST.with(|innermost| innermost.set(scope));
    unsafe { rnnt_set_cancel_check(if scope.is_null() { None } else { Some(ask) }, scope as *mut c_void) }
}

struct Scope<'a> {
    should_stop: &'a dyn Fn() -> bool,
    outer: *const c_void,
    panic: Cell<Option<Box<dyn Any + Send>>>,
}

impl Scope<'_> {
    fn stops(&self) -> bool {
        let answer = self.panic.take().map_or_else(|| catch_unwind(AssertUnwindSafe(self.should_stop)), Err);
        answer.unwrap_or_else(|payload| {
            self.panic.set(Some(payload));
            true
        })
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        make_innermost(self.outer);
    }
}

unsafe extern "C" fn ask(scope: *mut c_void) -> i32 {
    scope.cast::<Scope>().as_ref().map_or(false, |scope| scope.stops() || ask(scope.outer as _) != 0).into()
}
