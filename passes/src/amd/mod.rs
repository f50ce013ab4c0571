//! Lowerings to AMD's instructions.

mod asserts;
mod dimensions;
mod kernels;
mod lanes;
mod matrix;
mod narrow_floats;
mod prints;
mod subgroup;

pub(crate) use asserts::lower_asserts;
pub(crate) use dimensions::lower_dimensions;
pub(crate) use kernels::mark_kernels;
pub(crate) use matrix::lower_matrix_ops;
pub(crate) use narrow_floats::lower_narrow_floats;
pub(crate) use prints::lower_prints;
pub(crate) use subgroup::{lower_irregular_shuffles, lower_subgroup_ops};
