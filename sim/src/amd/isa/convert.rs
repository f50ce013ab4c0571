//! Conversions, of one value or of two into a packed pair.

use super::narrow::{encode, value_of};
use crate::amd::operation::{Denormals, Mode, Operation};
use crate::amd::target::Target;
use crate::amd::types::{F16, F32, I32, Name, Type, U16, U32, U64};
use crate::float::{Format, NEAREST, Round};
use crate::lanes::low_bits;

/// How one value of `from` becomes one of `to`. `manner` is what the mnemonic says besides.
fn conversion(manner: &str, to: Type, from: Type, target: Target) -> Option<impl Fn(u64, Mode) -> u64 + Copy + use<>> {
    let (prepare, round): (fn(f64, Type) -> f64, _) = match manner {
        "" => (|value, _| value, None),
        "rtz" => (|value, _| value, Some(Round::TowardZero)),
        "flr" | "floor" => (|value, _| value.floor(), None),
        "rpi" | "nearest" => (|value, _| (value + 0.5).floor(), None),
        "norm" => (|value, to| (value.clamp(-1.0, 1.0) * to.saturate(i128::MAX) as f64).round_ties_even(), None),
        "off" => (|value, _| value / 16.0, None),
        _ => return None,
    };
    Some(move |bits, mode: Mode| {
        let value = prepare(value_of(from, target, bits), to);
        match to.format() {
            Some(Format::BF16 | Format::E4M3 | Format::E5M2) => encode(to, target, value, NEAREST),
            Some(format) => format.encode(value, round.unwrap_or(mode.round)),
            None => to.saturate(value as i128),
        }
    })
}

pub(super) fn row(name: &Name, target: Target) -> Option<Operation> {
    let to = *name.types.first()?;
    let from = *name.types.last()?;
    let stem = name.stem.as_str();
    if let Some(byte) = stem.strip_prefix("cvt_ubyte").and_then(|digit| digit.parse::<u32>().ok()) {
        return Some(Operation::bits(F32, [U32], move |[a]| f32::from((a >> (8 * byte)) as u8).to_bits().into()));
    }
    Some(match stem {
        "pack" if from == F16 => Operation::bits(U32, [F16; 2], |[low, high]| high << 16 | low),
        "sat_pk" => Operation::bits(U16, [U32], move |[a]| {
            to.saturate(from.integer(a >> 16)) << 8 | to.saturate(from.integer(a))
        }),
        "ashr_pk" => Operation::bits(U16, [I32, I32, U32], move |[low, high, count]| {
            let [low, high] = [low, high].map(|it| to.saturate(I32.integer(it) >> (count % 32)));
            high << 8 | low
        }),
        "cvt_hi" => Operation::bits(F32, [U32], |[a]| Format::F32.encode(Format::F16.decode(a >> 16), NEAREST)),
        "cvt_pk" if to == Type::unsigned(8) => Operation::bits(U32, [F32, U32, U32], move |[a, byte, others]| {
            let shift = byte % 4 * 8;
            others & !(255 << shift) | to.saturate(Format::F32.decode(a).round_ties_even() as i128) << shift
        }),
        "cvt_pk" if from.bits == 8 => {
            let convert = conversion("", to, from, target)?;
            Operation::new(U64, [U16], move |[pair], mode| convert(pair >> 8, mode) << 32 | convert(pair & 255, mode))
        }
        // The second operand's high bits are added below the last place that is kept.
        "cvt_sr" if from == F32 => {
            let format = to.format()?;
            let dropped = Format::F32.fraction_bits() - format.fraction_bits();
            Operation::bits(to, [F32, U32], move |[a, random]| {
                let nudged = if Format::F32.decode(a).is_finite() { a + (random >> (32 - dropped)) } else { a };
                encode(to, target, Format::F32.decode(nudged), Round::TowardZero)
            })
        }
        _ if stem.starts_with("cvt_pk") => {
            let convert = conversion(stem["cvt_pk".len()..].trim_start_matches('_'), to, from, target)?;
            Operation::new(Type::unsigned(2 * to.bits.min(32)), [from; 2], move |[low, high], mode| {
                convert(high, mode) << to.bits | convert(low, mode) & low_bits(to.bits)
            })
        }
        _ => {
            let convert = conversion(stem.strip_prefix("cvt")?.trim_start_matches('_'), to, from, target)?;
            let denormals = if from.format() == Some(Format::BF16) { Denormals::Kept } else { Denormals::ByMode };
            Operation::new(to, [from], move |[a], mode| convert(a, mode)).with_denormals(denormals)
        }
    })
}
