//! Logic, shifts and fields of bits.

use crate::Result;
use crate::lanes::{self, low_bits};
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::Input;
use crate::ptx::types::Type;

const U32: Type = Type::U32;

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let ty = decoder.ty()?;
    decoder.require(!ty.is_pair && (ty.is_integer() || ty == Type::PRED))?;
    let bits = u64::from(ty.bits);
    match decoder.opcode() {
        "and" => decoder.row([ty; 2], |[a, b]| a & b),
        "or" => decoder.row([ty; 2], |[a, b]| a | b),
        "xor" => decoder.row([ty; 2], |[a, b]| a ^ b),
        "not" => decoder.row([ty], |[a]| !a),
        "cnot" => decoder.row([ty], |[a]| (a == 0).into()),
        "lop3" => look_up_table(decoder),
        "shl" => decoder.row([ty, U32], move |[a, by]| if by < bits { a << by } else { 0 }),
        "shr" if ty.is_signed() => decoder.row([ty, U32], |[a, by]| (a as i64 >> by.min(63)) as u64),
        "shr" => decoder.row([ty, U32], move |[a, by]| if by < bits { a >> by } else { 0 }),
        "shf" => {
            let side = decoder.one_of(&["l", "r"]);
            let limit = limit(decoder)?;
            match side.ok_or_else(|| decoder.not_modelled())? {
                "l" => decoder.row([U32; 3], move |[low, high, by]| (high << 32 | low) << limit(by) >> 32),
                _ => decoder.row([U32; 3], move |[low, high, by]| (high << 32 | low) >> limit(by)),
            }
        }
        "popc" => decoder.row([ty], |[a]| a.count_ones().into()),
        "clz" => decoder.row([ty], move |[a]| (u64::from(a.leading_zeros()) + bits).wrapping_sub(64)),
        "brev" => decoder.row([ty], move |[a]| a.reverse_bits() >> (64 - bits)),
        "bfind" => {
            let counts_from_the_top = decoder.has("shiftamt");
            decoder.row([ty], move |[a]| match (if ty.integer(a) < 0 { !a } else { a }).checked_ilog2() {
                Some(position) if counts_from_the_top => bits - 1 - u64::from(position),
                Some(position) => position.into(),
                None => u64::MAX,
            })
        }
        "fns" => decoder.row([U32, U32, Type::S32], |[mask, base, offset]| nth_set_bit(mask, base, offset as i64)),
        "bfe" => decoder.row([ty, U32, U32], move |[a, position, length]| match length as u8 {
            0 => 0,
            length => {
                Type::new(ty.kind, length.min(64).into()).extend((ty.integer(a) >> (position as u8).min(127)) as u64)
            }
        }),
        "bfi" => decoder.row([ty, ty, U32, U32], |[field, base, position, length]| {
            let shift = |value: u64| value.unbounded_shl((position as u8).into());
            let mask = shift(low_bits((length as u8).into()));
            base & !mask | shift(field) & mask
        }),
        "szext" => {
            let limit = limit(decoder)?;
            decoder.row([ty, U32], move |[a, width]| match limit(width) {
                0 => 0,
                width => Type::new(ty.kind, width as u32).extend(a),
            })
        }
        "bmsk" => {
            let limit = limit(decoder)?;
            decoder.row([U32; 2], move |[position, width]| low_bits(limit(width) as u32) << limit(position))
        }
        _ => permute(decoder),
    }
}

/// How `.clamp` or `.wrap` brings a count of bits down to 32.
fn limit(decoder: &mut Decoder<'_, '_, '_>) -> Result<fn(u64) -> u64> {
    match decoder.one_of(&["clamp", "wrap"]).ok_or_else(|| decoder.not_modelled())? {
        "clamp" => Ok(|count| count.min(32)),
        _ => Ok(|count| count & 31),
    }
}

fn nth_set_bit(mask: u64, base: u64, offset: i64) -> u64 {
    let base = base.min(32) as u32;
    let found = match offset {
        0 => (mask >> base & 1 != 0).then_some(base as usize),
        1.. => lanes::each(mask & !low_bits(base)).nth(offset as usize - 1),
        _ => (0..=base as usize).rev().filter(|bit| base < 32 && mask >> bit & 1 != 0).nth((-offset) as usize - 1),
    };
    found.map_or(u64::MAX, |bit| bit as u64)
}

fn look_up_table(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let table = decoder.immediate(4)?;
    let [output, predicate] = decoder.output_pair()?;
    let inputs = decoder.inputs(U32)?;
    let result = decoder.builder.new_register(32);
    decoder.compute(Some(result), inputs, move |[a, b, c]| {
        let term = |row: usize| {
            [a, b, c].iter().zip([4, 2, 1]).fold(!0, |all, (it, bit)| all & if row & bit != 0 { *it } else { !it })
        };
        lanes::each(table & 0xff).fold(0, |all, row| all | term(row))
    });
    if let Some(combination) = decoder.one_of(&["and", "or"]) {
        let other = decoder.input(5, Type::PRED)?;
        let is_and = combination == "and";
        let combine = move |[value, other]: [u64; 2]| {
            if is_and { other & u64::from(value != 0) } else { other | u64::from(value != 0) }
        };
        decoder.compute(predicate, [Input::Register(result), other], combine);
    }
    decoder.compute(output, [Input::Register(result)], |[value]| value);
    Ok(())
}

fn permute(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    // For each mode, the selectors that the operand's two low bits choose among.
    let selectors = decoder.take(|mode| match mode {
        "f4e" => Some([0x3210, 0x4321, 0x5432, 0x6543]),
        "b4e" => Some([0x5670, 0x6701, 0x7012, 0x0123]),
        "rc8" => Some([0x0000, 0x1111, 0x2222, 0x3333]),
        "ecl" => Some([0x3210, 0x3211, 0x3222, 0x3333]),
        "ecr" => Some([0x0000, 0x1110, 0x2210, 0x3210]),
        "rc16" => Some([0x1010, 0x3232, 0x1010, 0x3232]),
        _ => None,
    });
    decoder.row([U32; 3], move |[low, high, control]| {
        let bytes = (high << 32 | low).to_le_bytes();
        let control = selectors.map_or(control, |it| it[control as usize & 3]);
        let pick = |index: u64| {
            let byte = bytes[(control >> (4 * index) & 7) as usize];
            let copies_sign = control >> (4 * index) & 8 != 0;
            if copies_sign { (byte as i8 >> 7) as u8 } else { byte }
        };
        u32::from_le_bytes([0, 1, 2, 3].map(pick)).into()
    })
}
