//! Each thread multiplies a few rows by a few columns, one number at a time. This serves any chip and any type.
//!
//! Neighbouring lanes read the same rows and neighbouring runs of columns, so no two want different words of a bank.

use super::{Multiplier, Places};
use crate::emit::tiles::memory::Tile;
use crate::emit::writer::Writer;
use crate::expr::Expr;
use crate::tiling::layout::BANK_BYTES;
use crate::ty::WIDEST;

pub fn places(multiplier: &Multiplier<'_>) -> Places {
    let Multiplier { cores, part: [rows, columns], corner, lane, .. } = *multiplier;
    let run = WIDEST / cores.size();
    let across = (BANK_BYTES / WIDEST).min(multiplier.fewest_columns / run);
    let down = cores.lanes() / across;
    let column = |number: i64| corner[1] + (lane.modulo(across) + number / run * across) * run + number % run;
    Places {
        rows: (0..rows / down).map(|number| corner[0] + lane.over(across) + number * down).collect(),
        columns: (0..columns / across).map(column).collect(),
        run: run as usize,
        bytes_side_by_side: across * WIDEST,
        partners: (0..across.ilog2()).map(|bit| 1 << bit).collect(),
    }
}

fn multiply_and_add(left: Expr, right: Expr, sum: Expr) -> Expr {
    if sum.ty().is_float() {
        Expr::operation("llvm.intr.fma", &[left, right, sum], sum.ty())
    } else {
        sum.combined("arith.addi", left.combined("arith.muli", right))
    }
}

pub fn multiply(
    writer: &mut Writer,
    multiplier: &Multiplier<'_>,
    [left, right]: [Tile; 2],
    sums: &[Expr],
) -> Vec<Expr> {
    let Places { rows, columns, run, .. } = places(multiplier);
    let ty = multiplier.cores.sum;
    writer.repeat((left.depth() / run as i64).into(), sums, |writer, iteration, olds| {
        let first = iteration * run as i64;
        let lefts: Vec<_> = rows.iter().map(|&row| writer.read_tile(left.offset(row, first), ty, run)).collect();
        let mut sums = olds.to_vec();
        for step in 0..run {
            let read = |columns: &[Expr]| writer.read_tile(right.offset(columns[0], first + step as i64), ty, run);
            let rights: Vec<_> = columns.chunks(run).flat_map(read).collect();
            for (own, of_row) in sums.chunks_mut(columns.len()).zip(&lefts) {
                for (sum, &of_column) in own.iter_mut().zip(&rights) {
                    *sum = multiply_and_add(of_row[step], of_column, *sum);
                }
            }
            writer.values(&sums);
        }
        sums
    })
}
