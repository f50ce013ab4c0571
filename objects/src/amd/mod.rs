//! AMD's chips, target IDs and HSA code objects.

mod chip;
mod descriptor;
pub(crate) mod hsaco;
mod merge;
mod note;
mod target_id;

pub use chip::Chip;
pub use merge::merge_metadata;
pub use target_id::TargetId;
