//! Chooses the tiles of attention. A block keeps some queries, and takes the keys and the values in steps.

use std::fmt;

use super::cores::{Cores, LEFT, RIGHT};
use super::layout::Layout;
use super::operand::{Axis, Operand};
use super::transfer::Transfer;
use super::{BLOCKS_AT_ONCE, Results};
use crate::chip::Chip;
use crate::expr::Expr;
use crate::graph::{Attention, Graph, Node};
use crate::ty::Ty;

/// So each 32 threads have 16 queries, the fewest that a matrix instruction takes.
const THREADS_PER_QUERY: i64 = 2;
/// The widest heads.
const MOST_FEATURES: i64 = 256;
/// The bytes of a thread's registers that may hold scores, sums, factors, and tiles that are on their way.
const MOST_HELD_BYTES: i64 = 672;
/// A row of a tile is a multiple of this many bytes.
const SHORTEST_ROW: i64 = 64;

/// Attention as matrices.
#[derive(Clone, Copy)]
pub struct Heads {
    pub results: Results,
    pub queries: Operand,
    pub keys: Operand,
    pub values: Operand,
    /// The type in which the weights are multiplied by the values.
    pub weight: Ty,
    pub sum: Ty,
    /// A score, in terms of `dot`, which stands for the product of its query and its key.
    pub score: Expr,
    pub dot: Expr,
}

/// How one chip serves a block's queries.
#[derive(Clone, PartialEq)]
pub struct Method {
    pub cores: Cores,
    /// The keys in each step.
    pub keys: i64,
    /// The columns of the results, with their padding.
    pub columns: i64,
    /// For the queries, the keys and the values.
    pub transfers: [Transfer; 3],
    /// Where the weights pass through workgroup memory, unless they can stay in registers.
    pub weights: Option<Layout>,
    /// As [`Chip::quick_exp2`], if the scores are `f32`.
    pub quick_exp2: Option<&'static str>,
    /// In bytes.
    pub memory: i64,
}

fn rounded_up(size: Expr, multiple: i64) -> Option<i64> {
    let size = size.as_index().filter(|&size| size <= MOST_FEATURES)?;
    Some((size + multiple - 1) / multiple * multiple)
}

impl Heads {
    pub fn new(graph: &Graph, node: &Node, attention: &Attention) -> Self {
        let results = Results::new(node, &attention.sides);
        let element = |expr| results.element(graph, node, &attention.sides, expr);
        let position = Axis { variable: attention.position, size: attention.length };
        let feature = Axis { variable: attention.feature, size: attention.features };
        Self {
            results,
            queries: Operand::new(element(attention.query), results.row, feature),
            keys: Operand::new(element(attention.key), position, feature),
            values: Operand::new(element(attention.value), results.column, position),
            weight: attention.weight,
            sum: node.ty,
            score: element(attention.score),
            dot: attention.dot,
        }
    }

    /// The queries in each block, and each chip's method. `None` if some chip has no room for any.
    pub fn choose(&self, chips: &[Chip]) -> Option<(i64, Vec<Method>)> {
        self.choose_within(chips, MOST_HELD_BYTES)
    }

    /// The same, if a thread may hold `room` bytes in its registers.
    pub fn choose_within(&self, chips: &[Chip], room: i64) -> Option<(i64, Vec<Method>)> {
        let [batches, queries, _] = self.results.estimates();
        let fills_a_chip = batches.saturating_mul(queries / 128) >= 2 * BLOCKS_AT_ONCE;
        let mut all = [128, 64, 32].into_iter().filter(|&rows| rows < 128 || fills_a_chip);
        all.find_map(|rows| {
            Some((rows, chips.iter().map(|chip| self.method(chip, rows, room)).collect::<Option<_>>()?))
        })
    }

    pub fn threads_for(rows: i64) -> i64 {
        rows * THREADS_PER_QUERY
    }

    fn method(&self, chip: &Chip, rows: i64, room: i64) -> Option<Method> {
        let threads = Self::threads_for(rows);
        let weights = Operand { value: Expr::variable(self.weight), ..self.queries };
        let all = Cores::all_for(chip, &[[self.queries, self.keys], [weights, self.values]], self.sum);
        // Each step rescales the sums, so they are kept in registers.
        let cores = all.into_iter().find(|cores| cores.lanes() <= threads && !cores.uses_tensor_memory())?;
        let features = rounded_up(self.queries.depth.size, SHORTEST_ROW / cores.size())?;
        let columns = rounded_up(self.results.column.size, 32)?;

        let quick_exp2 = chip.quick_exp2.filter(|_| self.sum == Ty::F32);
        let length = self.keys.line.size.estimate();
        let fewest = (SHORTEST_ROW / cores.size()).max(16);
        [64, 32, 16].into_iter().filter(|&keys| keys == fewest || keys > fewest && keys < 2 * length).find_map(|keys| {
            let mut transfers = [
                Transfer::new(chip, &cores, LEFT, self.queries, [rows, features], threads),
                Transfer::new(chip, &cores, RIGHT, self.keys, [keys, features], threads),
                Transfer::new(chip, &cores, RIGHT, self.values, [columns, keys], threads),
            ];
            if cores.interleaves_its_sums() {
                transfers[2] = transfers[2].interleaved();
            }
            let weights = (!cores.multiplies_its_own_sums()).then(|| Layout::new(cores.factors[LEFT], rows, keys));
            let tiles = transfers.iter().map(|transfer| transfer.layout).chain(weights);
            let part_bytes = cores.lanes() / THREADS_PER_QUERY * columns * self.sum.size();
            let memory = tiles.map(|layout| layout.bytes()).sum::<i64>().max(part_bytes);

            let in_registers = transfers[1..].iter().filter(|transfer| !transfer.is_asynchronous);
            let on_the_way = in_registers.map(|transfer| transfer.layout.bytes() / threads).max().unwrap_or(0);
            let held = (keys + columns) * self.sum.size() / THREADS_PER_QUERY + on_the_way + cores.operand_bytes();
            let fits = memory as u64 <= chip.workgroup_memory && held <= room;
            fits.then(|| Method { cores: cores.clone(), keys, columns, transfers, weights, quick_exp2, memory })
        })
    }
}

impl Method {
    /// The queries of each [`Cores::lanes`] threads.
    pub fn part_rows(&self) -> i64 {
        self.cores.lanes() / THREADS_PER_QUERY
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} keys at a time, {} on {}", self.keys, self.cores.name(), self.cores.factors[LEFT])
    }
}
