//! Links in the user's bitcode and then the device libraries, taking from each only what is referenced.

use std::collections::HashSet;
use std::sync::Arc;

use gpu_opt_passes::bail;

use super::{Library, LlvmTarget, Vendor, checks};
use crate::llvm::{Global, LazyModule, LlvmModule};
use crate::target::Job;
use crate::{Diagnostic, Kind, Result};

/// The symbols that the module uses and does not define.
pub(super) fn undefined(module: &LlvmModule) -> Vec<Global<'_>> {
    let mut globals = module.globals();
    globals.retain(|global| global.is_declaration() && !global.is_reserved() && global.is_used());
    globals
}

pub(super) fn link(target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
    let vendor = target.vendor.as_ref();
    let mut own = HashSet::new();
    for global in module.globals().into_iter().filter(|global| !global.is_declaration()) {
        own.insert(global.name());
        if global.is_kernel() {
            global.export();
        } else {
            // A helper may hold a barrier or a shuffle. The optimizer takes the mark off those that do not.
            global.set_flag("convergent");
        }
    }
    let users = &vendor.common().link;
    let from_user = |symbol: &str| users.iter().find(|library| library.symbols().contains(symbol)).cloned();
    resolve(module, job, |symbol| Ok(from_user(symbol)))?;
    checks::check_valid(vendor, module, job)?;
    vendor.prepare(module, job)?;
    if let Some(pipeline) = vendor.early_passes(module) {
        target.run_passes(module, pipeline, job)?;
    }
    resolve(module, job, |symbol| {
        from_user(symbol).map_or_else(|| vendor.library_for(symbol), |library| Ok(Some(library)))
    })?;
    // This waits until now because a later library may need what an earlier one brought in.
    module.globals().into_iter().filter(|global| !own.contains(&global.name())).for_each(Global::internalize);
    retarget(vendor, module);
    vendor.configure(module);
    Ok(())
}

/// Links until `provider` has a library for no symbol that is still undefined.
fn resolve(
    module: &mut LlvmModule,
    job: &Job<'_>,
    provider: impl Fn(&str) -> Result<Option<Arc<Library>>>,
) -> Result<()> {
    let mut tried = HashSet::new();
    loop {
        let mut next = None;
        for global in undefined(module) {
            let name = global.name();
            if next.is_none() && tried.insert(name.clone()) {
                next = provider(&name).map_err(|error| error.map(|it| it.at(job.use_of(global))))?;
            }
        }
        let Some(library) = next else { return Ok(()) };
        module
            .link_needed(&library.bitcode, |module, source| check_compatible(module, source, &library, job))
            .map_err(|failure| {
                Diagnostic::error(Kind::Link, format!("cannot link `{}`", library.name))
                    .note(failure.first_line())
                    .at(job.module_location.clone())
            })??;
    }
}

/// LLVM's linker joins symbols by name alone, and a call with the wrong signature then does anything at all.
fn check_compatible(module: &LlvmModule, source: &LazyModule<'_>, library: &Library, job: &Job<'_>) -> Result<()> {
    for ours in module.globals().into_iter().filter(|global| !global.is_local() && !global.is_reserved()) {
        let Some(theirs) = source
            .global(&ours.name())
            .filter(|theirs| !theirs.is_local() && theirs.is_declaration() != ours.is_declaration())
        else {
            continue;
        };
        let agree = match (ours.is_function(), theirs.is_function()) {
            (true, true) => ours.contents().has_layout_of(theirs.contents()),
            _ => ours.is_variable() == theirs.is_variable() && ours.address_space() == theirs.address_space(),
        };
        if !agree && (ours.is_used() || !ours.is_declaration()) {
            let describe = |global: Global<'_>| match global.is_variable() {
                true => format!("a variable in address space {}", global.address_space()),
                false => format!("`{}`", global.contents().to_text()),
            };
            let message =
                format!("`{}` is {} here, but {} in `{}`", ours.name(), describe(ours), describe(theirs), library.name);
            bail!(
                Diagnostic::error(Kind::Link, message)
                    .at(job.use_of(ours))
                    .help("make the declaration match the definition")
            );
        }
    }
    Ok(())
}

/// A function's own chip and features replace the machine's, so each must get the machine's wave size and the rest.
fn retarget(vendor: &dyn Vendor, module: &LlvmModule) {
    let machine = vendor.machine();
    for function in module.functions().into_iter().filter(|function| !function.is_declaration()) {
        // A function built for one chip lists all that chip's features. One built for none lists only what it needs.
        let needs = function
            .attribute("target-features")
            .filter(|_| function.attribute("target-cpu").is_none_or(|chip| chip.is_empty()));
        let needs = needs.iter().flat_map(|list| list.split(',')).filter(|feature| !feature.contains("wavefrontsize"));
        let features: Vec<_> = needs.chain([machine.features.as_str()]).filter(|feature| !feature.is_empty()).collect();
        function.set_attribute("target-cpu", &machine.chip);
        function.set_attribute("target-features", &features.join(","));
    }
}
