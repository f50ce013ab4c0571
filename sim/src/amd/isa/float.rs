//! Arithmetic on floats. An approximate instruction gives the nearest value.

use std::f64::consts::TAU;

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

use crate::amd::operation::{Denormals, Mode, Operation};
use crate::amd::types::{Name, Type, U32};
use crate::float::{Format, NEAREST, Round, round_to_integer};
use crate::lanes::low_bits;

/// The bits of 2/π after the point, as many as `v_trig_preop_f64` has.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
];

pub(super) fn quiet_bit(format: Format) -> u64 {
    1 << (format.fraction_bits() - 1)
}

pub(super) fn is_signalling(format: Format, a: u64) -> bool {
    format.is_nan(a) && a & quiet_bit(format) == 0
}

/// The field, with its bias.
pub(super) fn exponent(format: Format, a: u64) -> i32 {
    (format.magnitude(a) >> format.fraction_bits()) as i32
}

/// `a` times 2 to the `power`.
pub(super) fn scale(format: Format, a: u64, power: i32, round: Round) -> u64 {
    if format == Format::F64 {
        return Double::from_bits(a.into()).scalbn_r(power.clamp(-4000, 4000), round).to_bits() as u64;
    }
    format.encode(format.decode(a) * 2_f64.powi(power.clamp(-400, 400)), round)
}

/// The power of two that brings `a` to between 0.5 and 1, or 0 if there is none.
fn binade(format: Format, a: u64) -> i32 {
    let value = format.decode(a);
    if value == 0.0 || !value.is_finite() { 0 } else { Double::from_bits(value.to_bits().into()).ilogb() + 1 }
}

/// The lesser or the greater, or else the one that is a number.
fn extremum(format: Format, is_max: bool, [a, b]: [u64; 2], mode: Mode) -> u64 {
    match [a, b].into_iter().find(|&it| mode.is_ieee && is_signalling(format, it)) {
        Some(nan) => nan | quiet_bit(format),
        None if format.is_nan(a) && format.is_nan(b) => a | quiet_bit(format),
        None => format.extremum(a, b, is_max),
    }
}

/// The same, but a NaN wins.
fn strict_extremum(format: Format, is_max: bool, [a, b]: [u64; 2], _: Mode) -> u64 {
    let nan = [a, b].into_iter().find(|&it| format.is_nan(it));
    nan.map_or_else(|| format.extremum(a, b, is_max), |nan| nan | quiet_bit(format))
}

/// 53 bits of 2/π, from where they begin to matter to the remainder of `a`.
fn two_over_pi(a: u64, segment: u64) -> u64 {
    let exponent = exponent(Format::F64, a);
    let first = (segment % 32) as usize * 53 + (exponent - 1077).max(0) as usize;
    let word = |index: usize| u128::from(TWO_OVER_PI.get(index).copied().unwrap_or(0));
    let bits = ((word(first / 64) << 64 | word(first / 64 + 1)) >> (75 - first % 64)) as u64 & low_bits(53);
    let power = -53 - first as i32 + if exponent >= 1968 { 128 } else { 0 };
    scale(Format::F64, (bits as f64).to_bits(), power, Round::TowardZero)
}

fn extremes_row(stem: &str, ty: Type, format: Format) -> Option<Operation> {
    let is_strict = stem.contains("imum");
    let pick =
        move |is_max, pair, mode| (if is_strict { strict_extremum } else { extremum })(format, is_max, pair, mode);
    let twice = |first_is_max, second_is_max| {
        Operation::new(ty, [ty; 3], move |[a, b, c], mode| {
            pick(second_is_max, [pick(first_is_max, [a, b], mode), c], mode)
        })
    };
    Some(match stem {
        "min" | "minimum" => Operation::new(ty, [ty; 2], move |pair, mode| pick(false, pair, mode)),
        "max" | "maximum" => Operation::new(ty, [ty; 2], move |pair, mode| pick(true, pair, mode)),
        "min3" | "minimum3" => twice(false, false),
        "max3" | "maximum3" => twice(true, true),
        "minmax" | "minimummaximum" => twice(false, true),
        "maxmin" | "maximumminimum" => twice(true, false),
        "med3" => Operation::new(ty, [ty; 3], move |[a, b, c], mode| {
            let lesser = pick(false, [a, b], mode);
            let greater = pick(true, [a, b], mode);
            if [a, b, c].iter().any(|&it| format.is_nan(it)) {
                return pick(false, [lesser, c], mode);
            }
            pick(true, [lesser, pick(false, [greater, c], mode)], mode)
        }),
        _ => return None,
    })
}

