//! Compiles the lowered host side, with its binaries embedded, for this machine's architecture.

use gpu_opt_passes::bail;
use gpu_opt_passes::host::TRANSLATABLE;
use gpu_opt_passes::lowering::check_lowered;
use gpu_opt_passes::mlir::Ir;

use crate::llvm::{Failure, FileKind, LlvmModule, MachineSpec};
use crate::target::Shared;
use crate::{Diagnostic, Kind, Options, Result};

pub(super) fn emit(ir: &Ir<'_>, shared: &Shared, options: &Options) -> Result<Vec<u8>> {
    let root = ir.root();
    check_lowered(root, TRANSLATABLE, "the host")?;
    if let Some(nested) =
        root.find("builtin.module").into_iter().find(|module| *module != root && !module.children().is_empty())
    {
        let error = nested
            .error(Kind::Unsupported, "this nested module cannot be merged into one object with the code around it");
        bail!(error.help("compile it as a file of its own, or give its symbols names that differ from those outside"));
    }
    let failed = |failure: Failure| {
        Diagnostic::error(Kind::Unsupported, format!("cannot compile the host side: {}", failure.first_line()))
    };
    let spec = MachineSpec::host(options.opt_level.unwrap_or(2).min(3));
    let layout = shared.machines.with(&spec, |machine| Ok(machine.data_layout.clone())).map_err(failed)?;
    root.set("llvm.data_layout", ir.attributes().string(layout));
    let mut module = LlvmModule::translate(ir.context(), root)?;
    let object = shared.machines.with(&spec, |machine| {
        module.set_machine(machine);
        module.verify().map_err(|(complaint, _)| Failure::new(complaint))?;
        module.run_passes(machine, &format!("default<O{}>", spec.level))?;
        module.emit(machine, FileKind::Object)
    });
    Ok(object.map_err(failed)?)
}
