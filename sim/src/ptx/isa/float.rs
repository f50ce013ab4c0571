//! Floating-point arithmetic. An instruction that the manual calls approximate gives the nearest value.

use crate::Result;
use crate::float::{Format, NEAREST, Round};
use crate::ptx::decoder::Decoder;
use crate::ptx::types::Type;
use crate::unwritten::Word;

/// What modifiers do to a result.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub flushes: bool,
    pub saturates: bool,
    pub is_rectified: bool,
}

impl Finish {
    pub const PLAIN: Self = Self { flushes: false, saturates: false, is_rectified: false };

    #[inline]
    pub fn apply(self, format: Format, mut value: u64) -> u64 {
        if format.is_nan(value) {
            // Only doubles keep a payload.
            return match format {
                _ if self.saturates => 0,
                Format::F64 => value,
                _ => format.magnitude(u64::MAX),
            };
        }
        if self.flushes {
            value = format.flush(value);
        }
        if (self.saturates || self.is_rectified) && value & format.sign() != 0 {
            return 0;
        }
        if self.saturates { value.min(format.encode(1.0, NEAREST)) } else { value }
    }
}

pub(super) fn rounding(name: &str) -> Option<Round> {
    match name {
        "rn" => Some(NEAREST),
        "rna" => Some(Round::NearestTiesToAway),
        "rz" => Some(Round::TowardZero),
        "rm" => Some(Round::TowardNegative),
        "rp" => Some(Round::TowardPositive),
        _ => None,
    }
}

/// An instruction's type and modifiers.
#[derive(Clone, Copy)]
struct Form {
    ty: Type,
    format: Format,
    finish: Finish,
}

impl Form {
    fn row<const N: usize>(
        self,
        decoder: &mut Decoder<'_, '_, '_>,
        operation: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Result<()> {
        let Self { ty, format, finish } = self;
        let (output, inputs) = decoder.usual_operands([ty; N])?;
        let element = move |operands: [u64; N]| {
            finish.apply(format, operation(if finish.flushes { operands.map(|it| format.flush(it)) } else { operands }))
        };
        decoder.compute(output, inputs, move |operands| ty.each_element(operands, &element));
        Ok(())
    }

    /// An instruction on singles whose last operand alone is one, while those before it have the type `narrow`.
    fn mixed(self, decoder: &mut Decoder<'_, '_, '_>, narrow: Type, round: Round) -> Result<()> {
        decoder.require_chip(100)?;
        let single = Format::F32;
        let from = narrow.format().filter(|_| narrow.width() == 16 && self.ty == Type::float(single));
        let from = from.ok_or_else(|| decoder.not_modelled())?;
        let widen = move |value| single.encode(from.decode(value), NEAREST);
        let finish = move |value| self.finish.apply(single, value);
        match decoder.opcode() {
            "add" => decoder.row([narrow, self.ty], move |[a, b]| finish(single.add(widen(a), b, round))),
            "sub" => {
                decoder.row([narrow, self.ty], move |[a, b]| finish(single.add(widen(a), b ^ single.sign(), round)))
            }
            "fma" => decoder
                .row([narrow, narrow, self.ty], move |[a, b, c]| finish(single.fused(widen(a), widen(b), c, round))),
            _ => Err(decoder.not_modelled()),
        }
    }

    /// A function that is computed in double precision, and rounded.
    fn function(self, decoder: &mut Decoder<'_, '_, '_>, function: fn(f64) -> f64) -> Result<()> {
        self.row(decoder, move |[a]| self.format.encode(function(self.format.decode(a)), NEAREST))
    }
}

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let ty = decoder.ty()?;
    let format = ty.format().filter(|format| format.bits() >= 16).ok_or_else(|| decoder.not_modelled())?;
    let finish =
        Finish { flushes: decoder.has("ftz"), saturates: decoder.has("sat"), is_rectified: decoder.has("relu") };
    let form = Form { ty, format, finish };
    let round = decoder.take(rounding).unwrap_or(NEAREST);
    if let Some(narrow) = decoder.take(Type::named) {
        return form.mixed(decoder, narrow, round);
    }
    let is_approximate = decoder.one_of(&["approx", "full"]) == Some("approx");
    let sign = format.sign();
    let flushed = move |value| if finish.flushes { format.flush(value) } else { value };
    // The commonest forms get loops that the host can vectorize.
    let is_plain_single = ty == Type::float(Format::F32) && round == NEAREST && !finish.flushes && !finish.saturates;
    match decoder.opcode() {
        "add" if is_plain_single => decoder.row([ty; 2], |both| single(both, |[a, b]| a + b)),
        "mul" if is_plain_single => decoder.row([ty; 2], |both| single(both, |[a, b]| a * b)),
        "fma" if is_plain_single => decoder.row([ty; 3], |all| single(all, |[a, b, c]| a.mul_add(b, c))),
        "add" => form.row(decoder, move |[a, b]| format.add(a, b, round)),
        "sub" => form.row(decoder, move |[a, b]| format.add(a, b ^ sign, round)),
        "mul" => form.row(decoder, move |[a, b]| format.multiply(a, b, round)),
        "fma" | "mad" => form.row(decoder, move |[a, b, c]| format.fused(a, b, c, round)),
        "div" if is_approximate => form.row(decoder, move |[a, b]| match format.decode(b).abs() > 2_f64.powi(126) {
            // It multiplies by the reciprocal, which is then flushed.
            true => format.multiply(a, b & sign, round),
            false => format.divide(a, b, round),
        }),
        "div" => form.row(decoder, move |[a, b]| format.divide(a, b, round)),
        // These two read and give only the upper word of a double.
        "rcp" if format == Format::F64 && is_approximate => form.row(decoder, |[a]| upper_word(a, f64::recip)),
        "rsqrt" if format == Format::F64 && finish.flushes => {
            form.row(decoder, |[a]| upper_word(a, |it| it.sqrt().recip()))
        }
        "rcp" => form.row(decoder, move |[a]| format.divide(format.encode(1.0, round), a, round)),
        "sqrt" => form.row(decoder, move |[a]| format.square_root(a, round)),
        "rsqrt" => form.function(decoder, |a| a.sqrt().recip()),
        "sin" => form.function(decoder, f64::sin),
        "cos" => form.function(decoder, f64::cos),
        "lg2" => form.function(decoder, f64::log2),
        "ex2" => form.function(decoder, f64::exp2),
        "tanh" => form.function(decoder, f64::tanh),
        "abs" => decoder.row([ty], move |only| ty.each_element(only, |[a]| flushed(a) & !sign)),
        "neg" => decoder.row([ty], move |only| ty.each_element(only, |[a]| flushed(a) ^ sign)),
        "copysign" => decoder.row([ty; 2], move |[a, b]| a & sign | b & !sign),
        "testp" => test(decoder, ty, format),
        opcode => {
            let is_max = opcode == "max";
            let keeps_nan = decoder.has("NaN");
            let xors_sign = decoder.has("xorsign");
            let kept = if decoder.has("abs") { !sign } else { u64::MAX };
            let pick = move |a: u64, b: u64| extremum(format, a & kept, b & kept, is_max, keeps_nan);
            if decoder.operand_count() == 4 {
                return form.row(decoder, move |[a, b, c]| pick(pick(a, b), c));
            }
            form.row(decoder, move |[a, b]| pick(a, b) | if xors_sign { (a ^ b) & sign } else { 0 })
        }
    }
}

