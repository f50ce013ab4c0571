//! Constants, arithmetic, comparisons and casts, of scalars and vectors alike.

use melior::ir::TypeLike;

use super::Builder;
use crate::mlir::{Type, TypeExt, Value, ValueExt};

/// A predicate of `arith.cmpi`, with its number there.
#[derive(Clone, Copy)]
pub(crate) enum IntegerTest {
    Equal = 0,
    NotEqual = 1,
    SignedLess = 2,
    UnsignedLess = 6,
}

/// A predicate of `arith.cmpf`, with its number there. Only `Unordered` holds for a NaN.
#[derive(Clone, Copy)]
pub(crate) enum FloatTest {
    Equal = 1,
    Greater = 2,
    AtLeast = 3,
    Less = 4,
    Unordered = 14,
}

impl<'a> Builder<'a> {
    /// `value` in each element of `ty`, which are integers or indices. It is truncated or sign-extended to fit.
    pub fn integer(self, ty: Type<'a>, value: i64) -> Value<'a> {
        if ty.element().bit_width() > Some(64) {
            return self.cast("arith.extsi", self.integer(ty.with_element(self.types().integer(64)), value), ty);
        }
        let scalar = self.attributes().integer(ty.element(), value);
        self.value("arith.constant", &[], ty, &[("value", self.attributes().splat(ty, scalar))])
    }

    /// The float nearest to `value` in each element of `ty`.
    pub fn float(self, ty: Type<'a>, value: f64) -> Value<'a> {
        let scalar = self.attributes().float(ty.element(), value);
        self.value("arith.constant", &[], ty, &[("value", self.attributes().splat(ty, scalar))])
    }

    pub fn index(self, value: i64) -> Value<'a> {
        self.integer(self.types().index(), value)
    }

    pub fn i32(self, value: impl Into<i64>) -> Value<'a> {
        self.integer(self.types().integer(32), value.into())
    }

    pub fn boolean(self, value: bool) -> Value<'a> {
        self.integer(self.types().integer(1), value.into())
    }

    /// An operation whose result has its operand's type.
    pub fn unary(self, name: &str, operand: Value<'a>) -> Value<'a> {
        self.value(name, &[operand], operand.ty(), &[])
    }

    /// An operation whose result has its operands' type.
    pub fn binary(self, name: &str, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.value(name, &[left, right], left.ty(), &[])
    }

    /// [`Self::binary`] with an integer constant on the right.
    pub fn with_constant(self, name: &str, left: Value<'a>, right: impl Into<i64>) -> Value<'a> {
        self.binary(name, left, self.integer(left.ty(), right.into()))
    }

    pub fn add(self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.binary("arith.addi", left, right)
    }

    pub fn subtract(self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.binary("arith.subi", left, right)
    }

    pub fn multiply(self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.binary("arith.muli", left, right)
    }

    pub fn and(self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.binary("arith.andi", left, right)
    }

    /// Whether all of `conditions` hold, or `None` if there are none.
    pub fn all(self, conditions: impl IntoIterator<Item = Value<'a>>) -> Option<Value<'a>> {
        conditions.into_iter().reduce(|so_far, condition| self.and(so_far, condition))
    }

    pub fn compare(self, test: IntegerTest, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.comparison("arith.cmpi", test as i64, left, right)
    }

    /// [`Self::compare`] with a constant on the right.
    pub fn compare_with(self, test: IntegerTest, left: Value<'a>, right: impl Into<i64>) -> Value<'a> {
        self.compare(test, left, self.integer(left.ty(), right.into()))
    }

    pub fn compare_floats(self, test: FloatTest, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.comparison("arith.cmpf", test as i64, left, right)
    }

    fn comparison(self, name: &str, predicate: i64, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        let flags = left.ty().with_element(self.types().integer(1));
        self.value(name, &[left, right], flags, &[("predicate", self.attributes().i64(predicate))])
    }

    pub fn select(self, condition: Value<'a>, then: Value<'a>, otherwise: Value<'a>) -> Value<'a> {
        self.value("arith.select", &[condition, then, otherwise], then.ty(), &[])
    }

    /// The cast `name`, unless `value` has the type already.
    pub fn cast(self, name: &str, value: Value<'a>, to: Type<'a>) -> Value<'a> {
        if value.ty() == to { value } else { self.value(name, &[value], to, &[]) }
    }

    /// Converts among integers and indices, keeping the sign.
    pub fn resize_signed(self, value: Value<'a>, to: Type<'a>) -> Value<'a> {
        self.resize(value, to, "arith.index_cast", "arith.extsi")
    }

    /// Converts among integers and indices, filling with zeros.
    pub fn resize_unsigned(self, value: Value<'a>, to: Type<'a>) -> Value<'a> {
        self.resize(value, to, "arith.index_castui", "arith.extui")
    }

    fn resize(self, value: Value<'a>, to: Type<'a>, with_index: &str, extend: &str) -> Value<'a> {
        let source = value.ty().element();
        let target = to.element();
        if source.is_index() || target.is_index() {
            self.cast(with_index, value, to)
        } else if source.bit_width() < target.bit_width() {
            self.cast(extend, value, to)
        } else {
            self.cast("arith.trunci", value, to)
        }
    }

    /// The same bits under a type that the conversion to LLVM cannot tell from the value's own.
    pub fn relabel(self, value: Value<'a>, to: Type<'a>) -> Value<'a> {
        self.cast("builtin.unrealized_conversion_cast", value, to)
    }
}
