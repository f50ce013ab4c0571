//! Bodies that keep the best element so far, with whatever goes with it, as an argmax does.
//!
//! Front ends spell these in many ways, so a body is recognized by what it does when the new element is greater, less
//! or equal. The best position is then the maximum of a key that holds the value and the position, which any order
//! finds. Only NaNs make the spellings differ, so a row that has one is done again in the source's own order.

use std::cmp::Ordering;

use super::Importer;
use super::reductions::Folding;
use crate::combiner::Combiner;
use crate::expr::{Expr, Operation, delinearize, linearize, product};
use crate::ty::Ty;

/// A comparison of an old value with a new element.
#[derive(Clone, Copy)]
struct Contest {
    old: Expr,
    new: Expr,
    is_signed: bool,
}

struct Selection {
    contest: Contest,
    wants_greatest: bool,
    keeps_first: bool,
}

fn holds(test: &str, order: Ordering) -> Option<bool> {
    match &test[test.len() - 2..] {
        "eq" => Some(order.is_eq()),
        "ne" => Some(order.is_ne()),
        "lt" => Some(order.is_lt()),
        "le" => Some(order.is_le()),
        "gt" => Some(order.is_gt()),
        "ge" => Some(order.is_ge()),
        "rd" => Some(true),
        "no" => Some(false),
        _ => None,
    }
}

/// Whether `operation` orders integers by their signs; `None` if it does not order them.
fn signedness(operation: &Operation) -> Option<bool> {
    match operation.test() {
        Some(test) => (&*operation.name == "arith.cmpi" && test.len() == 3).then(|| test.starts_with('s')),
        None => ["si", "ui"].iter().position(|end| operation.name.ends_with(end)).map(|position| position == 0),
    }
}

impl Folding<'_> {
    /// Whether `index` only grows from step to step.
    fn is_position(&self, index: Expr) -> bool {
        let wide = index.operands_of("arith.trunci").map_or(index, |[wide]| wide);
        let fits = index.ty() == Ty::INDEX || index.ty().bits() < 64 && wide.range().1 >> (index.ty().bits() - 1) == 0;
        self.axes == [wide] && fits
    }

    fn contests(&self) -> Vec<Contest> {
        let contest = |part: Expr| {
            let operation = part.as_operation().filter(|operation| operation.test().is_some())?;
            let is_signed = signedness(&operation).unwrap_or(true);
            match operation.operands[..] {
                [old, new] | [new, old] if self.carried.contains(&old) && self.is_free_of_old_values(new) => {
                    Some(Contest { old, new, is_signed })
                }
                _ => None,
            }
        };
        Expr::parts_of(&self.steps).into_iter().filter_map(contest).collect()
    }

    /// The steps if the new element compares with the old one as `order` says, and neither is a NaN.
    fn steps_if(&self, contest: Contest, order: Ordering) -> Vec<Expr> {
        let order_of = |left: Expr, right: Expr| match (left, right) {
            _ if (left, right) == (contest.new, contest.old) => Some(order),
            _ if (right, left) == (contest.new, contest.old) => Some(order.reverse()),
            _ if left == right && [contest.old, contest.new].contains(&left) => Some(Ordering::Equal),
            _ => None,
        };
        // An old position is one of the earlier ones. That of the first value is dealt with at the end.
        let is_old_position = |old: Expr, new: Expr| {
            let step = self.carried.iter().position(|&carried| carried == old).map(|number| self.steps[number]);
            self.is_position(new)
                && step
                    .and_then(|step| step.operands_of::<3>("arith.select"))
                    .is_some_and(|[_, a, b]| [a, b] == [old, new] || [a, b] == [new, old])
        };
        let decide = |part: Expr| {
            let operation = part.as_operation()?;
            let [left, right] = operation.operands[..] else { return None };
            let known =
                order_of(left, right).filter(|_| signedness(&operation).is_none_or(|it| it == contest.is_signed));
            let order = known
                .or(is_old_position(left, right).then_some(Ordering::Less))
                .or(is_old_position(right, left).then_some(Ordering::Greater))?;
            match operation.test() {
                Some(test) => holds(test, order).map(Expr::from),
                None if operation.name.starts_with("arith.max") => Some(if order.is_gt() { left } else { right }),
                None if operation.name.starts_with("arith.min") => Some(if order.is_lt() { left } else { right }),
                None => None,
            }
        };
        Expr::rewrite_all(&self.steps, |old, new| decide(old).unwrap_or(new))
    }

    fn selection_by(&self, contest: Contest) -> Option<Selection> {
        let value = self.carried.iter().position(|&old| old == contest.old)?;
        let [less, mut equal, greater] =
            [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|order| self.steps_if(contest, order));
        let wants_greatest = less == self.carried;
        let (worse, better) = if wants_greatest { (less, greater) } else { (greater, less) };
        if worse != self.carried
            || better[value] != contest.new
            || !better.iter().all(|&new| self.is_free_of_old_values(new))
        {
            return None;
        }
        // Between equals it does not matter which value is kept, but all that goes with it must be of one element.
        if equal[value] != contest.new && equal[value] != contest.old {
            return None;
        }
        equal[value] = contest.old;
        let keeps_first = equal == self.carried;
        equal[value] = contest.new;
        (keeps_first || equal == better).then_some(Selection { contest, wants_greatest, keeps_first })
    }
}

