//! MLIR contexts that are kept for the next thread or compile. Loading a small kernel's dialects takes most of a cached
//! compile.

use std::sync::{Mutex, PoisonError};

use gpu_opt_passes::mlir::Context;

/// A context is dropped once this many bytes of sources and objects have gone through it.
const MOST_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Contexts(Mutex<Vec<Context>>);

impl Contexts {
    pub fn take(&self) -> Option<Context> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }

    pub fn keep(&self, context: Context) {
        if context.bytes_taken_in() <= MOST_BYTES && !context.has_crashed() {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(context);
        }
    }
}
