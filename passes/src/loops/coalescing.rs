//! Chooses the axes of a nest whose launch is made for it, so that neighbouring threads touch neighbouring elements.
//!
//! Upstream's mapping gives x to the outermost dimension, and one thread to each block of a loop with none inside it.
//! Which thread runs an iteration changes no result, unless the iteration asks.

use std::collections::HashSet;

use melior::ir::TypeLike;

use super::mapping::{Level, Loop};
use super::nest::Nest;
use crate::device::memory_spaces::{Space, space_of};
use crate::mlir::{Op, Value, ValueExt};

/// Whether an iteration could see which block or thread runs it.
fn may_ask(nest: &Nest<'_>) -> bool {
    let asks = |op: &Op<'_>| {
        matches!(op.dialect(), "amdgpu" | "nvgpu" | "nvvm" | "rocdl" | "llvm" | "func")
            || op.dialect() == "gpu" && op.name() != "gpu.printf"
    };
    nest.root().op.walk().iter().any(asks)
}

/// The index into the last dimension of the memref that `op` accesses.
fn last_index_of(op: Op<'_>) -> Option<Value<'_>> {
    let is_an_access = matches!(op.dialect(), "memref" | "affine" | "vector")
        && ["load", "store", "transfer_"].iter().any(|word| op.name().contains(word));
    let after_memref = op.operands().into_iter().skip_while(|operand| !operand.ty().is_mem_ref()).skip(1);
    after_memref.take_while(|operand| operand.ty().is_index()).last().filter(|_| is_an_access)
}

/// For each dimension of `mapped`, how many of its accesses go along it from one element to the next.
fn accesses_along(mapped: &Loop<'_>) -> Vec<usize> {
    let variables = mapped.op.arguments();
    let mut counts = vec![0; variables.len()];
    for index in mapped.op.walk().into_iter().filter_map(last_index_of) {
        let mut pending = vec![index];
        let mut seen = HashSet::new();
        while let Some(value) = pending.pop() {
            if let Some(dimension) = variables.iter().position(|&variable| variable == value) {
                counts[dimension] += 1;
            } else if let Some(source) =
                value.definition().filter(|&source| source.is_within(mapped.op) && seen.insert(source))
            {
                // A term that is multiplied is a row's.
                pending.extend(source.operands().into_iter().filter(|_| source.name() != "arith.muli"));
            }
        }
    }
    counts
}

/// Gives the axes that `mapped` has, from x on, to its dimensions from the most contiguous on.
fn reorder(mapped: &mut Loop<'_>) {
    let mut axes: Vec<_> = mapped.axes().collect();
    let counts = accesses_along(mapped);
    // The mapping of an `scf.forall` is someone's choice, and stands unless its accesses show a better one.
    let is_chosen = mapped.op.name() == "scf.forall";
    let has_x = |dimension: usize| mapped.mapping[dimension].is_some_and(|axis| axis.dimension == 0);
    let best = counts.iter().copied().max().unwrap_or(0);
    if axes.iter().any(|axis| axis.level != axes[0].level)
        || is_chosen && (0..counts.len()).any(|it| has_x(it) && counts[it] == best)
    {
        return;
    }
    axes.sort_by_key(|axis| axis.dimension);
    // Upstream leaves the dimensions after the third in order only because it has no axis for them.
    let may_move = |&dimension: &usize| mapped.mapping[dimension].is_some() || axes.len() == 3;
    let mut dimensions: Vec<_> = (0..counts.len()).rev().filter(may_move).collect();
    dimensions.sort_by_key(|&dimension| std::cmp::Reverse(counts[dimension]));
    mapped.mapping.fill(None);
    for (dimension, axis) in dimensions.into_iter().zip(axes) {
        mapped.mapping[dimension] = Some(axis);
    }
}

/// Returns whether the nest's one spread loop, which is mapped to blocks, is to be spread over their threads too.
pub(super) fn coalesce(nest: &mut Nest<'_>) -> bool {
    if !nest.is_on_host || may_ask(nest) {
        return false;
    }
    let spread = nest.loops.iter().filter(|mapped| mapped.axes().next().is_some()).count();
    // A block's threads would share what it has in workgroup memory.
    let has_own_memory = nest
        .root()
        .op
        .walk()
        .iter()
        .any(|op| op.results().iter().any(|result| space_of(result.ty()) == Some(Space::Workgroup)));
    let takes_threads = spread == 1
        && nest.root().axes().next().is_some()
        && nest.root().axes().all(|axis| axis.level == Level::Block)
        && !has_own_memory;
    for (number, mapped) in nest.loops.iter_mut().enumerate() {
        if mapped.uses(Level::Thread) || number == 0 && takes_threads {
            reorder(mapped);
        }
    }
    takes_threads
}
