//! `cvt`.

use super::float::{Finish, rounding};
use crate::Result;
use crate::finite::scale_of;
use crate::float::{Format, NEAREST, Round, exponent_of, round_to_integer};
use crate::lanes::low_bits;
use crate::ptx::decoder::Decoder;
use crate::ptx::types::{Kind, Type};

/// The low bits of an `f32` that a `tf32` lacks.
pub(super) const TF32_UNUSED: u64 = 0x1fff;

#[derive(Clone, Copy)]
struct Conversion {
    to: Type,
    from: Type,
    round: Round,
    /// How a float is rounded to a whole number, if it is.
    to_integer: Option<Round>,
    finish: Finish,
    stays_finite: bool,
}

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let to = decoder.ty()?;
    let from = decoder.ty()?;
    decoder.require(to.width() <= 64 && from.width() <= 64 && from.kind != Kind::Tf32)?;
    if decoder.has("pack") {
        return pack(decoder, to, from);
    }
    let finish =
        Finish { flushes: decoder.has("ftz"), saturates: decoder.has("sat"), is_rectified: decoder.has("relu") };
    let round = decoder.take(rounding).unwrap_or(NEAREST);
    let to_integer = decoder.take(|it| rounding(it.strip_suffix('i')?));
    let conversion = Conversion { to, from, round, to_integer, finish, stays_finite: decoder.has("satfinite") };
    let both = move |high, low| conversion.apply(high) << to.bits | conversion.apply(low) & low_bits(to.bits);
    match (to.is_pair, from.is_pair) {
        (false, false) if to.is_integer() && from.is_integer() && !finish.saturates => {
            decoder.row([from], move |[a]| to.extend(a))
        }
        (false, false) => decoder.row([from], move |[a]| conversion.apply(a)),
        (true, false) => decoder.row([from; 2], move |[high, low]| both(high, low)),
        (true, true) => decoder.row([from], move |[a]| both(a >> from.bits, a & low_bits(from.bits))),
        (false, true) => Err(decoder.not_modelled()),
    }
}

impl Conversion {
    fn apply(self, value: u64) -> u64 {
        let narrow = match self.from.kind {
            Kind::Tiny(format) => Some(format.decode(value)),
            Kind::Exponent => Some(scale_of(value as u8)),
            _ => None,
        };
        if let (Some(number), Some(to)) = (narrow, self.to.format()) {
            return self.to_float(to, number);
        }
        let Some(from) = self.from.format() else {
            let number = self.from.integer(value);
            return match self.to.format() {
                Some(to) => self.finish.apply(to, to.encode_integer(number, self.round)),
                None => self.to.saturate(number),
            };
        };
        let value = if self.finish.flushes && from == Format::F32 { from.flush(value) } else { value };
        let number = self.to_integer.map_or(from.decode(value), |round| round_to_integer(from.decode(value), round));
        match self.to.kind {
            Kind::Float(to) => self.to_float(to, number),
            Kind::Tf32 => self.to_tf32(value),
            Kind::Tiny(to) if number.is_nan() => to.encode(f64::INFINITY, NEAREST),
            Kind::Tiny(_) if self.finish.is_rectified && number.is_sign_negative() => 0,
            Kind::Tiny(to) => to.encode(number, self.round),
            Kind::Exponent => self.to_exponent(number.abs()),
            _ if !number.is_nan() => self.to.saturate(number as i128),
            _ if from == Format::F64 || self.to.bits == 64 => self.to.extend(1 << (self.to.bits - 1)),
            _ => 0,
        }
    }

    fn to_float(self, to: Format, mut number: f64) -> u64 {
        if self.stays_finite {
            let largest = to.decode(to.largest());
            number = number.clamp(-largest, largest);
        }
        let finish = Finish { flushes: self.finish.flushes && to == Format::F32, ..self.finish };
        finish.apply(to, to.encode(number, self.round))
    }

    fn to_exponent(self, magnitude: f64) -> u64 {
        let below = (exponent_of(magnitude) + 127).clamp(0, 255) as u8;
        let goes_up = self.round == Round::TowardPositive && magnitude > scale_of(below);
        let largest = if self.stays_finite && !magnitude.is_nan() { 254 } else { 255 };
        (u64::from(below) + u64::from(goes_up)).min(largest)
    }

    fn to_tf32(self, value: u64) -> u64 {
        let single = Format::F32;
        let increment = match self.round {
            _ if single.is_nan(value) => return single.magnitude(!TF32_UNUSED),
            Round::NearestTiesToAway => 0x1000,
            Round::NearestTiesToEven => 0xfff + (value >> 13 & 1),
            _ => 0,
        };
        let largest = if self.stays_finite { single.largest() } else { u64::MAX };
        self.finish
            .apply(single, value & single.sign() | (single.magnitude(value) + increment).min(largest) & !TF32_UNUSED)
    }
}

fn pack(decoder: &mut Decoder<'_, '_, '_>, to: Type, from: Type) -> Result<()> {
    decoder.require(to.is_integer() && to.bits <= 16)?;
    decoder.ignore(&["sat", "b32"]);
    let narrow = move |value| to.saturate(from.integer(value)) & low_bits(to.bits);
    if to.bits == 16 {
        return decoder.row([from; 2], move |[high, low]| narrow(high) << 16 | narrow(low));
    }
    decoder.row([from, from, Type::U32], move |[high, low, rest]| {
        (rest << to.bits | narrow(high)) << to.bits | narrow(low)
    })
}
