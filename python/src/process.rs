//! Keeps the process from forking or ending in the middle of a compile.
//!
//! A child would inherit locks that no thread of its own will release, and an exit destroys tables that LLVM is using.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use pyo3::prelude::*;

static COMPILES: AtomicUsize = AtomicUsize::new(0);

/// Counts a compile while it lives.
pub struct Compiling(());

impl Compiling {
    /// It takes the GIL, so none starts while a thread that has the GIL waits to fork.
    pub fn start(_: Python<'_>) -> Self {
        COMPILES.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Compiling {
    fn drop(&mut self) {
        COMPILES.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Waits for every compile, and keeps the GIL meanwhile.
#[pyfunction]
pub fn wait_for_compiles() {
    while COMPILES.load(Ordering::SeqCst) > 0 {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Python's own hook would not do: other threads may run between it and the fork.
pub fn delay_forks() {
    extern "C" fn before_fork() {
        wait_for_compiles();
    }
    // SAFETY: the handler only waits, and Python never unloads an extension.
    unsafe { libc::pthread_atfork(Some(before_fork), None, None) };
}

/// Writes out what kernels have printed.
pub fn flush_prints() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library sets it before any code of ours runs.
    unsafe { libc::fflush(stdout) };
}
