//! Host files that embed the other formats.

#![no_main]

#[path = "../exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"\x7fELF") && bytes.get(18) == Some(&62) {
        exercise::exercise(bytes);
    }
});
