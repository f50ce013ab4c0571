//! The flow that every target shares: translate, link, optimize, emit ISA, make the binary, verify.
//! It knows vendors only through [`Vendor`].

mod archive;
mod checks;
mod conversions;
mod explain;
mod graph;
mod library;
pub(crate) mod link;
pub(crate) mod math;
pub(crate) mod preset;
mod split;
mod steps;
mod target;
mod vendor;
mod verify;
pub(crate) mod workgroup;

pub(crate) use self::archive::{Member, members};
pub(crate) use self::checks::check_workgroup_memory;
pub(crate) use self::explain::readable;
pub(crate) use self::graph::{References, WORKGROUP};
pub(crate) use self::library::{DeviceLibraries, Library, Origin};
pub use self::steps::{Isa, Steps, serialize};
pub(crate) use self::steps::{finish, with_fallbacks};
pub use self::target::LlvmTarget;
pub(crate) use self::vendor::{Common, Vendor};
