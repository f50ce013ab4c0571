//! Tells the operations that a pass has made from those that were there before it.

use crate::mlir::{Ir, Op};

const MARK: &str = "gpu_opt.was_there";

/// Call it before the pass.
pub(crate) fn mark_existing(ir: &Ir<'_>, name: &str) {
    for op in ir.root().find(name) {
        op.set(MARK, ir.attributes().unit());
    }
}

/// The operations called `name` that have appeared since [`mark_existing`], whose marks this removes.
pub(crate) fn take_new<'a>(ir: &'a Ir<'_>, name: &str) -> Vec<Op<'a>> {
    let (old, new): (Vec<_>, Vec<_>) = ir.root().find(name).into_iter().partition(|op| op.has(MARK));
    for op in old {
        op.remove(MARK);
    }
    new
}
