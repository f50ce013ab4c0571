//! Puts LLVM's failures in the user's terms, and finds the operation that each is about.

use super::Vendor;
use crate::llvm::{Failure, LlvmModule};
use crate::target::{Job, LOCATING_FILE};
use crate::{Diagnostic, Kind, Location};

/// Where a module calls intrinsics and inline assembly. LLVM names these in a failure without saying where they
/// are, and the module does not survive a fatal one, so a locating run notes them first.
#[derive(Default)]
pub(super) struct Sites {
    intrinsics: Vec<(String, Location)>,
    assembly: Vec<(String, Location)>,
}

impl Sites {
    pub fn of(module: &LlvmModule, job: &Job<'_>) -> Self {
        let mut sites = Self::default();
        let functions = if job.is_locating { module.functions() } else { Vec::new() };
        for instruction in functions.into_iter().flat_map(|function| function.instructions()) {
            let Some(location) = instruction.location() else { continue };
            if let Some(text) = instruction.inline_assembly() {
                sites.assembly.push((text, location));
            } else if let Some(callee) =
                instruction.callee().and_then(|callee| callee.as_global()).filter(|it| it.is_intrinsic())
            {
                sites.intrinsics.push((callee.name(), location));
            }
        }
        sites
    }

    fn intrinsic(&self, name: &str) -> Option<Location> {
        let is_overload =
            |called: &str| called.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        self.intrinsics.iter().find(|(called, _)| is_overload(called)).map(|(_, location)| location.clone())
    }

    /// The assembly that has the most words in common with `message`.
    fn assembly(&self, message: &str) -> Option<Location> {
        let shared = |text: &str| text.split_whitespace().filter(|word| message.contains(word)).count();
        self.assembly.iter().rev().max_by_key(|(text, _)| shared(text)).map(|(_, location)| location.clone())
    }
}

/// A symbol's name as its Rust or C++ source has it.
pub(crate) fn readable(symbol: &str) -> String {
    let rust = rustc_demangle::try_demangle(symbol).ok().map(|name| format!("{name:#}"));
    let cpp = || cpp_demangle::Symbol::new(symbol).ok()?.demangle(&Default::default()).ok();
    symbol.starts_with('_').then(|| rust.or_else(cpp)).flatten().unwrap_or_else(|| symbol.to_owned())
}

/// The first debug location of a locating run that `text` mentions.
fn locate_in(text: &str) -> Option<Location> {
    let line = text.split_once(LOCATING_FILE)?.1.split(':').nth(1)?;
    Some(Location::new(LOCATING_FILE, line.parse().ok()?, 1))
}

/// A report's first line, without the position and the function that LLVM puts in front.
fn gist(message: &str) -> &str {
    let line = message.lines().next().unwrap_or("it tried to exit");
    let positioned = line.starts_with('<').then(|| line.split_once(": ")).flatten().map_or(line, |(_, rest)| rest);
    positioned.strip_prefix("in function ").and_then(|rest| rest.split_once("): ")).map_or(positioned, |(_, rest)| rest)
}

/// The function that a failure mentions.
fn function_in(failure: &Failure) -> Option<&str> {
    let markers = ["In function: ", "function '@", "function '", "function \"", "in function "];
    let mut texts = [&failure.message].into_iter().chain(&failure.activity);
    let rest = texts.find_map(|text| markers.iter().find_map(|marker| Some(text.split_once(marker)?.1)))?;
    rest.split(['\'', '"', ' ', '\n']).next()
}

pub(super) fn explain(failure: &Failure, vendor: &dyn Vendor, sites: &Sites, job: &Job<'_>) -> Diagnostic {
    let (chip, message, gist) = (vendor.name(), failure.message.as_str(), gist(&failure.message));
    let error = if let Some(intrinsic) = gist.strip_prefix("Cannot select: intrinsic %") {
        let error = Diagnostic::error(Kind::Unsupported, format!("{chip} has no instruction for `{intrinsic}`"))
            .at(sites.intrinsic(intrinsic));
        error.help(vendor.chips_with(intrinsic).unwrap_or_else(|| "choose a chip that has it, or do without it".into()))
    } else if let Some(node) = gist.strip_prefix("Cannot select: ") {
        let (types, operation) =
            node.split_once(": ").map_or(node, |(_, rest)| rest).split_once(" = ").unwrap_or(("", node));
        let intrinsic = operation
            .split_once("llvm.")
            .map(|(_, rest)| format!("llvm.{}", rest.split([',', ' ', '>']).next().unwrap_or_default()));
        let operation = intrinsic.as_deref().or(operation.split([' ', '<', ',']).next()).unwrap_or_default();
        Diagnostic::error(Kind::Unsupported, format!("{chip} has no instruction for this (`{operation}` on {types})"))
    } else if gist == "unsupported library call operation" {
        Diagnostic::error(
            Kind::Unsupported,
            format!("{chip} has neither an instruction nor a routine for an operation here"),
        )
        .help("look for floats wider than f64")
    } else if message.contains("inline asm") || message.contains("constraint") {
        let quoted = message.lines().nth(1).map(str::trim).filter(|line| !line.is_empty());
        let error = Diagnostic::error(Kind::Unsupported, format!("this inline asm is not valid for {chip}: {gist}"))
            .at(sites.assembly(message));
        quoted.into_iter().fold(error, |error, line| error.note(format!("in `{line}`")))
    } else if let Some(activity) = &failure.activity {
        let error = Diagnostic::error(Kind::Internal, format!("LLVM failed while compiling for {chip}: {gist}"));
        activity.lines().take(1).fold(error, Diagnostic::note)
    } else {
        Diagnostic::error(Kind::Unsupported, format!("cannot compile this for {chip}: {gist}"))
    };
    let linked = function_in(failure).filter(|_| job.is_linking());
    let error = linked.into_iter().fold(error, |error, name| error.note(format!("in `{}`", readable(name))));
    let function = function_in(failure).filter(|_| job.is_locating).and_then(|name| job.location_of(name));
    error.at(locate_in(message)).at(function)
}

pub(super) fn pass_on_warnings(module: &LlvmModule, job: &Job<'_>) {
    module.take_warnings().iter().for_each(|warning| job.warn(Diagnostic::warning(Kind::Resources, gist(warning))));
}
