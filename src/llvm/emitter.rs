//! The passes that generate code.

use gpu_opt_passes::mlir::guard;

use super::ffi::{self, RawEmitter, Sink, bytes, text};
use super::{Failure, Machine};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    Assembly,
    Object,
}

/// What a back end is to make, and how.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct EmitPlan {
    pub kind: FileKind,
    /// The passes to leave out: each by its name in `llc`, or as `NAME#N` for only the Nth of that name.
    pub omitted: &'static [&'static str],
    /// Whether the passes may have served another module, and may serve the next. Not every back end leaves them as it
    /// found them.
    pub is_reusable: bool,
}

impl EmitPlan {
    /// All of the back end's passes, set up afresh.
    pub fn whole(kind: FileKind) -> Self {
        Self { kind, omitted: &[], is_reusable: false }
    }
}

pub(super) struct Emitter {
    pub raw: *mut RawEmitter,
    pub plan: EmitPlan,
}

impl Emitter {
    /// The result must be dropped before `machine` is.
    pub fn new(machine: &Machine, plan: EmitPlan) -> Result<Self, Failure> {
        let omitted = Vec::from_iter(plan.omitted.iter().map(bytes));
        let mut complaint = Vec::new();
        // SAFETY: the machine is live, and the names are copied.
        let raw = guard(|| unsafe {
            ffi::gpuOptEmitterCreate(
                machine.raw,
                plan.kind == FileKind::Object,
                omitted.as_ptr(),
                omitted.len(),
                Sink::append_to(&mut complaint),
            )
        })?;
        if raw.is_null() {
            return Err(Failure::new(text(&complaint)));
        }
        Ok(Self { raw, plan })
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { ffi::gpuOptEmitterDispose(self.raw) }
    }
}
