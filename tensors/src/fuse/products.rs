//! Finds the reductions that are matrix products, whatever their index maps, and splits those with too few tiles.

use crate::combiner::Combiner;
use crate::expr::{Expr, Tensor, delinearize, product};
use crate::graph::{Definition, Graph, Node, Product, Reduction, Side};
use crate::tiling::product::Matrices;
use crate::tiling::{BLOCKS_AT_ONCE, Results};
use crate::ty::Ty;

/// With less than these, a tile would be mostly padding, and a plain reduction is faster.
const FEWEST_LINES: i64 = 2;
const FEWEST_RESULTS: i64 = 128;
const LEAST_DEPTH: i64 = 8;
/// The side of the smallest tile that a large product takes.
const SMALL_TILE: i64 = 64;
/// A second launch pays only for a sum this long, in pieces this long.
const LEAST_DEPTH_TO_SPLIT: i64 = 1024;
const SHORTEST_PIECE: i64 = 256;
/// A piece is a whole number of steps of any method.
const LONGEST_STEP: i64 = 128;

/// The two factors of each term, if `reduction` is a sum of products.
pub fn factors_of(reduction: &Reduction) -> Option<[Expr; 2]> {
    match (reduction.combiner, reduction.term.ty()) {
        (Combiner::FLOAT_SUM, Ty::F32 | Ty::F64) => reduction.term.operands_of("arith.mulf"),
        (Combiner::INTEGER_SUM, Ty::Integer(2..=32 | 64)) => reduction.term.operands_of("arith.muli"),
        _ => None,
    }
}

/// `expr`, which is in terms of the axes that `reduction` combines, at the one index `step` among all of those.
pub fn at_step(expr: Expr, reduction: &Reduction, step: Expr) -> Expr {
    expr.at(&reduction.axes, &delinearize(step, &reduction.sizes), true.into())
}

fn as_product(graph: &Graph, node: &Node, reduction: &Reduction) -> Option<Product> {
    let mut factors = factors_of(reduction).filter(|factors| !factors.iter().any(|factor| factor.has_loop()))?;
    // The columns are on the side of the results' innermost dimension, so that neighbours are stored together.
    let is_in = |factors: [Expr; 2], axis: Expr| factors.map(|factor| factor.depends_on(axis));
    let innermost = node.axes.iter().map(|&axis| is_in(factors, axis)).rfind(|[left, right]| left != right)?;
    if innermost == [true, false] {
        factors.reverse();
    }
    let side_of = |&axis: &Expr| match is_in(factors, axis) {
        [true, false] => Side::Row,
        [false, true] => Side::Column,
        _ => Side::Batch,
    };
    let sides: Vec<_> = node.axes.iter().map(side_of).collect();

    let depth = product(&reduction.sizes);
    let [_, rows, columns] = Results::new(node, &sides).estimates();
    let is_worth_tiles = rows.min(columns) >= FEWEST_LINES
        && rows.saturating_mul(columns) >= FEWEST_RESULTS
        && depth.estimate() >= LEAST_DEPTH;
    if !is_worth_tiles && reduction.tile.is_none() {
        return None;
    }
    let step = Expr::axis(depth);
    let sum = if node.ty.bits() < 32 { Ty::I32 } else { node.ty };
    // The axes of the sum may be walked in any order. Each is tried as the innermost.
    let orders = (0..reduction.axes.len()).map(|turns| {
        let mut turned = reduction.clone();
        turned.axes.rotate_right(turns);
        turned.sizes.rotate_right(turns);
        let factors = factors.map(|factor| at_step(factor, &turned, step).resized(sum, true));
        Product { factors, sides: sides.clone(), step, depth, tile: reduction.tile }
    });
    let locality = |product: &Product| {
        let [left, right] = Matrices::new(graph, node, product).operands.map(|operand| operand.locality());
        (u8::from(left.1) + u8::from(right.1), left.0 + right.0)
    };
    let orders: Vec<_> = orders.collect();
    if orders.len() == 1 { orders.into_iter().next() } else { orders.into_iter().rev().max_by_key(locality) }
}

/// Makes a [`Product`] of `tensor`, if it is one. If that is split, returns the tensor of partial sums.
pub fn prepare(graph: &mut Graph, tensor: Tensor) -> Option<Tensor> {
    let node = graph[tensor].clone();
    let Definition::Reduction(reduction) = &node.definition else { return None };
    let whole = as_product(graph, &node, reduction)?;
    let Some(pieces) = pieces_for(&node, &whole) else {
        graph[tensor].definition = Definition::Product(whole);
        return None;
    };

    let length = whole.depth.over_rounded_up(pieces * LONGEST_STEP) * LONGEST_STEP;
    let pieces = if length.as_index().is_some() { whole.depth.over_rounded_up(length) } else { pieces.into() };
    let piece = Expr::axis(pieces);
    let step = Expr::axis(length);
    let is_there = (piece * length + step).below(whole.depth);
    let factors = whole.factors.map(|factor| {
        is_there.select(factor.at(&[whole.step], &[piece * length + step], is_there), Expr::zero(factor.ty()))
    });
    let sides = [&[Side::Batch], &whole.sides[..]].concat();
    let axes = [&[piece], &node.axes[..]].concat();
    let partial = graph.add(Node {
        shape: [&[pieces], &node.shape[..]].concat(),
        axes: axes.clone(),
        definition: Definition::Product(Product { factors, sides, step, depth: length, tile: whole.tile }),
        is_required: false,
        ..node.clone()
    });
    let term = Expr::read(partial, node.ty, axes, true.into());
    graph[tensor].definition =
        Definition::Reduction(Reduction::new(term, reduction.combiner, vec![piece], vec![pieces]));
    Some(partial)
}

/// How many pieces the sum should be cut into, if it should.
fn pieces_for(node: &Node, product: &Product) -> Option<i64> {
    let [batches, rows, columns] = Results::new(node, &product.sides).estimates();
    let tiles = [rows, columns].map(|size| (size.max(1) - 1) / SMALL_TILE + 1);
    let blocks = batches.saturating_mul(tiles[0]).saturating_mul(tiles[1]).max(1);
    let depth = product.depth.estimate();
    let pieces = (2 * BLOCKS_AT_ONCE / blocks).min(depth / SHORTEST_PIECE);
    (2 * blocks <= BLOCKS_AT_ONCE && depth >= LEAST_DEPTH_TO_SPLIT).then_some(pieces)
}
