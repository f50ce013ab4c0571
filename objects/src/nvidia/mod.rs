//! NVIDIA's chips, PTX, cubins and fatbins.

mod chip;
pub(crate) mod cubin;
#[doc(hidden)]
pub mod fatbin;
pub(crate) mod occupancy;
pub(crate) mod ptx;

pub use chip::{Chip, Variant};
