//! The `_mlir_ciface_` wrappers that the vendors' conversions make for every `func.func`, asked for or not.
//!
//! On a definition a wrapper is an exported duplicate that nothing calls. On a declaration it redirects the call to
//! a symbol that no device library or linked bitcode defines.

use crate::Result;
use crate::analysis::symbols::Symbols;
use crate::mlir::{AttributeExt, Ir};
use crate::pipeline::PassOptions;

const REQUEST: &str = "llvm.emit_c_interface";
/// On a function that did not ask for a wrapper: whether it has a body.
const UNWRAPPED: &str = "gpu_opt.unwrapped_has_body";

/// Runs before the conversion, to note which functions want no wrapper, and after it, to remove theirs.
pub(crate) fn strip_c_wrappers(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for module in ir.root().find("gpu.module") {
        let symbols = Symbols::of(module);
        let functions: Vec<_> = module.children().into_iter().filter_map(|op| Some((op, op.symbol()?))).collect();
        for (function, name) in functions.into_iter().filter(|(_, name)| !name.starts_with("_mlir_ciface_")) {
            if function.name() == "func.func" && !function.has(REQUEST) {
                function.set(UNWRAPPED, ir.attributes().parse(&function.has_body().to_string())?);
            } else if let Some(had_body) =
                (function.name() == "llvm.func").then(|| function.remove(UNWRAPPED)).flatten()
            {
                function.remove(REQUEST);
                if had_body.as_integer() == Some(0) {
                    ir.erase_body(function);
                    function.set("linkage", ir.attributes().parse("#llvm.linkage<external>")?);
                }
                if let Some(wrapper) = symbols.get(&format!("_mlir_ciface_{name}")) {
                    ir.erase(wrapper);
                }
            }
        }
    }
    Ok(())
}
