//! The vector unit's arithmetic on integers.

use crate::amd::operation::Operation;
use crate::amd::types::{FLAG, Name, Type, U32};

/// The sum of the distances between the elements of `a` and `b`, without those where `b` has 0 if `is_masked`.
fn distances(element: Type, is_masked: bool, a: i128, b: i128) -> i128 {
    let distance = |shift: u32| {
        let [a, b] = [a, b].map(|packed| element.integer(packed as u64 >> shift));
        if is_masked && b == 0 { 0 } else { (a - b).abs() }
    };
    (0..32).step_by(element.bits as usize).map(distance).sum()
}

pub(super) fn row(name: &Name) -> Option<Operation> {
    // A second type is that of the factors.
    let ty = *name.types.first()?;
    let factor = *name.types.last()?;
    if ty.format().is_some() || factor.format().is_some() {
        return None;
    }
    let two = [ty; 2];
    let three = [ty; 3];
    let with_carry = [ty, ty, FLAG];
    let amount = move |count: i128| count as u32 % ty.bits;
    Some(match name.stem.as_str() {
        "add" => Operation::integer(ty, two, |[a, b]| a + b),
        "sub" => Operation::integer(ty, two, |[a, b]| a - b),
        "subrev" => Operation::integer(ty, two, |[a, b]| b - a),
        "add3" => Operation::integer(ty, three, |[a, b, c]| a + b + c),
        "add_co" => Operation::overflowing(ty, two, |[a, b]| a + b),
        "sub_co" => Operation::overflowing(ty, two, |[a, b]| a - b),
        "subrev_co" => Operation::overflowing(ty, two, |[a, b]| b - a),
        "addc_co" | "add_co_ci" => Operation::overflowing(ty, with_carry, |[a, b, carry]| a + b + carry),
        "subb_co" | "sub_co_ci" => Operation::overflowing(ty, with_carry, |[a, b, borrow]| a - b - borrow),
        "subbrev_co" | "subrev_co_ci" => Operation::overflowing(ty, with_carry, |[a, b, borrow]| b - a - borrow),
        "xad" => Operation::integer(ty, three, |[a, b, c]| (a ^ b) + c),
        "lshl_add" => Operation::integer(ty, [ty, U32, ty], move |[a, count, c]| (a << amount(count)).wrapping_add(c)),
        "add_lshl" => Operation::integer(ty, three, move |[a, b, count]| (a + b) << amount(count)),

        "mul" | "mul_lo" => Operation::integer(ty, [factor; 2], |[a, b]| a.wrapping_mul(b)),
        "mul_hi" => Operation::integer(ty, [factor; 2], |[a, b]| a.wrapping_mul(b) >> 32),
        "mad" | "mad_co" if ty.bits == 64 && factor.bits == 32 => {
            Operation::overflowing(ty, [factor, factor, ty], |[a, b, c]| a * b + c)
        }
        "mad" | "mad_legacy" if ty.bits < 64 => Operation::integer(ty, [factor, factor, ty], |[a, b, c]| a * b + c),

        "min" => Operation::integer(ty, two, |[a, b]| a.min(b)),
        "max" => Operation::integer(ty, two, |[a, b]| a.max(b)),
        "min3" => Operation::integer(ty, three, |[a, b, c]| a.min(b).min(c)),
        "max3" => Operation::integer(ty, three, |[a, b, c]| a.max(b).max(c)),
        "minmax" => Operation::integer(ty, three, |[a, b, c]| a.min(b).max(c)),
        "maxmin" => Operation::integer(ty, three, |[a, b, c]| a.max(b).min(c)),
        "med3" => Operation::integer(ty, three, |[a, b, c]| c.clamp(a.min(b), a.max(b))),

        "sad" => Operation::integer(U32, [U32; 3], move |[a, b, c]| distances(ty, false, a, b) + c),
        "msad" => Operation::integer(U32, [U32; 3], move |[a, b, c]| distances(ty, true, a, b) + c),
        "sad_hi" => Operation::integer(U32, [U32; 3], move |[a, b, c]| (distances(ty, false, a, b) << 16) + c),
        "lerp" => Operation::bits(U32, [U32; 3], |[a, b, c]| {
            let mean = |shift: u32| ((a >> shift & 255) + (b >> shift & 255) + (c >> shift & 1)) >> 1 << shift;
            [0, 8, 16, 24].map(mean).iter().sum()
        }),
        _ => return None,
    })
}
