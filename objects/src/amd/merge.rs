//! Prepares relocatable objects to be linked into one code object with one metadata note.

use object::LittleEndian as LE;
use object::elf::SHT_NOTE;
use object::read::elf::{FileHeader, SectionHeader};
use rmpv::Value;

use super::note::{self, KERNELS, OWNER, TYPE};
use crate::Error;
use crate::elf::Elf;

/// Within a section header: the offset of the contents, which the size follows.
const SH_OFFSET: usize = 24;

/// Moves the kernels of every object's metadata note into the first object's, and empties the other notes.
///
/// A linker concatenates notes, and ROCm's runtime reads only one. Each object must have exactly one note section.
pub fn merge_metadata(objects: &mut [Vec<u8>]) -> Result<(), Error> {
    let mut merged = None;
    let mut kernels = Vec::new();
    let mut headers = Vec::new();
    for object in objects.iter() {
        let elf = Elf::parse(object)?;
        let sections: Vec<_> =
            elf.sections.enumerate().filter(|(_, section)| section.sh_type(LE) == SHT_NOTE).collect();
        let ([(index, _)], [note]) = (&sections[..], &note::read_all(&elf)?[..]) else {
            return Err(Error::malformed(
                "section header table",
                elf.header.e_shoff(LE),
                "there is not exactly one metadata note",
            ));
        };
        headers.push(elf.header.e_shoff(LE) as usize + index.0 * usize::from(elf.header.e_shentsize(LE)));
        kernels.extend(note.root[KERNELS].as_array().into_iter().flatten().cloned());
        merged = merged.or_else(|| note.root.as_map().cloned());
    }
    let mut merged = merged.unwrap_or_default();
    merged.retain(|(key, _)| key.as_str() != Some(KERNELS));
    merged.insert(0, (KERNELS.into(), Value::Array(kernels)));
    let mut contents = Vec::new();
    rmpv::encode::write_value(&mut contents, &Value::Map(merged))
        .map_err(|error| Error::malformed("metadata note", 0, error))?;

    let words = [OWNER.len() as u32 + 1, contents.len() as u32, TYPE].map(u32::to_le_bytes);
    let mut entry = [words.as_flattened(), OWNER, &[0, 0], &contents].concat();
    entry.resize(entry.len().next_multiple_of(4), 0);
    for (object, header) in objects.iter_mut().zip(headers) {
        let entry = std::mem::take(&mut entry);
        object.resize(object.len().next_multiple_of(8), 0);
        let extent = [object.len() as u64, entry.len() as u64].map(u64::to_le_bytes);
        object[header + SH_OFFSET..][..16].copy_from_slice(extent.as_flattened());
        object.extend(entry);
    }
    Ok(())
}
