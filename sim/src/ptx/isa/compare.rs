//! Comparisons and selects.

use std::cmp::Ordering;

use crate::Result;
use crate::float::NEAREST;
use crate::lanes::low_bits;
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{Input, Output};
use crate::ptx::types::Type;

// The outcomes of a comparison, as bits of the set for which it holds.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

fn outcomes(name: &str) -> Option<u8> {
    let ordered = |name| match name {
        "eq" => Some(EQUAL),
        "ne" => Some(LESS | GREATER),
        "lt" | "lo" => Some(LESS),
        "le" | "ls" => Some(LESS | EQUAL),
        "gt" | "hi" => Some(GREATER),
        "ge" | "hs" => Some(GREATER | EQUAL),
        "num" => Some(LESS | EQUAL | GREATER),
        "nan" => Some(UNORDERED),
        _ => None,
    };
    ordered(name).or_else(|| Some(ordered(name.strip_suffix('u')?)? | UNORDERED))
}

#[derive(Clone, Copy)]
struct Comparison {
    ty: Type,
    flushes: bool,
    outcomes: u8,
    /// Bit `2 * holds + third` is the result, where `third` is the operand that it is combined with.
    combination: u8,
}

impl Comparison {
    fn read(decoder: &mut Decoder<'_, '_, '_>, ty: Type) -> Result<(Self, [Input; 3])> {
        let outcomes = decoder.take(outcomes).filter(|_| ty.width() <= 64).ok_or_else(|| decoder.not_modelled())?;
        let (combination, third) = match decoder.one_of(&["and", "or", "xor"]) {
            None => (0b1100, Input::Constant(0)),
            Some("and") => (0b1000, decoder.input(3, Type::PRED)?),
            Some("or") => (0b1110, decoder.input(3, Type::PRED)?),
            Some(_) => (0b0110, decoder.input(3, Type::PRED)?),
        };
        let [a, b] = decoder.inputs(ty)?;
        Ok((Self { ty, flushes: decoder.has("ftz"), outcomes, combination }, [a, b, third]))
    }

    #[inline]
    fn holds(self, [a, b, third]: [u64; 3]) -> bool {
        let order = match self.ty.format() {
            Some(format) => {
                let read = |value| format.decode(if self.flushes { format.flush(value) } else { value });
                read(a).partial_cmp(&read(b))
            }
            None => Some(self.ty.integer(a).cmp(&self.ty.integer(b))),
        };
        let outcome = match order {
            Some(Ordering::Less) => LESS,
            Some(Ordering::Equal) => EQUAL,
            Some(Ordering::Greater) => GREATER,
            None => UNORDERED,
        };
        self.combination >> (2 * u64::from(self.outcomes & outcome != 0) + (third & 1)) & 1 != 0
    }

    fn for_upper_halves(self, [a, b, third]: [u64; 3]) -> bool {
        self.holds([a >> self.ty.bits, b >> self.ty.bits, third])
    }
}

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let ty = decoder.ty()?;
    match decoder.opcode() {
        "selp" => decoder.row([ty, ty, Type::PRED], |[a, b, condition]| if condition != 0 { a } else { b }),
        "slct" => {
            let sign = Comparison {
                ty: decoder.ty()?,
                flushes: decoder.has("ftz"),
                outcomes: GREATER | EQUAL,
                combination: 0b1100,
            };
            decoder.row([ty, ty, sign.ty], move |[a, b, c]| if sign.holds([c, 0, 0]) { a } else { b })
        }
        "set" => {
            let operand_type = decoder.ty()?;
            let (comparison, inputs) = Comparison::read(decoder, operand_type)?;
            let output = decoder.output(0)?;
            let all_ones = low_bits(if operand_type.is_pair { operand_type.bits } else { ty.bits });
            let yes = ty.format().map_or(all_ones, |format| format.encode(1.0, NEAREST));
            decoder.compute(output, inputs, move |operands| {
                let upper = operand_type.is_pair && comparison.for_upper_halves(operands);
                (u64::from(comparison.holds(operands)) * yes) | (u64::from(upper) * yes) << 16
            });
            Ok(())
        }
        _ => set_predicates(decoder, ty),
    }
}

fn set_predicates(decoder: &mut Decoder<'_, '_, '_>, ty: Type) -> Result<()> {
    let (comparison, inputs) = Comparison::read(decoder, ty)?;
    let [first, second] = decoder.output_pair()?;
    // A destination may be the third operand too, so the second result is found first and set last.
    let held = second.map(|_| decoder.builder.new_register(1));
    if held.is_some() {
        let opposite = Comparison { outcomes: !comparison.outcomes, ..comparison };
        decoder.compute(held, inputs, move |it| {
            u64::from(if ty.is_pair { comparison.for_upper_halves(it) } else { opposite.holds(it) })
        });
    }
    decoder.compute(first, inputs, move |operands| comparison.holds(operands).into());
    if let Some(held) = held {
        decoder.compute(second, [Input::Register(held)], |[value]| value);
    }
    if std::mem::take(&mut decoder.builder.follows_compare_and_swap) {
        trust(decoder, first);
    }
    Ok(())
}

/// A narrow atomic is a loop that compares whole words, whose other bytes need not be written.
fn trust(decoder: &mut Decoder<'_, '_, '_>, output: Output) {
    let Some(name) = output else { return };
    decoder.step(move |warp, _, lanes| {
        let mut value = warp.peek(Input::Register(name), lanes);
        value.unwritten = None;
        warp.write(output, &value, lanes);
        Ok(())
    });
}
