//! Nested modules. Translation to LLVM IR silently skips them, so their host code would be lost.

use crate::Result;
use crate::analysis::symbols::{Symbols, is_function};
use crate::mlir::{Ir, Op};
use crate::pipeline::PassOptions;

/// Leaves a module nested if it holds no host function, if something refers to it, or if a name would clash.
pub(crate) fn flatten_modules(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let root = ir.root();
    let mut nested = root.find("builtin.module");
    nested.retain(|module| *module != root);
    if nested.is_empty() {
        return Ok(());
    }
    let paths: Vec<_> =
        root.walk().into_iter().flat_map(Op::symbol_references).filter(|path| path.len() > 1).flatten().collect();
    for module in nested.into_iter().rev() {
        let Some(parent) = module.parent().filter(|parent| parent.name() == "builtin.module") else { continue };
        let children = module.children();
        let outer = Symbols::of(parent);
        let twin = |op: Op<'_>| outer.get(&op.symbol()?).filter(|twin| *twin != module);
        let clashes = |op: &Op<'_>| {
            twin(*op).is_some_and(|twin| op.has_body() || !is_function(*op) || !same_declaration(*op, twin))
        };
        let is_referenced = module
            .symbol()
            .is_some_and(|name| paths.contains(&name) && !children.iter().any(|op| op.symbol() == Some(name.clone())));
        if is_referenced || children.iter().any(clashes) || !children.iter().any(|op| is_function(*op)) {
            continue;
        }
        for op in children.into_iter().filter(|op| twin(*op).is_none()) {
            ir.move_before(op, module);
        }
        for (name, value) in module.attributes() {
            if name.contains('.') && !parent.has(&name) {
                parent.set(&name, value);
            }
        }
        ir.erase(module);
    }
    Ok(())
}

fn same_declaration(first: Op<'_>, second: Op<'_>) -> bool {
    first.name() == second.name() && !second.has_body() && first.attributes() == second.attributes()
}
