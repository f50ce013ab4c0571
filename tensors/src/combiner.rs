//! The operations by which a reduction may be reordered.

use crate::expr::Expr;
use crate::ty::Ty;

/// An operation that is associative and commutative, up to rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Combiner(&'static str);

#[rustfmt::skip]
const KNOWN: [&str; 15] = [
    "arith.addf", "arith.mulf", "arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf",
    "arith.addi", "arith.muli", "arith.andi", "arith.ori", "arith.xori",
    "arith.maxsi", "arith.minsi", "arith.maxui", "arith.minui",
];

impl Combiner {
    pub const FLOAT_SUM: Self = Self("arith.addf");
    pub const FLOAT_MAXIMUM: Self = Self("arith.maximumf");
    /// It passes over a NaN.
    pub const GREATEST_NUMBER: Self = Self("arith.maxnumf");
    pub const INTEGER_SUM: Self = Self("arith.addi");
    pub const UNSIGNED_MAXIMUM: Self = Self("arith.maxui");

    pub fn named(name: &str) -> Option<Self> {
        KNOWN.into_iter().find(|known| *known == name).map(Self)
    }

    pub fn is_float_maximum(self) -> bool {
        self == Self::FLOAT_MAXIMUM || self == Self::GREATEST_NUMBER
    }

    /// Whether it asks if all, or any, of some conditions hold.
    pub fn is_logical(self) -> bool {
        matches!(self.0, "arith.andi" | "arith.ori")
    }

    pub fn apply(self, left: Expr, right: Expr) -> Expr {
        left.combined(self.0, right)
    }

    /// Combines `values`, of which there must be one at least, in pairs.
    pub fn apply_to_all(self, values: &[Expr]) -> Expr {
        match values.split_at(values.len() / 2) {
            ([], only) => only[0],
            (low, high) => self.apply(self.apply_to_all(low), self.apply_to_all(high)),
        }
    }

    /// The value that changes nothing. `ty` must have an infinity, if it is a float.
    pub fn identity(self, ty: Ty) -> Expr {
        let sign = 1 << (ty.bits() - 1);
        match self.0 {
            "arith.addf" => Expr::float(ty, -0.0),
            "arith.mulf" => Expr::float(ty, 1.0),
            "arith.maximumf" => Expr::float(ty, f64::NEG_INFINITY),
            "arith.minimumf" => Expr::float(ty, f64::INFINITY),
            "arith.maxnumf" | "arith.minnumf" => Expr::float(ty, f64::NAN),
            "arith.muli" => Expr::integer(ty, 1),
            "arith.andi" | "arith.minui" => Expr::integer(ty, -1),
            "arith.maxsi" => Expr::integer(ty, sign),
            "arith.minsi" => Expr::integer(ty, !sign),
            _ => Expr::integer(ty, 0),
        }
    }

    /// The type in which values of `ty` are combined. Halves are summed in singles, and narrower floats may lack an
    /// identity.
    pub fn working_type(self, ty: Ty) -> Ty {
        if ty.is_float() && ty.bits() < 32 { Ty::F32 } else { ty }
    }
}
