//! Warps for each multiprocessor. Tests hold this against NVIDIA's own calculator.

use super::Chip;
use crate::{Kernel, Limiter, Occupancy};

const WARP: u64 = Chip::WARP_SIZE as u64;
const MAX_BLOCK_SIZE: u64 = 1024;
const REGISTERS: u64 = 65_536;
/// A warp is given registers in units of this many.
const REGISTER_UNIT: u64 = 256;

pub(crate) fn estimate(chip: Chip, kernel: &Kernel, threads: Option<u64>, dynamic_shared: u64) -> Option<Occupancy> {
    let capacity = chip.capacity()?;
    let registers = (kernel.register_count?.clamp(1, REGISTERS) * WARP).next_multiple_of(REGISTER_UNIT);
    let partitions = chip.register_partitions();
    let (reserved, unit) = chip.shared_memory_allocation();
    let shared = kernel.shared_memory_size?.saturating_add(dynamic_shared).min(u32::MAX.into()) + reserved;
    let barriers = if capacity.blocks == 32 { 64 } else { capacity.blocks };
    let barriers_used = kernel.barrier_count.filter(|_| chip.counts_barriers()).unwrap_or(0);
    let largest = kernel.max_flat_workgroup_size.unwrap_or(MAX_BLOCK_SIZE).clamp(1, MAX_BLOCK_SIZE);

    let at = |threads: u64| {
        let warps = threads.div_ceil(WARP).max(1);
        let by_slots = if (1..=largest).contains(&threads) { capacity.blocks.min(capacity.warps / warps) } else { 0 };
        let blocks = [
            (Limiter::BlockSize, Some(by_slots)),
            (Limiter::Registers, Some(REGISTERS / partitions / registers * partitions / warps)),
            (Limiter::SharedMemory, (capacity.shared_kib * 1024).checked_div(shared.next_multiple_of(unit))),
            (Limiter::Barriers, barriers.checked_div(barriers_used)),
        ];
        let bounds = blocks.map(|(limiter, blocks)| (limiter, blocks.unwrap_or(u64::MAX).saturating_mul(warps)));
        Occupancy::least(capacity.warps, threads, &bounds)
    };
    let best = || (1..=largest.div_ceil(WARP)).map(|warps| at(largest.min(warps * WARP))).max_by_key(|it| it.waves);
    threads.map(at).or_else(best)
}
