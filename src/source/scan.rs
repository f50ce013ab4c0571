//! Checks and rewrites MLIR text without parsing it.

use std::ops::Range;

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use crate::source::Source;
use crate::support::input::MAX_INPUT_SIZE;

/// The most brackets of any kind that may be open at once. MLIR's parser recurses at each.
pub const MAX_NESTING: usize = 1000;

impl Source {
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

    /// Whether parsing may define names that outlast the program in its context, as resources and named structs do.
    pub(crate) fn may_define_names(&self) -> bool {
        let text = self.text().and_then(|text| str::from_utf8(text).ok());
        text.is_none_or(|text| text.contains("resource") || text.contains("struct"))
    }

    /// What looks like the first attribute such as `#rocdl.target<…>` near the start, unless it links files.
    /// One with another attribute inside is passed over too, since parsing that could define a name.
    pub(crate) fn first_target_attribute(&self) -> Option<&str> {
        const NEAR: usize = 1 << 16;
        let text = self.text()?;
        let text = text[..text.len().min(NEAR)].utf8_chunks().next()?.valid();
        let middle = text.find(".target<")?;
        let start = text[..middle].rfind('#')?;
        let end = middle + text[middle..].find('>')?;
        Some(&text[start..=end]).filter(|attribute| !attribute.contains("link") && attribute.matches('<').count() == 1)
    }

    /// A copy in which each range is replaced by what `fill` gives for it, padded so that nothing else moves.
    fn overwritten(&self, ranges: Vec<Range<usize>>, fill: impl Fn(&[u8]) -> Vec<u8>) -> Option<Self> {
        let mut copy = (!ranges.is_empty()).then(|| self.clone())?;
        for range in ranges {
            let mut filling = fill(&self.bytes[range.clone()]).into_iter();
            for byte in std::sync::Arc::make_mut(&mut copy.bytes)[range].iter_mut().filter(|byte| **byte != b'\n') {
                *byte = filling.next().unwrap_or(b' ');
            }
        }
        Some(copy)
    }

    /// The extent of each `word` in the code, through the first `close` at the depth where it started.
    fn spans(&self, within: Range<usize>, word: &[u8], (open, close): (u8, u8)) -> Vec<Range<usize>> {
        let text = self.text().and_then(|text| text.get(within.clone())).unwrap_or_default();
        let mut spans = Vec::new();
        let mut start = None;
        let mut depth = 0;
        for (offset, byte) in code(text) {
            let follows_name =
                offset > 0 && (text[offset - 1].is_ascii_alphanumeric() || b"_.$@%^#!".contains(&text[offset - 1]));
            if start.is_none() && text[offset..].starts_with(word) && !follows_name {
                start = Some(offset);
            } else if let Some(first) = start {
                depth += i32::from(byte == open) - i32::from(byte == close);
                if byte == close && depth <= 0 {
                    spans.push(within.start + first..within.start + offset + 1);
                    start = None;
                    depth = 0;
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
    use gpu_opt_passes::Location;

    use super::*;

    fn source(text: &str) -> Source {
        Source::new("in.mlir", text)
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
            String::from_utf8(blanked.bytes.to_vec()).unwrap(),
            format!("#l = loc(\"a\":1:1)\nmemref.alloc() {} x", " ".repeat(19))
        );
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
