//! The parts of a 64-bit little-endian ELF file that both vendors' readers need.

use object::elf::{ET_REL, FileHeader64, SHF_ALLOC, SHT_DYNSYM, SHT_NOBITS, SHT_SYMTAB, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SectionIndex};

use crate::Error;
use crate::bytes::Span;

pub(crate) const MAGIC: &[u8] = b"\x7fELF";
const MAX_OVERLAP: usize = 4;
/// The sections among which an address is sought. A linked object has about a dozen.
const MAX_SEARCHED: usize = 256;

pub(crate) struct Elf<'data> {
    pub data: &'data [u8],
    pub header: &'data FileHeader64<LE>,
    pub sections: SectionTable<'data, FileHeader64<LE>>,
}

pub(crate) struct Symbol<'data> {
    pub name: &'data [u8],
    pub entry: &'data Sym64<LE>,
}

#[derive(Clone, Copy)]
pub(crate) enum Table {
    Static,
    Dynamic,
}

impl<'data> Elf<'data> {
    pub fn parse(data: &'data [u8]) -> Result<Self, Error> {
        Span::new("file", data, 0).part("ELF header", 0, 64)?;
        let header = FileHeader64::<LE>::parse(data)
            .ok()
            .filter(|header| header.is_little_endian())
            .ok_or_else(|| Error::Foreign("an ELF file that is not 64-bit little-endian".into()))?;
        let sections = header
            .sections(LE, data)
            .map_err(|error| Error::malformed("section header table", header.e_shoff(LE), error))?;
        let elf = Self { data, header, sections };
        let mut budget = elf.overlap_budget("section header table", header.e_shoff(LE));
        for section in sections.iter() {
            // A section that reaches past the end is reported if it is read.
            budget(elf.name(section).len() + elf.contents("section", section).map_or(0, |it| it.data.len()))?;
        }
        Ok(elf)
    }

    /// Counts the bytes that a table's entries refer to. Entries can all share the same ones, which would make a
    /// small file cost the square of its size.
    fn overlap_budget(&self, what: &'static str, offset: u64) -> impl FnMut(usize) -> Result<(), Error> + use<> {
        let mut left = self.data.len().saturating_mul(MAX_OVERLAP);
        move |size| {
            let why = || format!("its entries refer to more than {MAX_OVERLAP} times the file's size");
            left = left.checked_sub(size).ok_or_else(|| Error::malformed(what, offset, why()))?;
            Ok(())
        }
    }

    pub fn name(&self, section: &SectionHeader64<LE>) -> &'data [u8] {
        self.sections.section_name(LE, section).unwrap_or_default()
    }

    pub fn section(&self, name: &str) -> Option<&'data SectionHeader64<LE>> {
        self.sections.section_by_name(LE, name.as_bytes()).map(|(_, section)| section)
    }

    pub fn contents(&self, what: &'static str, section: &SectionHeader64<LE>) -> Result<Span<'data>, Error> {
        if section.sh_type(LE) == SHT_NOBITS {
            return Ok(Span::new(what, &[], section.sh_offset(LE)));
        }
        Span::new("file", self.data, 0).part(what, section.sh_offset(LE), section.sh_size(LE))
    }

    /// The symbols of one table, in order, so that an index into the result is a symbol index.
    pub fn symbols(&self, table: Table) -> Result<Vec<Symbol<'data>>, Error> {
        let (kind, what) = match table {
            Table::Static => (SHT_SYMTAB, "symbol table"),
            Table::Dynamic => (SHT_DYNSYM, "dynamic symbol table"),
        };
        let offset = self.sections.iter().find(|section| section.sh_type(LE) == kind).map_or(0, |s| s.sh_offset(LE));
        let malformed = |error| Error::malformed(what, offset, error);
        let symbols = self.sections.symbols(LE, self.data, kind).map_err(malformed)?;
        let mut budget = self.overlap_budget(what, offset);
        let named = |entry| {
            let name = Sym::name(entry, LE, symbols.strings()).map_err(malformed)?;
            budget(name.len()).map(|()| Symbol { name, entry })
        };
        symbols.iter().map(named).collect()
    }

    /// The structure `what`, of `size` bytes, that `symbol` names.
    pub fn pointee(&self, what: &'static str, symbol: &Symbol<'_>, size: u64) -> Result<Span<'data>, Error> {
        let address = symbol.entry.st_value(LE);
        let outside = || Error::malformed(what, address, format!("`{}` is in no section", text(symbol.name)));
        let holds_it = |section: &&SectionHeader64<LE>| {
            section.sh_flags(LE) & u64::from(SHF_ALLOC) != 0
                && address.checked_sub(section.sh_addr(LE)).is_some_and(|start| start < section.sh_size(LE))
        };
        let named = self.sections.section(SectionIndex(symbol.entry.st_shndx(LE).into())).ok();
        // A loader goes by the address. A tool that removes a section leaves the dynamic symbols' numbers stale.
        let section = match self.header.e_type(LE) {
            ET_REL => named,
            _ => named.filter(holds_it).or_else(|| self.sections.iter().take(MAX_SEARCHED).find(holds_it)),
        };
        let section = section.ok_or_else(outside)?;
        let start = address.checked_sub(section.sh_addr(LE)).ok_or_else(outside)?;
        self.contents("section", section)?.part(what, start, size)
    }
}

pub(crate) fn undefined(table: &[Symbol<'_>]) -> impl Iterator<Item = String> {
    table.iter().filter(|it| it.entry.is_undefined(LE) && !it.name.is_empty()).map(|it| text(it.name))
}

pub(crate) fn text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}