/// The lesser or the greater. A NaN loses to a number, unless it `keeps_nan`.
pub(super) fn extremum(format: Format, a: u64, b: u64, is_max: bool, keeps_nan: bool) -> u64 {
    if keeps_nan && (format.is_nan(a) || format.is_nan(b)) {
        return format.magnitude(u64::MAX);
    }
    format.extremum(a, b, is_max)
}

/// The least or the greatest of many numbers, as `redux.sync` and `tcgen05.ld.red` find it.
#[derive(Clone, Copy)]
pub(super) struct Extremum {
    ty: Type,
    is_max: bool,
    of_magnitudes: bool,
    keeps_nan: bool,
}

impl Extremum {
    pub fn read(decoder: &mut Decoder<'_, '_, '_>, ty: Type) -> Result<Self> {
        let is_max = decoder.one_of(&["min", "max"]).ok_or_else(|| decoder.not_modelled())? == "max";
        Ok(Self { ty, is_max, of_magnitudes: decoder.has("abs"), keeps_nan: decoder.has("NaN") })
    }

    /// It is unwritten if any of them has an unwritten bit.
    pub fn among(self, words: impl Iterator<Item = Word> + Clone) -> Word {
        let values = words.clone().map(|word| word.bits);
        let bits = match self.ty.format() {
            Some(format) => {
                let values = values.map(|it| if self.of_magnitudes { format.magnitude(it) } else { it });
                let best = values.reduce(|a, b| extremum(format, a, b, self.is_max, self.keeps_nan));
                best.map(|it| Finish::PLAIN.apply(format, it))
            }
            None if self.is_max => values.max_by_key(|&it| self.ty.integer(it)),
            None => values.min_by_key(|&it| self.ty.integer(it)),
        };
        Word::computed(bits.unwrap_or(0), words.into_iter().any(|word| word.unwritten != 0))
    }
}

#[inline]
fn single<const N: usize>(operands: [u64; N], operation: impl Fn([f32; N]) -> f32) -> u64 {
    let result = operation(operands.map(|bits| f32::from_bits(bits as u32)));
    if result.is_nan() { 0x7fff_ffff } else { result.to_bits().into() }
}

fn upper_word(operand: u64, function: fn(f64) -> f64) -> u64 {
    const UPPER: u64 = 0xffff_ffff_0000_0000;
    let result = function(f64::from_bits(operand & UPPER));
    if result.is_nan() || Format::F64.is_nan(operand) { UPPER >> 1 & UPPER } else { result.to_bits() & UPPER }
}

fn test(decoder: &mut Decoder<'_, '_, '_>, ty: Type, format: Format) -> Result<()> {
    let property = decoder.take(|name| -> Option<fn(Format, u64) -> bool> {
        Some(match name {
            "finite" => |format, a| format.decode(a).is_finite(),
            "infinite" => |format, a| format.decode(a).is_infinite(),
            "number" => |format, a| !format.is_nan(a),
            "notanumber" => Format::is_nan,
            // The manual counts zero as normal.
            "normal" => |format, a| format.decode(a).is_finite() && !format.is_subnormal(a),
            "subnormal" => Format::is_subnormal,
            _ => return None,
        })
    });
    let property = property.ok_or_else(|| decoder.not_modelled())?;
    decoder.row([ty], move |[a]| property(format, a).into())
}
