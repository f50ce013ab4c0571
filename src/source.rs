//! An input as people save it, brought to what MLIR's parser takes.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use gpu_opt_passes::bail;

use crate::{Diagnostic, Kind, Location, Result};

/// The most bytes in an input or a linked file.
pub const MAX_INPUT_SIZE: u64 = 1 << 30;
/// The most brackets of any kind that may be open at once. MLIR's parser recurses at each.
pub const MAX_NESTING: usize = 1000;

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";
const SPLIT_MARKER: &[u8] = b"// -----";

/// MLIR text or bytecode, with the name that messages call it by.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    bytes: Vec<u8>,
    /// Where it starts in its file, if it is a later part of one.
    pub(crate) part_start: Option<Location>,
}

/// Reads a file, or whatever `reader` gives, up to [`MAX_INPUT_SIZE`].
pub(crate) fn read_limited(reader: impl Read, size: u64) -> std::io::Result<Vec<u8>> {
    let too_large = || std::io::Error::other(format!("it is larger than the limit of {} MiB", MAX_INPUT_SIZE >> 20));
    if size > MAX_INPUT_SIZE {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    reader.take(MAX_INPUT_SIZE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_INPUT_SIZE { Err(too_large()) } else { Ok(bytes) }
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>> {
    let read = std::fs::File::open(path).and_then(|file| read_limited(&file, file.metadata()?.len()));
    read.map_err(|error| unreadable(&path.to_string_lossy(), &error))
}

fn unreadable(name: &str, error: &std::io::Error) -> crate::Error {
    Diagnostic::error(Kind::Io, format!("cannot read `{name}`: {error}")).into()
}

impl Source {
    /// Takes text in UTF-8 or UTF-16, with or without a byte-order mark, or bytecode.
    pub fn new(name: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self {
        let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
            String::from_utf16_lossy(&bytes.as_chunks().0.iter().map(|pair| unit(*pair)).collect::<Vec<_>>())
                .into_bytes()
        };
        let contents = contents.into();
        let bytes = match &contents[..] {
            [0xef, 0xbb, 0xbf, rest @ ..] => rest.to_vec(),
            [0xff, 0xfe, rest @ ..] | rest @ [1..=0x7f, 0, 1..=0x7f, 0, ..] => utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] | rest @ [0, 1..=0x7f, 0, 1..=0x7f, ..] => utf16(rest, u16::from_be_bytes),
            _ => contents,
        };
        Self { name: name.into(), bytes, part_start: None }
    }

    /// A copy of a module that was built with melior, in any context. Messages use its operations' own locations.
    pub fn from_module(module: &melior::ir::Module<'_>) -> Self {
        Self::new("<module>", gpu_opt_passes::mlir::bytecode_of(module))
    }

    /// Reads the file at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::new(path.as_ref().to_string_lossy(), read_file(path.as_ref())?))
    }

    /// Reads all of `reader`.
    pub fn read_from(name: &str, reader: impl Read) -> Result<Self> {
        Ok(Self::new(name, read_limited(reader, 0).map_err(|error| unreadable(name, &error))?))
    }

    /// The name that messages call it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its contents, with text in UTF-8.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn text(&self) -> Option<&[u8]> {
        Some(&self.bytes[..]).filter(|bytes| !bytes.starts_with(BYTECODE_MAGIC))
    }

    /// The line of `location` without its ending, if the location is in this source.
    pub(crate) fn line(&self, location: &Location) -> Option<&[u8]> {
        let mut lines = self.text().filter(|_| location.file == self.name)?.split(|&byte| byte == b'\n');
        lines.nth(location.line.checked_sub(1)? as usize).map(<[u8]>::trim_ascii_end)
    }

    /// The parts between `// -----` marks. Each keeps its positions. A longer row of dashes is no mark.
    pub fn split(&self) -> impl Iterator<Item = Self> + '_ {
        let text = self.text().unwrap_or_default();
        let is_mark = |&at: &usize| text[at..].strip_prefix(SPLIT_MARKER).is_some_and(|rest| !rest.starts_with(b"-"));
        let marks: Vec<_> = (0..text.len()).filter(is_mark).chain([self.bytes.len()]).collect();
        (0..marks.len()).map(move |part| {
            let start = part.checked_sub(1).map_or(0, |before| marks[before] + SPLIT_MARKER.len());
            let at = self.location(start);
            let padding = [vec![b'\n'; at.line as usize - 1], vec![b' '; at.column as usize - 1]].concat();
            let bytes = [&padding, &self.bytes[start..marks[part]]].concat();
            Self { name: self.name.clone(), bytes, part_start: (part > 0).then_some(at) }
        })
    }

    fn location(&self, offset: usize) -> Location {
        let before = &self.bytes[..offset];
        let line_start = before.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        Location::new(
            &self.name,
            before.iter().filter(|&&byte| byte == b'\n').count() as u32 + 1,
            (offset - line_start) as u32 + 1,
        )
    }

    /// Refuses what the parser would take too long over, overflow its stack on, or describe badly.
    pub(crate) fn check(&self) -> Result<()> {
        let refuse = |offset, message: String| Diagnostic::error(Kind::Input, message).at(self.location(offset));
        if self.bytes.len() as u64 > MAX_INPUT_SIZE {
            bail!(refuse(0, format!("the input is larger than the limit of {} MiB", MAX_INPUT_SIZE >> 20)));
        }
        let foreign: [(&[u8], _); 4] = [
            (b"\x7fELF", "an ELF object"),
            (b"BC\xc0\xde", "LLVM bitcode"),
            (b"P\xedU\xba", "a fatbin"),
            (b"\x1f\x8b", "a gzip file"),
        ];
        if let Some((_, what)) = foreign.iter().find(|(magic, _)| self.bytes.starts_with(magic)) {
            bail!(Diagnostic::error(Kind::Input, format!("`{}` is {what}, not MLIR", self.name)));
        }
        let mut open = Vec::new();
        for (offset, byte) in code(self.text().unwrap_or_default()) {
            match byte {
                // `<=` and `->` are not brackets.
                b'<' if self.bytes.get(offset + 1) == Some(&b'=') => {}
                b'(' | b'[' | b'{' | b'<' => open.push(byte),
                b')' | b']' | b'}' => while open.pop() == Some(b'<') {},
                b'>' if offset > 0 && self.bytes[offset - 1] != b'-' => _ = open.pop_if(|last| *last == b'<'),
                _ => {}
            }
            if open.len() > MAX_NESTING {
                bail!(refuse(offset, format!("this is nested more than {MAX_NESTING} deep, which is the limit")));
            }
        }
        Ok(())
    }

    /// A copy in which each range is replaced by what `fill` gives for it, padded so that nothing else moves.
    fn overwritten(&self, ranges: Vec<Range<usize>>, fill: impl Fn(&[u8]) -> Vec<u8>) -> Option<Self> {
        let mut copy = (!ranges.is_empty()).then(|| self.clone())?;
        for range in ranges {
            let mut filling = fill(&self.bytes[range.clone()]).into_iter();
            copy.bytes[range]
                .iter_mut()
                .filter(|byte| **byte != b'\n')
                .for_each(|byte| *byte = filling.next().unwrap_or(b' '));
        }
        Some(copy)
    }

    /// The extent of each `word` in the code, through the first `close` at the depth where it started.
    fn spans(&self, within: Range<usize>, word: &[u8], (open, close): (u8, u8)) -> Vec<Range<usize>> {
        let text = self.text().and_then(|text| text.get(within.clone())).unwrap_or_default();
        let (mut spans, mut start, mut depth) = (Vec::new(), None, 0);
        for (offset, byte) in code(text) {
            let follows_name =
                offset > 0 && (text[offset - 1].is_ascii_alphanumeric() || b"_.$@%^#!".contains(&text[offset - 1]));
            if start.is_none() && text[offset..].starts_with(word) && !follows_name {
                start = Some(offset);
            } else if let Some(first) = start {
                depth += i32::from(byte == open) - i32::from(byte == close);
                if byte == close && depth <= 0 {
                    spans.push(within.start + first..within.start + offset + 1);
                    (start, depth) = (None, 0);
                }
            }
        }
        spans
    }

    /// A copy without the `loc(…)` after operations, so that the parser gives each its position in this file.
    pub(crate) fn without_locations(&self) -> Option<Self> {
        let mut spans = self.spans(0..self.bytes.len(), b"loc(", (b'(', b')'));
        // After these a location is an attribute's value.
        spans.retain(|span| {
            !self.bytes[..span.start].trim_ascii_end().last().is_some_and(|byte| b"=[,<".contains(byte))
        });
        self.overwritten(spans, |_| Vec::new())
    }

    /// A copy in which each `dense_resource<name> : type` in a `link` list is the string `"dense_resource<name>"`.
    /// MLIR's parser refuses anything but strings there for some targets.
    pub(crate) fn with_link_resources_as_strings(&self) -> Option<Self> {
        let lists = self.spans(0..self.bytes.len(), b"link", (b'[', b']'));
        let resources = lists.into_iter().flat_map(|list| self.spans(list, b"dense_resource<", (b'<', b'>')));
        let through_type = |span: Range<usize>| {
            Some(span.start..span.end + 1 + self.bytes[span.end..].iter().position(|&byte| byte == b'>')?)
        };
        let name = |entry: &[u8]| entry.split_inclusive(|&byte| byte == b'>').next().unwrap_or_default().to_vec();
        self.overwritten(resources.filter_map(through_type).collect(), |entry| {
            [&b"\""[..], &name(entry), b"\""].concat()
        })
    }
}

