//! An MLIR context that knows every upstream dialect, and turns MLIR's diagnostics into owned values.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use melior::dialect::DialectRegistry;
use melior::utility::{register_all_dialects, register_all_llvm_translations};
use mlir_sys::*;

use super::ffi::{self, Sink, bytes, slice, text, written};
use super::pass_manager::PassManager;
use super::{Dumps, Nesting, Op, guard};
use crate::switches::Switches;
use crate::{Cause, Diagnostic, Kind, Location, Result, Severity};

/// A single-threaded MLIR context. MLIR's own threads stay off because a crash on one of them cannot be contained.
pub struct Context {
    /// Pass managers by anchor and pipeline text. They refer to the context.
    pub(super) pass_managers: RefCell<HashMap<(String, String, Nesting), PassManager>>,
    inner: ManuallyDrop<melior::Context>,
    reported: Box<RefCell<Vec<Diagnostic>>>,
    crashed: Cell<bool>,
    bytes_taken_in: Cell<usize>,
    pub(super) dumps: Option<Arc<Dumps>>,
    mends: Switches,
}

// SAFETY: an MLIR context has no tie to the thread that made it, and all that points into this one borrows it.
unsafe impl Send for Context {}

impl Drop for Context {
    fn drop(&mut self) {
        let pass_managers = self.pass_managers.take();
        if self.has_crashed() {
            std::mem::forget(pass_managers);
            return;
        }
        drop(pass_managers);
        // SAFETY: this is its last use, and nothing refers to it any more.
        unsafe { ManuallyDrop::drop(&mut self.inner) }
    }
}

impl Context {
    /// A context that loads dialects as they are met.
    pub fn new(allow_unregistered_dialects: bool) -> Self {
        Self::with_mends(allow_unregistered_dialects, Switches::default())
    }

    /// The same, with only the workarounds that `mends` leaves on.
    pub fn with_mends(allow_unregistered_dialects: bool, mends: Switches) -> Self {
        let registry = DialectRegistry::new();
        register_all_dialects(&registry);
        let inner = melior::Context::new_with_registry(&registry, false);
        register_all_llvm_translations(&inner);
        inner.set_allow_unregistered_dialects(allow_unregistered_dialects);
        let reported = Box::<RefCell<Vec<Diagnostic>>>::default();
        // SAFETY: the context is live, and `reported` is boxed and dropped after it.
        unsafe {
            ffi::gpuOptContextHideOperationsInDiagnostics(inner.to_raw());
            ffi::with_switches(&mends, |switches| ffi::gpuOptContextGuardFolds(inner.to_raw(), switches));
            mlirContextAttachDiagnosticHandler(
                inner.to_raw(),
                Some(record),
                (&raw const *reported).cast_mut().cast(),
                None,
            );
        }
        Self {
            pass_managers: RefCell::default(),
            inner: ManuallyDrop::new(inner),
            reported,
            crashed: Cell::new(false),
            bytes_taken_in: Cell::new(0),
            dumps: None,
            mends,
        }
    }

    /// Which workarounds of MLIR's faults are on.
    pub fn mends(&self) -> &Switches {
        &self.mends
    }

    /// Has the IR shown around the passes that `dumps` picks.
    #[must_use]
    pub fn with_dumps(mut self, dumps: Option<Arc<Dumps>>) -> Self {
        self.dumps = dumps;
        self
    }

    /// Shows `op` before or after one of this crate's passes, if that was asked for.
    pub fn dump(&self, pass: &str, is_after: bool, op: Op<'_>) {
        if let Some(dumps) = &self.dumps {
            dumps.show(pass, is_after, op);
        }
    }

    /// The same context, for melior's API.
    pub fn melior(&self) -> &melior::Context {
        &self.inner
    }

    pub(super) fn raw(&self) -> MlirContext {
        self.inner.to_raw()
    }

    /// Whether a call into MLIR crashed. The context and its IR are then never used again, nor freed.
    pub fn has_crashed(&self) -> bool {
        self.crashed.get()
    }

    /// Fails if [`Self::has_crashed`]. `who` is the work that would use it next.
    pub fn check_usable(&self, who: &str) -> Result<(), Diagnostic> {
        if self.has_crashed() {
            return Err(Diagnostic::error(Kind::Internal, format!("{who} cannot run, since MLIR has crashed")));
        }
        Ok(())
    }

    /// The size of all the sources and objects that it has been given. A context frees nothing, so it grows with this.
    pub fn bytes_taken_in(&self) -> usize {
        self.bytes_taken_in.get()
    }

    pub(super) fn take_in(&self, bytes: &[u8]) {
        self.bytes_taken_in.set(self.bytes_taken_in() + bytes.len());
    }

    /// Runs `body` under a guard, and retires this context if it crashes.
    fn guarded<T>(&self, who: &str, body: impl FnOnce() -> T) -> Result<T, Diagnostic> {
        self.check_usable(who)?;
        guard(body).map_err(|crash| {
            self.crashed.set(true);
            crash.to_diagnostic(who)
        })
    }

