//! Places a code object's segments in memory and relocates them, as ROCm's loader does.

use std::collections::HashMap;
use std::sync::Arc;

use object::elf::{PF_W, PF_X};
use object::read::elf::ElfFile64;
use object::{
    LittleEndian, Object, ObjectKind, ObjectSegment, ObjectSymbol, ObjectSymbolTable, Relocation, RelocationFlags,
    RelocationTarget, SegmentFlags,
};

use super::refusal::refusal;
use crate::limits::MAX_VARIABLES_SIZE;
use crate::memory::{Memory, Origin, Storage};
use crate::{Buffer, Fault, Report, Result};

pub(super) type Elf<'data> = ElfFile64<'data, LittleEndian>;

const PAGE: usize = 4096;

// The dynamic relocations that the loader applies.
const ABS32_LO: u32 = 1;
const ABS32_HI: u32 = 2;
const ABS64: u32 = 3;
const ABS32: u32 = 6;
const RELATIVE64: u32 = 13;

pub(super) struct Image {
    /// Where the object's address 0 is.
    pub base: u64,
    /// The executable segment, and its address in the object.
    pub code: Vec<u8>,
    pub code_start: u64,
    /// Each kernel descriptor's address in the object, by the kernel's name.
    pub descriptors: HashMap<String, u64>,
    segments: Vec<Buffer>,
    /// Host memory that is never used, for its addresses. Code sign-extends its own address from 48 bits, so it cannot
    /// be with the device's other memory.
    _addresses: Storage,
}

impl Image {
    pub fn load(elf: &Elf<'_>, memory: &Arc<Memory>) -> Result<Self> {
        if elf.kind() == ObjectKind::Relocatable {
            return Err(refusal("this code object is not linked; link it with `ld.lld -shared`"));
        }
        let size = elf.segments().map(|segment| segment.address().saturating_add(segment.size())).max().unwrap_or(0);
        if size > MAX_VARIABLES_SIZE {
            return Err(refusal(format!("the simulator takes a code object of at most {MAX_VARIABLES_SIZE} bytes")));
        }
        let no_room = || Report::new(Fault::Host, "there is no room for the code object");
        let addresses = Storage::new(size as usize, PAGE, PAGE).ok_or_else(no_room)?;
        let descriptors = elf.symbols().chain(elf.dynamic_symbols()).filter_map(|symbol| {
            Some((String::from_utf8_lossy(symbol.name_bytes().ok()?.strip_suffix(b".kd")?).into(), symbol.address()))
        });
        let mut image = Self {
            base: addresses.host_address(),
            code: Vec::new(),
            code_start: 0,
            descriptors: descriptors.collect(),
            segments: Vec::new(),
            _addresses: addresses,
        };
        let mut end = 0;
        for segment in elf.segments() {
            let start = segment.address();
            let size = segment.size();
            let bytes = segment.data().ok().filter(|bytes| bytes.len() as u64 <= size && start >= end);
            let bytes = bytes.ok_or_else(|| refusal("the code object's segments overlap, or are cut short"))?;
            let has = |flag| matches!(segment.flags(), SegmentFlags::Elf { p_flags } if p_flags & flag != 0);
            if has(PF_X) {
                image.code = bytes.into();
                image.code_start = start;
            }
            let origin = if has(PF_W) { Origin::Variable(".data".into()) } else { Origin::Constant(".rodata".into()) };
            let storage = Storage::new(size as usize, 8, 0).ok_or_else(no_room)?;
            storage.write(0, bytes);
            image.segments.push(memory.adopt(image.base + start, size, origin, storage)?);
            end = start + size;
        }
        for (address, relocation) in elf.dynamic_relocations().into_iter().flatten() {
            image.relocate(elf, address, &relocation)?;
        }
        Ok(image)
    }

    fn relocate(&self, elf: &Elf<'_>, address: u64, relocation: &Relocation) -> Result<()> {
        let mut target = self.base.wrapping_add_signed(relocation.addend());
        if let RelocationTarget::Symbol(index) = relocation.target() {
            let symbol = elf.dynamic_symbol_table().and_then(|table| table.symbol_by_index(index).ok());
            let symbol = symbol.ok_or_else(|| refusal("a relocation names no symbol"))?;
            if symbol.is_undefined() {
                return Err(refusal(format!("the code object does not define `{}`", symbol.name().unwrap_or("?"))));
            }
            target = target.wrapping_add(symbol.address());
        }
        let (value, size) = match relocation.flags() {
            RelocationFlags::Elf { r_type: ABS64 | RELATIVE64 } => (target, 8),
            RelocationFlags::Elf { r_type: ABS32 | ABS32_LO } => (target, 4),
            RelocationFlags::Elf { r_type: ABS32_HI } => (target >> 32, 4),
            _ => return Err(refusal(format!("no loader applies the relocation at {address:#x}"))),
        };
        let place = self.base.wrapping_add(address);
        let segment = self.segments.iter().find(|segment| segment.allocation.extent.holds(place, size));
        let segment = segment.ok_or_else(|| refusal(format!("the relocation at {address:#x} is in no segment")))?;
        segment.allocation.storage.store((place - segment.address()) as usize, size as usize, value);
        Ok(())
    }
}
