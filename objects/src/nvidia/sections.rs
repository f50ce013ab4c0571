//! Puts into a cubin what `ptxas` cannot pass through from PTX, or takes too long over: a section, or a variable's value.

use object::LittleEndian as LE;
use object::elf::{FileHeader64, ProgramHeader64, SHN_LORESERVE, SHT_PROGBITS, SectionHeader64};
use object::pod::{bytes_of, bytes_of_slice};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};

use crate::Error;
use crate::elf::{Elf, MAGIC, Table};

/// Writes `bytes` over the start of the variable `name`, which must have an initial value. An assembler may have dropped one
/// that nothing uses.
pub fn fill_variable(cubin: &mut [u8], name: &str, bytes: &[u8]) -> Result<(), Error> {
    let elf = Elf::parse(cubin)?;
    let symbols = elf.symbols(Table::Static)?;
    let Some(symbol) = symbols.iter().find(|symbol| symbol.name == name.as_bytes()) else { return Ok(()) };
    let place = || {
        let (start, size) = elf.sections.iter().nth(symbol.entry.st_shndx(LE).into())?.file_range(LE)?;
        let length = bytes.len() as u64;
        let offset = symbol.entry.st_value(LE);
        let fits = length <= symbol.entry.st_size(LE) && offset.checked_add(length)? <= size;
        usize::try_from(start.checked_add(offset)?).ok().filter(|_| fits)
    };
    let room = place().and_then(|start| cubin.get_mut(start..)?.get_mut(..bytes.len()));
    room.ok_or_else(|| Error::malformed("symbol table", 0, format!("`{name}` has no room for its value")))?
        .copy_from_slice(bytes);
    Ok(())
}

/// The cubin with one more section, which is not loaded. Every other section keeps its number and its place, and the
/// file still ends with its section headers and then its program headers, by which a driver finds its size.
pub fn add_section(cubin: &[u8], name: &str, contents: &[u8]) -> Result<Vec<u8>, Error> {
    if !cubin.starts_with(MAGIC) {
        return Err(Error::Foreign("it is no ELF file".into()));
    }
    let elf = Elf::parse(cubin)?;
    let malformed = |why: &dyn std::fmt::Display| Error::malformed("ELF header", 0, why);
    let mut header: FileHeader64<LE> = *elf.header;
    let mut sections: Vec<SectionHeader64<LE>> = elf.sections.iter().copied().collect();
    let mut segments: Vec<ProgramHeader64<LE>> = header.program_headers(LE, cubin).map_err(|it| malformed(&it))?.into();
    let names_index = header.shstrndx(LE, cubin).map_err(|it| malformed(&it))? as usize;
    let old_names = sections.get(names_index).ok_or_else(|| malformed(&"it has no section names"))?;
    let old_names = elf.contents("section names", old_names)?.data;

    // The old tables are left out if nothing follows them.
    let end_of = |section: &SectionHeader64<LE>| section.file_range(LE).map_or(0, |(at, size)| at.saturating_add(size));
    let kept = sections.iter().map(end_of).fold(header.e_shoff(LE), u64::max);
    let mut file = cubin[..cubin.len().min(kept as usize)].to_vec();
    let mut append = |bytes: &[u8]| {
        file.resize(file.len().next_multiple_of(8), 0);
        file.extend_from_slice(bytes);
        (file.len() - bytes.len()) as u64
    };

    let mut added = sections[0];
    added.sh_name.set(LE, old_names.len() as u32);
    added.sh_type.set(LE, SHT_PROGBITS);
    added.sh_offset.set(LE, append(contents));
    added.sh_size.set(LE, contents.len() as u64);
    added.sh_link.set(LE, 0);
    added.sh_info.set(LE, 0);
    added.sh_addralign.set(LE, 1);
    sections.push(added);

    let names = [old_names, name.as_bytes(), &[0]].concat();
    sections[names_index].sh_offset.set(LE, append(&names));
    sections[names_index].sh_size.set(LE, names.len() as u64);

    // A count that is too large for the header is in the first section's size.
    let count = sections.len() as u64;
    let fits = count < SHN_LORESERVE.into() && header.e_shnum(LE) != 0;
    header.e_shnum.set(LE, if fits { count as u16 } else { 0 });
    sections[0].sh_size.set(LE, if fits { 0 } else { count });
    let sections = bytes_of_slice(&sections);
    header.e_shoff.set(LE, append(sections));

    if !segments.is_empty() {
        let old_place = header.e_phoff(LE);
        let new_place = header.e_shoff(LE) + sections.len() as u64;
        for segment in segments.iter_mut().filter(|segment| segment.p_offset(LE) == old_place) {
            segment.p_offset.set(LE, new_place);
        }
        header.e_phoff.set(LE, append(bytes_of_slice(&segments)));
    }
    file[..size_of_val(&header)].copy_from_slice(bytes_of(&header));
    Ok(file)
}
