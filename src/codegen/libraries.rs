//! Links in the user's bitcode and then the device libraries, taking from each only what is referenced.

use std::collections::HashSet;
use std::sync::Arc;

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::routines::{Preparer, Settings};
use super::{checks, pass_lists, workgroup};
use crate::bitcode::Library;
use crate::llvm::{Complaint, Global, LazyModule, LlvmModule, readable};
use crate::target::{Job, LlvmTarget};

/// The names that a module defined before anything was linked in.
pub(crate) struct OwnSymbols(HashSet<String>);

/// The first half of linking: brings in the user's bitcode, and checks the result. A vendor then adapts the code.
pub(crate) fn link_users_code(target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<OwnSymbols> {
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
    resolve(module, job, |symbol| Ok(from_user(target, symbol)))?;
    checks::check_valid(target, module, job)?;
    workgroup::lay_out(module, job)?;
    Ok(OwnSymbols(own))
}

/// The second half. `library_for` gives the device library that ought to define a symbol, or an error if that one is
/// needed and cannot be had. `settings` is for libraries that ask about the target.
pub(crate) fn link_device_libraries(
    target: &LlvmTarget,
    module: &mut LlvmModule,
    OwnSymbols(own): OwnSymbols,
    settings: Option<&Settings<'_>>,
    job: &Job<'_>,
    library_for: impl Fn(&str) -> Result<Option<Arc<Library>>>,
) -> Result<()> {
    if let Some((settings, passes)) = settings.zip(pass_lists::short_list_of(target, job)) {
        let is_users = |symbol: &str| own.contains(symbol) || from_user(target, symbol).is_some();
        Preparer { target, passes, settings, job }.link(module, &library_for, &is_users)?;
    }
    resolve(module, job, |symbol| match from_user(target, symbol) {
        Some(library) => Ok(Some(library)),
        None => library_for(symbol),
    })?;
    // This waits until now because a later library may need what an earlier one brought in.
    for global in module.globals().into_iter().filter(|global| !own.contains(&global.name())) {
        global.internalize();
    }
    retarget(target, module, job);
    if let Some(settings) = settings {
        (settings.apply)(module);
    }
    Ok(())
}

fn from_user(target: &LlvmTarget, symbol: &str) -> Option<Arc<Library>> {
    target.profile.link.iter().find(|library| library.symbols().contains(symbol)).cloned()
}

/// The symbols that `library` offers, if it could be had.
pub(crate) fn names_in(library: Result<Option<Arc<Library>>>) -> Vec<String> {
    library.ok().flatten().map_or(Vec::new(), |library| library.symbols().iter().cloned().collect())
}

/// Links until `provider` has a library for no symbol that is still undefined.
pub(crate) fn resolve(
    module: &mut LlvmModule,
    job: &Job<'_>,
    provider: impl Fn(&str) -> Result<Option<Arc<Library>>>,
) -> Result<()> {
    let mut tried = HashSet::new();
    loop {
        let mut next = None;
        for global in module.undefined() {
            let name = global.name();
            if next.is_none() && tried.insert(name.clone()) {
                next = provider(&name).map_err(|error| error.map(|it| job.at_use(it, global)))?;
            }
        }
        let Some(library) = next else { return Ok(()) };
        import(module, &library, true, job)?;
    }
}

/// Links in all of `library`, or only what the module needs of it.
pub(crate) fn import(module: &mut LlvmModule, library: &Library, only_needed: bool, job: &Job<'_>) -> Result<()> {
    let accept = |module: &LlvmModule, source: &LazyModule<'_>| {
        // Each import copies the local symbols that it needs, and a variable must stay one however many imports there
        // are. Under a name of its own it is found the second time, and it is made local again after linking.
        let is_state = |it: &Global<'_>| it.is_local() && it.is_variable() && !it.is_constant();
        let variables = if only_needed && library.is_users() { source.globals() } else { Vec::new() };
        for (number, variable) in variables.into_iter().filter(is_state).enumerate() {
            variable.rename(&format!("{}_{number}_{}", variable.name(), &library.digest().to_hex()[..8]));
            variable.export();
        }
        check_compatible(module, source, library, job)
    };
    module.link(&library.bitcode, only_needed, accept).map_err(|failure| {
        let error = match failure.complaint() {
            Complaint::DuplicateSymbol(name) => {
                format!("`{}` is defined in `{}` and in an earlier file", readable(name), library.name)
            }
            _ => format!("cannot link `{}`", library.name),
        };
        Diagnostic::error(Kind::Link, error).note(failure.first_line()).at(job.module_location.clone())
    })?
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
            let message = format!(
                "`{}` is {} here, but {} in `{}`",
                readable(&ours.name()),
                describe(ours),
                describe(theirs),
                library.name
            );
            bail!(
                job.at_use(Diagnostic::error(Kind::Link, message), ours)
                    .help("make the declaration match the definition")
            );
        }
    }
    Ok(())
}

/// A function's own chip and features replace the machine's, so each must get the machine's wave size and the rest.
pub(crate) fn retarget(target: &LlvmTarget, module: &LlvmModule, job: &Job<'_>) {
    let machine = target.machine(job);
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
