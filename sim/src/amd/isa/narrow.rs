//! Floats of 8 bits and fewer, and gfx950's conversions that scale them.

use super::assignment::{Assignment, Finish};
use super::float::exponent;
use crate::amd::decoder::Decoder;
use crate::amd::operands::{Input, Output, Rest};
use crate::amd::operation::{Denormals, Operation};
use crate::amd::registers::Field;
use crate::amd::target::Target;
use crate::amd::types::{F32, Kind, Name, Type};
use crate::float::{Format, NEAREST, Round, round_to_integer};
use crate::lanes::low_bits;

/// A format in which every exponent is a number's.
struct Finite {
    sign: u64,
    fraction_bits: i32,
    bias: i32,
    /// Whether what would be a negative zero is a NaN, which an overflow gives. If not, an overflow saturates.
    is_fnuz: bool,
}

impl Finite {
    fn of(ty: Type, target: Target) -> Option<Self> {
        let (fraction_bits, is_fnuz) = match ty.kind {
            Kind::Tiny(bits) => (bits, false),
            Kind::Float(format) if ty.bits == 8 && target.has_fnuz_floats() => (format.fraction_bits(), true),
            _ => return None,
        };
        let bias = (1 << (ty.bits - fraction_bits - 2)) - i32::from(!is_fnuz);
        Some(Self { sign: 1 << (ty.bits - 1), fraction_bits: fraction_bits as i32, bias, is_fnuz })
    }

    fn decode(&self, bits: u64) -> f64 {
        let magnitude = (bits % self.sign) as i32;
        let exponent = (magnitude >> self.fraction_bits).max(1);
        let steps = magnitude - ((exponent - 1) << self.fraction_bits);
        let value = f64::from(steps) * 2_f64.powi(exponent - self.bias - self.fraction_bits);
        match bits & self.sign {
            0 => value,
            _ if self.is_fnuz && magnitude == 0 => f64::NAN,
            _ => -value,
        }
    }

    fn encode(&self, value: f64, round: Round) -> u64 {
        let exponent = (exponent(Format::F64, value.to_bits()) - 1023).clamp(1 - self.bias, 64);
        let steps = round_to_integer(value.abs() * 2_f64.powi(self.fraction_bits - exponent), round);
        let magnitude =
            (f64::from((exponent + self.bias - 1) << self.fraction_bits) + steps).min(self.sign as f64) as u64;
        match magnitude {
            _ if self.is_fnuz && magnitude.is_multiple_of(self.sign) => magnitude,
            _ => magnitude.min(self.sign - 1) | if value.is_sign_negative() { self.sign } else { 0 },
        }
    }
}

/// The value of a float or an integer, as `target` reads it.
#[inline]
pub(super) fn value_of(ty: Type, target: Target, bits: u64) -> f64 {
    match (Finite::of(ty, target), ty.format()) {
        (Some(finite), _) => finite.decode(bits),
        (_, Some(format)) => format.decode(bits),
        _ => ty.integer(bits) as f64,
    }
}

/// The bits of a float, as `target` writes it.
pub(super) fn encode(ty: Type, target: Target, value: f64, round: Round) -> u64 {
    match Finite::of(ty, target) {
        Some(finite) => finite.encode(value, round),
        None => ty.format().map_or(0, |format| format.encode(value, round)),
    }
}

/// The value of a scale of E8M0, which is an exponent alone.
pub(super) fn scale_of(exponent: u8) -> f64 {
    if exponent == u8::MAX { f64::NAN } else { 2_f64.powi(i32::from(exponent) - 127) }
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
