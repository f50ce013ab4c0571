//! Finds the modules in a file that is to be linked.

use std::fs::File;
use std::sync::Arc;

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};
use object::read::archive::ArchiveFile;
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{LittleEndian, ReadCache, ReadRef};

use crate::support::input::{LinkInput, MAX_INPUT_SIZE, read_file};

pub(super) const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const ELF_MAGIC: &[u8] = b"\x7fELF";

/// A file, or a member of an archive, with its name for messages.
pub(crate) enum Member {
    /// Bitcode, or what may be textual IR.
    Code { name: String, bytes: Arc<[u8]>, is_archived: bool },
    /// An ELF object that has no bitcode in it.
    Native { name: String, bytes: Arc<[u8]>, is_archived: bool },
}

impl Member {
    fn new(name: String, bytes: Arc<[u8]>, is_archived: bool) -> Self {
        match embedded_bitcode(&bytes) {
            Some(bitcode) => Self::Code { name, bytes: bitcode.into(), is_archived },
            None if bytes.starts_with(ELF_MAGIC) => Self::Native { name, bytes, is_archived },
            None => Self::Code { name, bytes, is_archived },
        }
    }

    pub fn bytes(&self) -> &[u8] {
        let (Self::Code { bytes, .. } | Self::Native { bytes, .. }) = self;
        bytes
    }
}

/// rustc and clang can keep an object's bitcode in it.
fn embedded_bitcode(bytes: &[u8]) -> Option<&[u8]> {
    let file = ElfFile64::<LittleEndian>::parse(bytes).ok()?;
    let (_, section) =
        file.elf_header().sections(LittleEndian, bytes).ok()?.section_by_name(LittleEndian, b".llvmbc")?;
    section.data(LittleEndian, bytes).ok().filter(|data| data.starts_with(BITCODE_MAGIC))
}

pub(crate) fn members(input: &LinkInput) -> Result<Vec<Member>> {
    let (name, bytes) = match input {
        LinkInput::Bytes(name, bytes) => (name.clone(), bytes.clone()),
        LinkInput::File(path) => {
            let name = path.display().to_string();
            // Most of an rlib is metadata, which this way is never read.
            let file = path.is_file().then(|| File::open(path).ok()).flatten().map(ReadCache::new);
            match file.filter(|file| is_archive(file)) {
                Some(file) => return archived(&name, &file),
                None => (name, read_file(path)?.into()),
            }
        }
    };
    if is_archive(&bytes[..]) { archived(&name, &bytes[..]) } else { Ok(vec![Member::new(name, bytes, false)]) }
}

fn is_archive<'data>(data: impl ReadRef<'data>) -> bool {
    matches!(data.read_bytes_at(0, 8), Ok(b"!<arch>\n" | b"!<thin>\n"))
}

fn archived<'data>(name: &str, data: impl ReadRef<'data>) -> Result<Vec<Member>> {
    let refuse =
        |why: &dyn std::fmt::Display| Diagnostic::error(Kind::Link, format!("cannot read the archive `{name}`: {why}"));
    let archive = ArchiveFile::parse(data).map_err(|error| refuse(&error))?;
    if archive.is_thin() {
        bail!(refuse(&"it is thin").help("name its members, or make it without `T`"));
    }
    if data.len().is_ok_and(|size| size > MAX_INPUT_SIZE) {
        bail!(refuse(&format!("it is larger than the limit of {} MiB", MAX_INPUT_SIZE >> 20)));
    }
    let mut found = Vec::new();
    for member in archive.members() {
        let member = member.map_err(|error| refuse(&error))?;
        let own = String::from_utf8_lossy(member.name());
        if !own.contains(".rmeta") {
            let bytes = member.data(data).map_err(|error| refuse(&error))?;
            let is_code = bytes.starts_with(BITCODE_MAGIC) || bytes.starts_with(ELF_MAGIC);
            found.extend(is_code.then(|| Member::new(format!("{name}({own})"), bytes.into(), true)));
        }
    }
    Ok(found)
}
