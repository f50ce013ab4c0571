//! Decides which tensors are computed together, and turns a function's [`Statement::Compute`]s into launches.
//!
//! First each cheap or singly used producer is put into its consumers' expressions. The tensors that are left are then
//! grouped: one joins a kernel if each thread needs only what it has itself computed there.

mod attention;
mod grouping;
mod inlining;
mod products;
mod reductions;
mod scans;

use self::grouping::Grouping;
use self::inlining::Inlining;
use crate::chip::Chip;
use crate::expr::{Expr, set_place};
use crate::graph::{Definition, Graph, Region, Statement};

/// `equal_sizes` has sizes, each with another that may stand for it.
pub fn fuse(graph: &mut Graph, body: &mut Region, equal_sizes: &[(Expr, Expr)], chips: &[Chip]) {
    unify_sizes(graph, equal_sizes);
    attention::recognize(graph, chips);
    let mut inlining = Inlining::new(graph);
    fuse_region(graph, body, &mut inlining);
}

fn fuse_region(graph: &mut Graph, region: &mut Region, inlining: &mut Inlining) {
    for (mut statement, place) in std::mem::take(&mut region.statements) {
        let Statement::Compute(tensors) = &statement else {
            for inner in statement.regions_mut() {
                fuse_region(graph, inner, inlining);
            }
            region.statements.push((statement, place));
            continue;
        };
        let mut grouping = Grouping::default();
        for &tensor in tensors {
            set_place(graph[tensor].place.clone());
            for kept in inlining.absorb_producers(graph, tensor) {
                grouping.place(graph, kept);
            }
        }
        for kernel in grouping.into_kernels() {
            let place = graph[kernel.members[0].tensor].place.clone();
            region.statements.push((Statement::Launch(Box::new(kernel)), place));
        }
    }
}

/// Addresses can be compared only if equal sizes have one name.
fn unify_sizes(graph: &mut Graph, equal_sizes: &[(Expr, Expr)]) {
    let mut pairs: Vec<(Expr, Expr)> = Vec::new();
    for &(one, other) in equal_sizes {
        let dropped = one.substitute(&pairs);
        let kept = other.substitute(&pairs);
        if dropped.is_host_value() && !kept.depends_on(dropped) {
            for (_, earlier) in &mut pairs {
                *earlier = earlier.substitute(&[(dropped, kept)]);
            }
            pairs.push((dropped, kept));
        }
    }
    if pairs.is_empty() {
        return;
    }
    for node in &mut graph.nodes {
        node.shape = Expr::substitute_all(&node.shape, &pairs);
        node.set_expressions(&Expr::substitute_all(&node.expressions(), &pairs));
        match &mut node.definition {
            Definition::Reduction(reduction) => reduction.sizes = Expr::substitute_all(&reduction.sizes, &pairs),
            Definition::Update(update) => update.sizes = Expr::substitute_all(&update.sizes, &pairs),
            _ => {}
        }
    }
}
