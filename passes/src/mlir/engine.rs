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

    /// Runs the code's constructors, and then the function `name`. Returns the bytes of its result, or `None` if the
    /// code could not be linked.
    ///
    /// # Safety
    /// The function must take nothing and return at most 8 bytes, and the code must be sound.
    pub unsafe fn run(&self, name: &str) -> Option<[u8; 8]> {
        let mut result = 0_u64;
        // SAFETY: the caller's promise. A packed function takes a list of pointers, the last to its result.
        unsafe {
            let function = Some(mlirExecutionEngineLookupPacked(self.0, bytes(name))).filter(|it| !it.is_null())?;
            mlirExecutionEngineInitialize(self.0);
            std::mem::transmute::<*mut c_void, unsafe extern "C" fn(*const *mut u64)>(function)(
                [&raw mut result].as_ptr(),
            );
        }
        Some(result.to_le_bytes())
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { mlirExecutionEngineDestroy(self.0) }
    }
}
