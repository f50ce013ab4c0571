//! How each vendor's code passes `printf` its arguments.

use std::ffi::{CStr, c_char};

use gpu_opt_sim::PrintArguments;

use super::pointer;
use crate::print::write;

/// Arguments whose strings are in the host's memory.
struct InHost<F>(F);

impl<F: FnMut(usize) -> u64> PrintArguments for InHost<F> {
    fn number(&mut self, size: usize) -> u64 {
        self.0(size)
    }

    fn string(&mut self) -> Option<Vec<u8>> {
        let address = self.number(8);
        // SAFETY: only `render` makes one of these, and its caller promises this.
        (address != 0).then(|| unsafe { CStr::from_ptr(pointer(address)) }.to_bytes().into())
    }
}

/// `next` gives an argument of so many bytes.
///
/// # Safety
/// The argument of each `%s` must be null or a C string.
unsafe fn render(format: &[u8], next: impl FnMut(usize) -> u64) -> Vec<u8> {
    crate::print::render(format, &mut InHost(next))
}

/// NVIDIA's convention: the arguments are in one buffer, each at its natural alignment.
///
/// # Safety
/// `format` must be a C string, and `arguments` must hold what it names.
pub(super) unsafe fn from_buffer(format: *const c_char, arguments: *const u8) -> u64 {
    let mut offset = 0_usize;
    let next = |size: usize| {
        let mut word = [0; 8];
        offset = offset.next_multiple_of(size) + size;
        if !arguments.is_null() {
            // SAFETY: the caller's promise.
            unsafe { arguments.add(offset - size).copy_to(word.as_mut_ptr(), size) };
        }
        u64::from_le_bytes(word)
    };
    // SAFETY: the caller's promise.
    unsafe { write(&render(CStr::from_ptr(format).to_bytes(), next)) }
}

/// AMD's convention: the format and then each argument are passed as a piece, the last one marked.
#[derive(Default)]
pub(super) struct Pending(Vec<u64>);

impl Pending {
    /// Adds `count` words, which is 0 or 1.
    ///
    /// # Safety
    /// The first word must be the address of a C string, and the later ones must be what that names.
    pub unsafe fn add(&mut self, word: u64, count: u64, is_last: bool) -> u64 {
        self.0.extend((count > 0).then_some(word));
        let mut words = std::mem::take(if is_last { &mut self.0 } else { return 0 }).into_iter();
        let Some(format) = words.next() else { return 0 };
        // SAFETY: the caller's promise.
        unsafe { write(&render(CStr::from_ptr(pointer(format)).to_bytes(), |_| words.next().unwrap_or(0))) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(format: &str, words: &[u64]) -> (String, Vec<usize>) {
        let mut sizes = Vec::new();
        let next = |size| {
            sizes.push(size);
            words[sizes.len() - 1]
        };
        // SAFETY: the tests give a C string for each `%s`.
        (String::from_utf8(unsafe { render(format.as_bytes(), next) }).unwrap(), sizes)
    }

    #[test]
    fn conversions_take_their_own_sizes() {
        let words = [u64::MAX, 1 << 40, 2.5_f64.to_bits(), c"hi".as_ptr().expose_provenance() as u64, 4, 255];
        let (text, sizes) = rendered("%d|%lld|%6.2f|%-3s|%*x|100%%", &words);
        assert_eq!((text.as_str(), &sizes[..]), ("-1|1099511627776|  2.50|hi |  ff|100%", &[4, 8, 8, 8, 4, 4][..]));
    }

    #[test]
    fn what_is_not_a_conversion_is_printed_as_it_is() {
        for format in ["%", "a%5", "%n", "%q%", "%.l"] {
            assert_eq!(rendered(format, &[]), (format.to_owned(), Vec::new()));
        }
    }
}
