//! `cf.assert` in device code, which upstream lowers to calls of the host's `puts` and `abort`.
//!
//! ROCm 6 aborts the process on a trap. So a runtime may put an address in the variable [`FAILURE_FLAG`]: a wave that
//! fails then sets the word there, and ends. With no address, it traps.

use gpu_opt_objects::amd::FAILURE_FLAG;

use crate::Result;
use crate::analysis::symbols::Symbols;
use crate::build::{Builder, IntegerTest};
use crate::device::prints::{literal_format, printf};
use crate::mlir::{AttributeExt, Ir, Op};
use crate::pipeline::PassOptions;

pub(crate) fn lower_asserts(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for module in ir.root().find("gpu.module") {
        let asserts = module.find("cf.assert");
        if !asserts.is_empty() && Symbols::of(module).get(FAILURE_FLAG).is_none() {
            declare_flag(ir, module)?;
        }
        for op in asserts {
            let message = op.attribute("msg").and_then(AttributeExt::as_bytes).unwrap_or_default();
            let build = Builder::before(ir, op);
            let failed = build.when(build.with_constant("arith.xori", op.operands()[0], 1));
            printf(failed, &[b"assertion failed: ", &literal_format(message)[..], b"\n"].concat(), &[]);
            report(failed);
            failed.trap();
            ir.erase(op);
        }
    }
    Ok(())
}

/// It is weak, since each unit of a module that is compiled in parts has it.
fn declare_flag<'a>(ir: &'a Ir<'_>, module: Op<'a>) -> Result<()> {
    let attributes = "{addr_space = 1 : i32, externally_initialized}";
    let text = format!("llvm.mlir.global weak protected @{FAILURE_FLAG}(0 : i64) {attributes} : i64");
    for variable in Ir::parse(ir.context(), "", text.as_bytes())?.root().children() {
        ir.copy_into(variable, module);
    }
    Ok(())
}

/// Sets the runtime's flag and ends the wave, if there is such a flag.
fn report(build: Builder<'_>) {
    let types = build.types();
    let name = [("global_name", build.attributes().symbol(FAILURE_FLAG))];
    let variable = build.value("llvm.mlir.addressof", &[], types.pointer(1), &name);
    let address = build.value("llvm.load", &[variable], types.integer(64), &[]);
    let heard = build.when(build.compare_with(IntegerTest::NotEqual, address, 0));
    let flag = heard.cast("llvm.inttoptr", address, types.pointer(1));
    heard.op("llvm.store", &[heard.i32(1), flag], &[], &[("volatile_", build.attributes().unit())]);
    let end = [
        ("intrin", build.attributes().string("llvm.amdgcn.endpgm")),
        ("op_bundle_sizes", build.attributes().i32s(&[])),
        build.groups(&[0, 0]),
    ];
    heard.op("llvm.call_intrinsic", &[], &[], &end);
}
