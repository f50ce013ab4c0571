//! Logic, shifts and fields, which the scalar and the vector unit mostly share.

use crate::amd::operation::Operation;
use crate::amd::types::{FLAG, LANE, Name, Type, U32};
use crate::lanes::low_bits;

/// What the search instructions give when there is no such bit.
const NOT_FOUND: u64 = u64::MAX;

/// The function of two values that a stem names.
pub(super) fn logic(stem: &str, ty: Type) -> Option<Operation> {
    let two = [ty; 2];
    Some(match stem {
        "and" => Operation::bits(ty, two, |[a, b]| a & b),
        "or" => Operation::bits(ty, two, |[a, b]| a | b),
        "xor" => Operation::bits(ty, two, |[a, b]| a ^ b),
        "nand" => Operation::bits(ty, two, |[a, b]| !(a & b)),
        "nor" => Operation::bits(ty, two, |[a, b]| !(a | b)),
        "xnor" => Operation::bits(ty, two, |[a, b]| !(a ^ b)),
        "andn1" | "and_not0" => Operation::bits(ty, two, |[a, b]| !a & b),
        "andn2" | "and_not1" => Operation::bits(ty, two, |[a, b]| a & !b),
        "orn1" | "or_not0" => Operation::bits(ty, two, |[a, b]| !a | b),
        "orn2" | "or_not1" => Operation::bits(ty, two, |[a, b]| a | !b),
        "not" => Operation::bits(ty, [ty], |[a]| !a),
        _ => return None,
    })
}

/// `width` bits from `offset`, extended as `ty` is.
pub(super) fn extract(ty: Type, value: u64, offset: u64, width: u64) -> u64 {
    match width.min(ty.bits.into()) as u32 {
        0 => 0,
        bits => Type { bits, ..ty }.integer((ty.integer(value) >> (offset % u64::from(ty.bits))) as u64) as u64,
    }
}

/// The operations that both units have, and that set no flag on either.
pub(super) fn shared_row(name: &Name) -> Option<Operation> {
    // A second type is that of the source.
    let ty = *name.types.first()?;
    let source = *name.types.last()?;
    let width = u64::from(ty.bits);
    let unused = 64 - source.bits;
    let leading_zeros = move |a: u64| if a == 0 { NOT_FOUND } else { (a.leading_zeros() - unused).into() };
    let trailing_zeros = |a: u64| if a == 0 { NOT_FOUND } else { a.trailing_zeros().into() };
    Some(match name.stem.as_str() {
        "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => Operation::bits(ty, [ty], |[a]| a),
        "brev" | "bfrev" => Operation::bits(ty, [ty], move |[a]| a.reverse_bits() >> unused),
        "bfm" => {
            Operation::bits(ty, [U32; 2], move |[size, offset]| low_bits((size % width) as u32) << (offset % width))
        }
        "ffbh" | "flbit" | "cls" if source.is_signed() => {
            Operation::integer(U32, [source], move |[a]| leading_zeros((if a < 0 { !a } else { a }) as u64).into())
        }
        "ffbh" | "flbit" | "clz" => Operation::bits(U32, [source], move |[a]| leading_zeros(a)),
        "ffbl" | "ff1" | "ctz" => Operation::bits(U32, [source], move |[a]| trailing_zeros(a)),
        "ff0" => Operation::bits(U32, [source], move |[a]| trailing_zeros(!a & low_bits(source.bits))),
        _ => return None,
    })
}

/// One byte of `v_perm_b32`, from the eight of `bytes`.
fn permute_byte(bytes: u64, selector: u64) -> u64 {
    match selector {
        0..=7 => bytes >> (8 * selector) & 255,
        8..=11 => (bytes >> (16 * (selector - 8) + 15) & 1) * 255,
        12 => 0,
        _ => 255,
    }
}

/// The function of three values whose truth table is `table`.
pub(super) fn by_table(ty: Type, table: u8) -> Operation {
    Operation::bits(ty, [ty; 3], move |[a, b, c]| {
        let pick = |value: u64, is_set: bool| if is_set { value } else { !value };
        let terms = (0..8).filter(|row| table >> row & 1 != 0);
        terms.fold(0, |all, row| all | pick(a, row & 4 != 0) & pick(b, row & 2 != 0) & pick(c, row & 1 != 0))
    })
}

pub(super) fn vector_row(name: &Name) -> Option<Operation> {
    let ty = *name.types.first()?;
    let three = [ty; 3];
    let width = u64::from(ty.bits);
    let reversed = [Type::unsigned(ty.bits.min(32)), ty];
    Some(match name.stem.as_str() {
        "cndmask" => Operation::bits(ty, [ty, ty, FLAG], |[a, b, condition]| if condition != 0 { b } else { a }),
        "or3" => Operation::bits(ty, three, |[a, b, c]| a | b | c),
        "xor3" => Operation::bits(ty, three, |[a, b, c]| a ^ b ^ c),
        "and_or" => Operation::bits(ty, three, |[a, b, c]| a & b | c),
        "bfi" => Operation::bits(ty, three, |[mask, a, b]| mask & a | !mask & b),
        "lshl_or" => Operation::bits(ty, three, move |[a, count, c]| a << (count % width) | c),
        "lshlrev" => Operation::bits(ty, reversed, move |[count, a]| a << (count % width)),
        "lshrrev" | "ashrrev" => {
            Operation::bits(ty, reversed, move |[count, a]| (ty.integer(a) >> (count % width)) as u64)
        }
        "bfe" => Operation::bits(ty, three, move |[a, offset, size]| extract(ty, a, offset, size % 32)),
        "alignbit" => Operation::bits(ty, three, |[high, low, count]| (high << 32 | low) >> (count % 32)),
        "alignbyte" => Operation::bits(ty, three, |[high, low, count]| (high << 32 | low) >> (count % 4 * 8)),
        "perm" => Operation::bits(ty, three, |[high, low, selectors]| {
            [0, 8, 16, 24].map(|shift| permute_byte(high << 32 | low, selectors >> shift & 255) << shift).iter().sum()
        }),
        "bcnt" => Operation::bits(U32, [U32; 2], |[a, sum]| sum + u64::from(a.count_ones())),
        "mbcnt_lo" | "mbcnt_hi" => {
            let shift = if name.stem == "mbcnt_hi" { 32 } else { 0 };
            Operation::bits(U32, [U32, U32, LANE], move |[mask, sum, lane]| {
                sum + u64::from((mask << shift & low_bits(lane as u32)).count_ones())
            })
        }
        stem => return logic(stem, ty).or_else(|| shared_row(name)),
    })
}
