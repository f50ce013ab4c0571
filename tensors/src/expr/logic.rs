//! Conditions, choices and casts, with the folds that the rest relies on.

use super::{Expr, Kind, Operation};
use crate::ty::Ty;

/// `arith.cmpi`'s predicates, in the order of their numbers.
pub const INTEGER_TESTS: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
/// `arith.cmpf`'s.
pub const FLOAT_TESTS: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"];

impl From<bool> for Expr {
    fn from(value: bool) -> Self {
        Self::integer(Ty::BOOL, value.into())
    }
}

impl Operation {
    /// For a comparison, the name of its predicate.
    pub fn test(&self) -> Option<&'static str> {
        let number: usize = self.attributes.split_once("predicate = ")?.1.split_once(' ')?.0.parse().ok()?;
        match &*self.name {
            "arith.cmpi" => INTEGER_TESTS.get(number).copied(),
            "arith.cmpf" => FLOAT_TESTS.get(number).copied(),
            _ => None,
        }
    }

    /// Something simpler that it is known to equal.
    fn folded(&self) -> Option<Expr> {
        let ty = self.results[self.result];
        let constant = |operand: Expr| operand.as_integer();
        match (&*self.name, &self.operands[..]) {
            ("arith.select", &[_, then, otherwise]) if then == otherwise => Some(then),
            ("arith.select", &[condition, then, otherwise]) => {
                Some(if constant(condition)? != 0 { then } else { otherwise })
            }
            ("arith.andi" | "arith.ori", &[left, right]) if left == right => Some(left),
            ("arith.andi" | "arith.ori" | "arith.xori", &[left, right]) if ty == Ty::BOOL => {
                let (known, other) = if constant(left).is_some() { (left, right) } else { (right, left) };
                match (&*self.name, constant(known)? != 0) {
                    ("arith.andi", false) | ("arith.ori", true) => Some(known),
                    ("arith.xori", true) => Some((constant(other)? == 0).into()),
                    _ => Some(other),
                }
            }
            ("arith.trunci" | "arith.extsi", &[operand]) if let Some(value) = constant(operand) => {
                Some(Expr::integer(ty, value))
            }
            ("arith.extsi", &[operand]) => {
                let [wide] = operand.operands_of("arith.trunci")?;
                let limit = 1_i64.checked_shl(operand.ty().bits() - 1)?;
                (wide.ty() == Ty::INDEX && ty == Ty::INDEX && -limit <= wide.range().0 && wide.range().1 < limit)
                    .then_some(wide)
            }
            ("arith.cmpi", &[left, right]) if left == right || constant(left).and(constant(right)).is_some() => {
                match self.test()? {
                    "eq" => Some((left == right).into()),
                    "ne" => Some((left != right).into()),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// What is known of an integer result beyond its type.
    fn range(&self) -> Option<super::Range> {
        if !matches!(self.results[self.result], Ty::Integer(..=64)) {
            return None;
        }
        let ranges: Vec<_> = self.operands.iter().map(|operand| operand.range()).collect();
        match (&*self.name, &ranges[..]) {
            ("arith.extsi", &[range]) => Some(range),
            ("arith.extui", &[range]) if range.0 >= 0 => Some(range),
            ("arith.extui", _) => Some((0, i64::MAX >> (63 - self.operands[0].ty().bits()))),
            ("arith.select", &[_, a, b]) => Some((a.0.min(b.0), a.1.max(b.1))),
            ("arith.xori", &[a, b]) if a.0.min(b.0) >= 0 && a.1.max(b.1) > 0 => {
                Some((0, i64::MAX >> (a.1.max(b.1).leading_zeros() - 1)))
            }
            ("arith.minsi", &[a, b]) => Some((a.0.min(b.0), a.1.min(b.1))),
            ("arith.maxsi", &[a, b]) => Some((a.0.max(b.0), a.1.max(b.1))),
            _ => None,
        }
    }
}

impl Expr {
    pub fn of(operation: Operation) -> Self {
        let ty = operation.results[operation.result];
        match (operation.folded(), operation.range()) {
            (Some(simpler), _) => simpler,
            (None, Some(range)) => Self::new(Kind::Operation(operation), ty, range),
            (None, None) => Self::plain(Kind::Operation(operation), ty),
        }
    }

    pub fn and(self, other: Self) -> Self {
        self.combined("arith.andi", other)
    }

    pub fn or(self, other: Self) -> Self {
        self.combined("arith.ori", other)
    }

    pub fn negated(self) -> Self {
        self.combined("arith.xori", true.into())
    }

    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        conditions.into_iter().fold(true.into(), Self::and)
    }

    pub fn select(self, then: Self, otherwise: Self) -> Self {
        Self::operation("arith.select", &[self, then, otherwise], then.ty())
    }

    /// `test` is the name of a predicate for its type.
    pub fn compare(self, test: &str, other: Self) -> Self {
        let (name, tests) =
            if self.ty().is_float() { ("arith.cmpf", &FLOAT_TESTS[..]) } else { ("arith.cmpi", &INTEGER_TESTS[..]) };
        let number = tests.iter().position(|known| *known == test).unwrap_or(0);
        Self::with_attributes(name, &format!("predicate = {number} : i64"), &[self, other], Ty::BOOL)
    }

    pub fn equals(self, other: Self) -> Self {
        if other.as_index() == Some(0) && self.is_within(1.into()) { true.into() } else { self.compare("eq", other) }
    }

    pub fn cast(self, name: &str, to: Ty) -> Self {
        if self.ty() == to { self } else { Self::operation(name, &[self], to) }
    }

    /// An integer at another width, or a float in a wider or a narrower format.
    pub fn resized(self, to: Ty, is_signed: bool) -> Self {
        let name = match (to.is_float(), to.bits() > self.ty().bits()) {
            (true, true) => "arith.extf",
            (true, false) => "arith.truncf",
            (false, true) if is_signed => "arith.extsi",
            (false, true) => "arith.extui",
            (false, false) => "arith.trunci",
        };
        self.cast(name, to)
    }
}
