//! NVIDIA's chips, PTX, cubins and fatbins.

mod chip;
pub(crate) mod cubin;
mod design;
#[doc(hidden)]
pub mod fatbin;
pub(crate) mod occupancy;
pub(crate) mod ptx;
mod sections;
mod tensor_map;

pub use chip::{Chip, Variant};
#[doc(hidden)]
pub use design::MatrixSums;
#[doc(hidden)]
pub use sections::{add_section, fill_variable};
pub use tensor_map::{TensorElement, TensorMap};
