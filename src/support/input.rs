//! Files that are read, and the limit on their size. Knows nothing of what is in them.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpu_opt_passes::{Diagnostic, Kind, Result};

/// The most bytes in an input or a linked file.
pub const MAX_INPUT_SIZE: u64 = 4 << 30;

/// Bitcode to link in: a file, or bytes with a name for messages.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum LinkInput {
    File(PathBuf),
    Bytes(String, Arc<[u8]>),
}

impl fmt::Debug for LinkInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.fmt(f),
            Self::Bytes(name, _) => name.fmt(f),
        }
    }
}

impl LinkInput {
    pub fn path(&self) -> Option<PathBuf> {
        if let Self::File(path) = self { Some(path.clone()) } else { None }
    }
}

/// Reads all of `reader`, which is expected to give `size` bytes, up to [`MAX_INPUT_SIZE`].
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

pub(crate) fn unreadable(name: &str, error: &std::io::Error) -> gpu_opt_passes::Error {
    Diagnostic::error(Kind::Io, format!("cannot read `{name}`: {error}")).into()
}
