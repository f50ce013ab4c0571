//! Decides how products and attention are cut into tiles, from their sizes and each chip's facts. Writes no code.
//!
//! One launch serves all targets, so the tile that a block makes, and its threads, are the same on all of them. Each
//! chip has its own *method* of making that tile.

pub mod attention;
pub mod cores;
pub mod layout;
pub mod operand;
pub mod product;
pub mod transfer;

use self::operand::Axis;
use crate::expr::{Expr, delinearize, linearize, product};
use crate::graph::{Graph, Node, Side};

/// About how many large blocks a large chip runs at once.
pub const BLOCKS_AT_ONCE: i64 = 128;

/// A tensor as a batch of matrices.
#[derive(Clone, Copy)]
pub struct Results {
    pub batch: Axis,
    pub row: Axis,
    pub column: Axis,
}

/// The sizes of those of the dimensions of `node` that are on `side`.
pub fn sizes_on(side: Side, node: &Node, sides: &[Side]) -> Vec<Expr> {
    node.shape.iter().zip(sides).filter(|(_, own)| **own == side).map(|(size, _)| *size).collect()
}

impl Results {
    /// `sides` has the side of each dimension of `node`.
    pub fn new(node: &Node, sides: &[Side]) -> Self {
        let [batch, row, column] =
            [Side::Batch, Side::Row, Side::Column].map(|side| Axis::new(product(&sizes_on(side, node, sides))));
        Self { batch, row, column }
    }

    /// The batches, rows and columns that a choice may go by.
    pub fn estimates(&self) -> [i64; 3] {
        [self.batch, self.row, self.column].map(|axis| axis.size.estimate().max(0))
    }

    pub fn substitute(&self, pairs: &[(Expr, Expr)]) -> Self {
        let [batch, row, column] =
            [self.batch, self.row, self.column].map(|axis| Axis { size: axis.size.substitute(pairs), ..axis });
        Self { batch, row, column }
    }

    fn indices(&self, node: &Node, sides: &[Side]) -> Vec<Expr> {
        let mut indices = vec![Expr::from(0); sides.len()];
        for (side, axis) in [(Side::Batch, self.batch), (Side::Row, self.row), (Side::Column, self.column)] {
            let dimensions = (0..sides.len()).filter(|&dimension| sides[dimension] == side);
            for (dimension, index) in dimensions.zip(delinearize(axis.variable, &sizes_on(side, node, sides))) {
                indices[dimension] = index;
            }
        }
        indices
    }

    /// Where in `node` the element of a batch, a row and a column is.
    pub fn offset(&self, node: &Node, sides: &[Side]) -> Expr {
        linearize(&self.indices(node, sides), &node.shape)
    }

    /// `expr`, which is in terms of the axes of `node`, for a batch, a row and a column, with loads for its reads.
    fn element(&self, graph: &Graph, node: &Node, sides: &[Side], expr: Expr) -> Expr {
        graph.with_loads(expr.at(&node.axes, &self.indices(node, sides), true.into()))
    }
}
