//! Arithmetic on indices, kept as sums of products so that equal addresses look equal.
//!
//! The rules for quotients and remainders are what makes a reshape cost nothing: taking an offset apart into indices,
//! and putting those together again, gives the offset back.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use super::{Expr, Kind, Range, Term};
use crate::ty::Ty;

/// A product of sums with more terms than this is not multiplied out.
const MOST_TERMS: usize = 64;
/// What a size is taken to be that only the call decides.
const USUAL_SIZE: i64 = 1024;

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.saturating_abs() } else { gcd(b, a.wrapping_rem(b)) }
}

fn multiply_ranges(a: Range, b: Range) -> Range {
    let corners = [a.0.saturating_mul(b.0), a.0.saturating_mul(b.1), a.1.saturating_mul(b.0), a.1.saturating_mul(b.1)];
    (corners.into_iter().min().unwrap_or(0), corners.into_iter().max().unwrap_or(0))
}

/// A bound that has run into the type's limit stays there.
fn add_bounds(a: i64, b: i64, limit: i64) -> i64 {
    if a == limit || b == limit { limit } else { a.saturating_add(b) }
}

impl Term {
    fn range(&self) -> Range {
        let own = (self.coefficient, self.coefficient);
        self.factors.iter().map(|factor| factor.range()).fold(own, multiply_ranges)
    }

    fn times(&self, other: &Self) -> Self {
        let mut factors = [&self.factors[..], &other.factors].concat();
        factors.sort();
        Self { factors, coefficient: self.coefficient.wrapping_mul(other.coefficient) }
    }

    /// It over `divisor`, if that leaves nothing.
    fn over(&self, divisor: &Self) -> Option<Self> {
        let mut factors = self.factors.clone();
        for factor in &divisor.factors {
            factors.remove(factors.iter().position(|own| own == factor)?);
        }
        let coefficient = self.coefficient.checked_div(divisor.coefficient)?;
        (self.coefficient % divisor.coefficient == 0).then_some(Self { factors, coefficient })
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Self {
        Self::new(Kind::Sum(Vec::new(), value), Ty::INDEX, (value, value))
    }
}

impl Expr {
    /// Its terms. A constant is one without factors.
    pub fn terms(self) -> Vec<Term> {
        let Kind::Sum(terms, constant) = &*self.kind() else {
            return vec![Term { factors: vec![self], coefficient: 1 }];
        };
        let constant = (*constant != 0).then_some(Term { factors: Vec::new(), coefficient: *constant });
        terms.iter().cloned().chain(constant).collect()
    }

    pub fn sum(terms: impl IntoIterator<Item = Term>) -> Self {
        let mut merged = BTreeMap::<Vec<Self>, i64>::new();
        for Term { factors, coefficient } in terms {
            let total = merged.entry(factors).or_default();
            *total = total.wrapping_add(coefficient);
        }
        let constant = merged.remove(&Vec::new()).unwrap_or(0);
        merged.retain(|_, coefficient| *coefficient != 0);
        let terms: Vec<_> = merged.into_iter().map(|(factors, coefficient)| Term { factors, coefficient }).collect();
        if let ([Term { factors, coefficient: 1 }], 0) = (&terms[..], constant)
            && let [only] = factors[..]
        {
            return only;
        }
        let mut range = (constant, constant);
        for (least, most) in terms.iter().map(Term::range) {
            range = (add_bounds(range.0, least, i64::MIN), add_bounds(range.1, most, i64::MAX));
        }
        Self::new(Kind::Sum(terms, constant), Ty::INDEX, range)
    }

    pub fn as_index(self) -> Option<i64> {
        match &*self.kind() {
            Kind::Sum(terms, constant) if terms.is_empty() => Some(*constant),
            _ => None,
        }
    }

    pub fn fits_32_bits(self) -> bool {
        i32::try_from(self.range().0).is_ok() && i32::try_from(self.range().1).is_ok()
    }

    /// A size that a choice of schedule may go by.
    pub fn estimate(self) -> i64 {
        let guess = |part: Self| USUAL_SIZE.min(part.range().1).max(part.range().0);
        let guessed = || {
            self.rewrite(
                |_, part| if part.is_host_value() && part.ty() == Ty::INDEX { guess(part).into() } else { part },
            )
        };
        self.as_index().or_else(|| guessed().as_index()).unwrap_or_else(|| guess(self))
    }

    /// Whether it grows by 1 with `variable`, at least for a while.
    pub fn runs_along(self, variable: Self) -> bool {
        self.terms().iter().any(|term| match term.factors[..] {
            [factor] if term.coefficient.abs() == 1 => {
                factor == variable
                    || matches!(*factor.kind(), Kind::Remainder(dividend, _) if dividend.runs_along(variable))
            }
            _ => false,
        })
    }

