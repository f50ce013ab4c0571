//! Compiles a program's host code into this process, and calls its functions.

#![allow(unsafe_code)]

use std::path::PathBuf;

use gpu_opt_objects::signature::Argument;
use gpu_opt_passes::host::name_context;
use gpu_opt_passes::mlir::{AttributeExt, Context, Engine, Ir, Op};
use gpu_opt_passes::{Diagnostic, Kind, Location, Result, bail};
use gpu_opt_runtime::mgpu::{self, Failure};
use gpu_opt_runtime::{Device, Error};
use indexmap::IndexMap;

use super::diagnostics::device_diagnostic;
use super::host_symbols;
use crate::driver::host_object::{add_missing_routines, embed_every_object};
use crate::source::Source;
use crate::support::pool::isolated;

/// The level at which host code is optimized.
const LEVEL: u8 = 2;

/// A program's host code, ready to run. It has a context of its own, so several may run side by side on any devices.
pub struct HostProgram {
    /// `None` only while this is dropped.
    engine: Option<Engine>,
    /// Boxed, since the code holds its address.
    context: Box<mgpu::Context>,
    device: Device,
    functions: IndexMap<String, Function>,
    source: Source,
}

struct Function {
    /// In the LLVM dialect.
    ty: String,
    location: Option<Location>,
    packed: mgpu::PackedFunction,
}

impl HostProgram {
    /// Links `lowered`, the bytecode that `source` has been compiled to, and loads its binaries on `device`.
    pub(super) fn new(source: &Source, lowered: &[u8], device: &Device, libraries: &[PathBuf]) -> Result<Self> {
        let context = Box::new(mgpu::Context::new(device.clone()));
        let address = std::ptr::from_ref(&*context).expose_provenance();
        let (engine, functions) = isolated(|| {
            let mlir = Context::new(false);
            let ir = Ir::parse(&mlir, "", lowered)?;
            embed_every_object(&ir);
            add_missing_routines(&ir)?;
            name_context(&ir, mgpu::USE_CONTEXT, address)?;
            let engine = Engine::new(&ir, LEVEL, &host_symbols::resolve(ir.root(), libraries)?)?;
            let functions = functions_of(ir.root(), &engine)?;
            Ok((engine, functions))
        })?;
        let program = Self { engine: Some(engine), context, device: device.clone(), functions, source: source.clone() };
        if let Some(engine) = &program.engine {
            // SAFETY: the constructors are those of the user's program, which they have asked to run.
            program.context.enter(|| unsafe { engine.initialize() }).map_err(|failure| program.explain(failure))?;
        }
        Ok(program)
    }

    /// Runs the function `name`, which must take nothing and return nothing or one number, and waits for the device.
    ///
    /// # Safety
    /// The program must touch only memory that is its own.
    pub unsafe fn run(&self, name: &str) -> Result<Option<Argument>> {
        let Some(function) = self.functions.get(name) else {
            let error = Diagnostic::error(Kind::Input, format!("the program has no function `@{name}`"));
            bail!(error.suggest(name, self.functions.keys()));
        };
        let result = function.ty.strip_prefix("!llvm.func<").and_then(|rest| rest.strip_suffix(" ()>"));
        let Some(result) = result.filter(|result| ["void", "i32", "i64", "f32", "f64"].contains(result)) else {
            let why = format!(
                "`@{name}` cannot be run: it must take nothing, and return nothing or one i32, i64, f32 or f64"
            );
            bail!(Diagnostic::error(Kind::Input, why).at(function.location.clone()));
        };

        let mut bits = 0_u64;
        // SAFETY: the function's type has been checked, and the rest is the caller's promise.
        let outcome = unsafe { self.context.run(function.packed, &[(&raw mut bits).cast()]) };
        let waited = self.device.synchronize();
        outcome.and(waited.map_err(Failure::from)).map_err(|failure| self.explain(failure))?;
        Ok(match result {
            "i32" => Some((bits as i32).into()),
            "i64" => Some((bits as i64).into()),
            "f32" => Some(f32::from_bits(bits as u32).into()),
            "f64" => Some(f64::from_bits(bits).into()),
            _ => None,
        })
    }

    fn explain(&self, failure: Failure) -> Diagnostic {
        let diagnostic = device_diagnostic(&failure.error, &self.source);
        match failure.function {
            Some(function) if !matches!(failure.error, Error::Report(_)) => diagnostic.note(format!("in {function}")),
            _ => diagnostic,
        }
    }
}

impl Drop for HostProgram {
    fn drop(&mut self) {
        // The engine runs the code's destructors, which unload its binaries. A failure there has no one to go to.
        let _ = self.context.enter(|| drop(self.engine.take()));
    }
}

/// Looking the first one up generates the code.
fn functions_of(root: Op<'_>, engine: &Engine) -> Result<IndexMap<String, Function>> {
    let mut functions = IndexMap::new();
    for op in root.children().into_iter().filter(is_callable) {
        let name = op.symbol().unwrap_or_default();
        let ty = op.attribute("function_type").map(AttributeExt::to_text).unwrap_or_default();
        let packed = engine.packed_function(&name).ok_or_else(|| op.error(Kind::Link, "cannot link the host code"))?;
        functions.insert(name, Function { ty, location: op.location(), packed });
    }
    Ok(functions)
}

/// The engine makes no packed form of a function that is private to the module.
fn is_callable(op: &Op<'_>) -> bool {
    let is_private =
        op.attribute("linkage").is_some_and(|linkage| matches!(&*linkage.keyword(), "private" | "internal"));
    op.name() == "llvm.func" && op.has_body() && !is_private
}
