//! Makes a kernel's results of a block's sums.
//!
//! The sums pass through workgroup memory, so that neighbouring threads store neighbouring results whichever cores made
//! them, and so that the work on each result is a short loop, not a copy for each of a thread's sums.

use super::cores::Multiplier;
use crate::emit::vectors::{Piece, Store};
use crate::emit::writer::Writer;
use crate::expr::Expr;
use crate::graph::Cost;
use crate::tiling::Results;
use crate::tiling::layout::Layout;
use crate::ty::WIDEST;

/// An iteration takes this many pieces, to have their loads under way together, unless an element is much work.
const PIECES_PER_ITERATION: i64 = 4;
const MOST_WORK_TO_REPEAT: usize = 12;

pub struct Epilogue {
    pub results: Results,
    /// In terms of the variables of `results`, and of `sum`.
    pub stores: Vec<Store>,
    pub sum: Expr,
}

/// The results that one block makes.
#[derive(Clone, Copy)]
pub struct Block {
    pub batch: Expr,
    /// Its first row and column.
    pub origin: [Expr; 2],
    pub rows: i64,
    pub columns: i64,
    pub thread: Expr,
    pub threads: i64,
}

impl Epilogue {
    pub fn substitute(&self, pairs: &[(Expr, Expr)]) -> Self {
        Self {
            results: self.results.substitute(pairs),
            stores: Store::substitute_all(&self.stores, pairs),
            sum: self.sum,
        }
    }

    /// `sums` are those of `multiplier`. It may use `memory` bytes, which all threads must have finished with.
    pub fn write(&self, writer: &mut Writer, block: Block, multiplier: &Multiplier<'_>, sums: &[Expr], memory: i64) {
        let ty = self.sum.ty();
        let places = multiplier.places();
        let mut rows = block.rows;
        while rows * block.columns * ty.size() > memory {
            rows /= 2;
        }
        let layout = Layout { run_bytes: places.bytes_side_by_side, ..Layout::new(ty, rows, block.columns) };
        let passes = block.rows / rows;
        writer.repeat(passes.into(), &[], |writer, pass, _| {
            writer.when(multiplier.corner[0].over(rows).equals(pass), |writer| {
                places.write(writer, sums, |row, column| layout.offset(row.modulo(rows), column));
            });
            writer.barrier();
            self.store_rows(writer, block, layout, block.origin[0] + pass * rows);
            if passes > 1 {
                writer.barrier();
            }
            Vec::new()
        });
    }

    /// Makes the stores for the sums in `layout`, which start at the row `first_row`.
    fn store_rows(&self, writer: &mut Writer, block: Block, layout: Layout, first_row: Expr) {
        let Results { batch, row, column } = self.results;
        let width = column.whole_width(WIDEST.min(layout.run_bytes) / layout.ty.size());
        let per_row = block.columns / width;
        let roots = Expr::substitute_all(&Store::expressions(&self.stores), &[(batch.variable, block.batch)]);
        let per_thread = Expr::from(layout.rows * per_row).over_rounded_up(block.threads);
        let most_at_once = if Cost::of(&roots).work > MOST_WORK_TO_REPEAT { 1 } else { PIECES_PER_ITERATION };
        let at_once = (1..=most_at_once).rfind(|&count| per_thread.is_multiple_of(count)).unwrap_or(1);

        writer.repeat(per_thread.over(at_once), &[], |writer, iteration, _| {
            let mut pieces = Vec::new();
            let mut spread = Vec::new();
            for number in 0..at_once {
                let index = (iteration * at_once + number) * block.threads + block.thread;
                let (is_in_tile, own_row) = writer.clamped(index.over(per_row), layout.rows.into());
                let own_piece = index.modulo(per_row);
                let sums = writer.read_tile(layout.offset(own_row, own_piece * width), layout.ty, width as usize);
                let (has_row, row_index) = writer.clamped(first_row + own_row, row.size);
                let piece = writer.piece(block.origin[1].over(width) + own_piece, column.size.over(width), width);
                let at = |(step, &sum): (i64, &Expr)| {
                    let pairs = [(row.variable, row_index), (column.variable, piece.first + step), (self.sum, sum)];
                    Expr::substitute_all(&roots, &pairs)
                };
                let by_element: Vec<_> = (0..).zip(&sums).map(at).collect();
                spread.push((0..roots.len()).map(|root| by_element.iter().map(|all| all[root]).collect()).collect());
                pieces.push(Piece { is_there: is_in_tile.and(has_row).and(piece.is_there), ..piece });
            }
            writer.store_spread(&self.stores, &pieces, &spread);
            Vec::new()
        });
    }
}
