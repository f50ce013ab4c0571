//! Recognizes attention in its plain form: a product, anything elementwise, a softmax of each row, and a second product.
//!
//! All that lies between the two products is written out as one expression, the weight of one value. Equal expressions
//! are one, so it is then enough to see that its maximum and its sum are those of its own score.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::products::{at_step, factors_of};
use crate::chip::Chip;
use crate::combiner::Combiner;
use crate::expr::{Expr, Kind, Tensor, product, set_place};
use crate::graph::{Attention, Cost, Definition, Graph, Node, Reduction, Side};
use crate::tiling::attention::Heads;
use crate::ty::Ty;

/// Limits on what may lie between the products.
const MOST_TENSORS: usize = 64;
const MOST_PARTS: usize = 600;
/// A mask that is no larger than this is computed with the scores.
const LARGEST_MASK: Cost = Cost { reads: 4, work: 40, size: 200 };
/// Fewer queries, as in a step of decoding, are better served by reductions.
const FEWEST_QUERIES: i64 = 8;

/// Makes an [`Attention`] of each second product whose scores nothing else needs, if all of `chips` have room for it.
pub fn recognize(graph: &mut Graph, chips: &[Chip]) {
    let consumers = consumers_in(graph);
    for first in graph.tensors() {
        let Some((between, second)) = between_products(graph, &consumers, first) else { continue };
        set_place(graph[second].place.clone());
        let Some(attention) = Matcher::new(graph, &between).and_then(|matcher| matcher.attention(first, second)) else {
            continue;
        };
        let heads = Heads::new(graph, &graph[second], &attention);
        if heads.results.row.size.estimate() >= FEWEST_QUERIES && heads.choose(chips).is_some() {
            graph[second].definition = Definition::Attention(Box::new(attention));
        }
    }
}

/// If `tensor` is attention whose innermost dimension is not one of columns, makes it a view of one whose is, and returns
/// that. Its stores are then of neighbours, and a transposition that follows it costs nothing.
pub fn prepare(graph: &mut Graph, tensor: Tensor) -> Option<Tensor> {
    let mut node = Node { is_required: false, ..graph[tensor].clone() };
    let Definition::Attention(attention) = &mut node.definition else { return None };
    let mut order: Vec<_> = (0..node.axes.len()).collect();
    order.sort_by_key(|&axis| attention.sides[axis] == Side::Column);
    if order.is_sorted() {
        return None;
    }
    attention.sides = order.iter().map(|&axis| attention.sides[axis]).collect();
    node.axes = order.iter().map(|&axis| node.axes[axis]).collect();
    node.shape = order.iter().map(|&axis| node.shape[axis]).collect();
    let indices = node.axes.clone();
    let ordered = graph.add(node);
    graph[tensor].definition = Definition::Map(Expr::read(ordered, graph[ordered].ty, indices, true.into()));
    Some(ordered)
}

/// For each tensor, those that read it and are themselves needed.
fn consumers_in(graph: &Graph) -> Vec<Vec<Tensor>> {
    let mut consumers = vec![Vec::new(); graph.nodes.len()];
    for tensor in graph.tensors().rev() {
        if graph[tensor].is_required || !consumers[tensor.0].is_empty() {
            for input in graph.inputs_of(tensor) {
                consumers[input.0].push(tensor);
            }
        }
    }
    consumers
}

fn reduction_of(node: &Node) -> Option<&Reduction> {
    if let Definition::Reduction(reduction) = &node.definition { Some(reduction) } else { None }
}

fn is_product(node: &Node) -> bool {
    node.ty.is_float() && reduction_of(node).and_then(factors_of).is_some()
}

/// If all that is made of the product `first` ends in one other product: the tensors up to that, in order, and it.
fn between_products(graph: &Graph, consumers: &[Vec<Tensor>], first: Tensor) -> Option<(IndexSet<Tensor>, Tensor)> {
    if !is_product(&graph[first]) {
        return None;
    }
    let mut between = IndexSet::from([first]);
    let mut second = None;
    let mut done = 0;
    while let Some(&tensor) = between.get_index(done) {
        done += 1;
        if graph[tensor].is_required || between.len() > MOST_TENSORS {
            return None;
        }
        for &consumer in &consumers[tensor.0] {
            if !is_product(&graph[consumer]) {
                between.insert(consumer);
            } else if *second.get_or_insert(consumer) != consumer {
                return None;
            }
        }
    }
    between.sort();
    let reductions = between.iter().filter(|&&tensor| reduction_of(&graph[tensor]).is_some()).count();
    // The product itself, a maximum and a sum.
    (reductions >= 3).then_some((between, second?))
}

