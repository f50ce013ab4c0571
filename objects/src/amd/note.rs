//! The MessagePack metadata note of an HSA code object.

use object::LittleEndian as LE;
use object::elf::SHT_NOTE;
use object::read::elf::SectionHeader;
use rmpv::Value;

use crate::bytes::Span;
use crate::elf::Elf;
use crate::{Argument, Error, Kernel};

pub(super) const OWNER: &[u8] = b"AMDGPU";
pub(super) const TYPE: u32 = 32;
/// Real notes nest five deep, and the decoder counts each level twice.
const MAX_DEPTH: usize = 64;

pub(crate) struct Note<'data> {
    span: Span<'data>,
    pub root: Value,
}

/// Every metadata note. A plain link of several objects leaves one for each.
pub(crate) fn read_all<'data>(elf: &Elf<'data>) -> Result<Vec<Note<'data>>, Error> {
    let mut notes = Vec::new();
    for section in elf.sections.iter().filter(|section| section.sh_type(LE) == SHT_NOTE) {
        let malformed = |error| Error::malformed("note section", section.sh_offset(LE), error);
        let Some(mut entries) = section.notes(LE, elf.data).map_err(malformed)? else { continue };
        while let Some(entry) = entries.next().map_err(malformed)? {
            if entry.name() == OWNER && entry.n_type(LE) == TYPE {
                let offset = entry.desc().as_ptr().addr().saturating_sub(elf.data.as_ptr().addr());
                let span = Span::new("metadata note", entry.desc(), offset as u64);
                let root = rmpv::decode::read_value_with_max_depth(&mut entry.desc(), MAX_DEPTH);
                notes.push(Note { span, root: root.map_err(|error| span.malformed(error))? });
            }
        }
    }
    Ok(notes)
}

impl Note<'_> {
    /// The kernels that the note describes, each with the name of its descriptor's symbol.
    pub fn kernels(&self) -> Result<Vec<(String, Kernel)>, Error> {
        if !self.root.is_map() {
            return Err(self.span.malformed("it is not a map"));
        }
        let entries = self.root["amdhsa.kernels"].as_array().map_or(&[][..], Vec::as_slice);
        entries.iter().map(|entry| self.kernel(entry)).collect()
    }

    fn kernel(&self, entry: &Value) -> Result<(String, Kernel), Error> {
        let name = string(&entry[".name"]).ok_or_else(|| self.span.malformed("a kernel has no `.name`"))?;
        let mut kernel = Kernel::new(&name);
        for (key, value) in entry.as_map().into_iter().flatten() {
            if let Some(count) = key.as_str().and_then(|key| kernel.count_mut(key.strip_prefix('.')?)) {
                *count = value.as_u64();
            }
        }
        kernel.uses_dynamic_stack = entry[".uses_dynamic_stack"].as_bool();
        kernel.reqd_workgroup_size = triple(&entry[".reqd_workgroup_size"]);
        kernel.workgroup_size_hint = triple(&entry[".workgroup_size_hint"]);
        kernel.args = match entry[".args"].as_array() {
            Some(args) => Some(args.iter().map(|arg| self.argument(&name, arg)).collect::<Result<_, _>>()?),
            None => (kernel.kernarg_segment_size == Some(0)).then(Vec::new),
        };
        Ok((string(&entry[".symbol"]).unwrap_or_else(|| format!("{name}.kd")), kernel))
    }

    fn argument(&self, kernel: &str, entry: &Value) -> Result<Argument, Error> {
        let missing = |key: &str| self.span.malformed(format!("an argument of `{kernel}` has no `{key}`"));
        Ok(Argument {
            offset: entry[".offset"].as_u64().ok_or_else(|| missing(".offset"))?,
            size: entry[".size"].as_u64().ok_or_else(|| missing(".size"))?,
            kind: string(&entry[".value_kind"]).ok_or_else(|| missing(".value_kind"))?,
            name: string(&entry[".name"]),
            address_space: string(&entry[".address_space"]),
        })
    }
}

fn string(value: &Value) -> Option<String> {
    let Value::String(text) = value else { return None };
    Some(crate::elf::text(text.as_bytes()))
}

fn triple(value: &Value) -> Option<[u32; 3]> {
    let items = value.as_array()?.iter().map(|item| u32::try_from(item.as_u64()?).ok());
    items.collect::<Option<Vec<_>>>()?.try_into().ok()
}
