//! A `gpu.subgroup_reduce`, decoded and checked against the subgroup's size.

use melior::ir::TypeLike;

use super::words::Words;
use crate::mlir::{AttributeExt, Code, Op, Type, TypeExt, Value, ValueExt};
use crate::{Kind, Result, bail};

pub(crate) struct Reduction<'a> {
    op: Op<'a>,
    pub value: Value<'a>,
    /// `add`, `maxnumf` and so on.
    pub kind: String,
    /// How many lanes are reduced together.
    pub lanes: u32,
    /// The distance between the lanes of a cluster.
    pub stride: u32,
    pub words: Words,
}

impl<'a> Reduction<'a> {
    pub fn of(op: Op<'a>, subgroup_size: u32) -> Result<Self> {
        let number = |name| op.attribute(name).and_then(AttributeExt::as_integer);
        let (lanes, stride) =
            (number("cluster_size").unwrap_or(subgroup_size.into()), number("cluster_stride").unwrap_or(1));
        if lanes < 1 || stride < 1 || lanes * stride > subgroup_size.into() {
            let message = format!(
                "a cluster of {lanes} lanes with stride {stride} does not fit in a subgroup of {subgroup_size}"
            );
            bail!(op.error(Kind::Unsupported, message));
        }
        let value = op.operands()[0];
        let kind = op.attribute("op").map(AttributeExt::keyword).unwrap_or_default();
        Ok(Self { op, value, kind, lanes: lanes as u32, stride: stride as u32, words: Words::of(op, value.ty())? })
    }

    fn element(&self) -> Type<'a> {
        self.value.ty().element()
    }

    /// The distances of a butterfly, at each of which every lane combines its value with one other lane's.
    pub fn distances(&self) -> impl Iterator<Item = u32> + use<> {
        let stride = self.stride;
        (0..self.lanes.ilog2()).map(move |step| stride << step)
    }

    pub fn combine(&self, code: &mut Code<'_>, left: &str, right: &str) -> String {
        let suffix = match self.kind.as_str() {
            "add" | "mul" if self.element().is_float() => "f",
            "add" | "mul" | "and" | "or" | "xor" => "i",
            _ => "",
        };
        code.value(format!("arith.{}{suffix} {left}, {right} : {}", self.kind, self.words.ty))
    }

    /// The value that changes nothing when combined with another.
    pub fn identity(&self, code: &mut Code<'_>) -> Result<String> {
        let element = self.element();
        let unsupported =
            || self.op.error(Kind::Unsupported, format!("`gpu.subgroup_reduce` cannot reduce {}", element.to_text()));
        let width = element.bit_width().filter(|width| (1..=128).contains(width)).ok_or_else(unsupported)?;
        let sign = 1_u128 << (width - 1);
        let bits = if element.is_float() {
            let fraction = element.fraction_bits().ok_or_else(unsupported)?;
            let infinity = (sign - 1) >> fraction << fraction;
            match self.kind.as_str() {
                "add" => sign,
                "mul" => infinity >> 1 & infinity,
                "minimumf" => infinity,
                "maximumf" => infinity | sign,
                _ => infinity | 1 << (fraction - 1),
            }
        } else {
            match self.kind.as_str() {
                "mul" => 1,
                "and" | "minui" => sign | (sign - 1),
                "minsi" => sign - 1,
                "maxsi" => sign,
                _ => 0,
            }
        };
        let scalar = code.value(format!("arith.constant {bits:#x} : {}", element.to_text()));
        let broadcast = format!("vector.broadcast {scalar} : {} to {}", element.to_text(), self.words.ty);
        Ok(if self.value.ty().is_vector() { code.value(broadcast) } else { scalar })
    }
}
