//! Checks a finished object against what was asked for, by reading it back.

use gpu_opt_objects::{CodeObject, Kernel};
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use crate::target::{Job, LlvmTarget};

pub(super) fn verify(target: &LlvmTarget, kernels: &[String], contents: &CodeObject, job: &Job<'_>) -> Result<()> {
    let unsound = |fault: String| {
        let error =
            Diagnostic::error(Kind::Internal, format!("the object for {} is unsound: {fault}", target.profile.name));
        error.help("check the target's features, and any inline assembly or linked bitcode")
    };
    if let Some(name) =
        kernels.iter().find(|name| contents.kernels.binary_search_by(|kernel| kernel.name.cmp(name)).is_err())
    {
        bail!(unsound(format!("the kernel `{name}` is not in it")).at(job.location_of(name)));
    }
    if let Some(symbol) = contents.undefined_symbols.iter().find(|symbol| !target.linker().driver_provides(symbol)) {
        let message = format!("the code for {} needs `{symbol}`, which nothing defines", target.profile.name);
        bail!(Diagnostic::error(Kind::Link, message).at(job.location_of(symbol)).at(job.module_location.clone()));
    }
    if let Some(fault) = contents.problems.first().cloned().or_else(|| target.packager().discrepancy(contents)) {
        bail!(unsound(fault).at(job.module_location.clone()));
    }
    for kernel in &contents.kernels {
        for warning in warnings(kernel, &contents.target) {
            job.warn(warning.at(job.location_of(&kernel.name)));
        }
    }
    Ok(())
}

fn warnings(kernel: &Kernel, chip: &str) -> impl Iterator<Item = Diagnostic> {
    let name = &kernel.name;
    let amounts = [
        (kernel.vgpr_spill_count, "vector registers"),
        (kernel.sgpr_spill_count, "scalar registers"),
        (kernel.spill_store_size, "bytes"),
    ];
    let spilled: Vec<_> = amounts
        .iter()
        .filter_map(|(count, unit)| Some(format!("{} {unit}", count.filter(|&count| count > 0)?)))
        .collect();
    let spills = (!spilled.is_empty()).then(|| {
        let warning =
            Diagnostic::warning(Kind::Resources, format!("`{name}` spills {} on {chip}", spilled.join(" and ")));
        warning.help("keep fewer values live at once, or give the kernel a smaller block")
    });
    let stack = (kernel.uses_dynamic_stack == Some(true)).then(|| {
        let warning = Diagnostic::warning(Kind::Resources, format!("the stack of `{name}` has no bound on {chip}"));
        warning.help("recursion, indirect calls and dynamic allocas cause this; the launch must reserve enough stack")
    });
    let excess = kernel.registers().zip(kernel.register_limit).filter(|(used, limit)| used > limit);
    let excess = excess.map(|(used, limit)| {
        let message = format!("`{name}` uses {used} registers on {chip}, though it is limited to {limit}");
        Diagnostic::warning(Kind::Resources, message)
    });
    spills.into_iter().chain(stack).chain(excess)
}
