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
