//! An input as people save it, brought to what MLIR's parser takes.

mod scan;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use gpu_opt_passes::{Cause, Diagnostic, Error, Kind, Location, Result};

pub use self::scan::MAX_NESTING;
use crate::support::input::{read_file, read_limited, unreadable};

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";
const SPLIT_MARKER: &[u8] = b"// -----";

/// MLIR text or bytecode, with the name that messages call it by.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    /// Shared, since it may hold a model's weights.
    bytes: Arc<Vec<u8>>,
    /// Where it starts in its file, if it is a later part of one.
    pub(crate) part_start: Option<Location>,
}

impl Source {
    /// Takes bytecode, or text in UTF-8 or in the encoding that its byte-order mark names.
    pub fn new(name: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self {
        let mut bytes = contents.into();
        if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(&bytes) {
            bytes = encoding.decode(&bytes).0.into_owned().into_bytes();
        }
        Self { name: name.into(), bytes: bytes.into(), part_start: None }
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

    /// `error` is why it could not be read. If it is another MLIR's bytecode, that is the cause to name.
    pub(crate) fn blame_its_writer(&self, error: Error) -> Error {
        // A version of one byte comes first, and then the writer's name up to a zero.
        let header = self.bytes.strip_prefix(BYTECODE_MAGIC).and_then(|rest| rest.get(1..));
        let writer = header.and_then(|rest| std::ffi::CStr::from_bytes_until_nul(rest).ok()?.to_str().ok());
        let Some(writer) = writer.filter(|name| !name.starts_with("MLIR22.") && !name.is_empty()) else { return error };
        let message = format!("`{}` is bytecode from {writer}, which MLIR 22 cannot read", self.name);
        let cause = error.diagnostics().first().map(|first| first.message.clone());
        let help = "have the program that wrote it print text, as `str(module)` does, since text changes less";
        Diagnostic::error(Kind::Input, message).notes(cause).help(help).into()
    }

    /// `error` is why it could not be read. If that is a dialect of some front end's, this adds the tool that converts it.
    pub(crate) fn name_a_converter(&self, error: Error) -> Error {
        error.map(|diagnostic| {
            let line = diagnostic
                .location
                .as_ref()
                .filter(|_| diagnostic.has_cause(Cause::UnknownDialect))
                .and_then(|at| self.line(at));
            match line.and_then(|line| gpu_opt_tensors::converter_for(&String::from_utf8_lossy(line))) {
                Some(advice) => {
                    let message = "this is in a front end's own dialect, which gpu-opt does not read";
                    Diagnostic::error(Kind::Input, message).at(diagnostic.location).help(advice)
                }
                None => diagnostic,
            }
        })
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
            Self { name: self.name.clone(), bytes: bytes.into(), part_start: (part > 0).then_some(at) }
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "// größe 核\nmodule {}";
        let marked = format!("\u{feff}{text}");
        let utf16 = |unit: fn(u16) -> [u8; 2]| Vec::from_iter(marked.encode_utf16().flat_map(unit));
        for bytes in [text.into(), marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(Source::new("", bytes).bytes(), text.as_bytes());
        }
    }

    #[test]
    fn parts_keep_their_line_numbers() {
        let parts: Vec<_> =
            Source::new("", "a\r\n// -----\r\nb\n// ------\nc").split().map(|part| part.bytes().to_vec()).collect();
        assert_eq!(parts, [&b"a\r\n"[..], b"\n        \r\nb\n// ------\nc"]);
    }
}
