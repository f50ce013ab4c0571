//! The stages that LLVM targets share, from which a vendor builds its roles, and the order in which those run.
//! It names no vendor.

pub(crate) mod addresses;
pub(crate) mod checks;
mod explain;
mod for_simulator;
pub(crate) mod generate;
pub(crate) mod interface;
pub(crate) mod libraries;
pub(crate) mod math;
pub(crate) mod pass_lists;
mod promises;
pub(crate) mod routines;
mod serialize;
mod split;
mod target_attr;
mod tuning;
pub(crate) mod units;
mod verify;
pub(crate) mod workgroup;

pub(crate) use self::serialize::{Serializer, with_fallbacks};
