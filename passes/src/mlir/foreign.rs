//! IR in a front end's own context. It crosses as bytecode, so that nothing done here can harm that context.

use std::ffi::CString;
use std::sync::Arc;

use melior::dialect::DialectRegistry;
use melior::ir::r#type::TypeId;
use melior::ir::{Module, OperationRef};
use melior::pass::{ExternalPass, Pass, create_external};
use mlir_sys::*;

use super::Op;
use super::ffi::{self, bytes};
use super::guard::catch_panic;
use crate::{Diagnostic, Kind, Result, Severity};

/// The dialects that this crate's passes may leave in a module.
const PRODUCED: &[&str] = &[
    "affine", "amdgpu", "arith", "async", "cf", "func", "gpu", "index", "llvm", "math", "memref", "nvvm", "rocdl",
    "scf", "ub", "vector",
];

/// A module's bytecode.
pub fn bytecode_of(module: &Module<'_>) -> Vec<u8> {
    // SAFETY: the module is borrowed, so its operation is live.
    unsafe { Op::from_raw(module.as_operation().to_raw()) }.to_bytecode()
}

/// A pass for `context` that replaces a `builtin.module` with what `rewrite` makes of its bytecode.
pub fn external_pass(
    context: &melior::Context,
    rewrite: impl Fn(Vec<u8>) -> Result<Vec<u8>> + Send + Sync + 'static,
) -> Pass {
    // Not zero-sized, so that its address is its own.
    static ID: u64 = 0;
    // A context must not load dialects while its passes run.
    let registry = DialectRegistry::new();
    melior::utility::register_all_dialects(&registry);
    context.append_dialect_registry(&registry);
    for name in PRODUCED {
        context.get_or_load_dialect(name);
    }

    let rewrite = Arc::new(rewrite);
    let run = move |module: OperationRef<'_, '_>, pass: ExternalPass<'_>| {
        // SAFETY: the pass manager lends the module to this pass alone.
        let module = unsafe { Op::from_raw(module.to_raw()) };
        let rewritten = catch_panic("the pass", || rewrite(module.to_bytecode()));
        // SAFETY: likewise, and nothing refers into the module.
        if let Err(error) = rewritten.and_then(|bytecode| unsafe { replace(module, &bytecode) }) {
            for it in error.diagnostics().iter().filter(|it| it.severity == Severity::Error) {
                emit(module, it);
            }
            pass.signal_failure();
        }
    };
    create_external(
        run,
        TypeId::create(&ID),
        "GpuOpt",
        "gpu-opt",
        "Runs a pipeline of gpu-opt's",
        "builtin.module",
        &[],
    )
}

/// # Safety
/// `module` must be a `builtin.module` with no handles into it.
unsafe fn replace(module: Op<'_>, bytecode: &[u8]) -> Result<()> {
    // SAFETY: the caller's promise. The new module is in the same context, and is freed once it has been emptied.
    unsafe {
        let new = ffi::gpuOptParse(mlirOperationGetContext(module.raw()), bytes(""), bytes(bytecode));
        let new = Op::new(new)
            .ok_or_else(|| Diagnostic::error(Kind::Internal, "the result cannot be read in this context"))?;
        mlirRegionTakeBody(mlirOperationGetFirstRegion(module.raw()), mlirOperationGetFirstRegion(new.raw()));
        for (name, _) in &module.attributes() {
            module.remove(name);
        }
        for (name, value) in &new.attributes() {
            module.set(name, *value);
        }
        mlirOperationDestroy(new.raw());
    }
    Ok(())
}

fn emit(module: Op<'_>, diagnostic: &Diagnostic) {
    let message = CString::new(diagnostic.message.replace('\0', "")).unwrap_or_default();
    // SAFETY: the module and its context are live, and the strings are copied.
    unsafe {
        let context = mlirOperationGetContext(module.raw());
        let own = diagnostic
            .location
            .as_ref()
            .map(|at| mlirLocationFileLineColGet(context, bytes(&at.file), at.line, at.column));
        mlirEmitError(own.unwrap_or_else(|| mlirOperationGetLocation(module.raw())), message.as_ptr());
    }
}
