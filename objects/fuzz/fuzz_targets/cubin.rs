//! NVIDIA's machine code.

#![no_main]

#[path = "../exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.get(18) == Some(&190) {
        exercise::exercise(bytes);
    }
});
