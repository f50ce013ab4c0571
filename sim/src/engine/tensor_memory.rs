//! The memory that a block's matrix unit keeps its sums in, which the block allocates by whole columns.

use std::rc::Rc;
use std::sync::Arc;

use super::access::Region;
use super::cluster::{Held, rank_of, workgroup_address};
use super::{Access, Context};
use crate::memory::{Allocation, Extent, Miss, Origin, TENSOR_LANES, window};
use crate::races::Use;
use crate::unwritten::Word;
use crate::{Fault, Report, Result};

const TENSOR_COLUMNS: u64 = 512;
/// The fewest columns in an allocation.
const UNIT: u64 = 32;
const COLUMN_SIZE: u64 = 4 * TENSOR_LANES;

/// The address of a cell of the block `rank`. `lane` must be below [`TENSOR_LANES`].
pub(crate) fn tensor_cell(rank: u64, lane: u64, column: u64) -> u64 {
    // A column that is far out of bounds must not reach another block.
    let column = column.min(16 * TENSOR_COLUMNS);
    workgroup_address(window::TENSOR + column * COLUMN_SIZE + lane * 4, rank)
}

#[derive(Default)]
pub(super) struct TensorMemory {
    /// Each with the instruction that made it. The starts are addresses with no rank.
    live: Vec<(Rc<Held>, u32)>,
    last_freed: Vec<Extent>,
    has_given_up_allocating: bool,
}

impl Context<'_> {
    fn tensor_memory(&mut self) -> &mut TensorMemory {
        let rank = self.place().rank as usize;
        &mut self.cluster.blocks[rank].tensor_memory
    }

    /// Returns the first column. It is the highest that will do, so that a kernel which takes it for 0 is found out.
    pub fn allocate_columns(&mut self, columns: u64) -> Result<u64> {
        if !columns.is_power_of_two() || !(UNIT..=TENSOR_COLUMNS).contains(&columns) {
            let why =
                format!("tensor memory comes in powers of two from {UNIT} to {TENSOR_COLUMNS} columns, not {columns}");
            return Err(self.fault(Fault::Misuse, 0, why));
        }
        if self.tensor_memory().has_given_up_allocating {
            return Err(self.fault(
                Fault::Misuse,
                0,
                "this allocates tensor memory after the block gave up its permit",
            ));
        }
        let size = columns * COLUMN_SIZE;
        let live = &self.tensor_memory().live;
        let is_free = |&column: &u64| {
            let start = tensor_cell(0, 0, column);
            live.iter().all(|(held, _)| {
                start + size <= held.0.extent.start || held.0.extent.start + held.0.extent.size <= start
            })
        };
        let Some(first) = (0..TENSOR_COLUMNS / columns).rev().map(|slot| slot * columns).find(is_free) else {
            let why = format!("deadlock: this waits for {columns} columns of tensor memory, which its own block holds");
            return Err(self.fault(Fault::Deadlock, 0, why));
        };
        let extent = Extent { start: tensor_cell(0, 0, first), size, origin: Origin::Tensor, number: 0 };
        let allocation =
            Allocation::at(extent).ok_or_else(|| Report::new(Fault::Host, "there is no room for tensor memory"))?;
        let entry = (Rc::new(Held(Arc::new(allocation))), self.instruction);
        self.tensor_memory().live.push(entry);
        Ok(first)
    }

    pub fn give_up_allocating_columns(&mut self) {
        self.tensor_memory().has_given_up_allocating = true;
    }

    pub fn free_columns(&mut self, first: u64, columns: u64) -> Result<()> {
        let start = tensor_cell(0, 0, first);
        let is_it = |(held, _): &(Rc<Held>, u32)| {
            held.0.extent.start == start && Some(held.0.extent.size) == columns.checked_mul(COLUMN_SIZE)
        };
        let Some(index) = self.tensor_memory().live.iter().position(is_it) else {
            let why =
                format!("this frees {columns} columns of tensor memory from column {first}, which are no allocation");
            return Err(self.fault(Fault::Misuse, 0, why));
        };
        if self.checks.need_order() {
            // Another block may be given the columns at once, so every access to them must be over.
            let start = workgroup_address(start, self.place().rank.into());
            let others = Word::written(0xa5c3_96e1_a5c3_96e1);
            let cells = (0..columns * COLUMN_SIZE).step_by(8).map(|offset| (0, start + offset, others));
            self.store(Access::of(8), cells).map_err(|report| report.note("freeing memory counts as writing it"))?;
        }
        let memory = self.tensor_memory();
        let (held, _) = memory.live.swap_remove(index);
        memory.last_freed.retain(|extent| extent.start != start);
        memory.last_freed.push(held.0.extent.clone());
        Ok(())
    }

    pub(super) fn require_tensor_memory_freed(&mut self) -> Result<()> {
        let Some((held, instruction)) = self.tensor_memory().live.pop() else { return Ok(()) };
        self.instruction = instruction;
        let why = format!("the block ends, and this is never freed: {}", held.0.extent.describe());
        Err(self.fault(Fault::Misuse, 0, why))
    }

    pub(super) fn resolve_in_tensor_memory(&self, lane: usize, address: u64, size: u64, kind: Use) -> Result<Region> {
        let own_view = workgroup_address(address, 0);
        let Some(block) = self.cluster.blocks.get(rank_of(address)) else {
            return Err(self.fault(
                Fault::Misuse,
                lane,
                "this needs a pair of blocks, and the cluster has no such pair",
            ));
        };
        let memory = &block.tensor_memory;
        if let Some((held, _)) = memory.live.iter().find(|(held, _)| held.0.extent.holds(own_view, size)) {
            return Ok(Region { held: held.clone(), start: held.0.extent.start + (address - own_view) });
        }
        let freed = memory.last_freed.iter().find(|extent| extent.holds(own_view, size));
        let nearest = memory.live.iter().map(|(held, _)| &held.0.extent).min_by_key(|extent| extent.distance(own_view));
        let miss = match (freed, nearest) {
            (Some(freed), _) => Miss::Freed(freed.clone()),
            (None, Some(nearest)) => Miss::Beside(nearest.clone()),
            (None, None) => {
                let why =
                    format!("out of bounds: this {} tensor memory, and the block has allocated none", kind.verb());
                return Err(self.fault(Fault::OutOfBounds, lane, why));
            }
        };
        Err(self.missed(lane, own_view, size, kind, miss))
    }
}