/// `value` without the changes of precision that end it.
fn bare(value: Expr) -> Expr {
    value.operands_of("arith.extf").or(value.operands_of("arith.truncf")).map_or(value, |[inner]| bare(inner))
}

/// The same, and without `operation` on a constant of which `is_idle` holds.
fn without(value: Expr, operation: &str, is_idle: fn(f64) -> bool) -> Expr {
    match bare(value).operands_of(operation) {
        Some([constant, other] | [other, constant]) if bare(constant).as_float().is_some_and(is_idle) => {
            without(other, operation, is_idle)
        }
        _ => bare(value),
    }
}

/// The narrowest type that `value` has had since it was computed.
fn narrowest_type(value: Expr) -> Ty {
    let inner = value.operands_of("arith.extf").or(value.operands_of("arith.truncf"));
    inner.map(|[inner]| narrowest_type(inner)).filter(|ty| ty.bits() < value.ty().bits()).unwrap_or(value.ty())
}

/// The dividend and the divisor, also of a product with a reciprocal.
fn as_quotient(value: Expr) -> Option<[Expr; 2]> {
    let reciprocal_of = |factor: Expr| match bare(factor).operands_of("arith.divf") {
        Some([one, divisor]) if one.as_float() == Some(1.0) => Some(divisor),
        _ => None,
    };
    match value.operands_of("arith.mulf") {
        Some([dividend, factor] | [factor, dividend]) if let Some(divisor) = reciprocal_of(factor) => {
            Some([dividend, divisor])
        }
        _ => value.operands_of("arith.divf"),
    }
}

struct Matcher<'g> {
    graph: &'g Graph,
    between: &'g IndexSet<Tensor>,
    /// The definition of each of those that is a map, with no read of another such.
    bodies: HashMap<Tensor, Expr>,
}

/// The position of a key, and the number of keys.
#[derive(Clone, Copy)]
struct Keys {
    position: Expr,
    length: Expr,
}

impl<'g> Matcher<'g> {
    fn new(graph: &'g Graph, between: &'g IndexSet<Tensor>) -> Option<Self> {
        let mut matcher = Self { graph, between, bodies: HashMap::new() };
        for &tensor in between {
            if let Definition::Map(body) = graph[tensor].definition {
                let body = matcher.written_out(body);
                if Cost::of(&[body]).size > MOST_PARTS || body.has_loop() {
                    return None;
                }
                matcher.bodies.insert(tensor, body);
            }
        }
        Some(matcher)
    }

    fn written_out(&self, expr: Expr) -> Expr {
        expr.rewrite(|_, part| match &*part.kind() {
            Kind::Read { tensor, indices, guard } if let Some(body) = self.bodies.get(tensor) => {
                body.at(&self.graph[*tensor].axes, indices, *guard)
            }
            _ => part,
        })
    }

    /// The reads in `expr` of what is made of the first product.
    fn inner_reads(&self, expr: Expr) -> Vec<Expr> {
        let is_inner = |read: &Expr| read.tensor().is_some_and(|tensor| self.between.contains(&tensor));
        expr.accesses().into_iter().filter(is_inner).collect()
    }

    /// The reduction that `read` is an element of, with the term of that element.
    fn reduction_at(&self, read: Expr) -> Option<Reduction> {
        let Kind::Read { tensor, indices, guard } = &*read.kind() else { return None };
        let node = &self.graph[*tensor];
        let reduction = reduction_of(node).filter(|_| *guard == true.into())?;
        let term = self.written_out(reduction.term).at(&node.axes, indices, true.into());
        Some(Reduction { term, ..reduction.clone() })
    }

    /// If `read` combines a whole row: how, and its term for one key.
    fn over_the_row(&self, read: Expr, keys: Keys) -> Option<(Combiner, Expr)> {
        let reduction = self.reduction_at(read).filter(|_| !read.depends_on(keys.position))?;
        (product(&reduction.sizes) == keys.length)
            .then(|| (reduction.combiner, at_step(reduction.term, &reduction, keys.position)))
    }

    /// The score of which `weight` is the softmax.
    fn score_in(&self, weight: Expr, keys: Keys) -> Option<Expr> {
        let [power, total] = as_quotient(bare(weight))?;
        let (combiner, term) = self.over_the_row(without(total, "arith.addf", |first| first == 0.0), keys)?;
        if combiner != Combiner::FLOAT_SUM || bare(term) != bare(power) {
            return None;
        }
        let [difference] = bare(power).operands_of("math.exp")?;
        let [score, greatest] = bare(difference).operands_of("arith.subf")?;
        let is_least = |first: f64| first <= f32::MIN.into();
        let greatest = without(without(greatest, "arith.maximumf", is_least), "arith.maxnumf", is_least);
        let (combiner, term) = self.over_the_row(greatest, keys)?;
        (combiner.is_float_maximum() && bare(term) == bare(score)).then_some(score)
    }

