//! Ties lowered host code to one context of the runtime, for running it in this process.

use crate::Result;
use crate::build::Builder;
use crate::mlir::{Ir, Op, quote};

/// Has each use of the runtime follow a call of `function` with `address`.
pub fn name_context(ir: &Ir<'_>, function: &str, address: usize) -> Result<()> {
    let users: Vec<_> = ir.root().walk().into_iter().filter(|op| uses_runtime(*op)).collect();
    let text = format!("llvm.func @{}(i64)", quote(function));
    let declarations = Ir::parse(ir.context(), "", text.as_bytes())?;
    let Some(callee) = declarations.root().children().pop().and_then(|op| ir.copy_into(op, ir.root())) else {
        return Ok(());
    };
    for user in users {
        let build = Builder::before(ir, user);
        let value = [("value", ir.attributes().i64(address as i64))];
        build.call(callee, &[build.value("llvm.mlir.constant", &[], ir.types().integer(64), &value)], &[]);
    }
    Ok(())
}

fn uses_runtime(op: Op<'_>) -> bool {
    match op.name() {
        "gpu.launch_func" => true,
        "llvm.call" => op.symbol_references().iter().flatten().any(|name| name.starts_with("mgpu")),
        _ => false,
    }
}
