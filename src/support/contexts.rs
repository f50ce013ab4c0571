//! MLIR contexts that are kept between compiles. Loading a small kernel's dialects takes most of a cached compile.

use std::sync::{Mutex, PoisonError};

use gpu_opt_passes::mlir::Context;

/// A context frees nothing, so it is dropped once this many bytes of sources and objects have gone through it.
const MOST_BYTES: usize = 4 << 20;

/// A context, and how many bytes have gone through it.
pub(crate) struct Used {
    pub context: Context,
    pub bytes: usize,
}

#[derive(Default)]
pub(crate) struct Contexts(Mutex<Vec<Used>>);

impl Contexts {
    pub fn take(&self) -> Option<Used> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }

    pub fn keep(&self, used: Used) {
        if used.bytes <= MOST_BYTES && !used.context.has_crashed() {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(used);
        }
    }
}
