//! Puts a nest that is in host code into a launch. Its sizes affect only speed.

use super::mapping::{Bound, Level, Loop};
use super::nest::Nest;
use crate::Result;
use crate::build::Builder;
use crate::device::MAX_BLOCK_SIZE;
use crate::mlir::{AffineExpr, AttributeExt, Ir, NewOp, NewRegion, Op, Value, ValueExt};

/// How many blocks or threads a loop gets if its length is not known before the launch.
const DEFAULT_COUNT: i64 = 128;
/// The threads in a block where the loop leaves that open, and those along x where it has more dimensions.
const USUAL_BLOCK_SIZE: i64 = 256;
const USUAL_ROW: i64 = 64;
/// The most threads and blocks along each axis that both vendors launch.
const MAX_THREADS: [i64; 3] = [1024, 1024, 64];
const MAX_BLOCKS: [i64; 3] = [1 << 21, 65535, 65535];

/// A number that `bound` cannot exceed, as for the `affine.min` that ends the last tile.
fn ceiling(bound: Bound<'_>) -> Option<i64> {
    let Bound::Dynamic(value) = bound else { return bound.constant() };
    let source = value.definition()?;
    match source.name() {
        "affine.min" => {
            let results = source.attribute("map")?.as_affine_map()?.into_iter();
            let constant = |result: AffineExpr| match result {
                AffineExpr::Constant(number) => Some(number),
                AffineExpr::Operand(position) => Bound::Dynamic(*source.operands().get(position)?).constant(),
                _ => None,
            };
            results.filter_map(constant).min()
        }
        "arith.minsi" | "arith.minui" => source.operands().into_iter().filter_map(ValueExt::constant).min(),
        _ => bound.constant(),
    }
}

/// The most turns that a range can have, if that is static.
fn most_turns([start, end, step]: [Bound<'_>; 3]) -> Option<i64> {
    let span = u64::try_from(ceiling(end)?.checked_sub(start.constant()?)?).unwrap_or(0);
    Some(span.div_ceil(u64::try_from(step.constant()?).ok().filter(|&step| step > 0)?).max(1) as i64)
}

/// The turns of a range, computed in front of `root`, if its bounds exist there.
fn turns_before<'a>(build: Builder<'a>, root: Op<'a>, range: [Bound<'a>; 3]) -> Option<Value<'a>> {
    let outside = |bound: Bound<'a>| match bound {
        Bound::Dynamic(value) if value.owner().is_some_and(|owner| !owner.is_within(root)) => Some(value),
        _ => bound.constant().map(|number| build.index(number)),
    };
    let start = outside(range[0])?;
    let end = outside(range[1])?;
    let step = outside(range[2])?;
    Some(build.with_constant("arith.maxsi", build.binary("arith.ceildivsi", build.subtract(end, start), step), 1))
}

/// Whether a GPU is sure to launch a block or a thread for each iteration of each mapped loop.
pub(super) fn fits_one_thread_for_each_iteration(nest: &Nest<'_>) -> bool {
    let mut threads = 1;
    for mapped in &nest.loops {
        for (range, axis) in mapped.ranges().into_iter().zip(&mapped.mapping) {
            let Some(axis) = axis else { continue };
            let limits = if axis.level == Level::Thread { MAX_THREADS } else { MAX_BLOCKS };
            let is_empty = range[0].constant() >= ceiling(range[1]);
            match most_turns(range).filter(|&turns| !is_empty && turns <= limits[axis.dimension]) {
                Some(turns) if axis.level == Level::Thread => threads *= turns,
                Some(_) => {}
                None => return false,
            }
        }
    }
    threads <= MAX_BLOCK_SIZE
}

/// The threads along each axis for a loop that is mapped to blocks, and takes their threads too.
fn threads_for(mapped: &Loop<'_>) -> [i64; 3] {
    let mut threads = [1; 3];
    let mut room = USUAL_BLOCK_SIZE;
    for (dimension, size) in threads.iter_mut().enumerate() {
        let Some(position) =
            mapped.mapping.iter().position(|axis| axis.is_some_and(|axis| axis.dimension == dimension))
        else {
            continue;
        };
        let unknown = if mapped.axes().count() == 1 { USUAL_BLOCK_SIZE } else { USUAL_ROW };
        let turns = most_turns(mapped.ranges()[position]).unwrap_or(unknown).min(room).min(MAX_THREADS[dimension]);
        *size = (turns as u64).next_power_of_two() as i64;
        room /= *size;
    }
    threads
}

/// Returns the block's sizes. If the nest `takes_threads`, its root is spread over both the blocks and their threads.
pub(super) fn wrap<'a>(ir: &'a Ir<'_>, nest: &Nest<'a>, takes_threads: bool) -> Result<[Option<i64>; 3]> {
    let root = nest.root().op;
    let build = Builder::before(ir, root);
    let mut blocks = [build.index(1); 3];
    let mut threads = if takes_threads { threads_for(nest.root()) } else { [1; 3] };
    for mapped in &nest.loops {
        for (range, axis) in mapped.ranges().into_iter().zip(&mapped.mapping) {
            let Some(axis) = axis else { continue };
            let turns = most_turns(range);
            let dimension = axis.dimension;
            let per_block = if takes_threads { threads[dimension] } else { 1 };
            if axis.level == Level::Thread {
                threads[dimension] = threads[dimension].max(turns.unwrap_or(DEFAULT_COUNT));
            } else if let Some(turns) = turns.is_none().then(|| turns_before(build, root, range)).flatten() {
                let count =
                    if takes_threads { build.with_constant("arith.ceildivsi", turns, per_block) } else { turns };
                blocks[dimension] = build.with_constant("arith.minsi", count, MAX_BLOCKS[dimension]);
            } else {
                let count = turns.map_or(DEFAULT_COUNT, |turns| (turns - 1) / per_block + 1);
                blocks[dimension] = build.index(count.min(MAX_BLOCKS[dimension]));
            }
        }
    }
    let mut room = MAX_BLOCK_SIZE;
    for (size, limit) in threads.iter_mut().zip(MAX_THREADS) {
        *size = limit.min(room).min(*size);
        room /= *size;
    }

    let sizes = [blocks, threads.map(|size| build.index(size))].concat();
    let groups = [build.groups(&[0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0])];
    let (_, ends) = build.op_with_regions(
        NewOp { name: "gpu.launch", operands: &sizes, results: &[], attributes: &groups },
        &[NewRegion { arguments: &[ir.types().index(); 12], terminator: "gpu.terminator" }],
    );
    // What takes the results of a loop that has any goes with it.
    let takers: Vec<_> = root.results().into_iter().flat_map(ValueExt::users).collect();
    for op in [root].into_iter().chain(takers) {
        ir.move_before(op, ends[0]);
    }
    Ok(threads.map(Some))
}
