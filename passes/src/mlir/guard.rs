//! Contains failures on the calling thread: panics by unwinding, and foreign code's crashes by leaving it.

use std::any::Any;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::ffi::{self, Sink, text};
use crate::{Diagnostic, Kind, Result};

/// What is known about a contained crash.
#[derive(Debug)]
pub struct Crash {
    /// The fatal error's text, the signal's name or the panic's message.
    pub cause: String,
    /// What LLVM says that it was doing; may be empty.
    pub activity: String,
    /// Whether it came at an unknown point, as a signal does. What was in use must then not even be freed.
    pub is_fault: bool,
}

impl Crash {
    fn of_panic(panic: Box<dyn Any + Send>) -> Self {
        let message = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Self { cause: message.unwrap_or("a panic").to_owned(), activity: String::new(), is_fault: false }
    }

    /// The error to show when nothing better is known. `who` names what was running.
    pub fn to_diagnostic(&self, who: &str) -> Diagnostic {
        let cause = self.cause.lines().next().unwrap_or("it tried to exit");
        let error = Diagnostic::error(Kind::Internal, format!("{who} failed: {cause}"));
        if self.activity.is_empty() { error } else { error.note(self.activity.trim()) }
    }
}

/// Keeps the handlers for faults in place while it lives. Holding one spares each [`guard`] putting them there.
pub struct FaultHandlers(());

impl FaultHandlers {
    pub fn install() -> Self {
        // SAFETY: this takes no pointers.
        unsafe { ffi::gpuOptUseFaultHandlers(true) };
        Self(())
    }
}

impl Drop for FaultHandlers {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { ffi::gpuOptUseFaultHandlers(false) };
    }
}

/// A closure for C++ to call once, through [`Self::run`].
pub(super) struct Callback<T, F> {
    body: Option<F>,
    /// `None` until the closure has returned or panicked.
    pub outcome: Option<std::thread::Result<T>>,
}

impl<T, F: FnOnce() -> T> Callback<T, F> {
    pub fn new(body: F) -> Self {
        Self { body: Some(body), outcome: None }
    }

    /// Lets no panic reach C++.
    ///
    /// # Safety
    /// `state` must point to a `Self` that nothing else touches meanwhile.
    pub unsafe extern "C" fn run(state: *mut c_void) {
        // SAFETY: the caller's promise.
        let callback = unsafe { &mut *state.cast::<Self>() };
        callback.outcome = callback.body.take().map(|body| catch_unwind(AssertUnwindSafe(body)));
    }
}

/// Runs `body`, and returns an error in place of any crash.
///
/// A crash abandons the frames inside `body` without running their destructors. So `body` must be one call into C++,
/// or one pass, and own nothing but memory: no lock, no file, and no thread. Whatever it was using must be retired.
pub fn guard<T, F: FnOnce() -> T>(body: F) -> Result<T, Crash> {
    let _handlers = FaultHandlers::install();
    let mut callback = Callback::new(body);
    let mut cause = Vec::new();
    let mut activity = Vec::new();
    // SAFETY: every pointer is to a local that outlives the call.
    let is_fault = unsafe {
        ffi::gpuOptGuard(
            Callback::<T, F>::run,
            (&raw mut callback).cast(),
            Sink::append_to(&mut cause),
            Sink::append_to(&mut activity),
        )
    };
    match callback.outcome {
        Some(Ok(value)) => Ok(value),
        Some(Err(panic)) => Err(Crash::of_panic(panic)),
        None => Err(Crash { cause: text(&cause), activity: text(&activity), is_fault }),
    }
}

/// Runs Rust code, and returns an error that names `who` in place of a panic.
pub fn catch_panic<T>(who: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(Crash::of_panic(panic).to_diagnostic(who).into()))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Overflows the stack.
    pub fn descend(depth: u64) -> u64 {
        if depth == u64::MAX { 0 } else { std::hint::black_box(descend(std::hint::black_box([depth + 1; 64])[63])) + 1 }
    }

    #[test]
    fn an_abort_and_an_overflow_are_faults_and_a_panic_is_not() {
        let crashes = [guard(|| std::process::abort()), guard(|| descend(0)), guard(|| panic!("on purpose"))];
        let found = crashes.map(|outcome| outcome.map_err(|crash| (crash.cause, crash.is_fault)));
        let expected = [("Aborted", true), ("Segmentation fault", true), ("on purpose", false)];
        assert_eq!(found, expected.map(|(cause, is_fault)| Err((cause.to_owned(), is_fault))));
    }
}
