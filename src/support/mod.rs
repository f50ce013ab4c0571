//! Plumbing that knows nothing of compiling: threads, files, clocks and system calls.

pub(crate) mod agenda;
pub(crate) mod callback;
pub(crate) mod child;
pub(crate) mod contexts;
pub(crate) mod input;
pub(crate) mod os;
pub(crate) mod pool;
mod queue;
pub(crate) mod timing;
