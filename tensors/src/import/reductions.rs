//! Finds out what a body does that runs again and again on its own result: a reduction by a known combiner, a scan,
//! the choice of a best element, or something that must simply run in order.

use super::scalars::Assertions;
use super::{Importer, axes_for, used};
use crate::combiner::Combiner;
use crate::expr::{Expr, Loop, Tensor};
use crate::graph::{Definition, Reduction};
use crate::requests::TileRequest;

/// For each element of the results: start with `firsts`, and take `steps` for all the values of `axes` in order.
pub(super) struct Folding<'b> {
    pub shape: Vec<Expr>,
    pub result_axes: Vec<Expr>,
    pub axes: Vec<Expr>,
    pub sizes: Vec<Expr>,
    /// The variables that stand for the old values in `steps`.
    pub carried: Vec<Expr>,
    pub firsts: Vec<Expr>,
    pub steps: Vec<Expr>,
    pub assertions: &'b Assertions,
    pub tile: Option<TileRequest>,
}

/// Loops over `axes`, the first outermost.
pub fn nested_loops(axes: &[Expr], sizes: &[Expr], carried: &[Expr], firsts: &[Expr], steps: &[Expr]) -> Vec<Expr> {
    let Some((&counter, inner_axes)) = axes.split_first() else {
        return Expr::substitute_all(steps, &Vec::from_iter(carried.iter().copied().zip(firsts.iter().copied())));
    };
    let own: Vec<_> = carried.iter().map(|old| Expr::variable(old.ty())).collect();
    let steps = nested_loops(inner_axes, &sizes[1..], carried, &own, steps);
    Expr::looped(Loop { counter, count: sizes[0], carried: own, firsts: firsts.into(), steps })
}

impl Folding<'_> {
    pub fn is_free_of_old_values(&self, expr: Expr) -> bool {
        !expr.parts().iter().any(|part| self.carried.contains(part))
    }

    /// The results, computed as the source says.
    pub fn in_order(&self) -> Vec<Expr> {
        let steps: Vec<_> = self.steps.iter().map(|&step| self.assertions.guarding(step)).collect();
        nested_loops(&self.axes, &self.sizes, &self.carried, &self.firsts, &steps)
    }

    /// The combiner and the term, if the step `number` only combines its own old value with something.
    fn as_combining(&self, number: usize) -> Option<(Combiner, Expr)> {
        let old = self.carried[number];
        let operation = self.steps[number].as_operation()?;
        let combiner = Combiner::named(&operation.name)?;
        let term = match operation.operands[..] {
            [left, term] | [term, left] if left == old => term,
            _ => return None,
        };
        let is_apart = self.is_free_of_old_values(term) && !self.assertions.depend_on(&self.carried);
        is_apart.then(|| (combiner, widened(term, combiner)))
    }

    /// If it is a window over a padded tensor that makes a prefix of each length: the axis, whether the prefixes start at
    /// its end, and each element's own term.
    fn as_scan(&self, combiner: Combiner, term: Expr, first: Expr) -> Option<(usize, bool, Expr)> {
        let (&[window], &[length]) = (&self.axes[..], &self.sizes[..]) else { return None };
        let [is_inside, _, padding] =
            term.operands_of("arith.extf").map_or(term, |[narrow]| narrow).operands_of("arith.select")?;
        // The padding may be +0 only if the sum starts with that too, since -0 is what changes nothing.
        let is_zero = |value: Expr| value.as_float().is_some_and(|value| value.to_bits() == 0);
        if padding != combiner.identity(padding.ty())
            && !(combiner == Combiner::FLOAT_SUM && is_zero(padding) && is_zero(first))
        {
            return None;
        }
        let slides = |&axis: &usize| {
            let own = self.result_axes[axis];
            self.shape[axis] == length && term.substitute(&[(own, own + window), (window, 0.into())]) == term
        };
        let axis = (0..self.shape.len()).filter(|&axis| term.depends_on(self.result_axes[axis])).find(slides)?;
        let reach = self.result_axes[axis] + window;
        let is_reversed = is_inside == reach.below(length);
        let own = if is_reversed { 0.into() } else { length - 1 };
        (is_reversed || is_inside == reach.at_least(length - 1))
            .then(|| (axis, is_reversed, term.substitute(&[(window, own)])))
    }
}

/// `term` in the combiner's working type. A product of halves is then exact.
fn widened(term: Expr, combiner: Combiner) -> Expr {
    let ty = combiner.working_type(term.ty());
    match term.operands_of("arith.mulf") {
        Some([left, right]) if ty != term.ty() && combiner == Combiner::FLOAT_SUM => {
            left.resized(ty, true).combined("arith.mulf", right.resized(ty, true))
        }
        _ => term.resized(ty, true),
    }
}

impl Importer<'_, '_> {
    pub(super) fn fold(&mut self, folding: &Folding<'_>) -> Vec<Tensor> {
        let is_empty = folding.sizes.contains(&0.into());
        let mut bodies = folding.in_order();
        if !folding.axes.is_empty() && !is_empty {
            let mut selected = None;
            for (number, body) in bodies.iter_mut().enumerate() {
                if let Some((combiner, term)) = folding.as_combining(number) {
                    *body = self.combine(folding, combiner, term, folding.firsts[number]);
                } else if let Some(results) = selected.get_or_insert_with(|| self.select_best(folding)) {
                    *body = results[number];
                }
            }
        }
        let define = |body: Expr| {
            self.define(folding.shape.clone(), body.ty(), folding.result_axes.clone(), Definition::Map(body))
        };
        bodies.into_iter().map(define).collect()
    }

    /// An element of a new tensor that combines `term` over the axes of `folding`.
    pub(super) fn reduction(&mut self, folding: &Folding<'_>, combiner: Combiner, term: Expr) -> Expr {
        let term = folding.assertions.guarding(term);
        let reduction =
            Reduction { term, combiner, axes: folding.axes.clone(), sizes: folding.sizes.clone(), tile: folding.tile };
        let tensor = self.define(
            folding.shape.clone(),
            term.ty(),
            folding.result_axes.clone(),
            Definition::Reduction(reduction),
        );
        self.read(tensor, &used(&folding.result_axes, &folding.shape))
    }

    fn combine(&mut self, folding: &Folding<'_>, combiner: Combiner, term: Expr, first: Expr) -> Expr {
        let wide = term.ty();
        let combined = match folding.as_scan(combiner, term, first) {
            Some((axis, is_reversed, own)) => {
                let scan = Definition::Scan { term: folding.assertions.guarding(own), combiner, axis, is_reversed };
                let tensor = self.define(folding.shape.clone(), wide, folding.result_axes.clone(), scan);
                self.read(tensor, &used(&folding.result_axes, &folding.shape))
            }
            None => self.reduction(folding, combiner, term),
        };
        let is_idle = first.ty() == wide && first == combiner.identity(wide);
        let total = if is_idle { combined } else { combiner.apply(first.resized(wide, true), combined) };
        total.resized(first.ty(), true)
    }

    /// `source` without `axis`, along which it has been combined.
    pub(super) fn reduce_axis(&mut self, source: Tensor, axis: usize, combiner: Combiner) -> Tensor {
        let mut shape = self.shape(source);
        let mut axes = axes_for(&shape);
        let term = self.read(source, &used(&axes, &shape));
        let reduction = Reduction::new(term, combiner, vec![axes.remove(axis)], vec![shape.remove(axis)]);
        self.define(shape, term.ty(), axes, Definition::Reduction(reduction))
    }
}
