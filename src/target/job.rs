//! What a target can ask of the compile that it is a part of.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::llvm::Machines;
use crate::pool::Pool;
use crate::timing::Timings;
use crate::{Diagnostic, Location, Options, Payload};

/// The file name in the debug locations of a job that is locating an error. The line is an operation's number.
pub(crate) const LOCATING_FILE: &str = "<operation>";

/// What all the compiles of one compiler share.
pub(crate) struct Shared {
    pub pool: Pool,
    pub machines: Machines,
}

/// The compiling of one module for one target.
pub struct Job<'a> {
    pub(crate) options: &'a Options,
    pub(crate) shared: &'a Shared,
    pub(crate) timings: &'a Timings,
    pub(crate) module_location: Option<Location>,
    pub(crate) symbol_locations: HashMap<String, Location>,
    /// Whether this is a second run, with line tables, to find the operation that the first failed at.
    pub(crate) is_locating: bool,
    pub(crate) warnings: Mutex<Vec<Diagnostic>>,
}

impl Job<'_> {
    /// How far the module is to be taken.
    pub fn payload(&self) -> Payload {
        self.options.payload.unwrap_or_default()
    }

    /// Where the module defines or declares `symbol`.
    pub fn location_of(&self, symbol: &str) -> Option<Location> {
        self.symbol_locations.get(symbol).cloned()
    }

    /// Reports a warning. One without a place is shown at the module.
    pub fn warn(&self, warning: Diagnostic) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
    }

    /// The warnings so far, in an order that does not depend on which thread reported first.
    pub(crate) fn take_warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = std::mem::take(&mut *self.warnings.lock().unwrap_or_else(PoisonError::into_inner));
        warnings.sort_by_cached_key(|it| (it.location.as_ref().map(|at| (at.line, at.column)), it.message.clone()));
        warnings
    }

    /// Where `global` is first used. Outside a locating run that is `None`, which asks for one.
    pub(crate) fn use_of(&self, global: crate::llvm::Global<'_>) -> Option<Location> {
        self.is_locating
            .then(|| {
                global.first_use().filter(|at| at.file == LOCATING_FILE).or_else(|| self.location_of(&global.name()))
            })
            .flatten()
    }
}
