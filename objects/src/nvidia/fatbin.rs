//! NVIDIA's container of cubins and PTX. The format is undocumented; tests hold it against `fatbinary`.

use super::{Chip, Variant, ptx};
use crate::Error;
use crate::elf::{self, Elf};

const MAGIC: u32 = 0xBA55_ED50;
const PTX: u16 = 1;
const CUBIN: u16 = 2;
const ENTRY_HEADER_SIZE: usize = 64;

// An entry's flags.
const LINUX_64_BIT: u64 = 0x11;
const EXACT_CHIP: u64 = 1 << 20;
const FAMILY: u64 = 1 << 21;
const HAS_COMPATIBILITY_RECORDS: u64 = 1 << 24;

/// Writes an uncompressed fatbin of `images`, each a cubin or PTX text with the chip that it was built for.
pub fn write(images: &[(Chip, &[u8])]) -> Result<Vec<u8>, Error> {
    let mut entries = Vec::new();
    for &(chip, image) in images {
        write_entry(&mut entries, chip, image)?;
    }
    Ok([&MAGIC.to_le_bytes()[..], &[1, 0, 16, 0], &(entries.len() as u64).to_le_bytes(), &entries].concat())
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
        let records = cubin.section(".nv.compat").filter(|_| chip.sm >= 100);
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
