//! `cf.assert` in device code, which upstream lowers to calls of the host's `puts` and `abort`.

use crate::Result;
use crate::build::Builder;
use crate::device::prints::{literal_format, printf};
use crate::mlir::{AttributeExt, Ir};
use crate::pipeline::PassOptions;

pub(crate) fn lower_asserts(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().find("gpu.module").into_iter().flat_map(|module| module.find("cf.assert")) {
        let message = op.attribute("msg").and_then(AttributeExt::as_bytes).unwrap_or_default();
        let build = Builder::before(ir, op);
        let failed = build.when(build.with_constant("arith.xori", op.operands()[0], 1));
        printf(failed, &[b"assertion failed: ", &literal_format(message)[..], b"\n"].concat(), &[]);
        failed.trap();
        ir.erase(op);
    }
    Ok(())
}
