//! Chooses the tiles of a product: their size from the problem's, and their depth and stages from each chip's facts.

use std::fmt;

use super::cores::{Cores, LEFT, RIGHT};
use super::operand::{Axis, Operand};
use super::transfer::Transfer;
use super::{BLOCKS_AT_ONCE, Results};
use crate::chip::{Chip, Family};
use crate::expr::Expr;
use crate::graph::{Graph, Node, Product};
use crate::requests::TileRequest;
use crate::ty::{Ty, WIDEST};

/// Rows and columns. Those after 64 by 64 are only for products that have no more.
#[rustfmt::skip]
const SHAPES: [[i64; 2]; 11] = [
    [128, 256], [128, 128], [128, 64], [64, 128], [64, 64], [64, 32], [32, 64], [32, 32], [64, 16], [16, 64], [16, 128],
];
/// Bringing in an element of a factor takes about as long as this many multiplications.
const COST_OF_A_COPY: i64 = 32;
/// The bytes of a thread's registers that may hold sums, and the same if none hold tiles that are on their way.
const MOST_SUM_BYTES: i64 = 256;
const MOST_SUM_BYTES_ALONE: i64 = 512;
/// With more loads than this in a step, a thread makes them in a loop.
const MOST_LOADS: i64 = 16;
/// Where tiles pass through registers, a second block must fit beside the first, to work while that one waits.
const BLOCKS_TO_HIDE_LOADS: i64 = 2;

/// With tensor memory, the last bytes of a block's workgroup memory hold two barriers and the address of its sums.
pub const CONTROL_BYTES: i64 = 32;

/// A product as matrices.
#[derive(Clone, Copy)]
pub struct Matrices {
    pub results: Results,
    pub operands: [Operand; 2],
    pub sum: Ty,
}

/// What a launch has in common on all chips: each block makes `rows` by `columns` results.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: i64,
    pub columns: i64,
    pub threads: i64,
}

/// How one chip makes a tile.
#[derive(Clone, PartialEq)]
pub struct Method {
    pub cores: Cores,
    /// The rows and columns that each [`Cores::lanes`] threads make.
    pub part: [i64; 2],
    /// Of each step.
    pub depth: i64,
    /// How many steps' tiles workgroup memory holds.
    pub stages: i64,
    pub transfers: [Transfer; 2],
    pub most_loads: i64,
    /// In bytes.
    pub memory: i64,
}

impl Matrices {
    pub fn new(graph: &Graph, node: &Node, product: &Product) -> Self {
        let results = Results::new(node, &product.sides);
        let depth = Axis { variable: product.step, size: product.depth };
        let [left, right] = product.factors.map(|factor| results.element(graph, node, &product.sides, factor));
        let operands = [Operand::new(left, results.row, depth), Operand::new(right, results.column, depth)];
        Self { results, operands, sum: left.ty() }
    }

    pub fn substitute(&self, pairs: &[(Expr, Expr)]) -> Self {
        let operands = self.operands.map(|operand| operand.substitute(pairs));
        Self { results: self.results.substitute(pairs), operands, sum: self.sum }
    }

    fn widths(&self) -> [i64; 3] {
        let [left, right] = self.operands.map(|operand| operand.source().width);
        [left, right, self.results.column.whole_width(WIDEST / self.sum.size())]
    }

    /// The dynamic sizes that decide how wide its accesses can be, each with the multiple that it had best be.
    pub fn sizes_to_align(&self) -> Vec<(Expr, Expr)> {
        let multiple = WIDEST / self.operands.iter().map(|operand| operand.ty().size()).min().unwrap_or(1);
        let mut roots = vec![self.results.column.size];
        roots.extend(self.operands.iter().flat_map(|operand| [operand.value, operand.line.size, operand.depth.size]));
        let is_a_size = |part: &Expr| part.is_host_value() && part.ty() == Ty::INDEX && part.range().0 >= 0;
        let sizes = Expr::parts_of(&roots).into_iter().filter(is_a_size);
        let mut pairs: Vec<_> = sizes.map(|size| (size, size.over(multiple) * multiple)).collect();
        if pairs.is_empty() {
            return pairs;
        }
        let best = self.substitute(&pairs).widths();
        for position in (0..pairs.len()).rev() {
            let others = [&pairs[..position], &pairs[position + 1..]].concat();
            if self.substitute(&others).widths() == best {
                pairs = others;
            }
        }
        pairs
    }

    /// The shapes that suit its sizes, the fastest first.
    pub fn shapes(&self) -> Vec<Shape> {
        let [batches, rows, columns] = self.results.estimates();
        let has_no_more = |side: i64, size: i64| side >= 64 || side >= size;
        let mut shapes = SHAPES.to_vec();
        shapes.retain(|shape| has_no_more(shape[0], rows) && has_no_more(shape[1], columns));
        shapes.sort_by_key(|&[down, across]| {
            let count = |size: i64, side: i64| (size as u128).div_ceil(side as u128);
            let blocks = batches as u128 * count(rows, down) * count(columns, across);
            blocks.div_ceil(BLOCKS_AT_ONCE as u128) * (down * across + COST_OF_A_COPY * (down + across)) as u128
        });
        shapes.into_iter().map(Shape::new).collect()
    }

