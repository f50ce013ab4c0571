//! Splits a scan of a few long rows, which would otherwise leave most of a chip idle.

use crate::expr::{Expr, Tensor, product};
use crate::graph::{Definition, Graph, Node, Reduction};

/// Rows are split until there are about this many.
const ROWS_TO_FILL_A_CHIP: i64 = 1024;
const SHORTEST_PIECE: i64 = 4096;
/// Two more launches pay only for this many pieces.
const FEWEST_PIECES: i64 = 16;

/// Splits `tensor` if it is such a scan: each piece is combined, those totals are scanned, and each piece is then
/// scanned from the total before it. Returns the tensors for those steps.
pub fn prepare(graph: &mut Graph, tensor: Tensor) -> Vec<Tensor> {
    let node = graph[tensor].clone();
    let Definition::Scan { term, combiner, axis, is_reversed } = node.definition else { return Vec::new() };
    let mut others = node.shape.clone();
    let Some((whole, rows)) = others.remove(axis).as_index().zip(product(&others).as_index()) else {
        return Vec::new();
    };
    let most = (ROWS_TO_FILL_A_CHIP / rows.max(1)).min(whole / SHORTEST_PIECE);
    if most < FEWEST_PIECES {
        return Vec::new();
    }
    // Pieces that fill the row exactly need no copy afterwards.
    let pieces = Expr::from((most / 2..=most).rev().find(|pieces| whole % (4 * pieces) == 0).unwrap_or(most));
    let length = Expr::from(whole).over_rounded_up(pieces);
    let piece = Expr::axis(pieces);
    let within = Expr::axis(length);
    let position = piece * length + within;
    let is_there = position.below(whole);
    let term = is_there.select(term.at(&[node.axes[axis]], &[position], is_there), combiner.identity(node.ty));

    let mut step = Node { is_required: false, ..node.clone() };
    step.shape[axis] = pieces;
    step.axes[axis] = piece;
    step.definition = Definition::Reduction(Reduction::new(term, combiner, vec![within], vec![length]));
    let totals = graph.add(step.clone());
    let total = Expr::read(totals, node.ty, step.axes.clone(), true.into());
    let running =
        graph.add(Node { definition: Definition::Scan { term: total, combiner, axis, is_reversed }, ..step.clone() });

    let (earlier, is_first) =
        if is_reversed { (piece + 1, within.at_least(length - 1)) } else { (piece - 1, within.below(1)) };
    let carries = is_first.and(earlier.at_least(0)).and(earlier.below(pieces));
    let mut indices = step.axes.clone();
    indices[axis] = earlier;
    let term = carries.select(combiner.apply(Expr::read(running, node.ty, indices, carries), term), term);
    step.shape.insert(axis + 1, length);
    step.axes.insert(axis + 1, within);
    let scanned =
        graph.add(Node { definition: Definition::Scan { term, combiner, axis: axis + 1, is_reversed }, ..step });

    let mut indices = node.axes.clone();
    indices.splice(axis..=axis, [node.axes[axis].over(length), node.axes[axis].modulo(length)]);
    graph[tensor].definition = Definition::Map(Expr::read(scanned, node.ty, indices, true.into()));
    vec![totals, running, scanned]
}