    /// What varies in it, and its constant.
    pub fn split_constant(self) -> (Self, i64) {
        match *self.kind() {
            Kind::Sum(_, constant) => (self - constant, constant),
            _ => (self, 0),
        }
    }

    /// Whether it is known to be a multiple of `number`.
    pub fn is_multiple_of(self, number: i64) -> bool {
        self.terms().iter().all(|term| term.coefficient % number == 0)
    }

    /// How much it grows when `variable` grows by 1, if that is the same everywhere.
    pub fn stride_along(self, variable: Self) -> Option<Self> {
        let unit = Term { factors: vec![variable], coefficient: 1 };
        let stride = Self::sum(self.terms().iter().filter_map(|term| term.over(&unit)));
        (!(self - stride * variable).depends_on(variable) && !stride.depends_on(variable)).then_some(stride)
    }

    /// A value that it never exceeds, in which the indices that have bounds are gone.
    fn most(self) -> Self {
        let most_of_factor = |factor: Self| match *factor.kind() {
            Kind::Variable { bound: Some(bound), .. } | Kind::Remainder(_, bound) => bound - 1,
            _ => factor,
        };
        let most_of_term = |term: Term| match term.factors.iter().all(|factor| factor.range().0 >= 0) {
            true if term.coefficient > 0 => {
                product(&Vec::from_iter(term.factors.into_iter().map(most_of_factor))) * term.coefficient
            }
            _ => Self::sum([term]),
        };
        self.terms().into_iter().map(most_of_term).fold(Self::from(0), Add::add)
    }

    /// The least and the greatest value of a formula on indices that have bounds, in terms of those bounds.
    pub fn extremes(self) -> (Self, Self) {
        let of_factor = |factor: Self| match *factor.kind() {
            Kind::Variable { bound: Some(bound), .. } => (0.into(), bound - 1),
            Kind::Remainder(dividend, modulus) if dividend.range().0 >= 0 => {
                (0.into(), dividend.extremes().1.least(modulus - 1))
            }
            Kind::Remainder(_, modulus) => (0.into(), modulus - 1),
            Kind::Quotient(dividend, divisor) => {
                (dividend.extremes().0.over(divisor), dividend.extremes().1.over(divisor))
            }
            _ => (factor, factor),
        };
        let mut extremes = (Self::from(0), Self::from(0));
        for Term { factors, coefficient } in self.terms() {
            let (leasts, mosts): (Vec<_>, Vec<_>) = factors.into_iter().map(of_factor).unzip();
            let ends = [product(&leasts) * coefficient, product(&mosts) * coefficient];
            extremes =
                (extremes.0 + ends[usize::from(coefficient < 0)], extremes.1 + ends[usize::from(coefficient > 0)]);
        }
        extremes
    }

    /// Whether it is known to be less than `limit`.
    pub fn is_below(self, limit: Self) -> bool {
        let is_bounded = self.range().1 < i64::MAX || !self.reads_memory();
        self.range().1 < limit.range().0 || is_bounded && (limit - self.most()).range().0 > 0
    }

    /// Whether it is known to be an index of a dimension of `size`.
    pub fn is_within(self, size: Self) -> bool {
        self.range().0 >= 0 && self.is_below(size)
    }

    /// `q` and `r` such that it is `q * divisor + r`, where `q` takes all that it plainly can.
    fn split_multiples(self, divisor: Self) -> (Self, Self) {
        let [divisor] = &divisor.terms()[..] else { return (0.into(), self) };
        let mut multiples = Vec::new();
        for term in self.terms() {
            if term.factors.is_empty() && divisor.factors.is_empty() {
                multiples.push(Term { coefficient: term.coefficient.div_euclid(divisor.coefficient), ..term });
            } else {
                multiples.extend(term.over(divisor));
            }
        }
        let taken = Self::sum(multiples.iter().map(|term| term.times(divisor)));
        (Self::sum(multiples), self - taken)
    }

    /// A factor `g` of a constant `divisor`, with `q` and `r` such that it is `q * g + r` and `r` is from 0 up to `g`.
    fn split_by_a_factor(self, divisor: Self) -> Option<(i64, Self, Self)> {
        let divisor = divisor.as_index()?;
        let mut factors: Vec<_> = self.terms().iter().map(|term| gcd(term.coefficient, divisor)).collect();
        factors.sort_unstable();
        factors.into_iter().rev().filter(|&factor| 1 < factor && factor < divisor).find_map(|factor| {
            let (multiples, rest) = self.split_multiples(factor.into());
            rest.is_within(factor.into()).then_some((factor, multiples, rest))
        })
    }