    /// The best way for `chip` to make tiles of `shape`, if it has the registers and the memory. `must_serve` takes a
    /// way that is short of registers.
    pub fn method(&self, chip: &Chip, shape: Shape, request: Option<TileRequest>, must_serve: bool) -> Option<Method> {
        let mut all = Cores::all_for(chip, &[self.operands], self.sum).into_iter();
        let (cores, part) = all.find_map(|cores| Some((cores.clone(), shape.part_for(&cores)?)))?;
        let sum_bytes = shape.rows * shape.columns * self.sum.size() / shape.threads;

        let mut methods = Vec::new();
        for (row_bytes, stages) in pipelines_of(chip, &cores) {
            let depth = request.and_then(|request| request.depth).unwrap_or(row_bytes / cores.size());
            let stages = request.and_then(|request| request.stages).unwrap_or(stages);
            let transfers = [(LEFT, shape.rows), (RIGHT, shape.columns)].map(|(side, lines)| {
                Transfer::new(chip, &cores, side, self.operands[side], [lines, depth], shape.threads)
            });
            let tiles: i64 = transfers.iter().map(|transfer| transfer.layout.bytes()).sum();
            let control = if cores.uses_tensor_memory() { CONTROL_BYTES } else { 0 };
            let memory = (stages * tiles).max(part[0] * shape.columns * self.sum.size()) + control;
            let most_loads = if sum_bytes > MOST_SUM_BYTES { MOST_LOADS / 2 } else { MOST_LOADS };
            if memory as u64 <= chip.workgroup_memory && depth * cores.size() >= 64 {
                methods.push(Method { cores: cores.clone(), part, depth, stages, transfers, most_loads, memory });
            }
        }
        let whole_depth = self.operands[LEFT].depth.size.estimate();
        let is_apt = |method: &&Method| {
            method.depth < 2 * whole_depth
                && method.transfers.iter().all(|transfer| transfer.loads_per_thread() <= method.most_loads)
                && (method.is_copied_whole() || (BLOCKS_TO_HIDE_LOADS * method.memory) as u64 <= chip.workgroup_memory)
        };
        let method = methods.iter().find(is_apt).or(methods.iter().min_by_key(|method| method.depth))?;

        let holds_no_tiles =
            matches!(cores.family(), Some(Family::MmaSync | Family::Wgmma)) && method.is_copied_whole();
        let room = if holds_no_tiles || cores.uses_tensor_memory() { MOST_SUM_BYTES_ALONE } else { MOST_SUM_BYTES };
        (sum_bytes <= room || must_serve).then(|| method.clone())
    }
}

/// The bytes along the depth of each step, and the stages, the best first.
fn pipelines_of(chip: &Chip, cores: &Cores) -> Vec<(i64, i64)> {
    match cores.family() {
        Some(Family::Wgmma | Family::Tcgen05) => vec![(128, 4), (128, 3), (64, 4)],
        Some(Family::MmaSync) => vec![(128, 3), (64, 3), (64, 2)],
        Some(Family::Mfma | Family::Wmma | Family::Wmma2) => vec![(128, 2), (64, 2)],
        _ if chip.copies_asynchronously => vec![(64, 3), (64, 2)],
        _ => vec![(64, 2)],
    }
}

impl Shape {
    pub fn new([rows, columns]: [i64; 2]) -> Self {
        Self { rows, columns, threads: if rows * columns >= 128 * 128 { 256 } else { 128 } }
    }

    /// The parts into which `cores` can divide it with the fewest reads of workgroup memory.
    fn part_for(self, cores: &Cores) -> Option<[i64; 2]> {
        let parts = self.threads / cores.lanes();
        if cores.uses_tensor_memory() {
            // One instruction makes the whole tile, and the parts only say who fetches which of its sums.
            let part = [self.rows, self.columns / parts];
            return (self.rows <= 128 && self.columns <= 256 && cores.can_make(part)).then_some(part);
        }
        let divisions = (0..=parts.ilog2()).map(|power| [self.rows / (parts >> power), self.columns >> power]);
        let reads = |&[rows, columns]: &[i64; 2]| match cores.family() {
            // A thread holds several steps of each of its rows.
            None => 2 * rows + columns,
            // It reads the right tile again for each instruction's rows.
            Some(Family::Wgmma) => rows,
            Some(_) => rows + columns,
        };
        divisions.filter(|&part| cores.can_make(part)).min_by_key(reads)
    }
}

impl Method {
    /// Whether both tiles bypass the registers, in the widest pieces.
    fn is_copied_whole(&self) -> bool {
        self.transfers.iter().all(|transfer| transfer.is_asynchronous && transfer.run * self.cores.size() == WIDEST)
    }

    /// How many steps before its turn a tile is fetched.
    pub fn lead(&self) -> i64 {
        self.stages - 1 - self.steps_in_flight()
    }

    /// How many steps' multiplications may still be running when the next step starts.
    pub fn steps_in_flight(&self) -> i64 {
        (self.cores.is_asynchronous() && self.stages > 2).into()
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} deep, {} stages, {} on {}", self.depth, self.stages, self.cores.name(), self.cores.factors[LEFT])
    }
}
