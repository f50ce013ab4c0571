//! NVIDIA's container, with each compression.

#![no_main]

#[path = "../exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"P\xedU\xba") {
        exercise::exercise(bytes);
    }
});
