//! Runs upstream's passes, named by pipeline text.

use std::sync::Once;

use mlir_sys::*;

use super::Context;
use super::ffi::{self, Sink, bytes, text, written};
use crate::pipeline::{self, Element};
use crate::{Diagnostic, Kind, Result};

/// What happens when a pass is added to a pipeline for another operation than the one it runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nesting {
    /// It is an error, as in `--pass-pipeline`.
    Explicit,
    /// It runs on each such operation directly inside, as for a flag.
    Implicit,
}

pub(super) struct PassManager(MlirPassManager);

impl Drop for PassManager {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and the context is still live.
        unsafe { mlirPassManagerDestroy(self.0) }
    }
}

/// Makes MLIR's passes known by name. Whatever needs that does it, so this serves only to have it done sooner.
pub fn register_passes() {
    static ONCE: Once = Once::new();
    ONCE.call_once(melior::utility::register_all_passes);
}

/// Whether MLIR has a pass or a pipeline called `name`.
pub fn is_upstream_pass(name: &str) -> bool {
    register_passes();
    // SAFETY: `name` outlives the call, and the registry no longer changes.
    unsafe { ffi::gpuOptIsRegisteredPass(bytes(name)) }
}

/// Has MLIR list its passes and their options on standard output. This is for the command alone.
pub fn print_upstream_passes() {
    register_passes();
    // SAFETY: it takes no arguments.
    unsafe { ffi::gpuOptPrintRegisteredPasses() }
}

/// The passes that `pipeline` stands for under `anchor`, with every option spelled out, as `anchor(…)`.
pub fn expand_upstream(context: &Context, anchor: &str, pipeline: &str, nesting: Nesting) -> Result<String> {
    let manager = PassManager::new(context, anchor, pipeline, nesting)?;
    // SAFETY: the manager is live.
    Ok(text(&written(|write, state| unsafe {
        mlirPrintPassPipeline(mlirPassManagerGetAsOpPassManager(manager.0), write, state)
    })))
}

impl PassManager {
    fn new(context: &Context, anchor: &str, pipeline: &str, nesting: Nesting) -> Result<Self> {
        register_passes();
        // SAFETY: the context is live and `anchor` is copied.
        let manager = Self(unsafe {
            match nesting {
                Nesting::Explicit => mlirPassManagerCreateOnOperation(context.raw(), bytes(anchor)),
                Nesting::Implicit => ffi::gpuOptPassManagerCreateImplicit(context.raw(), bytes(anchor)),
            }
        });
        pipeline::parse(pipeline)?.iter().try_for_each(|element| manager.add(context, element))?;
        if let Some(dumps) = &context.dumps {
            // SAFETY: the manager is live, and the context keeps `dumps` for longer.
            unsafe { dumps.attach(manager.0) }
        }
        Ok(manager)
    }

    fn add(&self, context: &Context, element: &Element) -> Result<()> {
        let mut complaint = Vec::new();
        let sink = Sink::append_to(&mut complaint);
        // SAFETY: the manager is live, and the strings are copied.
        let added = context.call("setting up the passes", Kind::Usage, || unsafe {
            Some(match element {
                Element::Pass { name, options } => {
                    ffi::gpuOptPassManagerAddNamed(self.0, bytes(name), bytes(options), sink)
                }
                Element::Nested { .. } => {
                    let passes = mlirPassManagerGetAsOpPassManager(self.0);
                    mlirOpPassManagerAddPipeline(passes, bytes(&element.to_string()), Some(sink.call), sink.state).value
                        != 0
                }
            })
        })?;
        if added {
            return Ok(());
        }
        let complaint = text(&complaint);
        let reasons = complaint.lines().filter_map(|line| Some(line.split_once("error: ")?.1));
        let reason = reasons.chain(complaint.lines()).next().unwrap_or("it is not a pass, or an option is not valid");
        Err(Diagnostic::error(Kind::Usage, format!("cannot use `{element}`: {reason}")).into())
    }

    /// Runs `pipeline` on `op`, building its manager only the first time that this context sees it.
    ///
    /// # Safety
    /// `op` must be live, and no handle to anything inside it may be used afterwards.
    pub(super) unsafe fn run(
        context: &Context,
        op: MlirOperation,
        anchor: &str,
        pipeline: &str,
        nesting: Nesting,
        verify: bool,
    ) -> Result<()> {
        let key = (anchor.to_owned(), pipeline.to_owned(), nesting);
        let cached = context.pass_managers.borrow_mut().remove(&key);
        let manager = cached.map_or_else(|| Self::new(context, anchor, pipeline, nesting), Ok)?;
        let name = pipeline.split('{').next().unwrap_or(pipeline);
        // SAFETY: the caller's promise, and the manager belongs to the operation's context.
        let outcome = context.call(&format!("the pass `{name}`"), Kind::Unsupported, || unsafe {
            mlirPassManagerEnableVerifier(manager.0, verify);
            (mlirPassManagerRunOnOp(manager.0, op).value != 0).then_some(())
        });
        if context.has_crashed() {
            std::mem::forget(manager);
        } else {
            context.pass_managers.borrow_mut().insert(key, manager);
        }
        outcome
    }
}
