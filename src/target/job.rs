//! What a target can ask of the compile that it is a part of.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::flow::readable;
use crate::llvm::{Global, Machines};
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
    /// For linked bitcode: a use of each symbol that it lacks, noted before inlining and stripping hide it.
    pub(crate) uses: Option<OnceLock<HashMap<String, Use>>>,
    /// Whether the user's own code has any, as opposed to a device library.
    pub(crate) has_inline_assembly: AtomicBool,
    /// `MODULE.CHIP`.
    pub(crate) label: String,
    pub(crate) warnings: Mutex<Vec<Diagnostic>>,
}

#[derive(Clone)]
pub(crate) struct Use {
    caller: String,
    location: Option<Location>,
}

impl Use {
    pub fn of(global: Global<'_>) -> Option<Self> {
        let user = global.value().users().pop()?;
        let instruction = user.as_instruction();
        let caller = instruction.and_then(|it| it.function()).or(user.as_global())?.name();
        Some(Self { caller, location: instruction.and_then(|it| it.location()) })
    }
}

impl<'a> Job<'a> {
    /// A job that knows of no places in a source.
    pub(crate) fn new(
        options: &'a Options,
        shared: &'a Shared,
        timings: &'a Timings,
        module: &str,
        target: &str,
    ) -> Self {
        Self {
            options,
            shared,
            timings,
            module_location: None,
            symbol_locations: HashMap::new(),
            is_locating: false,
            uses: None,
            has_inline_assembly: false.into(),
            label: format!("{module}.{target}"),
            warnings: Mutex::default(),
        }
    }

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

    /// Saves what a stage made if that was asked for, and fails if the compile has been cancelled.
    pub(crate) fn stage_done(&self, name: &str, contents: impl FnOnce() -> Vec<u8>) -> crate::Result<()> {
        if let Some(save) = self.options.save_stage.as_ref().filter(|_| !self.is_locating) {
            save.0(&format!("{}.{name}", self.label), &contents());
        }
        self.options.check_cancelled()
    }

    /// Whether the module came from bitcode, and not from MLIR.
    pub(crate) fn is_linking(&self) -> bool {
        self.uses.is_some()
    }

    /// Says where `global` is first used. For MLIR outside a locating run that is left open, which asks for one.
    pub(crate) fn at_use(&self, diagnostic: Diagnostic, global: Global<'_>) -> Diagnostic {
        if let Some(uses) = &self.uses {
            let known = uses.get().and_then(|uses| uses.get(&global.name()).cloned());
            let Some(Use { caller, location }) = known.or_else(|| Use::of(global)) else { return diagnostic };
            return diagnostic.at(location).note(format!("it is used by `{}`", readable(&caller)));
        }
        let first =
            || global.first_use().filter(|at| at.file == LOCATING_FILE).or_else(|| self.location_of(&global.name()));
        diagnostic.at(self.is_locating.then(first).flatten())
    }
}
