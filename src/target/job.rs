//! What a target can ask of the compile that it is a part of.

use std::any::Any;
use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use gpu_opt_passes::{Diagnostic, Location};

use crate::llvm::{Global, Machines, Site, readable};
use crate::options::{Options, Payload};
use crate::support::contexts::Contexts;
use crate::support::pool::Pool;
use crate::support::timing::Timings;

/// What all the compiles of one compiler share.
pub(crate) struct Shared {
    pub pool: Pool,
    pub machines: Machines,
    pub contexts: Contexts,
    /// Whether a compile has had a head start.
    pub has_started: AtomicBool,
    /// Whether a compile has got as far as its jobs.
    pub has_run_jobs: AtomicBool,
}

impl Shared {
    pub fn new(pool: Pool) -> Self {
        Self {
            pool,
            machines: Machines::default(),
            contexts: Contexts::default(),
            has_started: false.into(),
            has_run_jobs: false.into(),
        }
    }
}

/// The compiling of one module for one target.
pub struct Job<'a> {
    pub(crate) options: &'a Options,
    pub(crate) shared: &'a Shared,
    pub(crate) timings: &'a Timings,
    pub(crate) module_location: Option<Location>,
    pub(crate) symbol_locations: HashMap<String, Location>,
    /// For linked bitcode: a use of each symbol that it lacks, noted before inlining and stripping hide it.
    pub(crate) uses: Option<OnceLock<HashMap<String, Use>>>,
    /// Whether the user's own code has any, as opposed to a device library.
    pub(crate) has_inline_assembly: AtomicBool,
    /// `MODULE.CHIP`.
    label: String,
    /// Which of the target's fallback machines is being tried.
    fallback: Mutex<Option<usize>>,
    /// The calls that a tool may complain of once the code is no longer LLVM's.
    sites: Mutex<Vec<Site>>,
    warnings: Mutex<Vec<Diagnostic>>,
    /// What a role has left for a later stage of its own.
    kept: Mutex<Option<Box<dyn Any + Send>>>,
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
            uses: None,
            has_inline_assembly: false.into(),
            label: format!("{module}.{target}"),
            fallback: Mutex::default(),
            sites: Mutex::default(),
            warnings: Mutex::default(),
            kept: Mutex::default(),
        }
    }

    /// The compile's options, with those of the serializing pass.
    pub fn options(&self) -> &Options {
        self.options
    }

    /// Whether the workaround `name`, of [`MENDS`](crate::mends::MENDS), is on.
    pub(crate) fn mends(&self, name: &str) -> bool {
        self.options.code.mends.is_on(name)
    }

    /// Adds the time that `work` takes to `stage` in [`Output::timings`](crate::Output::timings).
    pub fn time<T>(&self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        self.timings.time(stage, work)
    }

    /// How far the module is to be taken.
    pub fn payload(&self) -> Payload {
        self.options.code.payload.unwrap_or_default()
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
        warnings.dedup();
        warnings
    }

    /// Saves what a stage made if that was asked for, and fails if the compile has been cancelled.
    pub(crate) fn stage_done(&self, name: &str, contents: impl FnOnce() -> Vec<u8>) -> gpu_opt_passes::Result<()> {
        if let Some(save) = &self.options.control.save_stage {
            save.0(&format!("{}.{name}", self.label), &contents());
        }
        self.options.check_cancelled()
    }

    /// Holds `value` for [`Self::take_kept`], or until the job ends.
    pub(crate) fn keep(&self, value: impl Any + Send) {
        *self.kept.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(value));
    }

    pub(crate) fn take_kept<T: Any>(&self) -> Option<T> {
        let kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner).take()?;
        kept.downcast().ok().map(|value| *value)
    }

    /// Whether the module came from bitcode, and not from MLIR.
    pub(crate) fn is_linking(&self) -> bool {
        self.uses.is_some()
    }

    pub(super) fn fallback(&self) -> Option<usize> {
        *self.fallback.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts again on one of the target's fallback machines.
    pub(crate) fn fall_back_to(&self, number: usize) {
        *self.fallback.lock().unwrap_or_else(PoisonError::into_inner) = Some(number);
        self.sites().clear();
        self.take_warnings();
    }

    pub(crate) fn sites(&self) -> MutexGuard<'_, Vec<Site>> {
        self.sites.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says where `global` is first used.
    pub(crate) fn at_use(&self, diagnostic: Diagnostic, global: Global<'_>) -> Diagnostic {
        let Some(uses) = &self.uses else {
            return diagnostic.at(global.first_use()).at(self.location_of(&global.name()));
        };
        let noted = uses.get().and_then(|uses| uses.get(&global.name()).cloned());
        let Some(Use { caller, location }) = noted.or_else(|| Use::of(global)) else { return diagnostic };
        diagnostic.at(location).note(format!("it is used by `{}`", readable(&caller)))
    }
}
