//! Lowerings to NVIDIA's instructions.

mod atomics;
mod kernels;
mod matrix;
mod subgroup;

pub(crate) use atomics::fence_atomics;
pub(crate) use kernels::{erase_descriptor_types, mark_kernels};
pub(crate) use matrix::{lower_matrix_elementwise, match_matrix_layouts};
pub(crate) use subgroup::lower_subgroup_ops;
