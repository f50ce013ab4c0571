//! The last changes to a compile's diagnostics, before the caller sees them.

use std::collections::{HashMap, HashSet};

use gpu_opt_objects::{CodeObject, Format};
use gpu_opt_passes::mlir::{Context, Ir, Op};
use gpu_opt_passes::{Diagnostic, Error, Kind, Location, Result, Severity};
use gpu_opt_runtime::sim::Position;
use indexmap::IndexMap;

use crate::source::Source;
use crate::support::pool::isolated;

/// Makes the warnings errors, other than those about the cache.
pub(crate) fn deny(diagnostics: &mut [Diagnostic]) {
    for warning in diagnostics.iter_mut().filter(|it| it.severity == Severity::Warning && it.kind != Kind::Cache) {
        warning.severity = Severity::Error;
        *warning = warning.clone().note("this is a warning, made an error by `--deny-warnings`");
    }
}

/// An input's own `loc(…)` may be unknown, or point into the front end's source. An operation has room for only one
/// location, and the input's must reach the output, so the places in this file come from failing again without them.
pub(crate) fn relocate<T>(error: Error, source: &Source, attempt: impl Fn(&Source) -> Result<T>) -> Error {
    let is_elsewhere = |diagnostic: &Diagnostic| {
        let has_a_place = !matches!(diagnostic.kind, Kind::Usage | Kind::Cache | Kind::Cancelled);
        has_a_place && diagnostic.location.as_ref().is_none_or(|at| at.file != source.name())
    };
    if !error.diagnostics().iter().any(is_elsewhere) {
        return error;
    }
    let Some(plain) = source.without_locations() else { return error };
    let Err(located) = attempt(&plain) else { return error };
    let origins = origins(&plain, source).unwrap_or_default();
    located.map(|diagnostic| match diagnostic.location.as_ref().and_then(|here| origins.get(here)) {
        Some(origin) => diagnostic.note_at("the operation came from here", origin.clone()),
        None => diagnostic,
    })
}

/// For each operation's place in the file, the place in another file that its `loc(…)` gives.
fn origins(plain: &Source, annotated: &Source) -> Result<HashMap<Location, Location>> {
    isolated(|| {
        let context = Context::new(true);
        let places = |source: &Source| -> Result<Vec<_>> {
            let ir = Ir::parse(&context, source.name(), source.bytes())?;
            Ok(ir.root().walk().into_iter().map(Op::location).collect())
        };
        let pairs = places(plain)?.into_iter().zip(places(annotated)?).filter_map(|(here, there)| here.zip(there));
        Ok(pairs.filter(|(here, there)| here.file != there.file).collect())
    })
}

/// Keeps one diagnostic for each cause, however many modules and targets share it.
pub(crate) fn merge_repeats(diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut groups = IndexMap::<_, (Diagnostic, HashSet<_>)>::new();
    for diagnostic in diagnostics {
        // What the parser and the verifier say of different places has different causes.
        let is_mlirs = diagnostic.kind == Kind::Input && diagnostic.help.is_none();
        let location = diagnostic.location.clone();
        let key = (diagnostic.severity, diagnostic.message.clone(), location.clone().filter(|_| is_mlirs));
        let (_, places) = groups.entry(key).or_insert((diagnostic, HashSet::new()));
        places.insert(location);
    }
    let count_the_rest = |(mut first, places): (Diagnostic, HashSet<_>)| {
        let count = match places.len() - 1 {
            0 => return first,
            1 => "and in 1 more place".to_owned(),
            more => format!("and in {more} more places"),
        };
        // The count goes after the notes on the cause, and before those that point elsewhere.
        let position = first.notes.iter().rposition(|note| note.location.is_none()).map_or(0, |last| last + 1);
        first = first.note(count);
        first.notes[position..].rotate_right(1);
        first
    };
    groups.into_values().map(count_the_rest).collect()
}

/// A device's error as the compiler's own are, so that [`render`](crate::render) can quote the lines that a simulator
/// reports. `source` is what was loaded on the device, or compiled for it.
pub fn device_diagnostic(error: &gpu_opt_runtime::Error, source: &Source) -> Diagnostic {
    let report = match error {
        gpu_opt_runtime::Error::Report(report) => report,
        gpu_opt_runtime::Error::Object(gpu_opt_objects::Error::Arguments(why)) => {
            return Diagnostic::error(Kind::Input, why);
        }
        _ => return Diagnostic::error(Kind::Device, error.to_string()),
    };
    let is_ptx = CodeObject::parse(source.bytes()).is_ok_and(|object| object.format == Format::Ptx);
    let object = if is_ptx { source.name() } else { "<PTX>" };
    let locate = |position: &Option<Position>| {
        let position = position.as_ref().filter(|position| position.code_offset.is_none())?;
        Some(Location::new(position.file.as_deref().unwrap_or(object), position.line, position.column.max(1)))
    };
    let mut diagnostic = Diagnostic::error(Kind::Device, &report.message).at(locate(&report.position));
    for note in &report.notes {
        diagnostic = match &note.position {
            Some(position) if position.code_offset.is_some() => diagnostic.note(format!("{position}: {}", note.text)),
            position => diagnostic.note_at(&note.text, locate(position)),
        };
    }
    diagnostic
}
