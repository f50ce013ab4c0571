//! A kernel's `printf`. It writes to C's standard output, so that it keeps its order with the host program's prints.

#![allow(unsafe_code)]

use std::ffi::CString;

use gpu_opt_sim::PrintArguments;

/// A conversion whose width or precision is longer than this is printed as it is written.
const MAX_DIGITS: usize = 6;

pub(crate) fn write(text: &[u8]) -> u64 {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the text is readable, and C locks the stream, so one call's text stays together.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) as u64 }
}

/// Formats with the C library, one conversion at a time.
pub(crate) fn render(mut format: &[u8], arguments: &mut dyn PrintArguments) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some(start) = format.iter().position(|&byte| byte == b'%') {
        text.extend(&format[..start]);
        let modifiers = format[start + 1..].iter().take_while(|byte| b"#0123456789-+ .*hljzt".contains(byte)).count();
        let (whole, rest) = format[start..].split_at((modifiers + 2).min(format.len() - start));
        format = rest;
        let is_wide = whole.iter().any(|byte| b"ljzt".contains(byte));
        let mut spec = Vec::new();
        for &byte in whole.iter().take(modifiers + 1).filter(|byte| !b"ljzt".contains(byte)) {
            spec.extend(if byte == b'*' { (arguments.number(4) as i32).to_string().into_bytes() } else { vec![byte] });
        }
        macro_rules! convert {
            ($length:literal, $value:expr) => {{
                let spec = CString::new([&spec, &$length[..], &whole[modifiers + 1..]].concat()).unwrap_or_default();
                let value = $value;
                let start = text.len();
                // SAFETY: the value has the type that the one conversion takes, and the buffer has the size measured.
                unsafe {
                    let size = libc::snprintf(std::ptr::null_mut(), 0, spec.as_ptr(), value).max(0) as usize;
                    text.resize(start + size + 1, 0);
                    libc::snprintf(text[start..].as_mut_ptr().cast(), size + 1, spec.as_ptr(), value);
                    text.pop();
                }
            }};
        }
        let numbers = spec.split(|byte| !byte.is_ascii_digit()).map(<[u8]>::len);
        match whole.get(modifiers + 1).filter(|_| numbers.max() <= Some(MAX_DIGITS)) {
            Some(b'%') => text.push(b'%'),
            Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X') if is_wide => convert!(b"ll", arguments.number(8)),
            Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'c') => convert!(b"", arguments.number(4) as u32),
            Some(b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G') => {
                convert!(b"", f64::from_bits(arguments.number(8)))
            }
            Some(b'p') => convert!(b"", arguments.number(8) as usize),
            Some(b's') => {
                let string = CString::new(arguments.string().unwrap_or(b"(null)".into())).unwrap_or_default();
                convert!(b"", string.as_ptr());
            }
            _ => text.extend(whole),
        }
    }
    [text, format.to_vec()].concat()
}
