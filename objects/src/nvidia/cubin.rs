//! Reads a cubin. NVIDIA does not document the format; tests hold this reader against `cuobjdump`.

use std::collections::{BTreeMap, HashMap};

use object::LittleEndian as LE;
use object::elf::{STB_LOCAL, STT_FUNC};
use object::read::elf::{FileHeader, SectionHeader, Sym};

use super::{Chip, Variant};
use crate::bytes::Span;
use crate::elf::{Elf, Table, text};
use crate::kernel::thread_count;
use crate::limits::check_kernel_count;
use crate::{Argument, CodeObject, Error, Format, Kernel};

/// In a symbol's `st_other`: the function is a kernel.
const ENTRY: u8 = 0x10;
/// From sm_90, a kernel's shared section starts with this much for the system.
const RESERVED_SHARED: u64 = 1024;

// Attributes in `.nv.info` and `.nv.info.KERNEL`.
const MAX_THREADS: u8 = 0x05;
const REQUIRED_THREADS: u8 = 0x10;
const MIN_STACK_SIZE: u8 = 0x12;
const PARAMETER: u8 = 0x17;
const PARAMETER_BYTES: u8 = 0x19;
const REGISTERS: u8 = 0x2f;
const WIDE_PARAMETER: u8 = 0x45;
const BARRIERS: u8 = 0x4c;
/// In `.nv.compat`: the code is for this chip alone.
const EXACT_CHIP: u8 = 0x09;

struct Record<'data> {
    attribute: u8,
    /// The value of a record without a payload.
    value: u16,
    payload: Span<'data>,
}

fn records(section: Span<'_>) -> Result<Vec<Record<'_>>, Error> {
    let mut records = Vec::new();
    let mut at = 0;
    while at < section.len() {
        let head = section.part("attribute record", at, 4)?;
        let value = head.u16(2)?;
        let size = if head.u8(0)? == 4 { value.into() } else { 0 };
        records.push(Record {
            attribute: head.u8(1)?,
            value,
            payload: section.part("attribute's payload", at + 4, size)?,
        });
        at += 4 + size;
    }
    Ok(records)
}

fn section_records<'data>(elf: &Elf<'data>, name: &str) -> Result<Vec<Record<'data>>, Error> {
    elf.section(name).map_or(Ok(Vec::new()), |section| records(elf.contents("attribute section", section)?))
}

pub(crate) fn chip(elf: &Elf<'_>) -> Result<Chip, Error> {
    let flags = elf.header.e_flags(LE);
    let (sm, flagged) = match elf.header.e_ident().abi_version {
        ..=7 => (flags & 0xff, flags & 0x800 != 0),
        _ => (flags >> 8 & 0xff, flags & 0x8 != 0),
    };
    let compat = section_records(elf, ".nv.compat")?;
    let exact = flagged || compat.iter().any(|record| record.attribute == EXACT_CHIP && record.value & 0xff != 0);
    Ok(Chip::new(sm, if exact { Variant::Exact } else { Variant::Portable }))
}

/// The major number of the toolkit that made it.
pub(crate) fn major_release(elf: &Elf<'_>) -> Option<u32> {
    /// After the note's header, its owner's name, its own version and the PTX's chip.
    const RELEASE: usize = 28;
    let tenths = match elf.section(".note.nv.cuinfo") {
        _ if elf.header.e_ident().abi_version <= 7 => elf.header.e_version(LE),
        Some(note) => elf.contents("note", note).ok()?.u16(RELEASE).ok()?.into(),
        // CUDA 12 has this format for its newest chips, without that note.
        None => 120,
    };
    Some(tenths / 10)
}

pub(crate) fn read(elf: &Elf<'_>) -> Result<CodeObject, Error> {
    let chip = chip(elf)?;
    let mut object = CodeObject::new(chip.to_string(), Format::Cubin);
    let mut kernels = BTreeMap::new();
    for (index, symbol) in elf.symbols(Table::Static)?.iter().enumerate() {
        if symbol.entry.is_undefined(LE) {
            // The driver supplies the names that start with `.nv.` or `__U`.
            let internal = symbol.name.starts_with(b".nv.") || symbol.name.starts_with(b"__U");
            if symbol.entry.st_bind() != STB_LOCAL && !internal {
                object.undefined_symbols.push(text(symbol.name));
            }
        } else if symbol.entry.st_type() == STT_FUNC && symbol.entry.st_other() & ENTRY != 0 {
            kernels.insert(index as u32, Kernel::new(text(symbol.name)));
            check_kernel_count(kernels.len(), 0)?;
        }
    }
    for record in section_records(elf, ".nv.info")? {
        if matches!(record.attribute, REGISTERS | MIN_STACK_SIZE)
            && let Some(kernel) = kernels.get_mut(&record.payload.u32(0)?)
        {
            let value = record.payload.u32(4)?;
            if record.attribute == REGISTERS {
                kernel.register_count = Some(value.into());
            } else {
                kernel.uses_dynamic_stack = Some(value == u32::MAX);
                kernel.stack_size = (value != u32::MAX).then_some(value.into());
            }
        }
    }
    let mut sections: HashMap<_, _> = elf.sections.iter().map(|section| (elf.name(section), section)).collect();
    for mut kernel in kernels.into_values() {
        let mut section = |prefix: &str| sections.remove(format!("{prefix}{}", kernel.name).as_bytes());
        let shared = section(".nv.shared.").map_or(0, |s| s.sh_size(LE));
        let info = section(".nv.info.");
        let reserved =
            if chip.counts_reserved_shared_memory() && shared >= RESERVED_SHARED { RESERVED_SHARED } else { 0 };
        kernel.shared_memory_size = Some(shared - reserved);
        kernel.reserved_shared_memory_size = (reserved != 0).then_some(reserved);
        if let Some(info) = info {
            read_kernel_records(&mut kernel, elf.contents("attribute section", info)?)?;
        }
        object.kernels.push(kernel);
    }
    Ok(object)
}

fn read_kernel_records(kernel: &mut Kernel, section: Span<'_>) -> Result<(), Error> {
    let mut parameters = BTreeMap::new();
    kernel.kernarg_segment_size = Some(0);
    for Record { attribute, value, payload } in records(section)? {
        let triple = || Ok::<_, Error>([payload.u32(0)?, payload.u32(4)?, payload.u32(8)?]);
        match attribute {
            PARAMETER | WIDE_PARAMETER => {
                let word = payload.u32(8)?;
                let size = if attribute == PARAMETER { word >> 18 } else { word & 0xffff };
                parameters.insert(payload.u16(4)?, Argument::by_value(payload.u16(6)?.into(), size.into()));
            }
            PARAMETER_BYTES => kernel.kernarg_segment_size = Some(value.into()),
            BARRIERS => kernel.barrier_count = Some((value & 0xff).into()),
            MAX_THREADS => kernel.max_flat_workgroup_size = Some(thread_count(triple()?)),
            REQUIRED_THREADS => kernel.reqd_workgroup_size = Some(triple()?),
            _ => {}
        }
    }
    kernel.args = Some(parameters.into_values().collect());
    Ok(())
}
