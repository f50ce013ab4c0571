//! What MLIR's lowered host code calls: the `mgpu*` functions, as methods of a [`Context`].
//!
//! That code passes no device and cannot handle an error. Whoever runs it supplies both: `running.rs` does for code that
//! is compiled into this process, and the crate `gpu-opt-mgpu` for a program that is linked with it.
//!
//! Every method trusts its pointers to be what MLIR's lowering passes: handles that an earlier call has returned and
//! that have not been destroyed, and memory of the sizes given.

#![allow(unsafe_code, clippy::missing_safety_doc, missing_docs)]

mod binaries;
mod calls;
mod context;
mod functions;
mod launches;
mod memory;
mod pauses;
mod running;
mod streams;
mod tensor_maps;

pub use self::binaries::Binary;
pub use self::calls::Calling;
pub use self::context::Context;
pub use self::memory::Row;
pub use self::pauses::Failure;
pub use self::running::{FAIL_ASSERTION, HostFunction, PackedFunction, USE_CONTEXT, symbols};
pub use self::streams::EventSlot;
