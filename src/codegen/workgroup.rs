//! Lays out workgroup memory as the hardware needs it. MLIR's conversions leave that to chance.

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::graph::WORKGROUP;
use crate::llvm::{Global, LlvmModule};
use crate::target::Job;

/// The widest ordinary access on either vendor's GPUs, in bytes.
pub(crate) const WIDEST_ACCESS: u64 = 16;

pub(crate) fn is_in_workgroup_memory(global: Global<'_>) -> bool {
    global.is_variable() && global.address_space() == WORKGROUP
}

/// Whether it stands for the memory whose size the launch gives.
pub(crate) fn is_dynamic(variable: Global<'_>) -> bool {
    variable.size() == 0
}

pub(super) fn lay_out(module: &LlvmModule, job: &Job<'_>) -> Result<()> {
    let mut dynamic: Option<Global<'_>> = None;
    for variable in module.globals().into_iter().filter(|global| is_in_workgroup_memory(*global)) {
        if !is_dynamic(variable) {
            if variable.has_initial_value() && variable.is_used() && !job.is_linking() {
                let error = Diagnostic::error(Kind::Unsupported, "workgroup memory cannot have an initial value");
                bail!(
                    error
                        .at(job.location_of(&variable.name()))
                        .help("leave it `uninitialized`, and fill it in the kernel")
                );
            }
            if variable.is_declaration() {
                variable.define_unwritten();
            }
            variable.align_to(variable.size().min(WIDEST_ACCESS).next_power_of_two());
            continue;
        }
        // An empty array that is defined here has no bytes to access, so LLVM takes any two accesses as unrelated.
        // And all such arrays start at one address, which LLVM can know only if they are one symbol.
        variable.make_declaration();
        let first = *dynamic.get_or_insert(variable);
        first.align_to(variable.alignment().max(WIDEST_ACCESS));
        variable.replace_with(first);
    }
    Ok(())
}
