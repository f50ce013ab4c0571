//! Contains fatal errors, exits, faults and panics on the calling thread.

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
}

impl Crash {
    /// The error to show when nothing better is known. `who` names what was running.
    pub fn to_diagnostic(&self, who: &str) -> Diagnostic {
        let cause = self.cause.lines().next().unwrap_or("it tried to exit");
        let error = Diagnostic::error(Kind::Internal, format!("{who} failed: {cause}"));
        if self.activity.is_empty() { error } else { error.note(self.activity.trim()) }
    }
}

/// Runs `body`, and returns an error in place of any crash.
///
/// A crash abandons the frames inside `body` without running their destructors. So `body` should be one call into
/// C++, and whatever it was changing must be treated as broken afterwards. It must not hold a lock or wait for
/// threads that borrow from it, except around a further guard.
pub fn guard<T, F: FnOnce() -> T>(body: F) -> Result<T, Crash> {
    type Call<T, F> = (Option<F>, Option<std::thread::Result<T>>);
    unsafe extern "C" fn run<T, F: FnOnce() -> T>(state: *mut c_void) {
        // SAFETY: `state` is `call` below, which nothing else touches until the guard returns.
        let (body, outcome) = unsafe { &mut *state.cast::<Call<T, F>>() };
        *outcome = body.take().map(|body| catch_unwind(AssertUnwindSafe(body)));
    }
    let mut call: Call<T, F> = (Some(body), None);
    let (mut cause, mut activity) = (Vec::new(), Vec::new());
    // SAFETY: every pointer is to a local that outlives the call, and `run` lets no panic reach C++.
    unsafe {
        ffi::gpuOptGuard(
            run::<T, F>,
            (&raw mut call).cast(),
            Sink::append_to(&mut cause),
            Sink::append_to(&mut activity),
        )
    };
    match call.1 {
        Some(Ok(value)) => Ok(value),
        Some(Err(panic)) => {
            let message = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
            Err(Crash { cause: message.unwrap_or("a panic").to_owned(), activity: String::new() })
        }
        None => Err(Crash { cause: text(&cause), activity: text(&activity) }),
    }
}

/// [`guard`], with the crash as an ordinary error that names `who`.
pub fn contain<T>(who: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    guard(body).unwrap_or_else(|crash| Err(crash.to_diagnostic(who).into()))
}