    /// It over `divisor`, if that is plainly whole.
    pub fn exactly_over(self, divisor: Self) -> Option<Self> {
        let (multiples, rest) = self.split_multiples(divisor);
        (rest.as_index() == Some(0)).then_some(multiples)
    }

    /// It over `divisor`, rounded down.
    pub fn over(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        // A tensor with a size of 0 has no element to ask for.
        if divisor.range().1 <= 0 {
            return 0.into();
        }
        let (multiples, rest) = self.split_multiples(divisor);
        if rest.as_index() == Some(0) || rest.is_within(divisor) {
            return multiples;
        }
        if let Some((factor, smaller, _)) = rest.split_by_a_factor(divisor) {
            return multiples + smaller.over(divisor.over(factor));
        }
        let quotient = match *rest.kind() {
            Kind::Quotient(dividend, earlier) => dividend.over(earlier * divisor),
            Kind::Remainder(dividend, modulus) if let Some(smaller) = modulus.exactly_over(divisor) => {
                dividend.over(divisor).modulo(smaller)
            }
            _ => {
                let (least, most) = rest.range();
                let smallest = divisor.range().0.max(1);
                let range = (least.div_euclid(smallest).min(0), most.div_euclid(smallest).max(0));
                Self::new(Kind::Quotient(rest, divisor), Ty::INDEX, range)
            }
        };
        multiples + quotient
    }

    /// It over `divisor`, rounded up.
    pub fn over_rounded_up(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        (self + divisor - 1).over(divisor)
    }

    pub fn modulo(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        if divisor.range().1 <= 0 {
            return 0.into();
        }
        let (_, rest) = self.split_multiples(divisor);
        if rest.as_index() == Some(0) || rest.is_within(divisor) {
            return rest;
        }
        if let Some((factor, smaller, low)) = rest.split_by_a_factor(divisor) {
            return smaller.modulo(divisor.over(factor)) * factor + low;
        }
        match *rest.kind() {
            Kind::Remainder(dividend, modulus) if modulus.exactly_over(divisor).is_some() => dividend.modulo(divisor),
            _ => Self::new(Kind::Remainder(rest, divisor), Ty::INDEX, (0, divisor.range().1 - 1)),
        }
    }

    pub fn least(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        match (self.range(), other.range()) {
            (own, others) if own.1 <= others.0 || self == other => self,
            (own, others) if others.1 <= own.0 => other,
            (own, others) => Self::new(Kind::Least(self, other), Ty::INDEX, (own.0.min(others.0), own.1.min(others.1))),
        }
    }

    pub fn greatest(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        match (self.range(), other.range()) {
            (own, others) if own.0 >= others.1 || self == other => self,
            (own, others) if others.0 >= own.1 => other,
            (own, others) => {
                Self::new(Kind::Greatest(self, other), Ty::INDEX, (own.0.max(others.0), own.1.max(others.1)))
            }
        }
    }

    /// Neither may be negative.
    pub fn exclusive_or(self, other: Self) -> Self {
        match (self.as_index(), other.as_index()) {
            (Some(own), Some(others)) => (own ^ others).into(),
            (Some(0), _) => other,
            (_, Some(0)) => self,
            _ => self.combined("arith.xori", other),
        }
    }

    /// Whether it is at least `other`. Their difference must not overflow.
    pub fn at_least(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        let difference = self - other;
        if difference.range().0 >= 0 || other.is_below(self + 1) {
            return true.into();
        }
        if difference.range().1 < 0 {
            return false.into();
        }
        // The neighbours in a vector then have the same condition, unless it really parts them.
        let (varying, _) = difference.split_constant();
        let factor = varying.terms().iter().fold(0, |all, term| gcd(all, term.coefficient));
        Self::plain(Kind::IsNotNegative(difference.over(factor.max(1))), Ty::BOOL)
    }

    pub fn below(self, limit: impl Into<Self>) -> Self {
        limit.into().at_least(self + 1)
    }

