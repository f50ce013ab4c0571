//! Why a call on a device has failed.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use gpu_opt::{Source, device_diagnostic, render, runtime};

use crate::text::c_string;

thread_local! {
    static LAST: RefCell<CString> = RefCell::default();
}

/// Keeps the error of `outcome` for the caller to ask for.
pub fn note<T>(outcome: gpu_opt::Result<T>, source: Option<&Source>) -> Option<T> {
    let keep = |error: gpu_opt::Error| {
        let text: String = error.diagnostics().iter().map(|diagnostic| render(diagnostic, source, false)).collect();
        LAST.set(c_string(&text));
    };
    outcome.map_err(keep).ok()
}

pub fn note_of_device<T>(outcome: runtime::Result<T>, source: Option<&Source>) -> Option<T> {
    let explain = |error| device_diagnostic(&error, source.unwrap_or(&Source::new("", []))).into();
    note(outcome.map_err(explain), source)
}

/// Why this thread's last call on a device or a program returned null, 0 or false. It lasts until the next that does.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_last_error() -> *const c_char {
    LAST.with_borrow(|text| text.as_ptr())
}
