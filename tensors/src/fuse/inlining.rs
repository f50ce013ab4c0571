//! Puts producers into their consumers, where that repeats little or no work.

use std::collections::HashSet;

use super::{attention, products, reductions, scans};
use crate::expr::{Expr, Kind, Tensor, product};
use crate::graph::{Cost, Definition, Graph, Node};

/// A producer with more parts than this stays a tensor of its own, which keeps a long chain's time in step with it.
const LARGEST_INLINED: usize = 300;
const MOST_INLINED_READS: usize = 24;
/// What may be computed again for each use.
const MOST_REPEATED: Cost = Cost { reads: 1, work: 4, size: 128 };

/// How a tensor is read.
#[derive(Clone, Copy, Default)]
struct Uses {
    is_needed: bool,
    reads: usize,
    /// Whether some read takes each element many times.
    is_repeated: bool,
    is_combined: bool,
    /// Whether a product takes it, as it is or widened.
    is_a_factor: bool,
}

pub struct Inlining {
    uses: Vec<Uses>,
    inlined: HashSet<Tensor>,
}

impl Inlining {
    pub fn new(graph: &Graph) -> Self {
        let mut uses = vec![Uses::default(); graph.nodes.len()];
        for tensor in graph.tensors().rev() {
            let consumer = &graph[tensor];
            uses[tensor.0].is_needed |= consumer.is_required;
            if !uses[tensor.0].is_needed {
                continue;
            }
            let parts = Expr::parts_of(&consumer.expressions());
            let has_loop = parts.iter().any(|part| matches!(*part.kind(), Kind::Loop(..)));
            let multiplies = match &consumer.definition {
                Definition::Reduction(reduction) => products::factors_of(reduction).is_some(),
                Definition::Attention(_) => true,
                _ => false,
            };
            let passes_factors_on = uses[tensor.0].is_a_factor && only_widens(consumer);
            for read in parts {
                let Some(producer) = read.tensor() else { continue };
                let own = &mut uses[producer.0];
                own.is_needed = true;
                own.reads += 1;
                let is_repeated = repeats(consumer, read, &graph[producer]);
                own.is_repeated |= has_loop || is_repeated;
                own.is_a_factor |= multiplies && is_repeated || passes_factors_on;
                own.is_combined |= matches!(consumer.definition, Definition::Reduction(_) | Definition::Scan { .. });
            }
        }
        Self { uses, inlined: HashSet::new() }
    }

    /// Gives `tensor` its final definition. Returns the tensors that kernels must compute for it, in order: none if it
    /// is unused or will be inlined, and several if it is computed in steps.
    pub fn absorb_producers(&mut self, graph: &mut Graph, tensor: Tensor) -> Vec<Tensor> {
        let uses = self.uses[tensor.0];
        if !uses.is_needed || matches!(graph[tensor].definition, Definition::Given | Definition::Constant(_)) {
            return Vec::new();
        }
        let absorbed = Expr::rewrite_all(&graph[tensor].expressions(), |_, part| match &*part.kind() {
            Kind::Read { tensor, indices, guard } if self.inlined.contains(tensor) => {
                graph[*tensor].expressions()[0].at(&graph[*tensor].axes, indices, *guard)
            }
            _ => part,
        });
        graph[tensor].set_expressions(&absorbed);

        let mut kept = Vec::from_iter(products::prepare(graph, tensor));
        kept.extend(attention::prepare(graph, tensor));
        kept.extend(reductions::prepare(graph, tensor));
        kept.extend(scans::prepare(graph, tensor));
        kept.extend(value_apart(graph, tensor));
        if is_worth_inlining(&graph[tensor], uses) && !(uses.is_a_factor && is_an_epilogue(graph, tensor)) {
            self.inlined.insert(tensor);
        } else {
            kept.push(tensor);
        }
        kept
    }
}

/// Whether `read`, in `consumer`, takes the elements of `producer` many times each.
fn repeats(consumer: &Node, read: Expr, producer: &Node) -> bool {
    let (axes, sizes) = consumer.iteration_space();
    let parts = read.parts();
    let is_broadcast = axes.iter().zip(&sizes).any(|(axis, &size)| size != 1.into() && !parts.contains(axis));
    let is_window = matches!(consumer.definition, Definition::Reduction(_))
        && product(&sizes).estimate() > producer.count().estimate().saturating_mul(2);
    is_broadcast || is_window || consumer.region != producer.region
}

/// Whether it does nothing to the numbers that it moves but make them wider.
fn only_widens(node: &Node) -> bool {
    let Definition::Map(body) = node.definition else { return false };
    let is_widening =
        |part: &Expr| part.as_operation().is_some_and(|operation| operation.name.starts_with("arith.ext"));
    Cost::of(&[body]).work <= body.parts().into_iter().filter(is_widening).count()
}

/// Whether `tensor` is better computed with its producer than in a product's tiles, which could then not be plain copies.
fn is_an_epilogue(graph: &Graph, tensor: Tensor) -> bool {
    let node = &graph[tensor];
    let is_computed = |input: &Tensor| !matches!(graph[*input].definition, Definition::Given | Definition::Constant(_));
    !only_widens(node)
        && graph.inputs_of(tensor).iter().any(|input| is_computed(input) && graph[*input].count() == node.count())
}

fn is_worth_inlining(node: &Node, uses: Uses) -> bool {
    let Definition::Map(body) = node.definition else { return false };
    let cost = Cost::of(&[body]);
    let most_work = if cost.reads == 0 { 2 * MOST_REPEATED.work } else { MOST_REPEATED.work };
    let is_cheap = cost.reads <= MOST_REPEATED.reads && cost.work <= most_work && cost.size <= MOST_REPEATED.size;
    let is_small = cost.size <= LARGEST_INLINED && cost.reads <= MOST_INLINED_READS;
    // A reduction gives each thread many elements, and would have a copy of the loop for each.
    let suits_its_use = uses.reads == 1 && !uses.is_repeated && !(uses.is_combined && body.has_loop());
    !node.is_required && (is_cheap || is_small && suits_its_use)
}

/// An update in place cannot read what it overwrites. If this one would, its new elements become a tensor first.
fn value_apart(graph: &mut Graph, tensor: Tensor) -> Option<Tensor> {
    let node = graph[tensor].clone();
    let Definition::Update(mut update) = node.definition else { return None };
    if !Expr::tensors_in(&[update.value]).contains(&update.base) {
        return None;
    }
    let definition = Definition::Map(update.value);
    let apart = graph.add(Node { shape: update.sizes.clone(), axes: update.axes.clone(), definition, ..node });
    update.value = Expr::read(apart, node.ty, update.axes.clone(), true.into());
    graph[tensor].definition = Definition::Update(update);
    Some(apart)
}