    /// Joins each remainder and the quotient that goes with it, as in `x / 8 * 8 + x % 8`.
    pub fn rejoined(self) -> Self {
        let terms = self.terms();
        for term in &terms {
            for &factor in &term.factors {
                let Kind::Remainder(dividend, modulus) = *factor.kind() else { continue };
                let scale = Self::sum(term.over(&Term { factors: vec![factor], coefficient: 1 }));
                let quotient = dividend.over(modulus);
                // The quotient may itself have been cut to a remainder.
                let cut = terms.iter().flat_map(|other| &other.factors).filter_map(|&other| match *other.kind() {
                    Kind::Remainder(inner, further) if inner == quotient => {
                        Some((other, dividend.modulo(modulus * further)))
                    }
                    _ => None,
                });
                for (high, whole) in cut.chain([(quotient, dividend)]) {
                    let wanted = (high * modulus * scale).terms();
                    if !wanted.is_empty() && wanted.iter().all(|needed| terms.contains(needed)) {
                        return (self - (high * modulus + factor - whole) * scale).rejoined();
                    }
                }
            }
        }
        self
    }
}

impl<T: Into<Expr>> Add<T> for Expr {
    type Output = Self;

    fn add(self, other: T) -> Self {
        Self::sum(self.terms().into_iter().chain(other.into().terms()))
    }
}

impl<T: Into<Expr>> Sub<T> for Expr {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + other.into() * -1
    }
}

impl<T: Into<Expr>> Mul<T> for Expr {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        let left = self.terms();
        let right = other.terms();
        let degree = |terms: &[Term]| terms.iter().map(|term| term.factors.len()).max().unwrap_or(0);
        let is_scaling = degree(&left).min(degree(&right)) == 0;
        if !is_scaling && (left.len() * right.len()).max(degree(&left) + degree(&right)) > MOST_TERMS {
            return self.combined("arith.muli", other);
        }
        Self::sum(left.iter().flat_map(|one| right.iter().map(|another| one.times(another))))
    }
}

pub fn product(sizes: &[Expr]) -> Expr {
    sizes.iter().fold(Expr::from(1), |all, &size| all * size)
}

/// The offset of the element at `indices`, among rows without gaps.
pub fn linearize(indices: &[Expr], shape: &[Expr]) -> Expr {
    indices.iter().zip(shape).fold(Expr::from(0), |outer, (&index, &size)| outer * size + index).rejoined()
}

/// The indices of the element at `offset`.
pub fn delinearize(mut offset: Expr, shape: &[Expr]) -> Vec<Expr> {
    let mut indices = vec![Expr::from(0); shape.len()];
    let outermost = shape.iter().position(|size| size.as_index() != Some(1)).unwrap_or(shape.len());
    for axis in (outermost..shape.len()).rev() {
        indices[axis] = if axis == outermost { offset } else { offset.modulo(shape[axis]) };
        offset = offset.over(shape[axis]);
    }
    indices
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::Scope;

    /// An expression, and the same in plain arithmetic on the variables' values.
    fn random(rng: &mut fastrand::Rng, variables: &[(Expr, i64)], depth: u32) -> (Expr, i64) {
        if depth == 0 {
            return variables[rng.usize(..variables.len())];
        }
        let (expr, value) = random(rng, variables, depth - 1);
        let number = [1, 2, 3, 4, 6, 8, 12][rng.usize(..7)];
        match rng.u32(..7) {
            0 => (expr.over(number), value.div_euclid(number)),
            1 => (expr.modulo(number), value.rem_euclid(number)),
            2 => (expr - number, value - number),
            3 => (expr.least(number), value.min(number)),
            4 => (expr.at_least(number).select(expr, number.into()), value.max(number)),
            _ => {
                let (other, others_value) = random(rng, variables, depth - 1);
                let scale = if rng.u32(..4) == 0 { -number } else { number };
                ((expr * scale + other).rejoined(), value * scale + others_value)
            }
        }
    }

    #[test]
    fn simplifying_keeps_every_value_and_ranges_hold_it() {
        let _scope = Scope::new();
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..4000 {
            let variables = [2, 4, 6, 50].map(|bound: i64| (Expr::axis(bound.into()), rng.i64(0..bound)));
            let (expr, expected) = random(&mut rng, &variables, 4);
            let values = variables.map(|(variable, value)| (variable, value.into()));
            assert_eq!(expr.substitute(&values).as_index(), Some(expected));
            assert!((expr.range().0..=expr.range().1).contains(&expected));
        }
    }

    #[test]
    fn an_offset_that_is_taken_apart_comes_back() {
        let _scope = Scope::new();
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..300 {
            let size = |_| if rng.u32(..4) == 0 { Expr::host_size() } else { rng.i64(1..9).into() };
            let shape: Vec<_> = (0..4).map(size).collect();
            let offset = Expr::axis(product(&shape));
            let back = linearize(&delinearize(offset, &shape), &shape);
            assert!(back == offset || product(&shape) == 1.into(), "{:?}", back.kind());
        }
    }
}
