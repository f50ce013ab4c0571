//! Mapped loops in a function that a launch or another mapped loop calls. What such a loop means depends on the loops
//! around the call, so the function is inlined there.

use std::collections::HashSet;

use super::mapping::Loop;
use crate::analysis::symbols::{Symbols, is_function, references_within};
use crate::mlir::{AttributeExt, Ir, Op, ValueExt};
use crate::{Kind, Result, bail};

/// Helpers that each call the next twice would otherwise double the program with each one.
const MOST_INLINED_CALLS: usize = 10_000;

fn is_mapped(op: Op<'_>) -> bool {
    !matches!(Loop::of(op), Ok(None))
}

pub(super) fn inline_mapped_loops(ir: &Ir<'_>) -> Result<()> {
    let is_table = |op: &Op<'_>| matches!(op.name(), "builtin.module" | "gpu.module");
    ir.root().walk().into_iter().filter(is_table).try_for_each(|module| inline_in(ir, module))
}

/// The calls in `op` that a launch or a mapped loop holds.
fn calls_on_device(op: Op<'_>) -> Vec<Op<'_>> {
    let mut calls = op.find("func.call");
    calls.retain(|call| call.ancestors().any(|outer| outer.name() == "gpu.launch" || is_mapped(outer)));
    calls
}

fn inline_in<'a>(ir: &'a Ir<'_>, module: Op<'a>) -> Result<()> {
    let functions = module.children().into_iter().filter(|op| is_function(*op));
    let mut pending = Vec::from_iter(functions.flat_map(calls_on_device));
    if pending.is_empty() {
        return Ok(());
    }
    let symbols = Symbols::of(module);
    let holders = holders_of_mapped_loops(module, &symbols);
    let mut inlined = HashSet::new();
    let mut count = 0;
    while let Some(call) = pending.pop() {
        let name = call.attribute("callee").and_then(AttributeExt::as_symbol_path).and_then(|mut path| path.pop());
        let Some(callee) = name.and_then(|name| symbols.get(&name)).filter(|callee| holders.contains(callee)) else {
            continue;
        };
        count += 1;
        if count > MOST_INLINED_CALLS || callee.blocks().len() != 1 || is_recursive(callee, &symbols) {
            let error = call.error(Kind::Unsupported, "this call reaches a mapped loop, and cannot be inlined");
            bail!(error.help("give the function one block and no recursion, or take the mapping off its loop"));
        }
        pending.extend(inline(ir, call, callee));
        inlined.insert(callee);
    }
    // What is left of a private helper would become a launch of its own.
    while let Some(unused) = inlined.iter().copied().find(|helper| is_unused(*helper, module)) {
        ir.erase(unused);
        inlined.remove(&unused);
    }
    Ok(())
}

/// The functions that have a mapped loop, or call one that does.
fn holders_of_mapped_loops<'a>(module: Op<'a>, symbols: &Symbols<'a>) -> HashSet<Op<'a>> {
    let functions = Vec::from_iter(module.children().into_iter().filter(|op| op.name() == "func.func"));
    let direct = HashSet::<_>::from_iter(functions.iter().copied().filter(|it| it.walk().into_iter().any(is_mapped)));
    let reaches_one = |function: &Op<'a>| symbols.reachable_from(*function).iter().any(|it| direct.contains(it));
    functions.into_iter().filter(|function| !direct.is_empty() && reaches_one(function)).collect()
}

fn is_recursive<'a>(function: Op<'a>, symbols: &Symbols<'a>) -> bool {
    let mut references = symbols.reachable_from(function).into_iter().flat_map(references_within);
    references.any(|(_, name)| symbols.get(&name) == Some(function))
}

fn is_unused(helper: Op<'_>, module: Op<'_>) -> bool {
    let is_private = helper.attribute("sym_visibility").and_then(AttributeExt::as_bytes) == Some(b"private");
    is_private && !references_within(module).into_iter().any(|(_, name)| Some(name) == helper.symbol())
}

/// Returns the calls that the callee's body brings with it.
fn inline<'a>(ir: &'a Ir<'_>, call: Op<'a>, callee: Op<'a>) -> Vec<Op<'a>> {
    let copy = ir.copy_before(callee, call);
    let calls = copy.find("func.call");
    for (parameter, argument) in copy.arguments().into_iter().zip(call.operands()) {
        parameter.replace_with(argument);
    }
    let mut body = copy.children();
    let results = body.pop().map_or(Vec::new(), Op::operands);
    for op in body {
        ir.move_before(op, call);
    }
    ir.replace(call, &results);
    ir.erase(copy);
    calls
}
