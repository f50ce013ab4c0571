//! Lowerings to NVIDIA's instructions.

mod dimensions;
mod kernels;
mod matrix;
mod mma_sync;
mod narrow_floats;
mod prints;
mod split_floats;
mod subgroup;

pub(crate) use dimensions::fold_block_sizes;
pub(crate) use kernels::{erase_descriptor_types, mark_kernels};
pub(crate) use matrix::lower_matrix_elementwise;
pub(crate) use mma_sync::lower_bf16_products;
pub(crate) use narrow_floats::lower_narrow_floats;
pub(crate) use prints::lower_prints;
pub(crate) use split_floats::split_f32_products;
pub(crate) use subgroup::{lower_irregular_shuffles, lower_subgroup_ops};
