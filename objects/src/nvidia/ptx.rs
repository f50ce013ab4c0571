//! Reads what PTX declares: its target, kernels, parameters and external functions.
//! Registers and stack are decided by the assembler, so PTX does not give them.

use std::collections::BTreeSet;

use super::Chip;
use crate::elf::text;
use crate::kernel::thread_count;
use crate::limits::check_kernel_count;
use crate::{Argument, CodeObject, Error, Format, Kernel};

/// Splits PTX into words and single punctuation marks, skipping comments.
#[derive(Clone)]
struct Tokens<'data> {
    source: &'data [u8],
    at: usize,
}

impl<'data> Iterator for Tokens<'data> {
    type Item = &'data [u8];

    fn next(&mut self) -> Option<&'data [u8]> {
        loop {
            let rest = self.source.get(self.at..)?;
            let through = |end: &[u8], skip: usize| {
                let found = rest.get(skip..).and_then(|tail| tail.windows(end.len()).position(|window| window == end));
                found.map_or(rest.len(), |index| skip + index + end.len())
            };
            let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$%".contains(byte);
            let (length, skipped) = match rest {
                [] => return None,
                [b'/', b'/', ..] => (through(b"\n", 2), true),
                [b'/', b'*', ..] => (through(b"*/", 2), true),
                [b'"', ..] => (through(b"\"", 1), false),
                [byte, ..] if byte.is_ascii_whitespace() => (1, true),
                [byte, tail @ ..] if is_word(byte) || *byte == b'.' => {
                    (1 + tail.iter().take_while(|b| is_word(b)).count(), false)
                }
                _ => (1, false),
            };
            self.at += length;
            if !skipped {
                return rest.get(..length);
            }
        }
    }
}

impl<'data> Tokens<'data> {
    /// A driver takes PTX as a C string, so it ends at a zero even inside a comment.
    fn new(source: &'data [u8]) -> Self {
        Self { source: std::ffi::CStr::from_bytes_until_nul(source).map_or(source, |text| text.to_bytes()), at: 0 }
    }

