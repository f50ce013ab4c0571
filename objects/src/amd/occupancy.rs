//! Waves for each SIMD, by the model behind the figure that LLVM prints in its assembly.

use super::Chip;
use crate::{Kernel, Limiter, Occupancy};

const MAX_BLOCK_SIZE: u64 = 1024;

pub(crate) fn estimate(chip: Chip, kernel: &Kernel, threads: Option<u64>, dynamic_lds: u64) -> Option<Occupancy> {
    let field = |name| kernel.descriptor.as_ref().and_then(|descriptor| descriptor.count(name));
    // The hardware allocates what the descriptor asks for, which may be more than the code uses.
    let vgprs = field("next_free_vgpr").or(kernel.vgpr_count)?.clamp(1, 1 << 16);
    let wave_size = kernel.wavefront_size.filter(|size| matches!(size, 32 | 64))?;
    let lds = kernel.shared_memory()?.saturating_add(dynamic_lds);
    let largest = kernel.max_flat_workgroup_size.unwrap_or(MAX_BLOCK_SIZE).clamp(1, MAX_BLOCK_SIZE);

    // From gfx10, a workgroup is placed on a pair of compute units, unless the kernel asks for one.
    let (simds, units) = match field("workgroup_processor_mode") {
        Some(0) => (2, 1),
        Some(_) => (4, 2),
        None => (4, 1),
    };
    let max_waves = chip.max_waves();
    let (pool, granule) = chip.vgpr_pool(wave_size);
    let at = |threads: u64| {
        let waves = threads.div_ceil(wave_size).max(1);
        let per_simd = |groups: u64| groups.saturating_mul(waves).div_ceil(simds);
        // A workgroup of several waves takes one of a unit's 16 barriers.
        let barriers = if waves == 1 { u64::MAX } else { 16 * units };
        let by_slots = if (1..=largest).contains(&threads) { barriers.min(max_waves * simds / waves) } else { 0 };
        let limit = chip.workgroup_memory_limit();
        let by_lds = if lds > limit { 0 } else { (units * limit).checked_div(lds).unwrap_or(u64::MAX) };
        // LLVM pads the descriptor's registers up to what the other limits allow, so those come first.
        let bounds = [
            (Limiter::BlockSize, per_simd(by_slots)),
            (Limiter::SharedMemory, per_simd(by_lds)),
            (Limiter::Registers, pool / vgprs.next_multiple_of(granule)),
            (Limiter::ScalarRegisters, waves_by_sgprs(chip, kernel.sgpr_count.unwrap_or(0))),
        ];
        Occupancy::least(max_waves, threads, &bounds)
    };
    let sizes = threads.map_or([wave_size.min(largest), largest], |threads| [threads; 2]);
    sizes.map(at).into_iter().max_by_key(|occupancy| occupancy.waves)
}

fn waves_by_sgprs(chip: Chip, sgprs: u64) -> u64 {
    let Some(steps) = chip.sgpr_steps() else { return u64::MAX };
    10 - steps.iter().filter(|&&step| sgprs > step).count() as u64
}
