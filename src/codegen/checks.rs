//! Holds LLVM IR against its target before code generation, where a fault would be fatal or go unnoticed.

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use crate::llvm::{Global, LlvmModule, References, WORKGROUP, readable};
use crate::options::Payload;
use crate::target::{Job, LlvmTarget};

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
pub(super) fn check_valid(target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
    for function in
        module.functions().into_iter().filter(|function| function.is_declaration() && function.is_reserved())
    {
        let name = function.name();
        let back_end = name.split('.').nth(1).filter(|prefix| BACK_ENDS.contains(prefix));
        let fault = match back_end {
            _ if !function.is_intrinsic() => "is not an intrinsic of LLVM 22".to_owned(),
            Some(prefix) if prefix != target.profile.intrinsic_prefix => {
                format!("is for {prefix}, so {} cannot run it", target.profile.name)
            }
            _ => continue,
        };
        if function.is_used() {
            bail!(job.at_use(Diagnostic::error(Kind::Unsupported, format!("`{name}` {fault}")), function));
        }
    }
    module.verify().map_err(|(failure, function)| {
        let mut lines = failure.message.lines().map(str::trim);
        let error = Diagnostic::error(
            Kind::Unsupported,
            format!("LLVM rejects this for {}: {}", target.profile.name, lines.next().unwrap_or_default()),
        );
        let error = error.notes(lines.next());
        error.at(function.and_then(|function| job.location_of(&function))).at(job.module_location.clone()).into()
    })
}

/// Checks what is left once the optimizer has removed what is never used. Other objects define the symbols `elsewhere`.
pub(super) fn check_optimized(
    target: &LlvmTarget,
    module: &LlvmModule,
    elsewhere: &[String],
    job: &Job<'_>,
) -> Result<()> {
    // Bitcode may be linked with more code later.
    if job.payload() != Payload::Llvm {
        check_defined(target, module, elsewhere, job)?;
    }
    check_workgroup_memory(target, module, job)
}

fn check_defined(target: &LlvmTarget, module: &LlvmModule, elsewhere: &[String], job: &Job<'_>) -> Result<()> {
    // An undefined variable in workgroup memory is the dynamic part, whose size the launch gives.
    let mut missing = module.undefined();
    missing.retain(|global| global.address_space() != WORKGROUP && !target.linker().driver_provides(&global.name()));
    missing.retain(|global| !elsewhere.contains(&global.name()));
    let describe = |global: Global<'_>| {
        let name = global.name();
        let message = format!("`{}` is used in device code, but is not defined there", readable(&name));
        let mut error = job.at_use(Diagnostic::error(Kind::Link, message), global).help(match job.is_linking() {
            true => "define it, or add the file that does",
            false => "define it in the `gpu.module`, or link bitcode that does with `--link`",
        });
        for library in target.profile.link.iter().filter(|library| library.symbols().is_empty()) {
            error = error.note(format!("the linked file `{}` is empty, or exports nothing", library.name));
        }
        let linked = target.profile.link.iter().flat_map(|library| library.symbols().clone());
        let own = module.globals().into_iter().filter(|it| !it.is_declaration() && !it.is_kernel()).map(|it| it.name());
        error.suggest(&name, linked.chain(target.linker().names_beside(&name)).chain(own))
    };
    if missing.is_empty() { Ok(()) } else { Err(missing.into_iter().map(describe).collect()) }
}

pub(crate) fn check_workgroup_memory(target: &LlvmTarget, module: &LlvmModule, job: &Job<'_>) -> Result<()> {
    let limit = target.profile.workgroup_memory_limit;
    let remedy = target.profile.workgroup_memory_remedy;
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
            let name = kernel.name();
            let chip = &target.profile.name;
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
