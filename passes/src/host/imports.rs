//! Lets a kernel use what is defined outside its `gpu.module`. MLIR's verifier forbids that, so this pass runs on
//! IR that has not been verified and assumes nothing about it.

use std::collections::HashMap;

use crate::Result;
use crate::analysis::symbols::{Symbols, is_constant, is_function, references_within};
use crate::mlir::{Ir, Op};
use crate::pipeline::PassOptions;

pub(crate) fn import_symbols(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let mut outer_tables = HashMap::new();
    for module in ir.root().find("gpu.module") {
        let Some(parent) = module.parent() else { continue };
        let outer = outer_tables.entry(parent).or_insert_with(|| importable(parent));
        let Some(outer) = outer else { continue };
        let mut inner = Symbols::of(module);
        let mut pending = references_within(module);
        while let Some((_, name)) = pending.pop() {
            let Some(original) = outer.get(&name).filter(|op| can_import(*op) && inner.get(&name).is_none()) else {
                continue;
            };
            let Some(copy) = ir.copy_into(original, module) else { continue };
            copy.set("sym_visibility", ir.attributes().string("private"));
            copy.remove("llvm.emit_c_interface");
            pending.extend(references_within(copy));
            inner.insert(name, copy);
        }
    }
    Ok(())
}

/// The symbols of `module`, unless none could be imported.
fn importable(module: Op<'_>) -> Option<Symbols<'_>> {
    module.children().into_iter().any(can_import).then(|| Symbols::of(module))
}

/// A variable is not imported: the kernel would change its own copy, and the host would never see it.
fn can_import(op: Op<'_>) -> bool {
    is_function(op) || matches!(op.name(), "memref.global" | "llvm.mlir.global") && is_constant(op)
}
