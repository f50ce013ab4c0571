//! NVIDIA's virtual assembly.

#![no_main]

#[path = "../exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if !bytes.starts_with(b"\x7fELF") {
        exercise::exercise(bytes);
    }
});
