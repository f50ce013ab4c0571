//! AMD's code objects: symbols, notes and descriptors.

#![no_main]

#[path = "../exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.get(18) == Some(&224) {
        exercise::exercise(bytes);
    }
});
