//! MLIR's execution engine.

use std::ffi::c_void;

use mlir_sys::*;

use super::Ir;
use super::ffi::{bytes, gpuOptCreateEngine};
use crate::{Kind, Result};

/// Where the build found MLIR's libraries, among which are its runner utilities.
pub const LIBRARY_FOLDER: &str = env!("LLVM_LIBRARY_FOLDER");

/// Host code, compiled into this process. Dropping it runs the code's destructors.
pub struct Engine(MlirExecutionEngine);

impl Engine {
    /// Compiles a `builtin.module` in the LLVM dialect. `symbols` must define all that it does not.
    pub fn new(ir: &Ir<'_>, level: u8, symbols: &[(String, *const c_void)]) -> Result<Self> {
        // SAFETY: the root is live and is tested to be a module, and the names are copied.
        let create = || unsafe {
            let module = Some(mlirModuleFromOperation(ir.root().raw())).filter(|module| !module.ptr.is_null())?;
            let engine = gpuOptCreateEngine(module, level.into());
            let engine = (!engine.ptr.is_null()).then(|| Self(engine))?;
            for (name, at) in symbols.iter() {
                mlirExecutionEngineRegisterSymbol(engine.0, bytes(name), at.cast_mut());
            }
            Some(engine)
        };
        ir.context().call("the execution engine", Kind::Unsupported, create)
    }

    /// Runs the code's constructors.
    ///
    /// # Safety
    /// They must be sound.
    pub unsafe fn initialize(&self) {
        // SAFETY: the caller's promise.
        unsafe { mlirExecutionEngineInitialize(self.0) }
    }

    /// The form of the function `name` that takes a pointer to each argument, and then one to its result. It lasts as
    /// long as the engine. `None` if the code cannot be linked.
    pub fn packed_function(&self, name: &str) -> Option<unsafe extern "C" fn(*const *mut u8)> {
        // SAFETY: the engine is live, and gives null or a function of this type.
        unsafe { std::mem::transmute(mlirExecutionEngineLookupPacked(self.0, bytes(name))) }
    }
}

// SAFETY: LLVM's JIT locks its own state, and nothing in it belongs to a thread.
unsafe impl Send for Engine {}
// SAFETY: as above.
unsafe impl Sync for Engine {}

impl Drop for Engine {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { mlirExecutionEngineDestroy(self.0) }
    }
}