    /// Runs a pass that is written in Rust. It makes many small calls into MLIR, so it is guarded as a whole.
    pub(crate) fn run_pass(&self, who: &str, pass: impl FnOnce() -> Result<()>) -> Result<()> {
        self.guarded(who, pass)?
    }

    /// Runs a call into MLIR under a guard. If it gives `None`, the errors that MLIR reported become the error.
    pub fn call<T>(&self, who: &str, kind: Kind, body: impl FnOnce() -> Option<T>) -> Result<T> {
        let earlier = self.reported.borrow().len();
        let outcome = self.guarded(who, body);
        let mut reported = self.reported.borrow_mut();
        for diagnostic in &mut reported[earlier..] {
            diagnostic.kind = kind;
        }
        let failed = reported[earlier..].iter().any(|diagnostic| diagnostic.severity == Severity::Error);
        match outcome {
            // Some upstream passes report an error and then claim success.
            Ok(Some(value)) if !failed => Ok(value),
            Ok(None) if !failed => Err(Diagnostic::error(kind, format!("{who} failed")).into()),
            Ok(_) => Err(reported.drain(earlier..).collect()),
            Err(crash) => Err(reported.drain(earlier..).chain([crash]).collect()),
        }
    }

    /// Records a warning or a remark.
    pub fn report(&self, diagnostic: Diagnostic) {
        self.reported.borrow_mut().push(diagnostic);
    }

    /// The warnings and remarks since the last call.
    pub fn take_reported(&self) -> Vec<Diagnostic> {
        self.reported.take()
    }

    /// The contents of the builtin dialect's resource `name`.
    pub fn resource(&self, name: &str) -> Option<Vec<u8>> {
        let mut contents = Vec::new();
        // SAFETY: the context is live and the arguments outlive the call.
        unsafe { ffi::gpuOptContextGetResource(self.raw(), bytes(name), Sink::append_to(&mut contents)) }
            .then_some(contents)
    }
}

/// MLIR gives only text, so the messages that the compiler acts on are recognized here, and nowhere else.
fn cause_of(message: &str) -> Option<Cause> {
    let signs = [
        ("`link` array must be strings", Cause::LinkEntryIsNoString),
        ("unregistered dialect", Cause::UnknownDialect),
        ("not found for custom op", Cause::UnknownDialect),
        ("' is unknown", Cause::UnknownDialect),
        ("bare pointer", Cause::NoBarePointer),
        ("failed to legalize operation 'gpu.func'", Cause::IllegalKernel),
    ];
    signs.into_iter().find(|(sign, _)| message.contains(sign)).map(|(_, cause)| cause)
}

unsafe extern "C" fn record(raw: MlirDiagnostic, state: *mut c_void) -> MlirLogicalResult {
    // SAFETY: MLIR keeps the diagnostic and its notes alive during the callback, and `state` is `Context::reported`.
    unsafe {
        let message = |raw| text(&written(|write, state| mlirDiagnosticPrint(raw, write, state)));
        let place = |raw| file_location(mlirDiagnosticGetLocation(raw));
        let severity = match mlirDiagnosticGetSeverity(raw) {
            mlir_sys::MlirDiagnosticSeverity_MlirDiagnosticError => Severity::Error,
            mlir_sys::MlirDiagnosticSeverity_MlirDiagnosticWarning => Severity::Warning,
            _ => Severity::Remark,
        };
        let notes = (0..mlirDiagnosticGetNumNotes(raw)).map(|index| mlirDiagnosticGetNote(raw, index));
        let words = message(raw);
        let diagnostic = Diagnostic::new(severity, Kind::Input, &words).at(place(raw)).because(cause_of(&words));
        let diagnostic = notes.fold(diagnostic, |diagnostic, note| diagnostic.note_at(message(note), place(note)));
        if let Ok(mut reported) = (*state.cast::<RefCell<Vec<Diagnostic>>>()).try_borrow_mut() {
            reported.push(diagnostic);
        }
    }
    MlirLogicalResult { value: 1 }
}

/// The first file position inside a possibly named, fused or call-site location.
///
/// # Safety
/// The location's context must be live.
pub(super) unsafe fn file_location(location: MlirLocation) -> Option<Location> {
    // SAFETY: each accessor follows the test for its kind of location.
    unsafe {
        if mlirLocationIsAFileLineColRange(location) {
            let file = text(slice(mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(location))));
            let line = mlirLocationFileLineColRangeGetStartLine(location) as u32;
            (line != 0).then(|| Location::new(file, line, mlirLocationFileLineColRangeGetStartColumn(location) as u32))
        } else if mlirLocationIsAName(location) {
            file_location(mlirLocationNameGetChildLoc(location))
        } else if mlirLocationIsACallSite(location) {
            file_location(mlirLocationCallSiteGetCallee(location))
                .or_else(|| file_location(mlirLocationCallSiteGetCaller(location)))
        } else if mlirLocationIsAFused(location) {
            let mut parts = vec![location; mlirLocationFusedGetNumLocations(location) as usize];
            mlirLocationFusedGetLocations(location, parts.as_mut_ptr());
            parts.into_iter().find_map(|part| file_location(part))
        } else {
            None
        }
    }
}
