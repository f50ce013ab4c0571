//! How IR is printed, and when it is shown around passes.

use std::ffi::c_void;
use std::sync::Arc;

use mlir_sys::*;

use super::Op;
use super::ffi::{self, Bytes, Sink, slice};

/// How IR is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrintOptions {
    /// Print every operation in the generic form.
    pub generic: bool,
    /// Print locations.
    pub debug_info: bool,
    /// Print without aliases.
    pub local_scope: bool,
    /// Leave out elements attributes of more elements than this.
    pub elide_elements: Option<u32>,
    /// Leave out resources of more characters than this.
    pub elide_resources: Option<u32>,
}

pub(super) struct Flags(pub MlirOpPrintingFlags);

impl Drop for Flags {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { mlirOpPrintingFlagsDestroy(self.0) }
    }
}

impl PrintOptions {
    pub(super) fn to_flags(self) -> Flags {
        // SAFETY: the flags are new.
        unsafe {
            let flags = mlirOpPrintingFlagsCreate();
            mlirOpPrintingFlagsEnableDebugInfo(flags, self.debug_info, false);
            self.generic.then(|| mlirOpPrintingFlagsPrintGenericOpForm(flags));
            self.local_scope.then(|| mlirOpPrintingFlagsUseLocalScope(flags));
            self.elide_elements.inspect(|&count| mlirOpPrintingFlagsElideLargeElementsAttrs(flags, count as isize));
            self.elide_resources.inspect(|&count| mlirOpPrintingFlagsElideLargeResourceString(flags, count as isize));
            Flags(flags)
        }
    }
}

/// Takes text in pieces.
type Write = dyn Fn(&[u8]) + Send + Sync;

/// Which passes the IR is shown around, and where it goes.
pub struct Dumps {
    /// The flags' names of the passes before which it is shown, and of those after which it is. `*` is every pass.
    pub passes: [Vec<String>; 2],
    /// How it is printed.
    pub print: PrintOptions,
    /// Where it goes.
    pub write: Arc<Write>,
}

impl Dumps {
    fn wants(&self, pass: &[u8], is_after: bool) -> bool {
        self.passes[usize::from(is_after)].iter().any(|name| name == "*" || name.as_bytes() == pass)
    }

    /// In the form that MLIR uses for its own passes. The IR need not be valid.
    pub(super) fn show(&self, pass: &str, is_after: bool, op: Op<'_>) {
        if self.wants(pass.as_bytes(), is_after) {
            let when = if is_after { "After" } else { "Before" };
            let flags = self.print.to_flags();
            let mut text = format!("// -----// IR Dump {when} {pass} ({pass}) //----- //\n").into_bytes();
            // SAFETY: the operation and the flags are live.
            unsafe { ffi::gpuOptOperationPrint(op.raw(), flags.0, Sink::append_to(&mut text)) };
            (self.write)(&[text.trim_ascii_end(), b"\n\n"].concat());
        }
    }

    /// # Safety
    /// The manager must be live, and must not outlive `self`.
    pub(super) unsafe fn attach(&self, manager: MlirPassManager) {
        unsafe extern "C" fn wants(pass: Bytes, is_after: bool, state: *mut c_void) -> bool {
            // SAFETY: `state` is `self` below, and the name lives during the call.
            unsafe { (*state.cast::<Dumps>()).wants(slice(pass), is_after) }
        }
        unsafe extern "C" fn write(text: Bytes, state: *mut c_void) {
            // SAFETY: as for `wants`. A panic in the caller's closure must not reach C++.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| unsafe {
                ((*state.cast::<Dumps>()).write)(slice(text))
            }));
        }
        // SAFETY: the caller's promise, and the flags are copied.
        unsafe {
            ffi::gpuOptPassManagerEnableDumps(
                manager,
                wants,
                write,
                std::ptr::from_ref(self).cast_mut().cast(),
                self.print.to_flags().0,
            )
        }
    }
}
