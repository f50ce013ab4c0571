//! Plain source positions, from which line tables can be made. Upstream's pass for those crashes on some call sites.

use crate::mlir::Ir;
use crate::pipeline::PassOptions;
use crate::{Location, Result};

pub(crate) fn flatten_locations(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().walk() {
        if op.name().starts_with("llvm.intr.dbg.") {
            // It belongs to a scope that is going.
            ir.erase(op);
        } else {
            op.set_location(&op.location().unwrap_or_else(|| Location::new("", 0, 0)));
        }
    }
    Ok(())
}
