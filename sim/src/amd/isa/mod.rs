//! The instructions, by family. Each family's `decode` gives the step that executes one, or `None` if it is not modelled.

mod addresses;
mod atomic;
mod bits;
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
mod packed;
mod scalar;
mod scalar_memory;
mod vector;
mod workgroup;

use super::decoder::{Decoder, Step, Surroundings};
use super::operation::Operation;
use super::target::Target;
use super::types::Name;
use crate::stats::Class;

/// Stands for a word that is no instruction.
pub(super) const ILLEGAL: &str = "v_illegal";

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

/// What both the scalar and the vector unit compute on floats.
fn float_operation(name: &Name, target: Target) -> Option<(Class, Operation)> {
    let conversion = convert::row(name, target).map(|operation| (Class::Conversion, operation));
    conversion.or_else(|| Some((Class::Float, float::row(name).or_else(|| division::row(name))?)))
}

/// Whether it is an atomic operation on global memory, or a load that may be one.
pub(super) fn is_global_atomic(text: &str) -> bool {
    text.contains("_atomic_") || text.contains("_load_") && text.contains(" glc")
}

/// True for a compare-and-swap, and false for an instruction that cannot lie between one and the load before its loop.
pub(super) fn bearing_on_swaps(text: &str) -> Option<bool> {
    let mnemonic = text.split(' ').next()?;
    let has_any = |parts: &[&str]| parts.iter().any(|part| mnemonic.contains(part));
    if has_any(&["cmpswap", "ds_cmpst"]) {
        return Some(true);
    }
    has_any(&["s_barrier", "s_endpgm", "s_setpc", "global_store"]).then_some(false)
}
