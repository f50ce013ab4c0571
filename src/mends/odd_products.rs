//! Products of a vector's elements.

use crate::llvm::{Builder, LlvmModule, Opcode};

/// LLVM's optimizer takes a product of elements that are 0 or -1 for 0 or +1, which is wrong for an odd number of them.
/// So such a product is written out before the optimizer sees it.
pub(crate) fn expand(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        let intrinsics = module.functions().into_iter().filter(|it| it.name().starts_with("llvm.vector.reduce.mul."));
        for product in intrinsics.flat_map(|intrinsic| intrinsic.calls()) {
            let factors = product.operands()[0];
            let Some(lanes) = factors.ty().lanes().filter(|lanes| lanes % 2 == 1) else { continue };
            builder.replace(product, |builder| {
                (1..lanes).fold(builder.extract_lane(factors, 0), |so_far, lane| {
                    builder.binary(Opcode::LLVMMul, so_far, builder.extract_lane(factors, lane))
                })
            });
        }
    });
}
