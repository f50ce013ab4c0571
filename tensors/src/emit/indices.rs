//! Writes arithmetic on indices, in 32 bits wherever their ranges allow.

use super::writer::{Name, Writer};
use crate::expr::{Expr, Kind, Term};

pub(super) fn index_type(is_narrow: bool) -> &'static str {
    if is_narrow { "i32" } else { "i64" }
}

/// Whether the operation that gives `index` can be done in 32 bits.
fn is_done_narrowly(index: Expr) -> bool {
    match &*index.kind() {
        // The low bits of a sum depend only on those of its terms.
        Kind::Sum(terms, _) => !terms.is_empty() && index.fits_32_bits(),
        Kind::Quotient(a, b) | Kind::Remainder(a, b) | Kind::Least(a, b) | Kind::Greatest(a, b) => {
            a.fits_32_bits() && b.fits_32_bits()
        }
        _ => false,
    }
}

impl Writer {
    /// The whole of `index`, or its low 32 bits.
    pub fn index(&mut self, index: Expr, is_narrow: bool) -> Name {
        if !is_narrow {
            return self.value(index);
        }
        let scopes = std::iter::once(&self.scope).chain(&self.outer_scopes);
        if let Some(name) = scopes.into_iter().find_map(|scope| scope.narrow.get(&index)) {
            return name.clone();
        }
        let name = if is_done_narrowly(index) || index.as_index().is_some() {
            self.arithmetic(index, true)
        } else {
            let wide = self.value(index);
            self.assign(format!("arith.trunci {wide} : i64 to i32"))
        };
        self.scope.narrow.insert(index, name.clone());
        name
    }

    /// Says that `name` is the value of `variable`, which must fit its width.
    pub fn bind_index(&mut self, variable: Expr, name: Name, is_narrow: bool) {
        if is_narrow {
            let wide = self.assign(format!("arith.extui {name} : i32 to i64"));
            self.bind(variable, wide);
            self.scope.narrow.insert(variable, name);
        } else {
            self.bind(variable, name);
        }
    }

    /// A variable for `index`, which the caller knows to be from 0 up to `bound`.
    pub fn bounded(&mut self, index: Expr, bound: Expr) -> Expr {
        if index.is_within(bound) {
            return index;
        }
        let variable = Expr::axis(bound);
        let is_narrow = variable.fits_32_bits();
        let name = self.index(index, is_narrow);
        self.bind_index(variable, name, is_narrow);
        variable
    }

    /// Whether `index` is below `bound`, and the nearest index that is. `bound` must not be 0.
    pub fn clamped(&mut self, index: Expr, bound: Expr) -> (Expr, Expr) {
        if bound == 1.into() {
            return (index.below(1), 0.into());
        }
        (index.below(bound), if index.is_within(bound) { index } else { self.bounded(index.least(bound - 1), bound) })
    }

    /// `index` as MLIR's own type for one.
    pub fn as_index_type(&mut self, index: Expr) -> Name {
        let name = self.value(index);
        self.assign(format!("arith.index_cast {name} : i64 to index"))
    }

    pub(super) fn wide_index(&mut self, index: Expr) -> Name {
        if let Kind::IsNotNegative(operand) = *index.kind() {
            let (varying, constant) = operand.split_constant();
            let is_narrow =
                varying.fits_32_bits() && Expr::from(constant).fits_32_bits() && constant != i64::from(i32::MIN);
            let [left, right] = [varying, Expr::from(constant) * -1].map(|side| self.index(side, is_narrow));
            return self.assign(format!("arith.cmpi sge, {left}, {right} : {}", index_type(is_narrow)));
        }
        if !is_done_narrowly(index) {
            return self.arithmetic(index, false);
        }
        let narrow = self.index(index, true);
        self.assign(format!("arith.{} {narrow} : i32 to i64", if index.range().0 >= 0 { "extui" } else { "extsi" }))
    }

    fn arithmetic(&mut self, index: Expr, is_narrow: bool) -> Name {
        let ty = index_type(is_narrow);
        let (name, left, right) = match &*index.kind() {
            Kind::Sum(terms, constant) if terms.is_empty() => {
                let value = if is_narrow { (*constant as i32).into() } else { *constant };
                return self.assign(format!("arith.constant {value} : {ty}"));
            }
            Kind::Sum(..) => {
                let mut terms = index.terms();
                let last = terms.pop().unwrap_or(Term { factors: Vec::new(), coefficient: 0 });
                if !terms.is_empty() {
                    ("addi", Expr::sum(terms), Expr::sum([last]))
                } else if last.coefficient != 1 {
                    ("muli", Expr::sum([Term { coefficient: 1, ..last.clone() }]), last.coefficient.into())
                } else {
                    ("muli", last.factors[0], Expr::sum([Term { factors: last.factors[1..].into(), coefficient: 1 }]))
                }
            }
            // A divisor is 0 only for a tensor that has no elements, and then the result is not used.
            &Kind::Quotient(dividend, divisor) if dividend.range().0 >= 0 => ("divui", dividend, divisor.greatest(1)),
            &Kind::Quotient(dividend, divisor) => ("floordivsi", dividend, divisor.greatest(1)),
            &Kind::Remainder(dividend, divisor) if dividend.range().0 >= 0 => ("remui", dividend, divisor.greatest(1)),
            &Kind::Remainder(dividend, divisor) => {
                let [dividend, divisor] = [dividend, divisor.greatest(1)].map(|side| self.index(side, is_narrow));
                let quotient = self.assign(format!("arith.floordivsi {dividend}, {divisor} : {ty}"));
                let multiple = self.assign(format!("arith.muli {quotient}, {divisor} : {ty}"));
                return self.assign(format!("arith.subi {dividend}, {multiple} : {ty}"));
            }
            &Kind::Least(left, right) => ("minsi", left, right),
            &Kind::Greatest(left, right) => ("maxsi", left, right),
            // The parser reports this name, which nothing defines.
            _ => return "%unbound".into(),
        };
        let [left, right] = [left, right].map(|side| self.index(side, is_narrow));
        self.assign(format!("arith.{name} {left}, {right} : {ty}"))
    }
}
