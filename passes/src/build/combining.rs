//! The ways in which a reduction combines values. The `vector` and `gpu` dialects give them the same keywords.

use melior::ir::TypeLike;

use crate::build::Builder;
use crate::mlir::{AttributeExt, Op, Type, TypeExt, Value, ValueExt};

/// `add`, `maxnumf` and so on.
pub(crate) struct Combining(String);

impl Combining {
    /// The kind that `op`'s attribute `name` gives.
    pub fn of(op: Op<'_>, name: &str) -> Self {
        Self(op.attribute(name).map_or("add".into(), AttributeExt::keyword))
    }

    pub fn keyword(&self) -> &str {
        &self.0
    }

    pub fn apply<'a>(&self, build: Builder<'a>, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        let suffix = match self.keyword() {
            "add" | "mul" if left.ty().element().is_float() => "f",
            "add" | "mul" | "and" | "or" | "xor" => "i",
            _ => "",
        };
        build.binary(&format!("arith.{}{suffix}", self.0), left, right)
    }

    /// The value of `ty` that changes nothing when combined with another.
    pub fn identity<'a>(&self, build: Builder<'a>, ty: Type<'a>) -> Value<'a> {
        if ty.element().is_float() {
            let value = match self.keyword() {
                "add" => -0.0,
                "mul" => 1.0,
                "minimumf" => f64::INFINITY,
                "maximumf" => f64::NEG_INFINITY,
                _ => f64::NAN,
            };
            return build.float(ty, value);
        }
        let largest_signed = || match ty.element().bit_width() {
            Some(1) => build.integer(ty, 0),
            _ => build.with_constant("arith.shrui", build.integer(ty, -1), 1),
        };
        match self.keyword() {
            "mul" => build.integer(ty, 1),
            "and" | "minui" => build.integer(ty, -1),
            "minsi" => largest_signed(),
            "maxsi" => build.with_constant("arith.xori", largest_signed(), -1),
            _ => build.integer(ty, 0),
        }
    }
}
