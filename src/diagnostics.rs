//! The last changes to a compile's diagnostics, before the caller sees them.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::{Diagnostic, Error, Kind, Result, Severity, Source};

/// Makes the warnings errors, other than those about the cache.
pub(crate) fn deny(diagnostics: &mut [Diagnostic]) {
    for warning in diagnostics.iter_mut().filter(|it| it.severity == Severity::Warning && it.kind != Kind::Cache) {
        warning.severity = Severity::Error;
        *warning = warning.clone().note("this is a warning, made an error by `--deny-warnings`");
    }
}

/// An input's own `loc(…)` may be unknown, or point into the front end's source. Failing again without them
/// gives the places in this file.
pub(crate) fn relocate<T>(error: Error, source: &Source, attempt: impl Fn(&Source) -> Result<T>) -> Error {
    let is_elsewhere = |it: &Diagnostic| {
        !matches!(it.kind, Kind::Usage | Kind::Cache) && it.location.as_ref().is_none_or(|at| at.file != source.name())
    };
    let plain = error.diagnostics().iter().any(is_elsewhere).then(|| source.without_locations()).flatten();
    let Some(Err(again)) = plain.map(|plain| attempt(&plain)) else { return error };
    error.map(|mut it| {
        if let Some(here) = again.diagnostics().iter().find(|other| other.message == it.message && is_elsewhere(&it)) {
            let origin = std::mem::replace(&mut it.location, here.location.clone());
            it = origin.into_iter().fold(it, |it, origin| it.note_at("the operation came from here", origin));
        }
        it
    })
}

/// Keeps one diagnostic for each cause, however many modules and targets share it.
pub(crate) fn merge_repeats(diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut merged = IndexMap::<_, (Diagnostic, HashSet<_>)>::new();
    for diagnostic in diagnostics {
        // What the parser and the verifier say of different places has different causes.
        let place = diagnostic.location.clone().filter(|_| diagnostic.kind == Kind::Input && diagnostic.help.is_none());
        let location = diagnostic.location.clone();
        merged
            .entry((diagnostic.severity, diagnostic.message.clone(), place))
            .or_insert((diagnostic, Default::default()))
            .1
            .insert(location);
    }
    let finish = |(first, places): (Diagnostic, HashSet<_>)| match places.len() - 1 {
        0 => first,
        1 => first.note("and in 1 more place"),
        more => first.note(format!("and in {more} more places")),
    };
    merged.into_values().map(finish).collect()
}
