//! `mma.sync` on 16 by 8 sums and 32 bytes of depth, with its factors read by `ldmatrix`.

use super::{Left, Multiplier, Places};
use crate::chip::Instruction;
use crate::emit::intrinsics::{Raw, structure_type};
use crate::emit::tiles::memory::Tile;
use crate::emit::writer::Writer;
use crate::expr::Expr;
use crate::tiling::cores::{LEFT, RIGHT};
use crate::tiling::operand::Direction;
use crate::ty::Ty;

/// The bytes of each line that one instruction takes.
pub const DEPTH_BYTES: i64 = 32;
pub const WARP: i64 = 32;

/// These are also the places of `wgmma`, whose four warps have 16 rows each.
pub fn places(multiplier: &Multiplier<'_>) -> Places {
    let Multiplier { cores, part: [rows, columns], corner, lane, .. } = *multiplier;
    let tall = 16 * cores.lanes() / WARP;
    let first_row = corner[0] + lane.over(WARP) * 16 + lane.modulo(WARP).over(4);
    Places {
        rows: (0..2 * rows / tall).map(|number| first_row + number / 2 * tall + number % 2 * 8).collect(),
        columns: (0..columns / 4).map(|number| corner[1] + lane.modulo(4) * 2 + number / 2 * 8 + number % 2).collect(),
        run: 2,
        bytes_side_by_side: 8 * cores.sum.size(),
        partners: vec![1, 2],
    }
}

/// Where a thread's four sums of one instruction are among all its own, which have `per_row` in each row.
pub fn positions(per_row: usize, down: usize, across: usize) -> [usize; 4] {
    [0, 1, 2, 3].map(|number| (2 * down + number / 2) * per_row + 2 * across + number % 2)
}

/// The four registers of a left factor of halves, from the places of sums with `per_row` in each row.
pub fn left_of_sums(
    writer: &mut Writer,
    sums: &[Expr],
    per_row: usize,
    [down, step]: [usize; 2],
    ty: &str,
) -> Vec<Raw> {
    let all = [2 * step, 2 * step + 1].map(|across| positions(per_row, down, across)).concat();
    all.chunks(2).map(|pair| writer.packed_as(&[sums[pair[0]], sums[pair[1]]], ty)).collect()
}

/// Reads 16 lines by 32 bytes, as four matrices of 8 lines by 16 bytes. Each eight lanes give the rows of one.
fn load(writer: &mut Writer, lane: Expr, tile: Tile, side: usize, [line, depth]: [Expr; 2], ty: &str) -> Vec<Raw> {
    let matrix = lane.over(8);
    // The registers of one instruction must follow one another.
    let [down, along] =
        if side == LEFT { [matrix.modulo(2), matrix.over(2)] } else { [matrix.over(2), matrix.modulo(2)] };
    let line = line + down * 8;
    let depth = depth + along * (DEPTH_BYTES / 2 / tile.layout.ty.size());
    let (offset, form) = match tile.along {
        Direction::Depth => (tile.offset(line + lane.modulo(8), depth), "b16"),
        Direction::Lines => (tile.offset(line, depth + lane.modulo(8)), "trans.b16"),
    };
    let address = writer.tile_address(offset);
    let name = format!("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.{form}");
    let loaded = writer.call_for(structure_type(Ty::I32, 4), &name, &[address]);
    writer.fields_of(&loaded, Ty::I32, 4).into_iter().map(|word| writer.packed_as(&[word], ty)).collect()
}

pub fn multiply(
    writer: &mut Writer,
    multiplier: &Multiplier<'_>,
    instruction: &Instruction,
    left: Left<'_>,
    right: Tile,
    sums: &[Expr],
) -> Vec<Expr> {
    let Multiplier { cores, part: [rows, columns], corner, lane, .. } = *multiplier;
    let (register, _) = instruction.operand;
    let per_step = DEPTH_BYTES / cores.size();
    let mut sums = sums.to_vec();
    for step in 0..right.depth() / per_step {
        let depth = Expr::from(step * per_step);
        let left_at = |down: i64| match left {
            Left::Tile(tile) => load(writer, lane, tile, LEFT, [corner[0] + down * 16, depth], register),
            Left::Sums(own) => {
                left_of_sums(writer, own, right.depth() as usize / 4, [down as usize, step as usize], register)
            }
        };
        let lefts: Vec<_> = (0..rows / 16).map(left_at).collect();
        for pair in 0..columns / 16 {
            let rights = load(writer, lane, right, RIGHT, [corner[1] + pair * 16, depth], register);
            for (half, of_columns) in rights.chunks(2).enumerate() {
                for (down, of_rows) in lefts.iter().enumerate() {
                    let own = positions(columns as usize / 4, down, 2 * pair as usize + half);
                    let arguments = [of_rows, of_columns, &writer.raws(&own.map(|position| sums[position]))].concat();
                    let made = writer.call_for(structure_type(cores.sum, 4), &instruction.name, &arguments);
                    for (position, sum) in own.into_iter().zip(writer.fields_of(&made, cores.sum, 4)) {
                        sums[position] = sum;
                    }
                }
            }
        }
    }
    sums
}
