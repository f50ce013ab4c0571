//! Finds what an arithmetic instruction computes, in the tables of its kind.

use super::{bits, compare, convert, division, float, integer};
use crate::amd::decoder::Decoder;
use crate::amd::operation::Operation;
use crate::amd::target::Target;
use crate::amd::types::Name;
use crate::stats::Class;

/// What both the scalar and the vector unit compute on floats.
pub(super) fn float_operation(name: &Name, target: Target) -> Option<(Class, Operation)> {
    let conversion = convert::row(name, target).map(|operation| (Class::Conversion, operation));
    conversion.or_else(|| Some((Class::Float, float::row(name).or_else(|| division::row(name))?)))
}

pub(super) fn vector_operation(name: &Name, decoder: &mut Decoder<'_>) -> Option<(Class, Operation)> {
    let ty = *name.types.last()?;
    let by_type = if ty.format().is_some() { Class::Float } else { Class::Integer };
    match name.stem.split_once('_').unwrap_or((&name.stem, "")) {
        ("cmp" | "cmpx", test) => Some((by_type, compare::row(test, ty)?)),
        ("bitop3", _) => Some((by_type, bits::by_table(ty, decoder.number("bitop3").unwrap_or(0) as u8))),
        ("movrels" | "movreld" | "movrelsd", "") => Some((Class::Move, Operation::bits(ty, [ty], |[a]| a))),
        ("mov" | "accvgpr", _) => Some((Class::Move, bits::shared_row(name)?)),
        _ => float_operation(name, decoder.target)
            .or_else(|| Some((Class::Integer, integer::row(name).or_else(|| bits::vector_row(name))?))),
    }
}
