//! A kernel's `printf`. It writes to C's standard output, so that it keeps its order with the host program's prints.

use std::ffi::{CStr, CString, c_char};

use super::pointer;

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

fn write(text: &[u8]) -> u64 {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the text is readable, and C locks the stream, so one call's text stays together.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) as u64 }
}

/// Formats with the C library, one conversion at a time. `next` gives an argument of so many bytes.
///
/// # Safety
/// The argument of each `%s` must be null or a C string.
unsafe fn render(mut format: &[u8], mut next: impl FnMut(usize) -> u64) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some(start) = format.iter().position(|&byte| byte == b'%') {
        text.extend(&format[..start]);
        let modifiers = format[start + 1..].iter().take_while(|byte| b"#0123456789-+ .*hljzt".contains(byte)).count();
        let (whole, rest) = format[start..].split_at((modifiers + 2).min(format.len() - start));
        format = rest;
        let is_wide = whole.iter().any(|byte| b"ljzt".contains(byte));
        let mut spec = Vec::new();
        for &byte in whole.iter().take(modifiers + 1).filter(|byte| !b"ljzt".contains(byte)) {
            spec.extend(if byte == b'*' { (next(4) as i32).to_string().into_bytes() } else { vec![byte] });
        }
        macro_rules! convert {
            ($length:literal, $value:expr) => {{
                let spec = CString::new([&spec, &$length[..], &whole[modifiers + 1..]].concat()).unwrap_or_default();
                let (value, start) = ($value, text.len());
                // SAFETY: the value has the type that the one conversion takes, and the buffer has the size measured.
                unsafe {
                    let size = libc::snprintf(std::ptr::null_mut(), 0, spec.as_ptr(), value).max(0) as usize;
                    text.resize(start + size + 1, 0);
                    libc::snprintf(text[start..].as_mut_ptr().cast(), size + 1, spec.as_ptr(), value);
                    text.pop();
                }
            }};
        }
        match whole.get(modifiers + 1) {
            Some(b'%') => text.push(b'%'),
            Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X') if is_wide => convert!(b"ll", next(8)),
            Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'c') => convert!(b"", next(4) as u32),
            Some(b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G') => convert!(b"", f64::from_bits(next(8))),
            Some(b's' | b'p') => convert!(b"", pointer::<c_char>(next(8))),
            _ => text.extend(whole),
        }
    }
    [text, format.to_vec()].concat()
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
