//! Variables that a `gpu.launch` uses. Outlining gives each launch its own copy of them, which is right only if
//! nothing else would see what is written.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::analysis::aliases::{follow, never_writes};
use crate::analysis::symbols::{Symbols, is_constant, is_function, references_within};
use crate::device::memory_spaces::{Space, space_of};
use crate::mlir::{AttributeExt, Ir, Op};
use crate::{Kind, Result, bail};

fn is_variable(op: Op<'_>) -> bool {
    let space = op.attribute("type").and_then(AttributeExt::as_type).and_then(space_of);
    let is_per_block = space == Some(Space::Workgroup)
        || op.attribute("addr_space").and_then(AttributeExt::as_integer) == Some(Space::Workgroup as i64);
    matches!(op.name(), "memref.global" | "llvm.mlir.global") && !is_constant(op) && !is_per_block
}

fn may_write_through(user: Op<'_>) -> bool {
    match user.name() {
        "memref.get_global" => !follow(user.results()[0]).1.into_iter().all(never_writes),
        _ => user.results().into_iter().flat_map(crate::mlir::ValueExt::users).any(|it| it.name() != "llvm.load"),
    }
}

pub(crate) fn refuse_copied_variables(ir: &Ir<'_>) -> Result<()> {
    let root = ir.root();
    let symbols = Symbols::of(ir.root());
    if !root.children().into_iter().any(is_variable) {
        return Ok(());
    }
    let mut launches_using = IndexMap::<_, Vec<_>>::new();
    let mut on_device = HashSet::new();
    for launch in root.find("gpu.launch") {
        for symbol in symbols.reachable_from(launch) {
            on_device.insert(symbol);
            if is_variable(symbol) {
                launches_using.entry(symbol).or_default().push(launch);
            }
        }
    }
    let mut references = references_within(root);
    references.retain(|(user, _)| !user.ancestors().any(|outer| outer.name() == "gpu.module"));
    let mut on_host = HashSet::new();
    for (user, name) in &references {
        let is_device_code = user
            .ancestors()
            .any(|outer| on_device.contains(&outer) && (is_function(outer) || outer.name() == "gpu.launch"));
        if let Some(symbol) = symbols.get(name).filter(|symbol| !is_device_code && !on_host.contains(symbol)) {
            on_host.extend(if on_device.contains(&symbol) { symbols.reachable_from(symbol) } else { [symbol].into() });
        }
    }
    for (variable, launches) in launches_using {
        let name = variable.symbol().unwrap_or_default();
        let is_written = references.iter().any(|(user, other)| *other == name && may_write_through(*user));
        if is_written && (launches.len() > 1 || on_host.contains(&variable)) {
            let message = format!("this launch would get its own copy of `@{name}`, which other code uses too");
            let error =
                launches[0].error(Kind::Unsupported, message).note_at("the variable is here", variable.location());
            bail!(error.help("keep the data in a buffer from `gpu.alloc`, or mark the global `constant`"));
        }
    }
    Ok(())
}
