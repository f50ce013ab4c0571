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
use crate::tiling::layout::BANK_BYTES;
use crate::tiling::operand::Direction;
use crate::ty::Ty;

const ROWS: i64 = 64;
/// A descriptor counts in units of this many bytes.
const UNIT: i64 = 16;

/// The descriptor of what starts at `line` and `depth` of `tile`. `base` is the start of all tiles, in units.
fn descriptor(writer: &mut Writer, base: Expr, tile: Tile, line: Expr, depth: Expr) -> Raw {
    let layout = tile.layout;
    // 1 is the swizzle of 128 bytes, 2 that of 64, and 3 that of 32.
    let swizzle = 1 + i64::from((BANK_BYTES / layout.row_bytes()).ilog2());
    let between_panels = if tile.along == Direction::Lines { layout.panel_bytes() } else { UNIT };
    let between_eight_rows = 8 * layout.row_bytes();
    let fields = swizzle << 62 | (between_eight_rows / UNIT) << 32 | (between_panels / UNIT) << 16;
    let [row, column] = tile.place(line, depth);
    let start = base + (tile.start + layout.plain_offset(row, column)).over(UNIT);
    writer.raw(start.or(fields.into()))
}

fn base_of_tiles(writer: &mut Writer) -> Expr {
    let pointer = writer.tile_address(0.into());
    let address = writer.assign(format!("llvm.ptrtoint {} : {} to i32", pointer.name, pointer.ty));
    // In a cluster, the higher bits say which block's memory it is.
    writer.named(address, Ty::I32).resized(Ty::INDEX, false).over(UNIT).modulo(1 << 14)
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
    let base = base_of_tiles(writer);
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
