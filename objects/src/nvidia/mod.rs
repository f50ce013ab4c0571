//! NVIDIA's chips, PTX, cubins and fatbins.

mod chip;
pub(crate) mod cubin;
#[doc(hidden)]
pub mod fatbin;
pub(crate) mod occupancy;
pub(crate) mod ptx;
mod tensor_map;

pub use chip::{Chip, Variant};
pub use tensor_map::{TensorElement, TensorMap};
