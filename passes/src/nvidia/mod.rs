//! Lowerings to NVIDIA's instructions.

mod kernels;
mod matrix;
mod subgroup;

pub(crate) use kernels::{erase_descriptor_types, mark_kernels};
pub(crate) use matrix::lower_matrix_elementwise;
pub(crate) use subgroup::lower_subgroup_ops;
