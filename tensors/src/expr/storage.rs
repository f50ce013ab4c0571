//! The form that a number has in memory, where LLVM has no type for the number itself.

use super::Expr;
use crate::ty::Ty;

impl Expr {
    /// An integer moved by `distance` bits. `operation` is one of the shifts.
    pub fn shifted(self, operation: &str, distance: u32) -> Self {
        if distance == 0 { self } else { self.combined(operation, Self::integer(self.ty(), distance.into())) }
    }

    /// It, in the type [`Ty::stored_as`].
    pub fn stored(self) -> Self {
        let stored = self.ty().stored_as();
        match self.ty() {
            ty if ty == stored => self,
            Ty::Complex(format) => {
                let part = |name| Self::operation(name, &[self], Ty::Float(format)).bits().resized(stored, false);
                part("complex.re").or(part("complex.im").shifted("arith.shli", stored.bits() / 2))
            }
            _ => self.bits().resized(stored, false),
        }
    }

    /// The number of the type `ty` that it is the stored form of.
    pub fn restored(self, ty: Ty) -> Self {
        match ty {
            _ if ty == self.ty() => self,
            Ty::Complex(format) => {
                let part = |distance| self.shifted("arith.shrui", distance).restored_from_bits(Ty::Float(format));
                Self::operation("complex.create", &[part(0), part(self.ty().bits() / 2)], ty)
            }
            _ => self.restored_from_bits(ty),
        }
    }

    /// An integer with the bits of an integer or a float.
    pub fn bits(self) -> Self {
        self.cast("arith.bitcast", Ty::Integer(self.ty().bits()))
    }

    /// The integer or float of the type `ty` that has its low bits.
    pub fn restored_from_bits(self, ty: Ty) -> Self {
        self.resized(Ty::Integer(ty.bits()), false).cast("arith.bitcast", ty)
    }
}
