//! Floats of 8 bits and fewer, and gfx950's conversions that scale them.

use super::assignment::{Assignment, Finish};
use super::float::exponent;
use crate::amd::decoder::Decoder;
use crate::amd::operands::{Input, Output, Rest};
use crate::amd::operation::{Denormals, Operation};
use crate::amd::registers::Field;
use crate::amd::target::Target;
use crate::amd::types::{F32, Kind, Name, Type};
use crate::finite::{Finite, scale_of};
use crate::float::{Format, NEAREST, Round};
use crate::lanes::low_bits;

/// The format of `ty` on `target`, if it has no infinity.
fn finite_format(ty: Type, target: Target) -> Option<Finite> {
    match ty.kind {
        Kind::Tiny(fraction_bits) => Some(Finite::new(ty.bits, fraction_bits, false)),
        Kind::Float(format) if ty.bits == 8 && target.has_fnuz_floats() => {
            Some(Finite::new(8, format.fraction_bits(), true))
        }
        _ => None,
    }
}

/// The exponent of the subnormals of `ty`, as `target` reads it.
pub(super) fn least_exponent(ty: Type, target: Target) -> i32 {
    match finite_format(ty, target) {
        Some(finite) => finite.least_exponent(),
        None => ty.format().map_or(0, Format::least_exponent),
    }
}

/// The value of a float or an integer, as `target` reads it.
#[inline]
pub(super) fn value_of(ty: Type, target: Target, bits: u64) -> f64 {
    match (finite_format(ty, target), ty.format()) {
        (Some(finite), _) => finite.decode(bits),
        (_, Some(format)) => format.decode(bits),
        _ => ty.integer(bits) as f64,
    }
}

/// The bits of a float, as `target` writes it.
pub(super) fn encode(ty: Type, target: Target, value: f64, round: Round) -> u64 {
    match finite_format(ty, target) {
        Some(finite) => finite.encode(value, round),
        None => ty.format().map_or(0, |format| format.encode(value, round)),
    }
}

/// One element or a pair, multiplied by a scale as it is widened, or divided as it is narrowed.
pub(super) fn scaled_conversion(decoder: &mut Decoder<'_>, name: &Name) -> Option<Assignment> {
    let count = match name.stem.as_str() {
        "cvt_scalef32" => 1,
        "cvt_scalef32_pk" => 2,
        _ => return None,
    };
    let &[to, from] = &name.types[..] else { return None };
    let target = decoder.target;
    let result = Type::unsigned(count * to.bits);
    let widens = to.bits > from.bits;
    let convert = move |elements: [u64; 2], scale: u64| {
        let scale = scale_of(exponent(Format::F32, scale) as u8);
        let [low, high] = elements.map(|bits| {
            let value = value_of(from, target, bits & low_bits(from.bits));
            encode(to, target, if widens { value * scale } else { value / scale }, NEAREST)
        });
        high << to.bits | low
    };
    let operation = match from {
        F32 => Operation::bits(result, [F32; 3], move |[low, high, scale]| convert([low, high], scale)),
        _ => Operation::bits(result, [Type::unsigned(count * from.bits), F32], move |[packed, scale]| {
            convert([packed, packed >> from.bits], scale)
        }),
    };

    // The first items of `op_sel` pick a part of the source, and the last ones a part of the destination.
    let destination = decoder.term()?;
    let picks = decoder.list("op_sel").unwrap_or(vec![0; 4]);
    let part = |picks: &[usize]| picks.iter().rev().fold(0, |number, &bit| 2 * number + bit as u32);
    let picks_for = |ty: Type| (32 / ty.bits).max(1).ilog2() as usize;
    let mut inputs: Vec<_> =
        operation.sources.iter().map(|&ty| Some(Input::new(decoder.operand()?, ty))).collect::<Option<_>>()?;
    inputs[0] = inputs[0].element(part(picks.get(..picks_for(inputs[0].ty))?));
    let field = Field {
        shift: result.bits * part(picks.get(picks.len().checked_sub(picks_for(result))?..)?),
        bits: result.bits,
    };
    let output = Output { term: destination, ty: result, field, rest: Rest::Kept };
    Some(Assignment {
        operation: operation.with_denormals(Denormals::Kept),
        inputs,
        output,
        finish: Finish::read(decoder),
    })
}
