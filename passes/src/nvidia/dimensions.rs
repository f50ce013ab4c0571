//! Block sizes that are known, which upstream reads from registers all the same.

use crate::Result;
use crate::analysis::symbols::enclosing_function;
use crate::build::Builder;
use crate::device::kernels::known_block_size;
use crate::mlir::{AttributeExt, Ir};
use crate::pipeline::PassOptions;

pub(crate) fn fold_block_sizes(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().walk().into_iter().filter(|op| matches!(op.name(), "gpu.block_dim" | "gpu.global_id")) {
        let name = op.attribute("dimension").map(AttributeExt::keyword).unwrap_or_default();
        let axis = ["x", "y", "z"].iter().position(|axis| *axis == name).unwrap_or(0);
        let block = enclosing_function(op).and_then(known_block_size);
        let Some(&size) = block.as_ref().and_then(|block| block.get(axis)) else { continue };
        let build = Builder::before(ir, op);
        let mut result = build.index(size);
        if op.name() == "gpu.global_id" {
            let start = build.multiply(build.launch_index("gpu.block_id", axis)?, result);
            result = build.add(start, build.launch_index("gpu.thread_id", axis)?);
        }
        ir.replace(op, &[result]);
    }
    Ok(())
}