pub(super) fn row(name: &Name) -> Option<Operation> {
    let ty = *name.types.last()?;
    let format = ty.format()?;
    let two = [ty; 2];
    let three = [ty; 3];
    let of_value = |function: fn(f64) -> f64| {
        Operation::bits(ty, [ty], move |[a]| format.encode(function(format.decode(a)), NEAREST))
    };
    // The unit for these has no subnormal singles.
    let approximate = |function| {
        of_value(function).with_denormals(if format == Format::F32 { Denormals::Flushed } else { Denormals::ByMode })
    };
    let whole =
        |round| Operation::bits(ty, [ty], move |[a]| format.encode(round_to_integer(format.decode(a), round), round));
    let has_zero = move |a, b| format.magnitude(a) == 0 || format.magnitude(b) == 0;
    Some(match name.stem.as_str() {
        "add" => Operation::new(ty, two, move |[a, b], mode| format.add(a, b, mode.round)),
        "sub" => Operation::new(ty, two, move |[a, b], mode| format.add(a, b ^ format.sign(), mode.round)),
        "subrev" => Operation::new(ty, two, move |[a, b], mode| format.add(b, a ^ format.sign(), mode.round)),
        "mul" => Operation::new(ty, two, move |[a, b], mode| format.multiply(a, b, mode.round)),
        "fma" | "fmac" | "fmaak" | "fmamk" => {
            Operation::new(ty, three, move |[a, b, c], mode| format.fused(a, b, c, mode.round))
        }
        "mad" | "mac" | "madak" | "madmk" => Operation::new(ty, three, move |[a, b, c], mode| {
            format.add(format.flush(format.multiply(a, b, mode.round)), c, mode.round)
        })
        .with_denormals(Denormals::Flushed),
        // On halves, `legacy` says only that the rest of the register is cleared.
        "mad_legacy" | "fma_legacy" if format == Format::F16 => {
            return row(&Name { stem: name.stem[..3].into(), types: vec![ty] });
        }
        // In these, 0 times anything is 0.
        "mul_legacy" | "mul_dx9_zero" => {
            Operation::new(
                ty,
                two,
                move |[a, b], mode| if has_zero(a, b) { 0 } else { format.multiply(a, b, mode.round) },
            )
        }
        "mad_legacy" | "mac_legacy" => Operation::new(ty, three, move |[a, b, c], mode| {
            format.add(if has_zero(a, b) { 0 } else { format.flush(format.multiply(a, b, mode.round)) }, c, mode.round)
        })
        .with_denormals(Denormals::Flushed),
        "fma_legacy" | "fmac_legacy" | "fma_dx9_zero" | "fmac_dx9_zero" => Operation::new(
            ty,
            three,
            move |[a, b, c], mode| if has_zero(a, b) { c } else { format.fused(a, b, c, mode.round) },
        ),

        "floor" => whole(Round::TowardNegative),
        "ceil" => whole(Round::TowardPositive),
        "trunc" => whole(Round::TowardZero),
        "rndne" => whole(NEAREST),
        "fract" => Operation::new(ty, [ty], move |[a], mode| {
            let fraction = format.add(a, format.encode(-format.decode(a).floor(), NEAREST), mode.round);
            if format.decode(fraction) == 1.0 { fraction - 1 } else { fraction }
        }),
        "ldexp" => {
            let power = Type::signed(ty.bits.min(32));
            Operation::new(ty, [ty, power], move |[a, n], mode| scale(format, a, power.integer(n) as i32, mode.round))
        }
        "frexp_mant" => Operation::bits(ty, [ty], move |[a]| scale(format, a, -binade(format, a), NEAREST)),
        "frexp_exp" => Operation::bits(name.types[0], [ty], move |[a]| binade(format, a) as u64),
        "trig_preop" => Operation::bits(ty, [ty, U32], |[a, segment]| two_over_pi(a, segment)),

        "rcp" | "rcp_iflag" => approximate(f64::recip),
        "sqrt" => approximate(f64::sqrt),
        "rsq" => approximate(|a| a.sqrt().recip()),
        "exp" => approximate(f64::exp2),
        "log" => approximate(f64::log2),
        // The angle is in whole turns.
        "sin" => of_value(|a| (a.fract().copysign(a) * TAU).sin()),
        "cos" => of_value(|a| (a.fract() * TAU).cos()),
        stem => return extremes_row(stem, ty, format),
    })
}
