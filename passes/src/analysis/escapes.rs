//! Whether memory can still be reached after the code that allocated it has run. Follows memrefs and pointers alike,
//! and the integers that are made of their addresses.

use std::collections::HashSet;

use indexmap::IndexSet;
use melior::ir::TypeLike;

use crate::analysis::aliases::{follow, is_terminator};
use crate::analysis::symbols::{Symbols, enclosing_function, is_function, references_within};
use crate::mlir::{Effect, Op, Value, ValueExt};

/// The operations whose results are computed from an address, and may be turned back into it.
const ADDRESS_ARITHMETIC: &[&str] = &[
    "arith.addi",
    "arith.index_cast",
    "arith.index_castui",
    "arith.select",
    "builtin.unrealized_conversion_cast",
    "llvm.add",
    "llvm.addrspacecast",
    "llvm.bitcast",
    "llvm.extractvalue",
    "llvm.getelementptr",
    "llvm.insertvalue",
    "llvm.inttoptr",
    "llvm.ptrtoint",
    "llvm.select",
    "memref.extract_aligned_pointer_as_index",
];

/// Every value in `start`'s function that may lead to the same memory.
pub(crate) fn derived_from(start: Value<'_>) -> Vec<Value<'_>> {
    let mut found = vec![start];
    let mut next = 0;
    while let Some(&value) = found.get(next) {
        let mut heirs = if value.ty().is_mem_ref() { follow(value).0 } else { Vec::new() };
        for user in value.users() {
            if ADDRESS_ARITHMETIC.contains(&user.name()) {
                heirs.extend(user.results());
            }
            // Which of a block's arguments it becomes is not followed.
            let arguments = user.destinations().into_iter().flat_map(Op::arguments_of_its_block);
            heirs.extend(arguments.filter(|argument| argument.ty() == value.ty()));
        }
        for heir in heirs {
            if !found.contains(&heir) {
                found.push(heir);
            }
        }
        next += 1;
    }
    found
}

/// The function that `call` names, if it is defined in the same module.
fn callee<'a>(call: Op<'a>, symbols: &Symbols<'a>) -> Option<Op<'a>> {
    let name = call.symbol_references().pop().filter(|_| call.name().ends_with(".call"))?.pop()?;
    symbols.get(&name).filter(|function| function.has_body())
}

/// An operation that writes the address of `memory` to memory, in its function or in one that it is passed to.
pub(crate) fn storing_of<'a>(memory: Value<'a>, symbols: &Symbols<'a>) -> Option<Op<'a>> {
    let mut pending = vec![memory];
    let mut entered = HashSet::new();
    while let Some(start) = pending.pop() {
        for value in derived_from(start) {
            for user in value.users() {
                if user.name().ends_with(".store") && user.operands()[0] == value {
                    return Some(user);
                }
                let Some(function) = callee(user, symbols) else { continue };
                for (position, (argument, parameter)) in
                    user.operands().into_iter().zip(function.arguments()).enumerate()
                {
                    if argument == value && entered.insert((function, position)) {
                        pending.push(parameter);
                    }
                }
            }
        }
    }
    None
}

/// An operation that returns `memory` from its function.
pub(crate) fn returning_of(memory: Value<'_>) -> Option<Op<'_>> {
    let returns =
        |user: &Op<'_>| is_terminator(*user) && !user.has_successors() && user.parent().is_some_and(is_function);
    derived_from(memory).into_iter().flat_map(ValueExt::users).find(returns)
}

/// A call through which the function that holds `op` may run again before it has returned.
pub(crate) fn reentry_around<'a>(op: Op<'a>, symbols: &Symbols<'a>) -> Option<Op<'a>> {
    let function = enclosing_function(op)?;
    let reenters = |(_, name): &(Op<'a>, String)| {
        symbols.get(name).is_some_and(|other| is_function(other) && symbols.reachable_from(other).contains(&function))
    };
    references_within(function).into_iter().find(reenters).map(|(call, _)| call)
}

/// Whether `memory` may be used after `call`, which is in the same function, or by it.
pub(crate) fn is_used_from<'a>(call: Op<'a>, memory: Value<'a>) -> bool {
    let Some(function) = enclosing_function(call) else { return true };
    let order = IndexSet::<_>::from_iter(function.walk());
    let repeats = |op: Op<'a>| op.is_in_a_cycle_of_blocks() || op != function && is_loop(op);
    let may_go_back = function.blocks().len() > 1 || call.ancestors().take_while(|op| *op != function).any(repeats);
    let mut users = derived_from(memory).into_iter().flat_map(ValueExt::users);
    users.any(|user| {
        let touches = user.name() != "memref.dealloc" && user.effect() != Effect::None;
        touches && (may_go_back || order.get_index_of(&user) >= order.get_index_of(&call))
    })
}

pub(crate) fn is_loop(op: Op<'_>) -> bool {
    matches!(op.name(), "scf.for" | "scf.forall" | "scf.parallel" | "scf.while" | "affine.for" | "affine.parallel")
}

/// An operation through which memory from an earlier run of `allocation`, in a cycle of blocks, is still at hand when
/// it runs again. That is a branch to a block that every path to the allocation passes.
pub(crate) fn carrying_of(allocation: Op<'_>) -> Option<Op<'_>> {
    let entry = *allocation.parent()?.children().last()?;
    let goal = allocation.end_of_its_block();
    let is_passed = |block: Op<'_>| {
        let mut reached = IndexSet::from([entry]);
        let mut next = 0;
        while let Some(&end) = reached.get_index(next) {
            reached.extend(end.destinations().into_iter().map(Op::end_of_its_block).filter(|other| *other != block));
            next += 1;
        }
        block == goal || !reached.contains(&goal)
    };
    let mut users = derived_from(allocation.results()[0]).into_iter().flat_map(ValueExt::users);
    users.find(|user| user.destinations().into_iter().any(|first| is_passed(first.end_of_its_block())))
}
