//! The MessagePack metadata note of an HSA code object.

use std::io::{self, Read};

use object::LittleEndian as LE;
use object::elf::SHT_NOTE;
use object::read::elf::SectionHeader;
use rmpv::Value;
use serde_json::Value as Json;

use crate::bytes::Span;
use crate::elf::Elf;
use crate::limits::{MAX_METADATA_VALUES, check_kernel_count};
use crate::{Argument, Error, Kernel, Metadata};

pub(super) const OWNER: &[u8] = b"AMDGPU";
pub(super) const TYPE: u32 = 32;
/// Real notes nest five deep, and the decoder counts each level twice.
const MAX_DEPTH: usize = 64;
pub(super) const KERNELS: &str = "amdhsa.kernels";
/// The fields of [`Kernel`] besides its counts, and of [`Argument`], which other entries must not shadow in JSON.
const KERNEL_FIELDS: &[&str] = &[
    "name",
    "uses_dynamic_stack",
    "reqd_workgroup_size",
    "workgroup_size_hint",
    "barrier_count",
    "args",
    "descriptor",
    "occupancy",
];
const ARGUMENT_FIELDS: &[&str] = &["offset", "size", "kind", "value_kind", "name", "address_space", "align"];

/// A byte of MessagePack can become a value many times its size, so the decoder's reads are counted. It makes at
/// least one for each value.
struct Metered<'a> {
    bytes: &'a [u8],
    reads_left: &'a mut u64,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        *self.reads_left = self.reads_left.checked_sub(1).ok_or(io::ErrorKind::QuotaExceeded)?;
        self.bytes.read(buffer)
    }
}

pub(crate) struct Note<'data> {
    span: Span<'data>,
    pub root: Value,
}

/// Every metadata note. A plain link of several objects leaves one for each.
pub(crate) fn read_all<'data>(elf: &Elf<'data>) -> Result<Vec<Note<'data>>, Error> {
    let mut notes = Vec::new();
    let mut reads_left = MAX_METADATA_VALUES;
    for section in elf.sections.iter().filter(|section| section.sh_type(LE) == SHT_NOTE) {
        let malformed = |error| Error::malformed("note section", section.sh_offset(LE), error);
        let Some(mut entries) = section.notes(LE, elf.data).map_err(malformed)? else { continue };
        while let Some(entry) = entries.next().map_err(malformed)? {
            if entry.name() == OWNER && entry.n_type(LE) == TYPE {
                let offset = entry.desc().as_ptr().addr().saturating_sub(elf.data.as_ptr().addr());
                let span = Span::new("metadata note", entry.desc(), offset as u64);
                let mut reader = Metered { bytes: entry.desc(), reads_left: &mut reads_left };
                let root = rmpv::decode::read_value_with_max_depth(&mut reader, MAX_DEPTH);
                let root = root.map_err(|error| match reads_left {
                    0 => span.too_large(MAX_METADATA_VALUES, "values"),
                    _ => span.malformed(error),
                })?;
                notes.push(Note { span, root });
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
        let entries = self.root[KERNELS].as_array().map_or(&[][..], Vec::as_slice);
        check_kernel_count(entries.len(), self.span.offset)?;
        entries.iter().map(|entry| self.kernel(entry)).collect()
    }

    /// Adds the entries besides the kernels. Earlier notes win, except that all `printf` formats are kept.
    pub fn add_metadata(&self, metadata: &mut Metadata) {
        for (key, value) in entries(&self.root).filter(|(key, _)| *key != KERNELS) {
            match (metadata.get_mut(key), to_json(value)) {
                (Some(Json::Array(known)), Json::Array(more)) if key == "amdhsa.printf" => known.extend(more),
                (Some(_), _) => {}
                (None, value) => _ = metadata.insert(key.to_owned(), value),
            }
        }
    }

    fn kernel(&self, entry: &Value) -> Result<(String, Kernel), Error> {
        let name = string(&entry[".name"]).ok_or_else(|| self.span.malformed("a kernel has no `.name`"))?;
        let mut kernel = Kernel::new(&name);
        for (key, value) in entries(entry).filter(|(key, _)| !KERNEL_FIELDS.contains(key)) {
            let not_a_count = || self.span.malformed(format!("`.{key}` of `{name}` is not a whole number"));
            match kernel.count_mut(key) {
                Some(count) => *count = Some(value.as_u64().ok_or_else(not_a_count)?),
                None => _ = kernel.other.insert(key.to_owned(), to_json(value)),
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
            other: entries(entry)
                .filter(|(key, _)| !ARGUMENT_FIELDS.contains(key))
                .map(|(key, value)| (key.to_owned(), to_json(value)))
                .collect(),
            ..Argument::default()
        })
    }
}

/// A map's entries, without the dots that start their keys.
fn entries(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    map.as_map().into_iter().flatten().filter_map(|(key, value)| Some((key.as_str()?.trim_start_matches('.'), value)))
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Nil => Json::Null,
        Value::Boolean(value) => (*value).into(),
        Value::Integer(number) => number.as_u64().map_or_else(|| number.as_i64().into(), Json::from),
        Value::F32(_) | Value::F64(_) => value.as_f64().into(),
        Value::String(_) => string(value).into(),
        Value::Binary(bytes) | Value::Ext(_, bytes) => crate::elf::text(bytes).into(),
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Map(_) => entries(value).map(|(key, value)| (key, to_json(value))).collect(),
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