/// The bytes of `text` that are outside comments and strings, with their offsets.
fn code(text: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            match *text.get(at..)? {
                [b'/', b'/', ref rest @ ..] => at += 2 + rest.iter().position(|byte| matches!(byte, b'\n' | b'\r'))?,
                [b'"', ref rest @ ..] => {
                    let mut escaped = false;
                    let ends = |&byte: &u8| {
                        let ends = !escaped && matches!(byte, b'"' | b'\n');
                        escaped = !escaped && byte == b'\\';
                        ends
                    };
                    at += 2 + rest.iter().position(ends)?;
                }
                [byte, ..] => {
                    at += 1;
                    return Some((at - 1, byte));
                }
                [] => return None,
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(text: &str) -> Source {
        Source::new("in.mlir", text)
    }

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "// größe 核\nmodule {}";
        let units = |unit: fn(u16) -> [u8; 2], mark: &str| {
            mark.encode_utf16().chain(text.encode_utf16()).flat_map(unit).collect::<Vec<_>>()
        };
        for mark in ["", "\u{feff}"] {
            for bytes in
                [format!("{mark}{text}").into_bytes(), units(u16::to_le_bytes, mark), units(u16::to_be_bytes, mark)]
            {
                assert_eq!(Source::new("", bytes).bytes, text.as_bytes());
            }
        }
    }

    #[test]
    fn only_real_brackets_count_as_nesting() {
        let harmless =
            ["\"[\\\"[\" ", "// [\n", "(d0) -> (d0) ", "affine_set<(d0) : (d0 <= 0, d0 >= 0)> ", "memref<4xf32> "];
        assert!(harmless.iter().all(|piece| source(&piece.repeat(2 * MAX_NESTING)).check().is_ok()));
        assert!(source(&"[".repeat(MAX_NESTING)).check().is_ok());
        let error = source(&format!("\n{}", "tuple<".repeat(MAX_NESTING + 1))).check().unwrap_err();
        assert_eq!(error.diagnostics()[0].location, Some(Location::new("in.mlir", 2, 6 * (MAX_NESTING as u32 + 1))));
    }

    #[test]
    fn locations_are_blanked_but_attributes_and_allocs_are_not() {
        let blanked =
            source("#l = loc(\"a\":1:1)\nmemref.alloc() loc(fused[#l, \")\"]) x").without_locations().unwrap();
        assert_eq!(
            String::from_utf8(blanked.bytes).unwrap(),
            format!("#l = loc(\"a\":1:1)\nmemref.alloc() {} x", " ".repeat(19))
        );
    }

    #[test]
    fn parts_keep_their_line_numbers() {
        let parts: Vec<_> = source("a\r\n// -----\r\nb\n// ------\nc").split().map(|part| part.bytes).collect();
        assert_eq!(parts, [&b"a\r\n"[..], b"\n        \r\nb\n// ------\nc"]);
    }

    #[test]
    fn rewriting_any_text_keeps_its_length_and_lines() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = [
            "loc(",
            "link",
            "dense_resource<",
            "(",
            ")",
            "[",
            "]",
            "<",
            ">",
            "\"",
            "\\",
            "//",
            "\n",
            " ",
            "=",
            "-",
            "a",
        ];
        for _ in 0..20_000 {
            let input = source(&(0..rng.usize(..14)).map(|_| rng.choice(pieces).unwrap()).collect::<String>());
            assert!(input.check().is_ok());
            for output in [input.without_locations(), input.with_link_resources_as_strings()].into_iter().flatten() {
                assert!(
                    input.bytes.iter().map(|&byte| byte == b'\n').eq(output.bytes.iter().map(|&byte| byte == b'\n'))
                );
            }
        }
    }
}
