//! Frees the stack memory that a loop's body allocates at the end of each iteration. Upstream keeps all of it until the
//! function returns, so the stack overflows.

use indexmap::IndexMap;

use crate::Result;
use crate::analysis::aliases::{follow, is_terminator};
use crate::analysis::escapes::is_loop;
use crate::build::Builder;
use crate::mlir::{Ir, Op};
use crate::pipeline::PassOptions;

pub(crate) fn free_each_iteration(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    free_chosen(ir, |_| true);
    Ok(())
}

/// Frees the memory of the loops that hold one of the chosen allocations.
pub(crate) fn free_chosen(ir: &Ir<'_>, is_chosen: fn(Op<'_>) -> bool) {
    // The allocations of each loop's body, which is known by its last operation.
    let mut bodies = IndexMap::<_, Vec<_>>::new();
    for allocation in ir.root().find("memref.alloca") {
        let nest = [allocation].into_iter().chain(allocation.ancestors());
        let mut nest =
            nest.take_while(|op| !matches!(op.name(), "memref.alloca_scope" | "gpu.launch" | "async.execute"));
        if let Some(statement) = nest.find(|op| op.parent().is_some_and(is_loop)) {
            bodies.entry(statement.end_of_its_block()).or_insert_with(Vec::new).push((statement, allocation));
        }
    }
    // An inner loop's allocation that is still in use may be so in the outer loop's next iteration too.
    let kept = Vec::from_iter(
        bodies.iter().filter(|(end, all)| all.iter().any(|(_, it)| outlives(*it, **end))).map(|(end, _)| *end),
    );
    for (&end, allocations) in &bodies {
        if !allocations.iter().any(|(_, allocation)| is_chosen(*allocation))
            || kept.iter().any(|other| end.parent().is_some_and(|holder| other.is_within(holder)))
        {
            continue;
        }
        let top = Builder::before(ir, allocations[0].0).value("llvm.intr.stacksave", &[], ir.types().pointer(0), &[]);
        Builder::before(ir, end).op("llvm.intr.stackrestore", &[top], &[], &[]);
    }
}

/// Whether the buffer may be used after the iteration that ends at `end`.
fn outlives<'a>(allocation: Op<'a>, end: Op<'a>) -> bool {
    let (aliases, users) = follow(allocation.results()[0]);
    users.into_iter().any(|user| {
        let is_stored = user.name() == "memref.store" && aliases.contains(&user.operands()[0]);
        let is_queued = matches!(user.dialect(), "gpu" | "async") && !user.results().is_empty() && !is_terminator(user);
        user == end || is_stored || is_queued && user.name() != "gpu.subgroup_mma_load_matrix"
    })
}
