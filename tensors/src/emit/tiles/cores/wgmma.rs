//! `wgmma` on 64 rows of sums and 32 bytes of depth. It reads its tiles by descriptors, while the threads go on.
//!
//! LLVM has no intrinsic for it. The sums pass through each fence and wait too, so that no use of them is moved past one.

use super::mma_sync::{DEPTH_BYTES, left_of_sums, positions};
use super::{Left, Multiplier};
use crate::chip::Instruction;
use crate::emit::intrinsics::Raw;
use crate::emit::text::list;
use crate::emit::tiles::memory::Tile;
use crate::emit::writer::Writer;
use crate::expr::Expr;
use crate::tiling::operand::Direction;

const ROWS: i64 = 64;

fn descriptor(writer: &mut Writer, base: Expr, tile: Tile, line: Expr, depth: Expr) -> Raw {
    writer.raw(tile.descriptor(base, line, depth))
}

pub fn multiply(
    writer: &mut Writer,
    multiplier: &Multiplier<'_>,
    instruction: &Instruction,
    left: Left<'_>,
    right: Tile,
    sums: &[Expr],
    pending: i64,
) -> Vec<Expr> {
    let Multiplier { cores, part: [rows, columns], corner, .. } = *multiplier;
    let per_step = DEPTH_BYTES / cores.size();
    let base = writer.start_of_tiles();
    // Every register that it reads must be written before the fence.
    let mut products = Vec::new();
    for step in 0..right.depth() / per_step {
        let depth = Expr::from(step * per_step);
        for down in 0..rows / ROWS {
            let mut operands: Vec<_> = match left {
                Left::Tile(tile) => vec![("l", descriptor(writer, base, tile, corner[0] + down * ROWS, depth))],
                Left::Sums(own) => {
                    let words =
                        left_of_sums(writer, own, right.depth() as usize / 4, [down as usize, step as usize], "i32");
                    words.into_iter().map(|word| ("r", word)).collect()
                }
            };
            operands.push(("l", descriptor(writer, base, right, corner[1], depth)));
            products.push((down as usize, operands));
        }
    }
    let registers: Vec<_> =
        products.iter().flat_map(|(_, operands)| operands).filter(|(kind, _)| *kind == "r").cloned().collect();
    let mut sums = writer.assembly("wgmma.fence.sync.aligned;", sums, &registers);

    let text = text_of(multiplier, instruction, left, right);
    for (down, operands) in products {
        let own: Vec<_> =
            (0..columns as usize / 8).flat_map(|across| positions(columns as usize / 4, down, across)).collect();
        let olds: Vec<_> = own.iter().map(|&position| sums[position]).collect();
        for (position, sum) in own.into_iter().zip(writer.assembly(&text, &olds, &operands)) {
            sums[position] = sum;
        }
    }
    writer.assembly("wgmma.commit_group.sync.aligned;", &[], &[]);
    if pending == 0 {
        return wait_for_all(writer, &sums);
    }
    writer.assembly(&format!("wgmma.wait_group.sync.aligned {pending};"), &[], &[]);
    sums
}

pub fn wait_for_all(writer: &mut Writer, sums: &[Expr]) -> Vec<Expr> {
    writer.assembly("wgmma.wait_group.sync.aligned 0;", sums, &[])
}

/// One instruction, with its operands numbered as [`Writer::assembly`] has them.
fn text_of(multiplier: &Multiplier<'_>, instruction: &Instruction, left: Left<'_>, right: Tile) -> String {
    let cores = multiplier.cores;
    let columns = multiplier.part[1];
    let count = columns / 2;
    let registers =
        |first: i64, count: i64| format!("{{{}}}", list((first..first + count).map(|number| format!("${number}"))));
    let mut operands = vec![registers(0, count)];
    match left {
        Left::Tile(_) => operands.extend([format!("${}", 2 * count), format!("${}", 2 * count + 1)]),
        Left::Sums(_) => operands.extend([registers(2 * count, 4), format!("${}", 2 * count + 4)]),
    }
    operands.push("adds".into());
    if cores.sum.is_float() {
        // Neither factor is negated.
        operands.extend(["1".into(), "1".into()]);
    }
    if cores.size() == 2 {
        let tiles = if let Left::Tile(tile) = left { vec![tile, right] } else { vec![right] };
        operands.extend(tiles.iter().map(|tile| u8::from(tile.along == Direction::Lines).to_string()));
    }
    let shape = format!("m{ROWS}n{columns}k{}", DEPTH_BYTES / cores.size());
    let product = format!("wgmma.mma_async.sync.aligned.{shape}.{} {};", instruction.name, list(operands));
    format!("{{ .reg .pred adds; setp.eq.u32 adds, 0, 0; {product} }}")
}
