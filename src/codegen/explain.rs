//! Puts LLVM's failures in the user's terms, and finds the operation that each is about.

use gpu_opt_passes::{Cause, Diagnostic, Kind};

use crate::llvm::{Complaint, Failure, LlvmModule, Site, gist, readable};
use crate::target::{Job, LlvmTarget};

pub(super) fn explain(failure: &Failure, target: &LlvmTarget, sites: &[Site], job: &Job<'_>) -> Diagnostic {
    let mut error = describe(failure, target, sites).at(failure.position());
    if failure.says(target.profile.fallback.signs) {
        error = error.because(Cause::MissingInstruction);
    }
    match failure.function() {
        Some(name) if job.is_linking() => error.note(format!("in `{}`", readable(name))),
        Some(name) => error.at(job.location_of(name)),
        None => error,
    }
}

fn describe(failure: &Failure, target: &LlvmTarget, sites: &[Site]) -> Diagnostic {
    let chip = &target.profile.name;
    let gist = gist(&failure.message);
    let unsupported = |message: String| Diagnostic::error(Kind::Unsupported, message);
    match (failure.complaint(), &failure.activity) {
        (Complaint::MissingIntrinsic(intrinsic), _) => {
            let advice = target.code_generator().advice_for(intrinsic);
            unsupported(format!("{chip} has no instruction for `{intrinsic}`"))
                .at(sites.iter().find(|site| site.calls(intrinsic)).map(|site| site.location.clone()))
                .help(advice.unwrap_or_else(|| "choose a chip that has it, or do without it".into()))
                .because(Cause::MissingInstruction)
        }
        (Complaint::MissingInstruction { operation, types }, _) => {
            unsupported(format!("{chip} has no instruction for this (`{operation}` on {types})"))
                .help("use another type or address space here, or another chip")
                .because(Cause::MissingInstruction)
        }
        (Complaint::MissingRoutine, _) => {
            unsupported(format!("{chip} has neither an instruction nor a routine for an operation here"))
                .help("look for floats wider than f64")
        }
        (Complaint::InlineAssembly { quoted }, _) => {
            // Of equal ones the last is taken, so they are reversed.
            let candidates = sites.iter().rev().filter(|site| site.is_assembly);
            let likeliest = candidates.max_by_key(|site| site.likeness(quoted.unwrap_or(gist)));
            let error = unsupported(format!("this inline asm is not valid for {chip}: {gist}"))
                .at(likeliest.map(|site| site.location.clone()));
            match quoted {
                Some(line) => error.note(format!("in `{line}`")),
                None => error,
            }
        }
        (_, Some(activity)) => {
            let error = Diagnostic::error(Kind::Internal, format!("LLVM failed while compiling for {chip}: {gist}"));
            error.notes(activity.lines().next())
        }
        (_, None) => unsupported(format!("cannot compile this for {chip}: {gist}")),
    }
}

pub(super) fn pass_on_warnings(module: &LlvmModule, job: &Job<'_>) {
    for warning in module.take_warnings() {
        job.warn(Diagnostic::warning(Kind::Resources, gist(&warning)));
    }
}
