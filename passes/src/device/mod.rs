//! Lowerings of device code that suit every vendor, and the order in which they run.

mod all_reduce;
mod allocas;
mod buffers;
mod intrinsics;
pub(crate) mod kernels;
mod lifetimes;
mod locations;
pub(crate) mod matrix;
pub(crate) mod prints;
pub(crate) mod reduction;
pub(crate) mod shuffle;
mod subgroup;
pub(crate) mod words;
mod wrappers;

pub(crate) use all_reduce::{WITHIN_32_LANES, expand_all_reduce};
pub(crate) use allocas::place_allocas;
pub(crate) use buffers::lower_buffers;
pub(crate) use intrinsics::raise_math_intrinsics;
pub use kernels::{MAX_BLOCK_SIZE, check_bare_pointers, is_kernel};
pub(crate) use locations::flatten_locations;
pub(crate) use prints::lower_prints;
pub(crate) use subgroup::{block_threads, prepare_subgroup_ops, subgroup_size};
pub(crate) use wrappers::strip_c_wrappers;

use crate::lowering::{Lowering, address_arithmetic, structured_code};

/// Brings a `gpu.module` down to what a vendor's own steps take: structured control flow, scalars, 1-D vectors,
/// plain memrefs, 32-bit shuffles, and subgroup reductions, broadcasts and matrix operations.
pub fn preparation(subgroup_size: u32) -> Lowering {
    let subgroup_ops = ["gpu.subgroup_*", "gpu.num_subgroups", "gpu.shuffle", "gpu.rotate"];
    Lowering::new()
        .when(crate::loops::MAPPABLE, "gpu-distribute-loops")
        .when(&["memref.*", "gpu.func", "func.func"], "gpu-map-memory-spaces{to=gpu},gpu-lower-buffers")
        .then(structured_code())
        .when(&["vector.print", "gpu.printf"], "gpu-lower-prints")
        .then(address_arithmetic())
        .when(&["gpu.all_reduce"], "gpu-expand-all-reduce")
        .when(&subgroup_ops, format!("gpu-prepare-subgroup-ops{{subgroup-size={subgroup_size}}}"))
}

/// Takes what a vendor's own steps leave to the LLVM dialect, with `convert` as the vendor's conversion pass.
pub fn conversion(convert: &str) -> Lowering {
    let unconverted = [
        "amdgpu.*",
        "arith.*",
        "cf.*",
        "complex.*",
        "func.*",
        "gpu.*",
        "index.*",
        "math.*",
        "memref.*",
        "ptr.*",
        "ub.*",
        "vector.*",
    ];
    Lowering::new()
        .when(&["scf.*"], "convert-scf-to-cf")
        .when(&["func.func"], "gpu-strip-c-wrappers")
        .when(&unconverted, format!("gpu-raise-math-intrinsics,{convert}"))
        .when(&["math.*"], "convert-math-to-llvm")
        .when(&["llvm.cmpxchg"], "gpu-expand-atomics")
        .always("gpu-strip-c-wrappers")
}