impl Selection {
    /// An unsigned number of 32 or 64 bits that is greater for a better element, and greatest for a NaN.
    fn rank(&self) -> Option<Expr> {
        let new = self.contest.new;
        let bits = Some(new.ty().bits().next_power_of_two().max(32)).filter(|&bits| bits <= 64)?;
        let ty = Ty::Integer(bits);
        let constant = |value| Expr::integer(ty, value);
        let sign = constant(1 << (bits - 1));
        let ordered = if new.ty().is_float() {
            let wide = if bits == 32 { new.resized(Ty::F32, true) } else { new };
            // Both zeros must rank the same.
            let pattern =
                wide.compare("oeq", Expr::zero(wide.ty())).select(constant(0), wide.cast("arith.bitcast", ty));
            pattern.combined("arith.xori", pattern.combined("arith.shrsi", constant((bits - 1).into())).or(sign))
        } else if self.contest.is_signed {
            new.resized(ty, true).combined("arith.xori", sign)
        } else {
            new.resized(ty, false)
        };
        let rank = if self.wants_greatest { ordered } else { ordered.combined("arith.xori", constant(-1)) };
        Some(if new.ty().is_float() { new.compare("uno", new).select(constant(-1), rank) } else { rank })
    }
}

impl Importer<'_, '_> {
    /// The results of `folding`, if it keeps a best element.
    pub(super) fn select_best(&mut self, folding: &Folding<'_>) -> Option<Vec<Expr>> {
        let selection = folding.contests().into_iter().find_map(|contest| folding.selection_by(contest))?;
        let rank = selection.rank().filter(|_| !folding.assertions.depend_on(&folding.carried))?;
        let count = product(&folding.sizes);
        let half = if count.range().1 <= i32::MAX.into() { rank.ty() } else { Ty::INDEX };
        let whole = Ty::Integer(2 * half.bits());
        let favoured = |position: Expr| if selection.keeps_first { count - 1 - position } else { position };
        let low = favoured(linearize(&folding.axes, &folding.sizes)).resized(whole, false);
        let key = rank.resized(whole, false).combined("arith.shli", Expr::integer(whole, half.bits().into())).or(low);
        let best = self.reduction(folding, Combiner::UNSIGNED_MAXIMUM, key);

        let has_any = count.at_least(1);
        let position = favoured(best.resized(half, false).resized(Ty::INDEX, false));
        let variables = [&folding.axes[..], &folding.carried].concat();
        let values = [&delinearize(position, &folding.sizes)[..], &folding.firsts].concat();
        let at_best = |expr: Expr| expr.at(&variables, &values, has_any);
        let is_nan = |value: Expr| if value.ty().is_float() { value.compare("uno", value) } else { false.into() };
        let has_nan = is_nan(at_best(selection.contest.new)).or(is_nan(at_best(selection.contest.old)));
        let needs_order = has_any.negated().or(has_nan);
        let in_order = folding.in_order().into_iter().map(|result| result.itself_under(needs_order));
        Some(in_order.zip(&folding.steps).map(|(exact, &step)| needs_order.select(exact, at_best(step))).collect())
    }
}
