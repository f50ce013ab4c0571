//! Reads a code object's line tables.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gimli::{Dwarf, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};

use super::image::Elf;
use crate::Position;

/// The place in the source of the code from each address on.
#[derive(Default)]
pub(super) struct Lines(BTreeMap<u64, Option<Position>>);

impl Lines {
    /// Tables that cannot be read count as none, since a GPU runs the code all the same.
    pub fn read(elf: &Elf<'_>) -> Self {
        Self::try_to_read(elf).unwrap_or_default()
    }

    fn try_to_read(elf: &Elf<'_>) -> gimli::Result<Self> {
        let section = |id: gimli::SectionId| {
            let bytes = elf.section_by_name(id.name()).and_then(|section| section.data().ok());
            gimli::Result::Ok(EndianSlice::new(bytes.unwrap_or_default(), LittleEndian))
        };
        let dwarf = Dwarf::load(section)?;
        let mut lines = BTreeMap::new();
        let mut units = dwarf.units();
        while let Some(header) = units.next()? {
            let unit = dwarf.unit(header)?;
            let Some(mut rows) = unit.line_program.clone().map(gimli::IncompleteLineProgram::rows) else { continue };
            while let Some((header, row)) = rows.next_row()? {
                if row.end_sequence() {
                    lines.entry(row.address()).or_insert(None);
                    continue;
                }
                // Code that has no line of its own goes by the line before it.
                let (Some(file), Some(line)) = (row.file(header), row.line()) else { continue };
                let mut path = PathBuf::new();
                for part in file.directory(header).into_iter().chain([file.path_name()]) {
                    path.push(&*dwarf.attr_string(&unit, part)?.to_string_lossy());
                }
                let column = if let gimli::ColumnType::Column(column) = row.column() { column.get() } else { 0 };
                let position = Position::in_source(path.display().to_string(), line.get() as u32, column as u32);
                lines.insert(row.address(), Some(position));
            }
        }
        Ok(Self(lines))
    }

    pub fn position(&self, address: u64) -> Position {
        let row = self.0.range(..=address).next_back().and_then(|(_, position)| position.clone());
        row.unwrap_or(Position::in_code(address))
    }

    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.0.values().filter_map(|position| position.as_ref()?.file.as_ref())
    }
}
