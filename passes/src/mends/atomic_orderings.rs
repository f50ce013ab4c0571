//! The ordering of `llvm.atomicrmw`, which LLVM 22's NVIDIA back end drops.

use crate::Result;
use crate::build::Builder;
use crate::mlir::{AttributeExt, Ir};
use crate::pipeline::PassOptions;

// Values of `LLVM::AtomicOrdering`.
const MONOTONIC: i64 = 2;
const ACQUIRE: i64 = 4;
const RELEASE: i64 = 5;

/// Makes each ordered update a relaxed one between fences.
pub(crate) fn fence_atomics(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().find("llvm.atomicrmw") {
        let Some(ordering) = op.attribute("ordering") else { continue };
        let Some(number @ ACQUIRE..) = ordering.as_integer() else { continue };
        let mut attributes = vec![("ordering", ordering)];
        attributes.extend(op.attribute("syncscope").map(|scope| ("syncscope", scope)));
        if number != ACQUIRE {
            Builder::before(ir, op).op("llvm.fence", &[], &[], &attributes);
        }
        if number != RELEASE {
            Builder::after(ir, op).op("llvm.fence", &[], &[], &attributes);
        }
        op.set("ordering", ir.attributes().i64(MONOTONIC));
    }
    Ok(())
}
