//! Integer arithmetic.

use crate::Result;
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::Input;
use crate::ptx::types::{Kind, Type};

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let ty = decoder.ty()?;
    let opcode = decoder.opcode();
    decoder.require(ty.is_integer() && ty.bits >= 16 && (!ty.is_pair || matches!(opcode, "add" | "min" | "max")))?;
    let sets_carry = decoder.has("cc");
    if sets_carry || matches!(opcode, "addc" | "subc" | "madc") {
        return with_carry(decoder, ty, sets_carry);
    }
    let saturates = matches!(opcode, "add" | "sub" | "mad" | "mad24") && decoder.has("sat");
    let finish = move |value: i128| if saturates { ty.saturate(value) } else { value as u64 };
    let number = move |value: u64| ty.integer(value);
    match opcode {
        "add" if ty.is_pair => decoder.row([ty; 2], move |both| ty.each_element(both, |[a, b]| a + b)),
        "add" if !saturates => decoder.row([ty; 2], |[a, b]| a.wrapping_add(b)),
        "add" => decoder.row([ty; 2], move |[a, b]| finish(number(a) + number(b))),
        "sub" => decoder.row([ty; 2], move |[a, b]| finish(number(a) - number(b))),
        "mul" | "mad" => multiply(decoder, ty, saturates),
        "mul24" | "mad24" => {
            let narrow = Type::new(ty.kind, 24);
            let shift = if is_high(decoder)? { 16 } else { 0 };
            let product = move |a, b| number(((narrow.integer(a) * narrow.integer(b)) >> shift) as u64);
            match opcode {
                "mul24" => decoder.row([ty; 2], move |[a, b]| product(a, b) as u64),
                _ => decoder.row([ty; 3], move |[a, b, c]| finish(product(a, b) + number(c))),
            }
        }
        "sad" => decoder.row([ty; 3], move |[a, b, c]| (number(a).abs_diff(number(b)) as u64).wrapping_add(c)),
        // The manual leaves division by zero to the machine.
        "div" => decoder.row([ty; 2], move |[a, b]| number(a).checked_div(number(b)).unwrap_or(-1) as u64),
        "rem" => decoder.row([ty; 2], move |[a, b]| number(a).checked_rem(number(b)).unwrap_or(-1) as u64),
        "abs" => decoder.row([ty], move |[a]| number(a).unsigned_abs() as u64),
        "neg" => decoder.row([ty], |[a]| a.wrapping_neg()),
        "min" | "max" => {
            let (pick, floor): (fn(i128, i128) -> i128, _) =
                (if opcode == "min" { i128::min } else { i128::max }, if decoder.has("relu") { 0 } else { i128::MIN });
            decoder
                .row([ty; 2], move |both| ty.each_element(both, |[a, b]| pick(number(a), number(b)).max(floor) as u64))
        }
        _ => dot_product(decoder, ty),
    }
}

fn is_high(decoder: &mut Decoder<'_, '_, '_>) -> Result<bool> {
    Ok(decoder.one_of(&["lo", "hi"]).ok_or_else(|| decoder.not_modelled())? == "hi")
}

fn high_half(ty: Type, a: u64, b: u64) -> u64 {
    (ty.integer(a).wrapping_mul(ty.integer(b)) >> ty.bits) as u64
}

fn multiply(decoder: &mut Decoder<'_, '_, '_>, ty: Type, saturates: bool) -> Result<()> {
    let is_wide = ty.bits < 64 && decoder.has("wide");
    let addend = if is_wide { Type::new(ty.kind, 2 * ty.bits) } else { ty };
    match (decoder.opcode(), !is_wide && is_high(decoder)?) {
        ("mul", false) => decoder.row([ty; 2], |[a, b]| a.wrapping_mul(b)),
        ("mul", true) => decoder.row([ty; 2], move |[a, b]| high_half(ty, a, b)),
        (_, false) => decoder.row([ty, ty, addend], |[a, b, c]| a.wrapping_mul(b).wrapping_add(c)),
        (_, true) => decoder.row([ty; 3], move |[a, b, c]| {
            let sum = ty.integer(high_half(ty, a, b)) + ty.integer(c);
            if saturates { ty.saturate(sum) } else { sum as u64 }
        }),
    }
}

/// The instructions that read or set the carry flag. For a subtraction it is the borrow.
fn with_carry(decoder: &mut Decoder<'_, '_, '_>, ty: Type, sets_carry: bool) -> Result<()> {
    let opcode = decoder.opcode();
    let flag = decoder.builder.carry();
    let unsigned = Type::new(Kind::Unsigned, ty.bits);
    decoder.require(matches!(opcode, "add" | "addc" | "sub" | "subc" | "mad" | "madc"))?;
    let carry = if opcode.ends_with('c') { Input::Register(flag) } else { Input::Constant(0) };
    let (output, [a, b]) = if opcode.starts_with("mad") {
        let (output, [a, b, c]) = decoder.usual_operands([ty; 3])?;
        let is_high = is_high(decoder)?;
        let product = decoder.builder.new_register(ty.bits);
        decoder.compute(
            Some(product),
            [a, b],
            move |[a, b]| if is_high { high_half(ty, a, b) } else { a.wrapping_mul(b) },
        );
        (output, [Input::Register(product), c])
    } else {
        decoder.usual_operands([ty; 2])?
    };
    let sign = if opcode.starts_with("sub") { -1 } else { 1 };
    let sum = move |[a, b, carry]: [u64; 3]| unsigned.integer(a) + sign * (unsigned.integer(b) + i128::from(carry));
    // The destination may be an operand too, so the new flag is found first and set last.
    let next = sets_carry.then(|| decoder.builder.new_register(1));
    decoder.compute(next, [a, b, carry], move |operands| (sum(operands) >> ty.bits) as u64);
    decoder.compute(output, [a, b, carry], move |operands| sum(operands) as u64);
    if let Some(next) = next {
        decoder.compute(Some(flag), [Input::Register(next)], |[carry]| carry);
    }
    Ok(())
}

fn dot_product(decoder: &mut Decoder<'_, '_, '_>, first: Type) -> Result<()> {
    let count = if decoder.opcode() == "dp4a" { 4 } else { 2 };
    let skipped = if count == 2 && is_high(decoder)? { 2 } else { 0 };
    let left = Type::new(first.kind, 32 / count);
    let right = Type::new(decoder.ty()?.kind, 8);
    decoder.row([Type::U32; 3], move |[a, b, c]| {
        let term = |index: u32| left.integer(a >> (index * left.bits)) * right.integer(b >> ((index + skipped) * 8));
        c.wrapping_add((0..count).map(term).sum::<i128>() as u64)
    })
}
