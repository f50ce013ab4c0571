//! Text and bytes on their way in and out.

use std::ffi::{CStr, CString, c_char};

use gpu_opt::{Diagnostic, Kind, Result, Source};

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// The text of a C string, with null as empty.
pub unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if string.is_null() { String::new() } else { unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned() }
}

/// `count` of what is at `start`, which may be null if there are none.
pub unsafe fn list<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}

/// `size` bytes, which messages call `name`.
pub unsafe fn source(name: *const c_char, bytes: *const u8, size: usize) -> Result<Source> {
    if bytes.is_null() || size as u64 > gpu_opt::MAX_INPUT_SIZE {
        return Err(Diagnostic::error(Kind::Usage, "the source is null, or past the limit on size").into());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { Source::new(text(name), list(bytes, size)) })
}
