//! Ties lowered host code to one context of the runtime, for running it in this process.

use crate::build::Builder;
use crate::mlir::{Ir, Op, quote};
use crate::{Location, Result};

/// The runtime's functions that only such code calls.
pub struct Hooks<'a> {
    /// It takes the context's address and the number of a site.
    pub use_context: &'a str,
    /// It takes a message, and does not return.
    pub fail_assertion: &'a str,
}

/// Has each use of the runtime follow a call that names the context at `address` and the site of the use, and makes a
/// failed assertion such a use. Returns each site's location.
pub fn name_context(ir: &Ir<'_>, hooks: &Hooks<'_>, address: usize) -> Result<Vec<Option<Location>>> {
    let text = format!(
        "llvm.func @{}(i64, i64) llvm.func @{}(!llvm.ptr)",
        quote(hooks.use_context),
        quote(hooks.fail_assertion)
    );
    let declarations = Ir::parse(ir.context(), "", text.as_bytes())?;
    let declared = declarations.root().children().into_iter().filter_map(|op| ir.copy_into(op, ir.root()));
    let [use_context, fail_assertion] = declared.collect::<Vec<_>>()[..] else { return Ok(Vec::new()) };

    let mut sites = Vec::new();
    for user in ir.root().walk() {
        let callee = callee_of(user);
        // This is what `cf.assert` is lowered to.
        let is_assertion = callee == "puts" && user.next().is_some_and(|next| callee_of(next) == "abort");
        if user.name() != "gpu.launch_func" && !callee.starts_with("mgpu") && !is_assertion {
            continue;
        }
        let build = Builder::before(ir, user);
        let constant = |value: usize| {
            let value = [("value", ir.attributes().i64(value as i64))];
            build.value("llvm.mlir.constant", &[], ir.types().integer(64), &value)
        };
        build.call(use_context, &[constant(address), constant(sites.len())], &[]);
        if is_assertion {
            build.call(fail_assertion, &user.operands(), &[]);
        }
        sites.push(user.location());
    }
    Ok(sites)
}

/// Empty unless `op` calls a function by name.
fn callee_of(op: Op<'_>) -> String {
    let paths = if op.name() == "llvm.call" { op.symbol_references() } else { Vec::new() };
    paths.into_iter().flatten().next().unwrap_or_default()
}
