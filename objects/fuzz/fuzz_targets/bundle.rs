//! Offload bundles, plain and compressed.

#![no_main]

#[path = "../exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"__CLANG") || bytes.starts_with(b"CCOB") {
        exercise::exercise(bytes);
    }
});
