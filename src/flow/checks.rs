//! Holds LLVM IR against its target before code generation, where a fault would be fatal or go unnoticed.

use gpu_opt_passes::bail;

use super::explain::readable;
use super::graph::{References, WORKGROUP};
use super::{Vendor, link};
use crate::llvm::{BasicBlock, Global, Instruction, LlvmModule};
use crate::target::Job;
use crate::{Diagnostic, Kind, Payload, Result};

/// The prefixes of intrinsics that belong to a back end.
const BACK_ENDS: &[&str] = &[
    "aarch64",
    "amdgcn",
    "arm",
    "bpf",
    "dx",
    "hexagon",
    "loongarch",
    "mips",
    "nvvm",
    "ppc",
    "r600",
    "riscv",
    "s390",
    "spv",
    "ve",
    "wasm",
    "x86",
    "xcore",
];

/// Checks the user's code before anything is done to it.
pub(super) fn check_valid(vendor: &dyn Vendor, module: &LlvmModule, job: &Job<'_>) -> Result<()> {
    for function in
        module.functions().into_iter().filter(|function| function.is_declaration() && function.is_reserved())
    {
        let name = function.name();
        let back_end = name.split('.').nth(1).filter(|prefix| BACK_ENDS.contains(prefix));
        let fault = match back_end {
            _ if !function.is_intrinsic() => "is not an intrinsic of LLVM 22".to_owned(),
            Some(prefix) if prefix != vendor.intrinsic_prefix() => {
                format!("is for {prefix}, so {} cannot run it", vendor.name())
            }
            _ => continue,
        };
        if function.is_used() {
            bail!(job.at_use(Diagnostic::error(Kind::Unsupported, format!("`{name}` {fault}")), function));
        }
    }
    module.verify().map_err(|(complaint, function)| {
        let mut lines = complaint.lines().map(str::trim);
        let error = Diagnostic::error(
            Kind::Unsupported,
            format!("LLVM rejects this for {}: {}", vendor.name(), lines.next().unwrap_or_default()),
        );
        let error = lines.take(1).fold(error, Diagnostic::note);
        error.at(function.and_then(|function| job.location_of(&function.name()))).at(job.module_location.clone()).into()
    })
}

/// Checks what is left once the optimizer has removed what is never used.
pub(super) fn check_optimized(vendor: &dyn Vendor, module: &LlvmModule, job: &Job<'_>) -> Result<()> {
    // Bitcode may be linked with more code later.
    if job.payload() != Payload::Llvm {
        check_defined(vendor, module, job)?;
    }
    if job.is_linking() {
        warn_of_endless_loops(module, job);
    }
    check_workgroup_memory(vendor, module, job)
}

/// A panic handler that is `loop {}` hangs the GPU.
fn warn_of_endless_loops(module: &LlvmModule, job: &Job<'_>) {
    let is_idle = |it: &Instruction<'_>| {
        it.callee().and_then(|it| it.as_global()).is_some_and(|it| it.name() == "llvm.sideeffect")
    };
    let is_empty = |block: &BasicBlock<'_>| block.instructions().iter().filter(|it| !is_idle(it)).count() == 1;
    let spins = |function: &Global<'_>| {
        function.blocks().into_iter().any(|start| {
            let onward = |block: &_| {
                if let ([only], true) = (&BasicBlock::successors(*block)[..], is_empty(block)) {
                    Some(*only)
                } else {
                    None
                }
            };
            std::iter::successors(onward(&start), onward).take(8).any(|block| block == start)
        })
    };
    let culprits: Vec<_> = module.functions().into_iter().filter(spins).collect();
    if culprits.is_empty() {
        return;
    }
    let references = References::of(module);
    for kernel in module.functions().into_iter().filter(|function| function.is_kernel()) {
        let reached = references.reachable_from(kernel);
        if let Some(culprit) = culprits.iter().find(|function| reached.contains(*function)) {
            let message =
                format!("`{}` can reach an empty endless loop, which would hang the GPU", readable(&kernel.name()));
            let warning = Diagnostic::warning(Kind::Input, message)
                .help("have the panic handler print and trap, and not `loop {}`");
            job.warn(if *culprit == kernel {
                warning
            } else {
                warning.note(format!("it is in `{}`", readable(&culprit.name())))
            });
        }
    }
}

fn check_defined(vendor: &dyn Vendor, module: &LlvmModule, job: &Job<'_>) -> Result<()> {
    // An undefined variable in workgroup memory is the dynamic part, whose size the launch gives.
    let mut missing = link::undefined(module);
    missing.retain(|global| global.address_space() != WORKGROUP && !vendor.driver_provides(&global.name()));
    let describe = |global: Global<'_>| {
        let name = global.name();
        let message = format!("`{}` is used in device code, but is not defined there", readable(&name));
        let error = job.at_use(Diagnostic::error(Kind::Link, message), global).help(match job.is_linking() {
            true => "define it, or add the file that does",
            false => "define it in the `gpu.module`, or link bitcode that does with `--link`",
        });
        let libraries = vendor.common().link.iter().cloned().chain(vendor.library_for(&name).ok().flatten());
        let own = module.globals().into_iter().filter(|it| !it.is_declaration() && !it.is_kernel()).map(|it| it.name());
        error.suggest(&name, libraries.flat_map(|library| library.symbols().clone()).chain(own))
    };
    if missing.is_empty() { Ok(()) } else { Err(missing.into_iter().map(describe).collect()) }
}

pub(crate) fn check_workgroup_memory(vendor: &dyn Vendor, module: &LlvmModule, job: &Job<'_>) -> Result<()> {
    let (limit, remedy) = vendor.workgroup_memory_limit();
    let total = |globals: &[Global<'_>]| globals.iter().fold(0, |sum: u64, global| sum.saturating_add(global.size()));
    let is_static =
        |global: &Global<'_>| global.is_variable() && !global.is_declaration() && global.address_space() == WORKGROUP;
    if total(&module.globals().into_iter().filter(is_static).collect::<Vec<_>>()) <= limit {
        return Ok(());
    }
    let references = References::of(module);
    for kernel in module.functions().into_iter().filter(|function| function.is_kernel()) {
        let buffers: Vec<_> = references.reachable_from(kernel).into_iter().filter(is_static).collect();
        if total(&buffers) > limit {
            let (name, chip) = (kernel.name(), vendor.name());
            let message = format!(
                "`{name}` needs {} bytes of static workgroup memory, but {chip} allows {limit}",
                total(&buffers)
            );
            let largest =
                buffers.iter().max_by_key(|buffer| buffer.size()).and_then(|buffer| job.location_of(&buffer.name()));
            bail!(Diagnostic::error(Kind::Resources, message).at(largest).at(job.location_of(&name)).help(remedy));
        }
    }
    Ok(())
}
