//! Keeps AMD's matrix products where the whole wave runs them. It runs just before the back end.

use crate::llvm::{Builder, Instruction, LlvmModule, Value};

/// The back end does not know that WMMA needs the whole wave, and sinks one, with the making of its factors, into a
/// branch that only some lanes take. An empty piece of convergent assembly holds the last of each chain in its block.
pub(crate) fn pin(module: &mut LlvmModule) {
    let is_product = |name: String| name.starts_with("llvm.amdgcn.wmma.") || name.starts_with("llvm.amdgcn.swmmac.");
    Builder::edit(module, |module, builder| {
        let intrinsics = module.functions().into_iter().filter(|function| is_product(function.name()));
        for product in intrinsics.flat_map(|intrinsic| intrinsic.calls()) {
            let holds_it = |user: Instruction<'_>| {
                let callee = user.callee().and_then(Value::as_global);
                user.is_in_block_of(product) && callee.is_some_and(|callee| is_product(callee.name()))
            };
            if !product.value().users().into_iter().filter_map(Value::as_instruction).any(holds_it) {
                builder.replace(product, |builder| builder.pin(builder.copy(product, &[]), "=v,0"));
            }
        }
    });
}
