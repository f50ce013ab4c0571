//! The built-in targets, and the list of the kinds of target that a compiler knows.

mod common;
mod cpu;
mod device_libraries;
mod nvvm;
mod preset;
mod registry;
mod rocdl;
mod toolkit;

pub use self::nvvm::Nvvm;
pub(crate) use self::registry::Registry;
pub use self::rocdl::Rocdl;
