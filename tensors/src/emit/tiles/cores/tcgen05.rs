//! `tcgen05.mma` on a block's whole tile. One thread starts each step's products, which add to sums in tensor memory.
//!
//! Two barriers take turns to say that a step is done, so that one step can run while the threads wait for the last.

use super::mma_sync::{DEPTH_BYTES, WARP};
use super::{Multiplier, Places};
use crate::chip::Instruction;
use crate::emit::intrinsics::Raw;
use crate::emit::text::list;
use crate::emit::tiles::epilogue::Block;
use crate::emit::tiles::memory::Tile;
use crate::emit::writer::Writer;
use crate::expr::Expr;
use crate::tiling::operand::Direction;
use crate::ty::{Ty, WIDEST};

/// The fewest columns that can be allocated.
const FEWEST_COLUMNS: i64 = 32;
/// What a descriptor of a tile has besides the fields of `wgmma`'s.
const DESCRIPTOR_VERSION: i64 = 1 << 46;
const BARRIER_BYTES: i64 = 8;
/// The address of the sums follows the two barriers.
const ADDRESS_OFFSET: i64 = 2 * BARRIER_BYTES;

const BEFORE_SYNC: &str = "tcgen05.fence::before_thread_sync;";
const AFTER_SYNC: &str = "tcgen05.fence::after_thread_sync;";

/// How many threads share a row. Each warp of four can reach a quarter of the rows.
fn threads_in_row(multiplier: &Multiplier<'_>) -> i64 {
    4 * WARP / multiplier.part[0]
}

pub fn places(multiplier: &Multiplier<'_>) -> Places {
    let Multiplier { part: [rows, columns], corner, lane, cores, .. } = *multiplier;
    let rows_in_warp = rows / 4;
    let own_columns = columns / threads_in_row(multiplier);
    let first = corner[1] + lane.modulo(WARP).over(rows_in_warp) * own_columns;
    Places {
        rows: vec![lane.over(WARP) * rows_in_warp + lane.modulo(rows_in_warp)],
        columns: (0..own_columns).map(|column| first + column).collect(),
        run: (WIDEST / cores.sum.size()) as usize,
        bytes_side_by_side: WIDEST,
        partners: Vec::new(),
    }
}

fn word(writer: &mut Writer, value: Expr) -> (&'static str, Raw) {
    ("r", writer.raw(value.resized(Ty::I32, false)))
}

/// A block's sums in tensor memory.
pub struct Accumulator<'m> {
    multiplier: &'m Multiplier<'m>,
    instruction: &'m Instruction,
    block: Block,
    /// The addresses of the first tile, of the first barrier, and of the sums.
    tiles: Expr,
    barriers: Expr,
    sums: Expr,
}

impl<'m> Accumulator<'m> {
    /// `None` unless `multiplier` uses tensor memory. `control` is the offset of the workgroup memory that it may use.
    pub fn allocate(writer: &mut Writer, multiplier: &'m Multiplier<'m>, block: Block, control: i64) -> Option<Self> {
        let instruction = multiplier.cores.instruction.as_ref().filter(|_| multiplier.cores.uses_tensor_memory())?;
        let tiles = writer.start_of_tiles();
        let barriers = tiles + control;
        writer.when(block.thread.below(WARP), |writer| {
            let columns = block.columns.max(FEWEST_COLUMNS);
            let text = format!(
                "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [$0], {columns}; \
                 tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;"
            );
            let address = word(writer, barriers + ADDRESS_OFFSET);
            writer.assembly(&text, &[], &[address]);
        });
        writer.when(block.thread.below(2), |writer| {
            let barrier = word(writer, barriers + block.thread * BARRIER_BYTES);
            writer.assembly("mbarrier.init.shared::cta.b64 [$0], 1;", &[], &[barrier]);
        });
        writer.assembly(BEFORE_SYNC, &[], &[]);
        writer.barrier();
        writer.assembly(AFTER_SYNC, &[], &[]);
        let sums = writer.read_tile((control + ADDRESS_OFFSET).into(), Ty::I32, 1)[0].resized(Ty::INDEX, false);
        Some(Self { multiplier, instruction, block, tiles, barriers, sums })
    }

