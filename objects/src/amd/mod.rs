//! AMD's chips, target IDs, HSA code objects and offload bundles.

pub(crate) mod bundle;
mod chip;
mod descriptor;
mod design;
pub(crate) mod hsaco;
mod merge;
mod note;
pub(crate) mod occupancy;
mod target_id;

pub use chip::Chip;
pub use descriptor::Descriptor;
#[doc(hidden)]
pub use design::{Dpp, MatrixCore};
#[doc(hidden)]
pub use merge::merge_metadata;
pub use target_id::TargetId;

/// A variable of 64 bits, in an object whose kernels assert. If a runtime puts an address there, a failed assertion
/// sets the 32 bits at that address to 1 and ends its wave, in place of a trap.
pub const FAILURE_FLAG: &str = "__gpu_opt_failure_flag";
