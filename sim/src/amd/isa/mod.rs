//! The instructions, by family. Each family's `decode` gives the step that executes one, or `None` if it is not modelled.

mod addresses;
mod assignment;
mod atomic;
mod bits;
mod caches;
mod compare;
mod control;
mod convert;
mod division;
mod dpp;
mod exchange;
mod float;
mod integer;
mod matrix;
mod memory;
mod narrow;
mod packed;
mod rows;
mod scalar;
mod scalar_memory;
mod vector;
mod workgroup;

pub(super) use self::control::ILLEGAL;
use super::decoder::{Decoder, Step, Surroundings};
use crate::stats::Class;

pub(super) fn decode(text: &str, around: Surroundings) -> Option<(Class, Step)> {
    if let Some((first, second)) = text.split_once(" :: ") {
        return vector::decode_dual([first, second].map(|half| Decoder::new(half, around)));
    }
    type Family = fn(&mut Decoder<'_>) -> Option<(Class, Step)>;
    let families: &[Family] = match text.split_once('_')?.0 {
        "s" => &[control::decode, scalar_memory::decode, scalar::decode],
        "v" if text.starts_with("v_s_") => &[scalar::decode],
        "v" => &[control::decode, exchange::decode, matrix::decode, vector::decode],
        "ds" => &[exchange::decode, workgroup::decode],
        _ => &[memory::decode],
    };
    let mut decoder = Decoder::new(text, around);
    families.iter().find_map(|family| family(&mut decoder)).filter(|_| decoder.is_used_up())
}

/// Whether it is an atomic operation on global memory, or a load that may be one.
pub(super) fn is_global_atomic(text: &str) -> bool {
    text.contains("_atomic_") || text.contains("_load_") && text.contains(" glc")
}

/// What an instruction says about a load before it: whether that may fetch the first value of a compare-and-swap loop.
pub(super) enum BearingOnSwaps {
    /// It is a compare-and-swap.
    Swap,
    /// It cannot lie between a compare-and-swap and the load before its loop.
    Separates,
    Neutral,
}

pub(super) fn bearing_on_swaps(text: &str) -> BearingOnSwaps {
    let mnemonic = text.split(' ').next().unwrap_or(text);
    let has_any = |parts: &[&str]| parts.iter().any(|part| mnemonic.contains(part));
    if has_any(&["cmpswap", "ds_cmpst"]) {
        BearingOnSwaps::Swap
    } else if has_any(&["s_barrier", "s_endpgm", "s_setpc", "global_store"]) {
        BearingOnSwaps::Separates
    } else {
        BearingOnSwaps::Neutral
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;
    use crate::amd::disassembler::Disassembler;
    use crate::amd::target::Target;

    /// Parts of the names of what `docs/simulator.md` lists as refused.
    #[rustfmt::skip]
    const REFUSED: &[&str] = &[
        // Graphics.
        "image_", "format", "interp", "v_cube", "export", "exp_legacy", "param_load", "direct_load", "bvh", "gs_reg", "addtid", "mullit",
        "qsad", "pkaccum", "log_legacy", "screen_partition", "ordered", "s_wait_event",
        // Conversions of 32 numbers or with random rounding, and some transposing loads.
        "pk32", "2xpk16", "scalef32_sr", "ld_scale", "tr_b6", "prng", "global_load_tr",
        // What LLVM does not emit for a kernel.
        "gws", "ds_append", "ds_consume", "ds_wrap", "xchg2", "xchg_2addr", "condxchg", "store_lds", "_block", "s_atc",
        "s_atomic", "s_buffer_atomic", "s_buffer_store", "s_store", "s_scratch", "s_dcache_discard", "cdbg", "fork", "join",
        "s_rfe", "s_endpgm_", "s_sendmsghalt", "s_setkill", "s_setvskip", "s_subvector", "s_set_gpr_idx_mode", "movrelsd_2",
        "swaprel", "s_alloc_vgpr", "s_barrier_", "barrier_state", "ds_nop",
    ];
    /// Operands and modifiers that are invalid, or that no kernel has.
    const ODD: &[&str] = &["/*", "src_", "xnack", "tba", "tma", " gds", " tfe", " lds", "pops", "neg_"];

    /// Random words reach every opcode. Each must be modelled in some form, unless its family is refused on purpose.
    #[test]
    fn every_instruction_of_each_chip_is_modelled_or_listed() {
        let mut rng = fastrand::Rng::with_seed(9);
        let mut seen = BTreeMap::new();
        let mut modelled = BTreeSet::new();
        for (chip, lanes) in
            [("gfx90a", 64), ("gfx942", 64), ("gfx950", 64), ("gfx1030", 32), ("gfx1151", 64), ("gfx1201", 32)]
        {
            let target = Target::new(chip.parse().unwrap(), lanes);
            let mut disassembler = Disassembler::new(target).unwrap();
            for _ in 0..300_000 {
                // Most encodings need their unused fields clear, so the operands are sparse.
                let sparse = rng.u64(..) & rng.u64(..) & rng.u64(..) & if rng.bool() { rng.u64(..) } else { !0 };
                let opcode = u64::from(rng.u32(..) & [0xffff_0000, 0xffff_ff00][rng.usize(..2)]);
                let words = u128::from(sparse & !0xffff_0000 | opcode);
                let Some((text, _)) = disassembler.read(&words.to_le_bytes()) else { continue };
                if text.starts_with("exp ") || ODD.iter().any(|part| text.contains(part)) {
                    continue;
                }
                let around = Surroundings {
                    target,
                    encoding: words as u32,
                    next_address: 0,
                    precedes_swap: false,
                    has_atomics: false,
                };
                let mnemonic = text.split(' ').next().unwrap();
                let name =
                    ["_dpp", "_sdwa", "_e32", "_e64"].iter().fold(mnemonic, |name, end| name.trim_end_matches(end));
                if decode(&text, around).is_some() {
                    modelled.insert(name.to_owned());
                }
                seen.insert(name.to_owned(), text);
            }
        }
        seen.retain(|name, _| !modelled.contains(name) && !REFUSED.iter().any(|part| name.contains(part)));
        assert!(seen.is_empty(), "{seen:#?}");
        assert!(modelled.len() > 1000, "{}", modelled.len());
    }
}