    /// What tells the instruction its shape, its types, and how the tiles lie.
    fn problem(&self, tiles: [Tile; 2]) -> i64 {
        let [left, right] = self.instruction.factors.map(|factor| match factor {
            "bf16" | "si8" | "f8E5M2" => 1,
            "f32" => 2,
            _ => 0,
        });
        let sum = if self.multiplier.cores.sum.is_float() { 1 } else { 2 };
        let [turns_left, turns_right] = tiles.map(|tile| i64::from(tile.along == Direction::Lines));
        let shape = (self.block.columns / 8) << 17 | (self.block.rows / 16) << 24;
        sum << 4 | left << 7 | right << 10 | turns_left << 15 | turns_right << 16 | shape
    }

    fn barrier_of(&self, step: Expr) -> Expr {
        self.barriers + step.modulo(2) * BARRIER_BYTES
    }

    /// Adds the product of `step`'s tiles. The last `pending` steps, of which there is at most one, may still be under way.
    pub fn multiply(&self, writer: &mut Writer, step: Expr, tiles: [Tile; 2], pending: i64) {
        writer.when(self.block.thread.below(WARP), |writer| {
            let mut operands = Vec::from([self.sums, self.barrier_of(step), step.least(1)].map(|it| word(writer, it)));
            let mut text =
                format!("{{ .reg .pred own, adds; {AFTER_SYNC} elect.sync _|own, -1; setp.ne.u32 adds, $2, 0;");
            let per_product = DEPTH_BYTES / self.multiplier.cores.size();
            for number in 0..tiles[0].depth() / per_product {
                let (left, right) = (operands.len(), operands.len() + 1);
                for tile in tiles {
                    let descriptor = tile.descriptor(self.tiles, 0.into(), (number * per_product).into());
                    operands.push(("l", writer.raw(descriptor.or(DESCRIPTOR_VERSION.into()))));
                }
                let kind = &self.instruction.name;
                let problem = self.problem(tiles);
                text += &format!(" @own tcgen05.mma.cta_group::1.{kind} [$0], ${left}, ${right}, {problem}, adds;");
                if number == 0 {
                    text += " setp.eq.u32 adds, 0, 0;";
                }
            }
            text += " @own tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [$1]; }";
            writer.assembly(&text, &[], &operands);
        });
        self.wait_for_first(writer, step + 1 - pending);
    }

    /// Waits until this many steps are done, of which all but the last have been waited for.
    fn wait_for_first(&self, writer: &mut Writer, steps: Expr) {
        writer.when(steps.at_least(1), |writer| {
            let last = (steps - 1).greatest(0);
            let operands = [self.barrier_of(last), last.over(2).modulo(2)].map(|it| word(writer, it));
            let test = "mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1;";
            writer.assembly(&format!("{{ .reg .pred done; again: {test} @!done bra again; }}"), &[], &operands);
        });
    }

    /// The thread's sums after all the `steps`.
    pub fn finish(&self, writer: &mut Writer, steps: Expr) -> Vec<Expr> {
        self.wait_for_first(writer, steps);
        let Multiplier { part, corner, lane, cores, .. } = *self.multiplier;
        let count = part[1] / threads_in_row(self.multiplier);
        let registers = list((0..count).map(|number| format!("${number}")));
        let (shape, split) = match threads_in_row(self.multiplier) {
            1 => ("32x32b", String::new()),
            _ => ("16x32bx2", format!(", {count}")),
        };
        let text = format!(
            "{AFTER_SYNC} tcgen05.ld.sync.aligned.{shape}.x{count}.b32 {{{registers}}}, [${count}]{split}; \
             tcgen05.wait::ld.sync.aligned; {BEFORE_SYNC}"
        );
        // The upper half of an address is its lane.
        let address = word(writer, self.sums + lane.over(WARP) * (WARP << 16) + corner[1]);
        let sums = writer.assembly_for(cores.sum, count as usize, &text, &[address]);
        sums.into_iter().map(|sum| steps.at_least(1).select(sum, Expr::zero(cores.sum))).collect()
    }

    /// Every thread must have finished, and passed a barrier since.
    pub fn free(self, writer: &mut Writer) {
        writer.when(self.block.thread.below(WARP), |writer| {
            let columns = self.block.columns.max(FEWEST_COLUMNS);
            let address = word(writer, self.sums);
            let text = format!("{AFTER_SYNC} tcgen05.dealloc.cta_group::1.sync.aligned.b32 $0, {columns};");
            writer.assembly(&text, &[], &[address]);
        });
    }
}
