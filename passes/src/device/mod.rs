//! Lowerings of device code that suit every vendor.

mod alignment;
mod all_reduce;
mod allocas;
mod buffers;
mod extents;
#[doc(hidden)]
pub mod interface;
mod intrinsics;
pub(crate) mod kernels;
mod lifetimes;
mod locations;
pub(crate) mod matrix;
pub(crate) mod memory_spaces;
pub(crate) mod prints;
pub(crate) mod reduction;
pub(crate) mod services;
pub(crate) mod shuffle;
mod subgroup;
pub mod units;
#[doc(hidden)]
pub mod variants;
pub(crate) mod words;
pub(crate) mod zeros;

pub(crate) use alignment::assume_aligned;
pub(crate) use all_reduce::{WITHIN_32_LANES, expand_all_reduce, prepare_all_reduce};
pub(crate) use allocas::place_allocas;
pub(crate) use buffers::lower_buffers;
pub(crate) use interface::describe_kernels;
pub(crate) use intrinsics::raise_math_intrinsics;
pub use kernels::{MAX_BLOCK_SIZE, check_bare_pointers, is_kernel};
pub(crate) use locations::flatten_locations;
pub(crate) use prints::lower_prints;
pub(crate) use subgroup::{block_threads, prepare_subgroup_ops, subgroup_size};