    fn expect(&mut self, what: &'static str) -> Result<&'data [u8], Error> {
        self.next().ok_or(Error::Truncated { what, offset: self.at as u64 })
    }

    fn eat(&mut self, token: &[u8]) -> bool {
        let mut ahead = self.clone();
        let found = ahead.next() == Some(token);
        if found {
            *self = ahead;
        }
        found
    }

    fn number(&mut self, what: &'static str) -> Result<u32, Error> {
        let token = text(self.expect(what)?);
        let number = token.strip_prefix("0x").map_or_else(|| token.parse(), |hex| u32::from_str_radix(hex, 16));
        number.map_err(|_| self.malformed(what, format!("`{token}` is not a number")))
    }

    /// Skips past the bracket that closes one already read.
    fn close(&mut self, what: &'static str, open: &[u8], close: &[u8]) -> Result<(), Error> {
        let mut depth = 1_u64;
        while depth > 0 {
            let token = self.expect(what)?;
            depth = depth + u64::from(token == open) - u64::from(token == close);
        }
        Ok(())
    }

    fn malformed(&self, what: &'static str, why: impl ToString) -> Error {
        Error::malformed(what, self.at as u64, why)
    }
}

pub(crate) fn is_ptx(source: &[u8]) -> bool {
    Tokens::new(source).next() == Some(b".version")
}

/// The major and minor numbers of the `.version` directive.
pub(crate) fn version(source: &[u8]) -> Result<(u16, u16), Error> {
    let mut tokens = Tokens::new(source);
    tokens.expect("PTX version")?;
    let major = tokens.number("PTX version")?;
    let minor = text(tokens.expect("PTX version")?).strip_prefix('.').and_then(|digits| digits.parse().ok());
    u16::try_from(major).ok().zip(minor).ok_or_else(|| tokens.malformed("PTX version", "it is not MAJOR.MINOR"))
}

pub(crate) fn read(source: &[u8]) -> Result<CodeObject, Error> {
    let mut tokens = Tokens::new(source);
    let mut object = CodeObject::new("", Format::Ptx);
    let mut declared = BTreeSet::new();
    let mut defined = BTreeSet::new();
    while let Some(token) = tokens.next() {
        match token {
            b".target" => {
                let name = text(tokens.expect("PTX target")?).replace("compute_", "sm_");
                object.target =
                    name.parse::<Chip>().map_err(|error| tokens.malformed("PTX target", error))?.to_string();
            }
            b".entry" => {
                object.kernels.extend(kernel(&mut tokens)?);
                check_kernel_count(object.kernels.len(), tokens.at as u64)?;
            }
            b".func" => {
                if tokens.eat(b"(") {
                    tokens.close("PTX function", b"(", b")")?;
                }
                let name = text(tokens.expect("PTX function")?);
                let has_body = body(&mut tokens, &mut Kernel::default())?;
                if has_body { &mut defined } else { &mut declared }.insert(name);
            }
            _ => {}
        }
    }
    if object.target.is_empty() {
        return Err(Error::malformed("PTX header", 0, "it has no `.target`"));
    }
    object.undefined_symbols = declared.difference(&defined).cloned().collect();
    Ok(object)
}

/// Reads what follows `.entry`; `None` if it is only a declaration.
fn kernel(tokens: &mut Tokens<'_>) -> Result<Option<Kernel>, Error> {
    let mut kernel = Kernel::new(text(tokens.expect("PTX kernel")?));
    let mut args = Vec::new();
    let mut end = 0_u64;
    if tokens.eat(b"(") {
        while !tokens.eat(b")") {
            let (size, align) = parameter(tokens)?;
            let offset = end.checked_next_multiple_of(align);
            let placed = offset.and_then(|offset| Some((offset, offset.checked_add(size)?)));
            let (offset, next) =
                placed.ok_or_else(|| tokens.malformed("PTX parameter", "its size or alignment is impossible"))?;
            args.push(Argument { align: Some(align), ..Argument::by_value(offset, size) });
            end = next;
            tokens.eat(b",");
        }
    }
    kernel.args = Some(args);
    kernel.kernarg_segment_size = Some(end);
    Ok(body(tokens, &mut kernel)?.then_some(kernel))
}

/// The size and alignment of one `.param`.
fn parameter(tokens: &mut Tokens<'_>) -> Result<(u64, u64), Error> {
    const WHAT: &str = "PTX parameter";
    let mut element = None;
    let mut align = None;
    let mut is_pointer = false;
    loop {
        match tokens.expect(WHAT)? {
            b".ptr" => is_pointer = true,
            // After `.ptr`, the alignment is the pointee's.
            b".align" => align = Some(u64::from(tokens.number(WHAT)?)).filter(|_| !is_pointer).or(align),
            b".texref" | b".samplerref" | b".surfref" => element = Some(8),
            word @ [b'.', ..] => element = element.or(type_size(word)),
            _name => break,
        }
    }
    let element = element.ok_or_else(|| tokens.malformed(WHAT, "it has no type"))?;
    let mut size = element;
    while tokens.eat(b"[") {
        size = size.saturating_mul(tokens.number(WHAT)?.into());
        tokens.close(WHAT, b"[", b"]")?;
    }
    Ok((size, align.unwrap_or(element)))
}

fn type_size(word: &[u8]) -> Option<u64> {
    match word {
        b".f16x2" | b".bf16x2" => Some(4),
        b".bf16" => Some(2),
        [b'.', b'b' | b'u' | b's' | b'f', bits @ ..] => text(bits).parse::<u64>().ok().map(|bits| bits.div_ceil(8)),
        _ => None,
    }
}

/// Reads a function's directives and skips its body; false if it has none.
fn body(tokens: &mut Tokens<'_>, kernel: &mut Kernel) -> Result<bool, Error> {
    const WHAT: &str = "PTX function";
    loop {
        match tokens.expect(WHAT)? {
            b";" => return Ok(false),
            b"{" => return tokens.close(WHAT, b"{", b"}").map(|()| true),
            b".pragma" => tokens.close(WHAT, b"", b";")?,
            b".maxntid" => kernel.max_flat_workgroup_size = Some(thread_count(block_size(tokens)?)),
            b".reqntid" => kernel.reqd_workgroup_size = Some(block_size(tokens)?),
            _ => {}
        }
    }
}

fn block_size(tokens: &mut Tokens<'_>) -> Result<[u32; 3], Error> {
    let mut block = [1; 3];
    for size in &mut block {
        *size = tokens.number("PTX block size")?;
        if !tokens.eat(b",") {
            break;
        }
    }
    Ok(block)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "// .entry fake()
        .version 8.0\n.target sm_90a, debug\n.address_size 64
        .extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
        .func helper(); .func helper() { ret; }
        .visible .entry k(.param .u8 a, .param .u64 .ptr .global .align 1 b, .param .align 16 .b8 c[20], .param .f32 d)
        .maxntid 8, 4 { { /* } */ } ret; }";

    #[test]
    fn reads_declarations() {
        let object = CodeObject::parse(SAMPLE.as_bytes()).unwrap();
        assert_eq!(
            (object.target.as_str(), object.undefined_symbols.as_slice()),
            ("sm_90a", &["vprintf".to_owned()][..])
        );
        let [kernel] = &object.kernels[..] else { panic!("{object:?}") };
        let layout: Vec<_> = kernel.args.iter().flatten().map(|arg| (arg.offset, arg.size)).collect();
        assert_eq!(layout, [(0, 1), (8, 8), (16, 20), (36, 4)]);
        assert_eq!((kernel.kernarg_segment_size, kernel.max_flat_workgroup_size), (Some(40), Some(32)));
        assert_eq!(version(SAMPLE.as_bytes()), Ok((8, 0)));
    }

    #[test]
    fn a_kernel_that_is_cut_short_is_never_reported() {
        for end in SAMPLE.find(".visible").unwrap()..SAMPLE.len() {
            assert!(!read(&SAMPLE.as_bytes()[..end]).is_ok_and(|object| !object.kernels.is_empty()), "{end}");
        }
    }

    #[test]
    fn a_zero_ends_the_text_even_in_a_comment() {
        assert!(matches!(read(SAMPLE.replace("/* }", "/* \0").as_bytes()), Err(Error::Truncated { .. })));
    }

    #[test]
    fn mutated_text_gives_an_error_or_a_layout_within_its_size() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut bytes = SAMPLE.as_bytes().to_vec();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..bytes.len());
                bytes[at] = rng.choice(*b"0129 .,;()[]{}/*\"\xff").unwrap();
            }
            for kernel in read(&bytes).map_or(Vec::new(), |object| object.kernels) {
                assert!(
                    kernel.args.unwrap().iter().all(|arg| Some(arg.offset + arg.size) <= kernel.kernarg_segment_size)
                );
            }
        }
    }
}
