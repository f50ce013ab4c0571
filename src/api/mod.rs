//! What a caller calls. What it builds for those calls (`Options`, `Source`, `Pipeline`, `Link`) is plain data, and is
//! defined in the layer that reads it.

mod compiler;
mod diagnostics;
mod host;
mod host_symbols;
mod inspect;
mod program;
mod session;

pub use self::compiler::{Compiler, Output};
pub use self::diagnostics::device_diagnostic;
pub use self::host::Function;
pub use self::program::Program;
pub use self::session::Session;
