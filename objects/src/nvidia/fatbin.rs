//! NVIDIA's container of cubins and PTX. The format is undocumented; tests hold it against `fatbinary`.

use super::{Chip, Variant, ptx};
use crate::bytes::Span;
use crate::compression::Method;
use crate::elf::{self, Elf};
use crate::unpack::Unpacker;
use crate::{CodeObject, Error, Format, Image};

pub(crate) const MAGIC: &[u8] = &0xBA55_ED50_u32.to_le_bytes();
const PTX: u16 = 1;
const CUBIN: u16 = 2;
const ENTRY_HEADER_SIZE: usize = 64;

// An entry's flags.
const LINUX_64_BIT: u64 = 0x11;
const COMPRESSION: [(u64, Method); 3] = [(1 << 12, Method::Zlib), (1 << 13, Method::Lz4), (1 << 15, Method::Zstd)];
const EXACT_CHIP: u64 = 1 << 20;
const FAMILY: u64 = 1 << 21;
const HAS_COMPATIBILITY_RECORDS: u64 = 1 << 24;

/// Reads the fatbin that starts `bytes`, and returns its size.
pub(crate) fn read<'data>(bytes: Span<'data>, found: &mut Unpacker<'data>) -> Result<u64, Error> {
    let header = bytes.part("fatbin header", 0, 16)?;
    let header_size = u64::from(header.u16(6)?);
    if header.u16(4)? != 1 || header_size < 16 {
        return Err(header.malformed("it is not of version 1"));
    }
    let entries = bytes.part("fatbin's list of entries", header_size, header.u64(8)?)?;
    let mut at = 0;
    while at < entries.len() {
        let header = entries.part("fatbin entry", at, ENTRY_HEADER_SIZE as u64)?;
        let header_size = u64::from(header.u32(4)?);
        if header_size < header.len() {
            return Err(header.malformed(format!("its header has {header_size} bytes")));
        }
        let payload = entries.part("fatbin's payload", at + header_size, header.u64(8)?)?;
        read_entry(header, payload, found)?;
        at += header_size + payload.len();
    }
    Ok(header_size + entries.len())
}

fn read_entry<'data>(header: Span<'_>, payload: Span<'data>, found: &mut Unpacker<'data>) -> Result<(), Error> {
    let kind = header.u16(0)?;
    let flags = header.u64(40)?;
    let mut bytes = match COMPRESSION.iter().find(|(flag, _)| flags & flag != 0) {
        Some(&(_, method)) => {
            let compressed = payload.part("compressed payload", 0, header.u32(16)?.into())?;
            found.decompress(method, compressed, header.u64(56)?)?.0.into()
        }
        None => found.borrow(payload)?,
    };
    let variant = match flags {
        _ if flags & EXACT_CHIP != 0 => Variant::Exact,
        _ if flags & FAMILY != 0 => Variant::Family,
        _ => Variant::Portable,
    };
    let chip = Chip::new(header.u32(28)?, variant);
    let mut contents = match kind {
        PTX | CUBIN => CodeObject::parse(&bytes).map_err(|error| payload.around(error))?,
        // Such as NVVM IR for link-time optimization.
        _ => CodeObject::new(chip.to_string(), Format::Other),
    };
    if contents.format == Format::Ptx {
        let length = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
        bytes.to_mut().truncate(length);
    } else if contents.target == Chip::new(chip.sm, Variant::Portable).to_string() {
        // A cubin does not say that it was built for a family.
        contents.target = chip.to_string();
    }
    found.add(header, Image { bytes, contents })
}

/// Writes an uncompressed fatbin of `images`, each a cubin or PTX text with the chip that it was built for.
pub fn write(images: &[(Chip, &[u8])]) -> Result<Vec<u8>, Error> {
    let mut entries = Vec::new();
    for &(chip, image) in images {
        write_entry(&mut entries, chip, image)?;
    }
    Ok([MAGIC, &[1, 0, 16, 0], &(entries.len() as u64).to_le_bytes(), &entries].concat())
}

fn write_entry(out: &mut Vec<u8>, chip: Chip, image: &[u8]) -> Result<(), Error> {
    let mut flags = LINUX_64_BIT
        | match chip.variant {
            Variant::Portable => 0,
            Variant::Family => FAMILY,
            Variant::Exact => EXACT_CHIP,
        };
    // The extra bytes after the header hold the assembler's options as an empty C string, and from sm_100 a copy of a cubin's
    // `.nv.compat` section, by which the driver decides whether the cubin suits a device.
    let (kind, (major, minor), extra, payload_size) = if image.starts_with(elf::MAGIC) {
        let cubin = Elf::parse(image)?;
        let records = cubin.section(".nv.compat").filter(|_| chip.has_compatibility_records());
        let records = records.map(|section| cubin.contents("compatibility section", section)).transpose()?;
        flags |= if records.is_some() { HAS_COMPATIBILITY_RECORDS } else { 0 };
        (CUBIN, (1, cubin.header.e_ident.abi_version.into()), records.map(|records| records.data), image.len())
    } else if ptx::is_ptx(image) {
        (PTX, ptx::version(image)?, Some(&[][..]), image.len() + 1)
    } else {
        return Err(Error::Foreign("a fatbin holds only cubins and PTX".into()));
    };
    let header_size =
        extra.map_or(ENTRY_HEADER_SIZE, |extra| (ENTRY_HEADER_SIZE + 9 + extra.len()).next_multiple_of(8));
    let payload_size = payload_size.next_multiple_of(8);

    let start = out.len();
    out.resize(start + header_size + payload_size, 0);
    let mut put = |at: usize, bytes: &[u8]| out[start + at..][..bytes.len()].copy_from_slice(bytes);
    put(0, &kind.to_le_bytes());
    put(2, &[1, 1]);
    put(4, &(header_size as u32).to_le_bytes());
    put(8, &(payload_size as u64).to_le_bytes());
    put(24, &u16::to_le_bytes(minor));
    put(26, &u16::to_le_bytes(major));
    put(28, &chip.sm.to_le_bytes());
    put(40, &flags.to_le_bytes());
    if let Some(extra) = extra {
        put(20, &(ENTRY_HEADER_SIZE as u32).to_le_bytes());
        put(ENTRY_HEADER_SIZE, &(ENTRY_HEADER_SIZE as u32 + 8).to_le_bytes());
        put(ENTRY_HEADER_SIZE + 4, &(extra.len() as u32).to_le_bytes());
        put(ENTRY_HEADER_SIZE + 9, extra);
    }
    put(header_size, image);
    Ok(())
}
