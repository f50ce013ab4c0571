//! Warps for each multiprocessor. Tests hold this against NVIDIA's own calculator.

use super::Chip;
use crate::{Kernel, Limiter, Occupancy};

const WARP: u64 = 32;
const MAX_BLOCK_SIZE: u64 = 1024;
const REGISTERS: u64 = 65_536;
/// A warp is given registers in units of this many.
const REGISTER_UNIT: u64 = 256;

/// What one multiprocessor holds.
struct Capacity {
    warps: u64,
    blocks: u64,
    shared_kib: u64,
}

fn capacity(sm: u32) -> Option<Capacity> {
    let (warps, blocks, shared_kib) = match sm {
        50 | 60 => (64, 32, 64),
        52 | 61 | 70 | 72 => (64, 32, 96),
        75 => (32, 16, 64),
        80 => (64, 32, 164),
        86 | 88 => (48, 16, 100),
        87 => (48, 16, 164),
        89 | 120 | 121 => (48, 24, 100),
        90 | 100 | 103 => (64, 32, 228),
        101 | 110 => (48, 24, 228),
        _ => return None,
    };
    Some(Capacity { warps, blocks, shared_kib })
}

pub(crate) fn estimate(chip: Chip, kernel: &Kernel, threads: Option<u64>, dynamic_shared: u64) -> Option<Occupancy> {
    let capacity = capacity(chip.sm)?;
    let registers = (kernel.register_count?.clamp(1, REGISTERS) * WARP).next_multiple_of(REGISTER_UNIT);
    let partitions = if chip.sm == 60 { 2 } else { 4 };
    let (reserved, unit) = if chip.sm >= 80 { (1024, 128) } else { (0, 256) };
    let shared = kernel.shared_memory_size?.saturating_add(dynamic_shared).min(u32::MAX.into()) + reserved;
    let barriers = if capacity.blocks == 32 { 64 } else { capacity.blocks };
    let barriers_used = kernel.barrier_count.filter(|_| chip.sm >= 90).unwrap_or(0);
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
