//! Chooses how a reduction is shared out: a loop in each thread, a team of threads for each row, or two steps.

use crate::combiner::Combiner;
use crate::expr::{Expr, Tensor, delinearize, product};
use crate::graph::{Definition, Graph, Node, Reduction};
use crate::import::nested_loops;
use crate::kernel::Space;

/// Rows of up to this many elements are left to one thread each, unless they lie one after another in memory.
const LONGEST_SERIAL_ROW: i64 = 32;
/// With fewer rows than this, and long ones, even a product is better done by teams.
const FEW_ROWS: i64 = 256;
/// Rows are split until there are about this many: a block takes one, or 32 that lie side by side.
const ROWS_TO_FILL_A_CHIP: i64 = 1024;
const ROWS_ACROSS_TO_FILL_A_CHIP: i64 = 32 * ROWS_TO_FILL_A_CHIP;
const SHORTEST_PIECE: i64 = 4096;
const SHORTEST_PIECE_ACROSS: i64 = 64;
/// A second launch pays only for this many pieces, and this many elements in all.
const FEWEST_PIECES: i64 = 4;
const FEWEST_ELEMENTS_TO_SPLIT: i64 = 16384;

/// The term of `node` for a row and a column of `space`, with loads for its reads.
pub fn term_in(graph: &Graph, node: &Node, reduction: &Reduction, space: &Space) -> Expr {
    let axes = [&node.axes[..], &reduction.axes].concat();
    let indices = [delinearize(space.row, &node.shape), delinearize(space.column, &reduction.sizes)].concat();
    graph.with_loads(reduction.term.at(&axes, &indices, true.into()))
}

/// Whether `read` takes another element for each of the terms, as neither a product's factor nor a window does.
fn is_streamed(graph: &Graph, node: &Node, read: Expr) -> bool {
    let (axes, sizes) = node.iteration_space();
    let parts = read.parts();
    let has_all_axes = axes.iter().zip(&sizes).all(|(axis, &size)| size == 1.into() || parts.contains(axis));
    let is_large = |tensor: Tensor| graph[tensor].count().estimate() >= product(&sizes).estimate() / 2;
    has_all_axes && read.tensor().is_some_and(is_large)
}

/// The offset of the first load in the term of `node` that brings most of its data.
fn main_offset(graph: &Graph, node: &Node, reduction: &Reduction, space: &Space) -> Option<Expr> {
    let read = reduction.term.accesses().into_iter().find(|&read| is_streamed(graph, node, read))?;
    term_in(graph, node, &Reduction { term: read, ..reduction.clone() }, space).offset()
}

/// The rows and columns of a reduction, laid out as its data is.
pub fn space_of(graph: &Graph, node: &Node, reduction: &Reduction) -> Space {
    let mut space = Space::new(node.count(), product(&reduction.sizes));
    let Some(offset) = main_offset(graph, node, reduction, &space) else { return space };
    if !offset.runs_along(space.column) && offset.runs_along(space.row) {
        space.is_across = true;
        if let Some(stride) = offset.stride_along(space.column).filter(|&stride| is_a_size_in(stride, space.rows)) {
            space.stride = stride;
        }
    }
    space
}

fn is_a_size_in(size: Expr, count: Expr) -> bool {
    size.range().0 >= 0
        && size.range().1 > 0
        && !size.has_variables()
        && !size.reads_memory()
        && count.exactly_over(size).is_some()
}

/// Makes a loop of `tensor`, or splits it, if it is a reduction that needs either. Returns the tensors that it now
/// needs first.
pub fn prepare(graph: &mut Graph, tensor: Tensor) -> Vec<Tensor> {
    let mut steps = Vec::new();
    while let Definition::Reduction(reduction) = graph[tensor].definition.clone() {
        let node = graph[tensor].clone();
        let space = space_of(graph, &node, &reduction);
        if is_serial(graph, &node, &reduction, &space) {
            graph[tensor].definition = Definition::Map(as_loops(&reduction));
        } else if let Some(pieces) = pieces_for(&space) {
            steps.push(split(graph, tensor, &reduction, &space, pieces));
        } else {
            break;
        }
    }
    steps
}

fn is_serial(graph: &Graph, node: &Node, reduction: &Reduction, space: &Space) -> bool {
    let columns = space.columns.estimate();
    match main_offset(graph, node, reduction, space) {
        Some(offset) if !space.is_across && offset == space.offset() => columns < 2,
        Some(_) => columns <= LONGEST_SERIAL_ROW,
        None => columns <= 8 * LONGEST_SERIAL_ROW || space.rows.estimate() >= FEW_ROWS,
    }
}

fn as_loops(reduction: &Reduction) -> Expr {
    let ty = reduction.term.ty();
    let old = Expr::variable(ty);
    let step = match reduction.term.operands_of("arith.mulf") {
        Some([left, right]) if reduction.combiner == Combiner::FLOAT_SUM => {
            Expr::operation("math.fma", &[left, right, old], ty)
        }
        _ => reduction.combiner.apply(old, reduction.term),
    };
    nested_loops(&reduction.axes, &reduction.sizes, &[old], &[reduction.combiner.identity(ty)], &[step])[0]
}

/// How many pieces each row should be cut into, if it should.
fn pieces_for(space: &Space) -> Option<i64> {
    let rows = space.rows.as_index()?.max(1);
    let (wanted, shortest) = match space.is_across {
        true => (ROWS_ACROSS_TO_FILL_A_CHIP, SHORTEST_PIECE_ACROSS),
        false => (ROWS_TO_FILL_A_CHIP, SHORTEST_PIECE),
    };
    let pieces = match space.columns.as_index() {
        Some(columns) if rows.saturating_mul(columns) < FEWEST_ELEMENTS_TO_SPLIT => 1,
        Some(columns) => (wanted / rows).min(columns / shortest),
        // The rows may turn out to be short, so the pieces are fewer.
        None => wanted / rows / 8,
    };
    (pieces >= FEWEST_PIECES).then_some(pieces)
}

/// Has `tensor` combine the results of a new tensor, which combines each of `pieces` of its rows. Returns that.
fn split(graph: &mut Graph, tensor: Tensor, reduction: &Reduction, space: &Space, pieces: i64) -> Tensor {
    let node = graph[tensor].clone();
    let mut length = space.columns.over_rounded_up(pieces);
    let mut pieces = Expr::from(pieces);
    if !space.is_across {
        // Each piece then starts where a wide load may.
        length = length.over_rounded_up(256) * 256;
        if length.as_index().is_some() {
            pieces = space.columns.over_rounded_up(length);
        }
    }
    let piece = Expr::axis(pieces);
    let within = Expr::axis(length);
    // Pieces of rows that lie side by side are interleaved, so that the pieces lie side by side too.
    let (column, position) =
        if space.is_across { (within * pieces + piece, 0) } else { (piece * length + within, node.shape.len()) };
    let is_there = column.below(space.columns);
    let term = reduction.term.at(&reduction.axes, &delinearize(column, &reduction.sizes), is_there);
    let term = is_there.select(term, reduction.combiner.identity(node.ty));

    let definition = Definition::Reduction(Reduction::new(term, reduction.combiner, vec![within], vec![length]));
    let mut partial = Node { definition, is_required: false, ..node };
    partial.shape.insert(position, pieces);
    partial.axes.insert(position, piece);
    let indices = partial.axes.clone();
    let partial = graph.add(partial);
    let term = Expr::read(partial, node.ty, indices, true.into());
    graph[tensor].definition =
        Definition::Reduction(Reduction::new(term, reduction.combiner, vec![piece], vec![pieces]));
    partial
}
