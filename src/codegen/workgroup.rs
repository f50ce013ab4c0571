//! Checks and defines a module's variables in workgroup memory.

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use crate::llvm::LlvmModule;
use crate::mends::workgroup_arrays::{self, is_dynamic, is_in_workgroup_memory};
use crate::target::Job;

pub(super) fn lay_out(module: &LlvmModule, job: &Job<'_>) -> Result<()> {
    let variables = module.globals().into_iter().filter(|global| is_in_workgroup_memory(*global));
    let (dynamic, fixed): (Vec<_>, Vec<_>) = variables.partition(|variable| is_dynamic(*variable));
    for &variable in &fixed {
        if variable.has_initial_value() && variable.is_used() && !job.is_linking() {
            let error = Diagnostic::error(Kind::Unsupported, "workgroup memory cannot have an initial value");
            let error = error.at(job.location_of(&variable.name()));
            bail!(error.help("leave it `uninitialized`, and fill it in the kernel"));
        }
        if variable.is_declaration() {
            variable.define_unwritten();
        }
    }
    if job.mends("array-alignments") {
        workgroup_arrays::align(&fixed);
    }
    if job.mends("dynamic-arrays") {
        workgroup_arrays::merge_dynamic(&dynamic);
    }
    Ok(())
}
