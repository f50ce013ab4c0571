//! The parts of a 64-bit little-endian ELF file that both vendors' readers need.

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_DYNSYM, SHT_NOBITS, SHT_SYMTAB, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};

use crate::Error;
use crate::bytes::Span;

pub(crate) const MAGIC: &[u8] = b"\x7fELF";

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
        Ok(Self { data, header, sections })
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
        let named = |entry| Ok(Symbol { name: Sym::name(entry, LE, symbols.strings()).map_err(malformed)?, entry });
        symbols.iter().map(named).collect()
    }
}

pub(crate) fn text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}
