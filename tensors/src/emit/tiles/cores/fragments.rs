//! Matrix instructions on a square of sums, for which each lane reads its own part of a line of each factor.
//!
//! The lanes that have the same line are in different *groups*. Each group reads 16 bytes or more at once, which may
//! serve several instructions: a sum does not depend on which group has which of its terms, if both factors agree.

use super::{Left, Multiplier, Places};
use crate::chip::{Family, Instruction};
use crate::emit::intrinsics::{Raw, structure_type, vector_type};
use crate::emit::tiles::memory::Tile;
use crate::emit::writer::Writer;
use crate::expr::Expr;
use crate::tiling::cores::{LEFT, RIGHT, takes_right_first};
use crate::ty::{Ty, WIDEST};

/// What one lane has of one instruction's square.
struct Fragment {
    side: i64,
    /// Its line of the left factor, which is also the row of its sums, and its line of the right one.
    lines: [Expr; 2],
    /// How many groups share out a line's depth, and its own.
    groups: i64,
    group: Expr,
    columns: Vec<Expr>,
    run: usize,
    partners: Vec<i64>,
}

fn fragment_of(multiplier: &Multiplier<'_>, family: Family) -> Fragment {
    let lane = multiplier.lane;
    let line = lane.modulo(16);
    let group = lane.over(16);
    let columns = |count: i64, column: &dyn Fn(i64) -> Expr| (0..count).map(column).collect();
    let mfma = Fragment {
        side: 16,
        lines: [line, line],
        groups: 4,
        group,
        columns: columns(4, &|number| group * 4 + number),
        run: 4,
        partners: vec![16, 32],
    };
    match family {
        Family::DoubleMmaSync => Fragment {
            side: 8,
            lines: [lane.over(4); 2],
            group: lane.modulo(4),
            columns: columns(2, &|number| lane.modulo(4) * 2 + number),
            run: 2,
            partners: vec![1, 2],
            ..mfma
        },
        // The groups' sums are interleaved. With the lines in this order, each has runs of neighbours all the same.
        Family::Wmma => Fragment {
            lines: [line, line.over(8) * 8 + line.modulo(2) * 4 + line.over(2).modulo(4)],
            groups: 1,
            group: 0.into(),
            columns: columns(8, &|number| group * 4 + number / 4 * 8 + number % 4),
            partners: vec![16],
            ..mfma
        },
        Family::Wmma2 => {
            Fragment { groups: 2, columns: columns(8, &|number| group * 8 + number), partners: vec![16], ..mfma }
        }
        _ if multiplier.cores.sum == Ty::F64 => {
            Fragment { columns: columns(4, &|number| group + number * 4), run: 1, ..mfma }
        }
        _ => mfma,
    }
}

pub fn places(multiplier: &Multiplier<'_>, family: Family) -> Places {
    let Multiplier { part: [rows, columns], corner, .. } = *multiplier;
    let Fragment { side, lines, columns: own_columns, run, partners, .. } = fragment_of(multiplier, family);
    let of_square = |across: i64| own_columns.iter().map(move |&column| corner[1] + across * side + column);
    Places {
        rows: (0..rows / side).map(|down| corner[0] + down * side + lines[LEFT]).collect(),
        columns: (0..columns / side).flat_map(of_square).collect(),
        run,
        bytes_side_by_side: if family == Family::DoubleMmaSync {
            4 * WIDEST
        } else {
            WIDEST.min(run as i64 * multiplier.cores.sum.size())
        },
        partners,
    }
}

pub fn multiply(
    writer: &mut Writer,
    multiplier: &Multiplier<'_>,
    instruction: &Instruction,
    left: Left<'_>,
    right: Tile,
    sums: &[Expr],
) -> Vec<Expr> {
    let Multiplier { cores, part, corner, .. } = *multiplier;
    let fragment = fragment_of(multiplier, instruction.family);
    let (operand_type, operand_bytes) = instruction.operand;
    let read_bytes = WIDEST.max(operand_bytes.into());
    let per_read = read_bytes / cores.size();
    let per_square = fragment.columns.len();
    let per_row = (part[1] / fragment.side) as usize * per_square;

    let mut squares: Vec<_> = sums.chunks(per_square).map(|own| own.to_vec()).collect();
    for step in 0..right.depth() / (fragment.groups * per_read) {
        let depth = (fragment.group + step * fragment.groups) * per_read;
        // One operand for each instruction that the read serves.
        let read = |writer: &mut Writer, tile: Tile, side: usize, square: i64| -> Vec<Raw> {
            let line = corner[side] + square * fragment.side + fragment.lines[side];
            let depths = (0..read_bytes / WIDEST).map(|number| depth + number * WIDEST / cores.size());
            let words: Vec<_> =
                depths.flat_map(|depth| writer.read_tile(tile.offset(line, depth), Ty::I32, 4)).collect();
            words.chunks(usize::from(operand_bytes) / 4).map(|own| writer.packed_as(own, operand_type)).collect()
        };
        let left_at = |down: i64| match left {
            Left::Tile(tile) => read(writer, tile, LEFT, down),
            Left::Sums(all) => {
                let first = down * right.depth() / fragment.groups + step * per_read;
                let own = all[first as usize..][..per_read as usize]
                    .chunks((i64::from(operand_bytes) / cores.size()) as usize);
                own.map(|elements| writer.packed_as(elements, operand_type)).collect()
            }
        };
        let lefts: Vec<_> = (0..part[0] / fragment.side).map(left_at).collect();
        for across in 0..part[1] / fragment.side {
            let rights = read(writer, right, RIGHT, across);
            for (number, of_columns) in rights.iter().enumerate() {
                for (down, own) in lefts.iter().enumerate() {
                    let square = &mut squares[down * per_row / per_square + across as usize];
                    *square = apply(writer, instruction, [own[number].clone(), of_columns.clone()], square);
                }
            }
        }
    }
    squares.concat()
}

/// One instruction on a lane's parts of the left and the right factor.
fn apply(writer: &mut Writer, instruction: &Instruction, mut factors: [Raw; 2], sums: &[Expr]) -> Vec<Expr> {
    let ty = sums[0].ty();
    if takes_right_first(instruction.family) {
        factors.reverse();
    }
    if instruction.family == Family::DoubleMmaSync {
        let arguments = [&factors[..], &writer.raws(sums)].concat();
        let made = writer.call_for(structure_type(ty, sums.len()), &instruction.name, &arguments);
        return writer.fields_of(&made, ty, sums.len());
    }
    let [first, second] = factors;
    let olds = writer.vector_of(sums);
    let arguments = if instruction.family == Family::Mfma {
        // No lanes are broadcast or exchanged.
        [vec![first, second, olds], writer.raws(&[Expr::zero(Ty::I32); 3])].concat()
    } else if ty == Ty::I32 {
        let [first_has_sign, second_has_sign] =
            instruction.factors.map(|name| writer.raw(name.starts_with('s').into()));
        let saturates = writer.raw(false.into());
        vec![first_has_sign, first, second_has_sign, second, olds, saturates]
    } else {
        vec![first, second, olds]
    };
    let made = writer.call_for(vector_type(ty, sums.len()), &instruction.name, &arguments);
    writer.elements_of(&made, ty, sums.len())
}
