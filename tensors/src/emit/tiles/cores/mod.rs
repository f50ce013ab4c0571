//! Multiplies two tiles, and adds the product to the threads' sums. Each way of feeding the cores has a file.

mod fragments;
mod mma_sync;
mod registers;
mod tcgen05;
mod wgmma;

pub use self::tcgen05::Accumulator;
use super::memory::Tile;
use crate::chip::Family;
use crate::emit::writer::Writer;
use crate::expr::Expr;
use crate::tiling::cores::Cores;

/// Which sums of a block's tile a thread has: one for each of `rows` and each of `columns`, row by row.
pub struct Places {
    pub rows: Vec<Expr>,
    pub columns: Vec<Expr>,
    /// Its columns come in runs of this many neighbours.
    pub run: usize,
    /// The bytes of sums in one row that it and the next lanes have side by side.
    pub bytes_side_by_side: i64,
    /// The lanes that share its rows are those whose numbers differ from its own in these bits.
    pub partners: Vec<i64>,
}

impl Places {
    /// Writes `values`, one for each place, to workgroup memory. `offset_of` is given a row and a column.
    pub fn write(&self, writer: &mut Writer, values: &[Expr], offset_of: impl Fn(Expr, Expr) -> Expr) {
        for (&row, own) in self.rows.iter().zip(values.chunks(self.columns.len())) {
            for (columns, run) in self.columns.chunks(self.run).zip(own.chunks(self.run)) {
                writer.write_tile(offset_of(row, columns[0]), run);
            }
        }
    }
}

/// Where the left factor is.
#[derive(Clone, Copy)]
pub enum Left<'s> {
    Tile(Tile),
    /// In the places of an earlier product's sums, for cores that [can take it so](Cores::multiplies_its_own_sums).
    Sums(&'s [Expr]),
}

/// One thread among those that together make a part of a block's tile.
pub struct Multiplier<'c> {
    cores: &'c Cores,
    /// The part's rows and columns.
    part: [i64; 2],
    /// Its first row and column in the tile.
    pub corner: [Expr; 2],
    lane: Expr,
    /// Its lanes share out rows as they would for a part of this many columns.
    fewest_columns: i64,
}

impl<'c> Multiplier<'c> {
    /// For `thread` of a block whose tile has `columns`.
    pub fn new(cores: &'c Cores, part: [i64; 2], columns: i64, thread: Expr) -> Self {
        let number = thread.over(cores.lanes());
        let across = columns / part[1];
        let corner = [number.over(across) * part[0], number.modulo(across) * part[1]];
        Self { cores, part, corner, lane: thread.modulo(cores.lanes()), fewest_columns: part[1] }
    }

    /// Two for `thread` that make whole rows, of each of `columns`, and give it the same of those rows.
    pub fn on_the_same_rows(cores: &'c Cores, rows: i64, columns: [i64; 2], thread: Expr) -> [Self; 2] {
        let fewest_columns = columns[0].min(columns[1]);
        columns.map(|own| Self { fewest_columns, ..Self::new(cores, [rows, own], own, thread) })
    }

    pub fn places(&self) -> Places {
        match self.cores.family() {
            None => registers::places(self),
            Some(Family::MmaSync | Family::Wgmma) => mma_sync::places(self),
            Some(Family::Tcgen05) => tcgen05::places(self),
            Some(family) => fragments::places(self, family),
        }
    }

    /// The sums of no terms.
    pub fn zeros(&self, writer: &mut Writer) -> Vec<Expr> {
        let zeros = vec![Expr::zero(self.cores.sum); (self.part[0] * self.part[1] / self.cores.lanes()) as usize];
        writer.values(&zeros);
        zeros
    }

    /// `sums` plus the product. The last `pending` products may still be under way, until [`Multiplier::finish`].
    pub fn multiply(&self, writer: &mut Writer, left: Left<'_>, right: Tile, sums: &[Expr], pending: i64) -> Vec<Expr> {
        let sums = match (&self.cores.instruction, left) {
            (Some(instruction), _) if instruction.family == Family::Wgmma => {
                wgmma::multiply(writer, self, instruction, left, right, sums, pending)
            }
            (Some(instruction), _) if instruction.family != Family::MmaSync => {
                fragments::multiply(writer, self, instruction, left, right, sums)
            }
            (Some(instruction), _) => mma_sync::multiply(writer, self, instruction, left, right, sums),
            (None, Left::Tile(left)) => registers::multiply(writer, self, [left, right], sums),
            (None, Left::Sums(_)) => sums.into(),
        };
        writer.values(&sums);
        sums
    }

    /// `sums`, once no product is under way.
    pub fn finish(&self, writer: &mut Writer, sums: &[Expr]) -> Vec<Expr> {
        wgmma::wait_for_all(writer, sums)
    }
}
