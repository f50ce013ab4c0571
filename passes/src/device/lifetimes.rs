//! Buffers that outlive the turn of the loop that allocates them.
//!
//! An allocation on the stack or in workgroup memory gets one fixed place. That is wrong if the buffer from its last
//! run is still in use, so such an allocation takes whichever of several places is free.

use crate::analysis::aliases::follow;
use crate::analysis::escapes;
use crate::analysis::symbols::{Symbols, enclosing_function, is_function, references_within};
use crate::build::{Builder, IntegerTest};
use crate::device::memory_spaces::{Space, space_of};
use crate::mlir::{Ir, Op, Value, ValueExt};
use crate::{Error, Kind, Result};

/// Views whose address is not their source's, or not in the same space.
const MOVING_VIEWS: [&str; 2] = ["memref.view", "memref.memory_space_cast"];

/// Whether `op` runs at most once in each call of its function.
fn runs_once(op: Op<'_>) -> bool {
    let is_branch = |outer: Op<'_>| matches!(outer.name(), "scf.if" | "affine.if" | "scf.index_switch");
    !op.is_in_a_cycle_of_blocks()
        && op.parent().is_some_and(|outer| is_function(outer) || is_branch(outer) && runs_once(outer))
}

/// Whether `function` is called in one place, which runs once in a kernel.
fn is_called_once(function: Op<'_>) -> bool {
    let mut calls = function.parent().map_or(Vec::new(), references_within);
    calls.retain(|(_, name)| function.symbol().as_ref() == Some(name));
    matches!(calls[..], [(call, _)] if runs_once(call) && enclosing_function(call).is_some_and(super::is_kernel))
}

/// The error for an allocation whose memory `user` keeps in use.
fn still_live(allocation: Op<'_>, user: Op<'_>) -> Error {
    let error = allocation.error(Kind::Unsupported, "this allocation's place may be used again while it is live");
    let error = error.note_at(format!("the buffer escapes through `{}`", user.name()), user.location());
    error.help("allocate it once, further out, or on the heap with `memref.alloc` in the default memory space").into()
}

/// Refuses an allocation in workgroup memory whose one place would serve two calls of its function at once.
fn check_calls<'a>(allocation: Op<'a>, symbols: &Symbols<'a>) -> Result<()> {
    let memory = allocation.results()[0];
    let Some(function) = enclosing_function(allocation).filter(|function| !super::is_kernel(*function)) else {
        return Ok(());
    };
    let reentry = escapes::reentry_around(allocation, symbols).filter(|call| escapes::is_used_from(*call, memory));
    let escape = escapes::storing_of(memory, symbols).or_else(|| escapes::returning_of(memory));
    match reentry.or(escape.filter(|_| !is_called_once(function))) {
        Some(user) => Err(still_live(allocation, user)),
        None => Ok(()),
    }
}

/// Refuses an `llvm.alloca` in workgroup memory, in code that has become branches, whose one place would be used again
/// while it is live.
pub(super) fn check_fixed_place<'a>(allocation: Op<'a>, symbols: &Symbols<'a>) -> Result<()> {
    check_calls(allocation, symbols)?;
    if !allocation.is_in_a_cycle_of_blocks() {
        return Ok(());
    }
    match escapes::carrying_of(allocation).or_else(|| escapes::storing_of(allocation.results()[0], symbols)) {
        Some(user) => Err(still_live(allocation, user)),
        None => Ok(()),
    }
}

/// Returns false for a buffer on the stack that cannot be followed, which must then get new memory on each run.
pub(super) fn give_each_live_buffer_a_place<'a>(
    ir: &'a Ir<'_>,
    allocation: Op<'a>,
    symbols: &Symbols<'a>,
) -> Result<bool> {
    let buffer = allocation.results()[0];
    let (aliases, users) = follow(buffer);
    let is_shared = space_of(buffer.ty()) == Some(Space::Workgroup);
    if is_shared {
        check_calls(allocation, symbols)?;
    } else if allocation.name() == "memref.alloc" && !enclosing_function(allocation).is_some_and(super::is_kernel) {
        // It goes on the stack, and so ends with its function.
        if let Some(user) = escapes::returning_of(buffer).or_else(|| escapes::storing_of(buffer, symbols)) {
            return Err(still_live(allocation, user));
        }
    }
    if runs_once(allocation) {
        return Ok(true);
    }

    // A buffer from an earlier iteration can be reached only through what the loops around the allocation carry.
    let nest = [allocation].into_iter().chain(allocation.ancestors());
    let nest = nest.take_while(|op| op.parent().is_some_and(|parent| !is_function(parent)));
    let mut carried: Vec<_> = nest.flat_map(Op::arguments_of_its_block).collect();
    carried.retain(|value| aliases.contains(value));
    let hides_it = |user: &Op<'_>| user.has_successors() || MOVING_VIEWS.contains(&user.name()) && !carried.is_empty();
    match escapes::storing_of(buffer, symbols).or(users.into_iter().find(hides_it)) {
        Some(user) if is_shared => return Err(still_live(allocation, user)),
        Some(_) => return Ok(false),
        None if carried.is_empty() => return Ok(true),
        None => {}
    }

    let build = Builder::before(ir, allocation);
    let in_use: Vec<_> = carried.iter().map(|&value| build.address(value)).collect();
    let place = || -> Value<'a> { build.copy(allocation).results()[0] };
    // With one place more than there are carried buffers, some place is free.
    let mut chosen = place();
    for candidate in in_use.iter().map(|_| place()) {
        let differs = |&other| build.compare(IntegerTest::NotEqual, build.address(candidate), other);
        if let Some(is_free) = build.all(in_use.iter().map(differs)) {
            chosen = build.select(is_free, candidate, chosen);
        }
    }
    ir.replace(allocation, &[chosen]);
    Ok(true)
}
