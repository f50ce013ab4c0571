//! Compiles a program's host code into this process, and calls its functions.

#![allow(unsafe_code)]

use std::path::PathBuf;
use std::sync::Arc;

use gpu_opt_objects::signature::{Argument, Prototype};
use gpu_opt_passes::host::constants::{self, Detached};
use gpu_opt_passes::host::functions::{interface_of, is_callable};
use gpu_opt_passes::host::{Hooks, name_context};
use gpu_opt_passes::mlir::{Context, Engine, Ir, Op};
use gpu_opt_passes::{Diagnostic, Kind, Location, Result, bail};
use gpu_opt_runtime::call::Returned;
use gpu_opt_runtime::mgpu::{self, Calling, Failure, HostFunction};
use gpu_opt_runtime::{Device, Error, Module};
use indexmap::IndexMap;

use super::diagnostics::device_diagnostic;
use super::host_symbols;
use crate::driver::host_object::{add_missing_routines, embed_every_object, replace_objects};
use crate::source::Source;
use crate::support::pool::isolated;

/// The level at which host code is optimized.
const LEVEL: u8 = 2;

/// A program's host code, ready to run. It has a context of its own, so several may run side by side on any devices.
pub(super) struct HostCode {
    /// `None` only while this is dropped.
    engine: Option<Engine>,
    /// Boxed, since the code holds its address.
    context: Box<mgpu::Context>,
    /// Those of a tensor program, whose address the code holds too.
    _constants: Vec<u8>,
    /// Each function, or why it cannot be called.
    functions: IndexMap<String, Result<Arc<HostFunction>>>,
    /// The places at which the code uses the runtime, by their numbers.
    sites: Vec<Option<Location>>,
    source: Source,
}

/// A host function of a [`Program`](super::Program). Any number of threads may call it at once.
#[derive(Clone)]
pub struct Function {
    function: Arc<HostFunction>,
    code: Arc<HostCode>,
}

impl HostCode {
    /// Links `lowered`, the bytecode that `source` has been compiled to. Its binaries are `modules`, by their names.
    pub fn new(
        source: &Source,
        lowered: &[u8],
        device: &Device,
        modules: &[(String, Module)],
        libraries: &[PathBuf],
    ) -> Result<Self> {
        let context = Box::new(mgpu::Context::new(device.clone()));
        let address = std::ptr::from_ref(&*context).expose_provenance();
        let (engine, _constants, functions, sites) = isolated(|| {
            let mlir = Context::new(false);
            let ir = Ir::parse(&mlir, "", lowered)?;
            share_modules(&ir, modules, &context);
            embed_every_object(&ir);
            add_missing_routines(&ir)?;
            let may_keep_things = host_symbols::may_keep_addresses(ir.root());
            let hooks = Hooks { use_context: mgpu::USE_CONTEXT, fail_assertion: mgpu::FAIL_ASSERTION };
            let sites = name_context(&ir, &hooks, address)?;
            let mut symbols = host_symbols::resolve(ir.root(), libraries)?;
            let constants = Detached::from(&ir)?.map_or(Vec::new(), |constants| constants.bytes().to_vec());
            symbols.extend((!constants.is_empty()).then(|| (constants::SYMBOL.into(), constants.as_ptr().cast())));
            let engine = Engine::new(&ir, LEVEL, &symbols)?;
            let functions = functions_of(ir.root(), &engine, may_keep_things)?;
            Ok((engine, constants, functions, sites))
        })?;
        let code = Self { engine: Some(engine), context, _constants, functions, sites, source: source.clone() };
        if let Some(engine) = &code.engine {
            // SAFETY: the constructors are those of the user's program, which they have asked to run.
            code.context.enter(|| unsafe { engine.initialize() }).map_err(|failure| code.explain(failure))?;
        }
        Ok(code)
    }

    pub fn function(self: &Arc<Self>, name: &str) -> Result<Function> {
        let Some(function) = self.functions.get(name) else { bail!(no_such_function(name, self.functions.keys())) };
        Ok(Function { function: function.clone()?, code: self.clone() })
    }

    fn explain(&self, failure: Failure) -> Diagnostic {
        let mut diagnostic = device_diagnostic(&failure.error, &self.source);
        if let Some(function) = failure.function.filter(|_| !matches!(failure.error, Error::Report(_))) {
            diagnostic = diagnostic.note(format!("in {function}"));
        }
        diagnostic.at(failure.site.and_then(|site| self.sites.get(site)?.clone()))
    }
}

impl Drop for HostCode {
    fn drop(&mut self) {
        // The engine runs the code's destructors, which unload its binaries. A failure there has no one to go to.
        let _ = self.context.enter(|| drop(self.engine.take()));
    }
}

impl Function {
    /// What it takes and returns.
    pub fn prototype(&self) -> &Prototype {
        &self.function.prototype
    }

    /// Calls it with the arguments of its source, and waits for its work. The host's arrays are copied in, and what it
    /// changed is copied back. Its own arrays come back on the device if any argument is there, and else on the host.
    ///
    /// # Safety
    /// Each array must describe valid memory, and the function must touch only memory that is its own.
    pub unsafe fn call(&self, arguments: &[Argument]) -> Result<Vec<Returned>> {
        // SAFETY: the caller's promise.
        unsafe { self.call_with(arguments, Calling::default()) }
    }

    /// The same, on a stream of the caller's or with a way to interrupt it.
    ///
    /// # Safety
    /// As for [`Function::call`]. With a stream, the arrays must be valid until that has been waited for.
    pub unsafe fn call_with(&self, arguments: &[Argument], calling: Calling<'_>) -> Result<Vec<Returned>> {
        // SAFETY: the caller's promise.
        let outcome = unsafe { self.code.context.call(&self.function, arguments, calling) };
        Ok(outcome.map_err(|failure| self.code.explain(failure))?)
    }
}

pub(super) fn no_such_function<'a>(name: &str, known: impl IntoIterator<Item = &'a String>) -> Diagnostic {
    Diagnostic::error(Kind::Input, format!("the program has no function `@{name}`")).suggest(name, known)
}

/// Has the code use the modules that are loaded already, so that their variables are the ones that a direct launch sees.
fn share_modules(ir: &Ir<'_>, modules: &[(String, Module)], context: &mgpu::Context) {
    for (number, binary) in ir.root().children().into_iter().filter(|op| op.name() == "gpu.binary").enumerate() {
        let mut namesakes = modules.iter().filter(|(name, _)| binary.symbol().as_ref() == Some(name));
        let token = format!("module {number}").into_bytes();
        if let (Some((_, module)), None) = (namesakes.next(), namesakes.next())
            && replace_objects(ir, binary, &token)
        {
            context.provide(token, module.clone());
        }
    }
}

/// Looking the first one up generates the code.
fn functions_of(
    root: Op<'_>,
    engine: &Engine,
    may_keep_things: bool,
) -> Result<IndexMap<String, Result<Arc<HostFunction>>>> {
    let mut functions = IndexMap::new();
    for op in root.children().into_iter().filter(|op| is_callable(*op)) {
        let name = op.symbol().unwrap_or_default();
        let code = engine.packed_function(&name).ok_or_else(|| op.error(Kind::Link, "cannot link the host code"))?;
        let function = match Prototype::new(&name, &interface_of(op)) {
            Ok(prototype) => Ok(Arc::new(HostFunction { code, prototype, may_keep_things })),
            Err(error) => Err(op.error(Kind::Unsupported, error.to_string()).into()),
        };
        functions.insert(name, function);
    }
    Ok(functions)
}
