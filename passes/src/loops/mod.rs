//! Spreads the loops that are mapped to blocks and threads over them, so that the result is that of running them in
//! order. Upstream ignores the mapping of an `scf.forall`; of an `scf.parallel` it loses the reductions, runs the
//! statements between loops on every thread, and leaves on the host what it cannot convert.
//!
//! Each block or thread starts at its own index and steps by their number, so any launch sizes give the same result.

mod coalescing;
mod helpers;
mod launch;
mod mapping;
mod nest;
mod reductions;
mod statements;

use self::mapping::{Level, Loop};
use self::nest::Nest;
use crate::Result;
use crate::build::{Builder, IntegerTest};
use crate::mlir::Ir;
use crate::pipeline::PassOptions;

/// The operations that [`distribute`] may rewrite.
pub(crate) const MAPPABLE: &[&str] = &["scf.forall", "scf.parallel"];

pub(crate) fn distribute(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    helpers::inline_mapped_loops(ir)?;
    distribute_chosen(ir, |_| true)
}

/// Spreads the loops that are in a launch or a kernel already.
pub(crate) fn distribute_in_device_code(ir: &Ir<'_>) -> Result<()> {
    distribute_chosen(ir, |nest| !nest.is_on_host)
}

/// Spreads the nests that `convert-parallel-loops-to-gpu` would get wrong. If the result `will_run`, those are also the
/// ones for which it may ask for a launch that no GPU takes.
pub(crate) fn distribute_unless_plain(ir: &Ir<'_>, will_run: bool) -> Result<()> {
    let is_wrong = |nest: &Nest<'_>| !nest.is_plain() || will_run && !launch::fits_one_thread_for_each_iteration(nest);
    helpers::inline_mapped_loops(ir)?;
    distribute_chosen(ir, |nest| nest.root().op.name() == "scf.parallel" && is_wrong(nest))
}

fn distribute_chosen(ir: &Ir<'_>, is_chosen: impl Fn(&Nest<'_>) -> bool) -> Result<()> {
    for mut nest in Nest::all(ir.root())?.into_iter().filter(is_chosen) {
        let takes_threads = coalescing::coalesce(&mut nest);
        reductions::lower(ir, &mut nest);
        let block = if nest.is_on_host { launch::wrap(ir, &nest, takes_threads)? } else { [None; 3] };
        statements::run_once(ir, &nest)?;
        for mapped in &nest.loops {
            spread(ir, &nest, mapped, block, takes_threads)?;
        }
    }
    Ok(())
}

/// Rewrites the loop's bounds. `block` has the block's sizes where they are known. If the nest `takes_threads`,
/// a dimension that is mapped to blocks is spread over their threads too.
fn spread<'a>(
    ir: &'a Ir<'_>,
    nest: &Nest<'a>,
    mapped: &Loop<'a>,
    block: [Option<i64>; 3],
    takes_threads: bool,
) -> Result<()> {
    mapped.op.remove("mapping");
    let idle = nest.idle_axes(mapped);
    if idle.is_empty() && mapped.axes().next().is_none() {
        return Ok(());
    }
    let build = Builder::before(ir, mapped.op);
    let is_first = |axis: mapping::Axis| Ok(build.compare_with(IntegerTest::Equal, axis.id(build)?, 0));
    let works = build.all(idle.into_iter().map(is_first).collect::<Result<Vec<_>>>()?);
    let mut ranges = Vec::new();
    for (range, axis) in mapped.ranges().into_iter().zip(&mapped.mapping) {
        let [mut start, mut end, mut step] = range.map(|bound| bound.value(build));
        if let Some(works) = works {
            end = build.select(works, end, start);
        }
        if let Some(axis) = axis {
            let known = block[axis.dimension].filter(|_| axis.level == Level::Thread);
            let mut count = known.map_or_else(|| axis.count(build), |size| Ok(build.index(size)))?;
            let mut own = axis.id(build)?;
            if let Some(threads) = block[axis.dimension].filter(|_| takes_threads) {
                let thread = mapping::Axis { level: Level::Thread, ..*axis }.id(build)?;
                own = build.add(build.with_constant("arith.muli", own, threads), thread);
                count = build.with_constant("arith.muli", count, threads);
            }
            start = build.add(start, build.multiply(own, step));
            step = build.multiply(step, count);
        }
        ranges.push([start, end, step]);
    }
    mapped.set_ranges(build, &ranges);
    Ok(())
}
