//! The three instructions around the iteration that makes a quotient: they scale, scale back, and mend special cases.

use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Status};

use super::float::{exponent, quiet_bit, scale};
use crate::amd::operation::{Denormals, Operation};
use crate::amd::types::{FLAG, Name};
use crate::float::{Format, NEAREST, Round};

/// The power of two by which operands are scaled.
fn step(format: Format) -> i32 {
    if format == Format::F64 { 128 } else { 64 }
}

fn bias(format: Format) -> i32 {
    exponent(format, format.largest()) / 2
}

/// The power of two to scale `own` by, which is one of the other two, and whether that changes the quotient.
fn scaling(format: Format, [own, denominator, numerator]: [u64; 3]) -> (i32, bool) {
    let step = step(format);
    let one = format.encode(1.0, NEAREST);
    let (widest_gap, lowest_exponent) = if format == Format::F64 { (768, 53) } else { (96, 23) };
    let is_tiny = |numerator| {
        let quotient = format.divide(numerator, denominator, Round::TowardZero);
        exponent(format, quotient) == 0 && format.decode(denominator).is_finite()
    };
    let only = |operand: u64, power: i32| (if own == operand { power } else { 0 }, true);
    if exponent(format, numerator) - exponent(format, denominator) >= widest_gap {
        return only(denominator, step);
    }
    match (format.is_subnormal(denominator), is_tiny(one), is_tiny(numerator)) {
        (true, ..) => (step, false),
        (_, true, true) => only(denominator, -step),
        (_, true, false) => (-step, false),
        (_, false, true) => only(numerator, step),
        _ => (if exponent(format, numerator) <= lowest_exponent { step } else { 0 }, false),
    }
}

/// Whether nothing is near the ends of the range, which spares most lanes the trial divisions.
fn is_ordinary(format: Format, [_, denominator, numerator]: [u64; 3]) -> bool {
    [denominator, numerator].iter().all(|&it| (exponent(format, it) - bias(format)).abs() < 40)
}

/// `a * b + c`, scaled back and rounded once.
fn fused_and_scaled(format: Format, operands: [u64; 3], round: Round) -> u64 {
    let widen = |bits| Double::from_bits(format.decode(bits).to_bits().into()).convert(&mut false).value;
    let [a, b, c]: [Quad; 3] = operands.map(widen);
    let sum = a.mul_add_r(b, c, Round::TowardZero);
    let sticky = Quad::from_bits(sum.value.to_bits() | u128::from(sum.status.contains(Status::INEXACT)));
    let scaled =
        sticky.scalbn(if exponent(format, operands[2]) >= bias(format) { step(format) } else { -step(format) });
    match format {
        Format::F64 => FloatConvert::<Double>::convert_r(scaled, round, &mut false).value.to_bits() as u64,
        _ => FloatConvert::<Single>::convert_r(scaled, round, &mut false).value.to_bits() as u64,
    }
}

fn mend(format: Format, [quotient, denominator, numerator]: [u64; 3]) -> u64 {
    let sign = (denominator ^ numerator) & format.sign();
    let infinity = format.largest() + 1;
    let is_special = |operand: u64| !(1..infinity).contains(&format.magnitude(operand));
    let underflow = -bias(format) - format.fraction_bits() as i32;
    if let Some(nan) = [numerator, denominator].into_iter().find(|&it| format.is_nan(it)) {
        nan | quiet_bit(format)
    } else if is_special(denominator) || is_special(numerator) {
        format.divide(numerator, denominator, NEAREST)
    } else if exponent(format, numerator) - exponent(format, denominator) < underflow {
        sign
    } else {
        // An iteration that has overflowed may have left a NaN.
        sign | format.magnitude(quotient).min(infinity)
    }
}

pub(super) fn row(name: &Name) -> Option<Operation> {
    let ty = *name.types.last()?;
    let format = ty.format()?;
    let three = [ty; 3];
    Some(match name.stem.as_str() {
        "div_scale" => {
            let has_zero = move |operands: [u64; 3]| operands[1..].iter().any(|&it| format.magnitude(it) == 0);
            let scaled = Operation::bits(ty, three, move |operands| match operands[0] {
                own if is_ordinary(format, operands) => own,
                _ if has_zero(operands) => format.encode(f64::NAN, NEAREST),
                own => scale(format, own, scaling(format, operands).0, NEAREST),
            });
            scaled.with_flag(Operation::bits(FLAG, three, move |operands| {
                (!is_ordinary(format, operands) && !has_zero(operands) && scaling(format, operands).1).into()
            }))
        }
        "div_fmas" => Operation::new(ty, [ty, ty, ty, FLAG], move |[a, b, c, was_scaled], mode| match was_scaled {
            0 => format.fused(a, b, c, mode.round),
            _ => fused_and_scaled(format, [a, b, c], mode.round),
        })
        .with_denormals(Denormals::Kept),
        "div_fixup" | "div_fixup_legacy" => Operation::bits(ty, three, move |operands| mend(format, operands)),
        _ => return None,
    })
}
