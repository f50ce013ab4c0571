//! Comparisons, for both units.

use std::cmp::Ordering;

use super::float::is_signalling;
use crate::amd::operation::{Denormals, Operation};
use crate::amd::types::{FLAG, Type};
use crate::float::Format;

// A predicate is the set of outcomes for which it holds.
const LESS: u64 = 1;
const EQUAL: u64 = 2;
const GREATER: u64 = 4;
const UNORDERED: u64 = 8;

fn predicate(name: &str) -> Option<u64> {
    Some(match name {
        "f" => 0,
        "lt" => LESS,
        "eq" => EQUAL,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "lg" | "ne" => LESS | GREATER,
        "ge" => GREATER | EQUAL,
        "o" => !UNORDERED,
        "u" => UNORDERED,
        "t" | "tru" => !0,
        _ => !predicate(name.strip_prefix('n')?)?,
    })
}

fn outcome(order: Option<Ordering>) -> u64 {
    order.map_or(UNORDERED, |order| [LESS, EQUAL, GREATER][(order as i8 + 1) as usize])
}

/// The number of the bit that stands for the class of `a`.
fn class(format: Format, a: u64) -> u64 {
    let distance_from_zero = match format.magnitude(a) {
        _ if format.is_nan(a) => return u64::from(!is_signalling(format, a)),
        0 => 0,
        _ if format.is_subnormal(a) => 1,
        magnitude => 2 + u64::from(magnitude > format.largest()),
    };
    if a & format.sign() != 0 { 5 - distance_from_zero } else { 6 + distance_from_zero }
}

pub(super) fn row(test: &str, ty: Type) -> Option<Operation> {
    if test == "class" {
        let format = ty.format()?;
        let classes = Type::unsigned(ty.bits.min(32));
        let operation = Operation::bits(FLAG, [ty, classes], move |[a, classes]| classes >> class(format, a) & 1);
        return Some(operation.with_denormals(Denormals::Kept));
    }
    let predicate = predicate(test)?;
    let holds = move |order| u64::from(predicate & outcome(order) != 0);
    Some(match ty.format() {
        Some(format) => {
            Operation::bits(FLAG, [ty; 2], move |[a, b]| holds(format.decode(a).partial_cmp(&format.decode(b))))
        }
        None => Operation::bits(FLAG, [ty; 2], move |[a, b]| holds(ty.integer(a).partial_cmp(&ty.integer(b)))),
    })
}