    /// Whether `condition` is `expected` just where every score of the row is minus infinity.
    fn finds_masked_rows(&self, condition: Expr, expected: bool, score: Expr, keys: Keys) -> Option<bool> {
        let [read] = self.inner_reads(condition)[..] else { return None };
        let (combiner, term) = self.over_the_row(read, keys).filter(|(combiner, _)| combiner.is_logical())?;
        let is_the_test = |part: &Expr| {
            let is_equality = part.as_operation().is_some_and(|operation| operation.test() == Some("oeq"));
            let is_of_the_score = |[left, right]: [Expr; 2]| {
                bare(left) == bare(score) && bare(right).as_float() == Some(f64::NEG_INFINITY)
            };
            is_equality && part.operands_of("arith.cmpf").is_some_and(is_of_the_score)
        };
        let test = term.parts().into_iter().find(is_the_test)?;
        let [all, none] = [true, false].map(|is_masked| term.substitute(&[(test, is_masked.into())]));
        let outcomes = [all, combiner.apply(all, none), none].map(|row| condition.substitute(&[(read, row)]));
        Some(outcomes == [expected, !expected, !expected].map(Expr::from))
    }

    /// The same, and whether a row that is wholly masked has weights of zero, as in torch, and not NaNs.
    fn score_in_guarded(&self, weight: Expr, keys: Keys) -> Option<(Expr, bool)> {
        let Some([condition, then, otherwise]) = bare(weight).operands_of("arith.select") else {
            return Some((self.score_in(weight, keys)?, false));
        };
        let is_zero = |value: Expr| bare(value).as_float() == Some(0.0);
        let score = self.score_in(if is_zero(then) { otherwise } else { then }, keys)?;
        let is_guard =
            (is_zero(then) || is_zero(otherwise)) && self.finds_masked_rows(condition, is_zero(then), score, keys)?;
        is_guard.then_some((score, true))
    }

    /// `score` with the definitions of its masks, as far as those are small.
    fn with_masks(&self, mut score: Expr) -> Expr {
        loop {
            let larger = score.rewrite(|_, part| match &*part.kind() {
                Kind::Read { tensor, indices, guard } if let Definition::Map(body) = self.graph[*tensor].definition => {
                    body.at(&self.graph[*tensor].axes, indices, *guard)
                }
                _ => part,
            });
            let cost = Cost::of(&[larger]);
            if larger == score
                || cost.reads > LARGEST_MASK.reads
                || cost.work > LARGEST_MASK.work
                || cost.size > LARGEST_MASK.size
            {
                return score;
            }
            score = larger;
        }
    }

    fn attention(&self, first: Tensor, second: Tensor) -> Option<Attention> {
        let node = &self.graph[second];
        let outer = reduction_of(node).filter(|_| self.graph[first].ty == node.ty)?;
        let length = product(&outer.sizes);
        let keys = Keys { position: Expr::axis(length), length };
        let factors = factors_of(outer)?.map(|factor| at_step(self.written_out(factor), outer, keys.position));
        let [weight, value] = match factors {
            [weight, value] | [value, weight] if self.inner_reads(value).is_empty() => [weight, value],
            _ => return None,
        };
        let (score, masked_rows_are_zero) = self.score_in_guarded(weight, keys)?;

        let [read] = self.inner_reads(score)[..] else { return None };
        let inner = self.reduction_at(read).filter(|_| read.tensor() == Some(first))?;
        let features = product(&inner.sizes);
        let feature = Expr::axis(features);
        let [query, key] = match factors_of(&inner)?.map(|factor| at_step(factor, &inner, feature)) {
            [query, key] | [key, query] if !query.depends_on(keys.position) => [query, key],
            _ => return None,
        };
        let dot = Expr::variable(node.ty);
        let score = self.with_masks(score.substitute(&[(read, dot)])).resized(node.ty, true);

        let side_of = |&axis: &Expr| match [query, key, value, score].map(|part| part.depends_on(axis)) {
            [false, false, true, false] => Side::Column,
            [_, false, false, _] => Side::Row,
            _ => Side::Batch,
        };
        let weight = narrowest_type(weight);
        // A weight is rounded before its row's sum is known, which a type with a short range could not bear.
        (weight.bits() >= 16).then(|| Attention {
            query,
            key,
            value,
            score,
            dot,
            weight,
            sides: node.axes.iter().map(side_of).collect(),
            position: keys.position,
            length,
            feature,
            features,
            masked_rows_are_zero,
        })
    }
}
