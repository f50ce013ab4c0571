//! `cf.assert` in device code, which upstream lowers to calls of the host's `puts` and `abort`.

use crate::Result;
use crate::device::prints::literal_format;
use crate::mlir::{AttributeExt, Code, Ir, quote};
use crate::pipeline::PassOptions;

pub(crate) fn lower_asserts(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().find("gpu.module").into_iter().flat_map(|module| module.find("cf.assert")) {
        let message = op.attribute("msg").and_then(AttributeExt::as_bytes).unwrap_or_default();
        let format = quote([b"assertion failed: ", &literal_format(message)[..], b"\n"].concat());
        let mut code = Code::default();
        let holds = code.input(op.operands()[0]);
        code.line(format!("scf.if {holds} {{}} else {{ gpu.printf {format}\nllvm.intr.trap }}"));
        code.replace(ir, op, &[])?;
    }
    Ok(())
}
