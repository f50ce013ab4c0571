//! Passes over the host's side of a program, and the order in which they run.

mod copies;
mod imports;
mod launch;
mod launch_bounds;
mod modules;
mod signatures;
mod streams;
mod variables;

pub(crate) use copies::expand_copies;
pub(crate) use imports::import_symbols;
pub(crate) use launch_bounds::infer_launch_bounds;
pub(crate) use modules::flatten_modules;
pub(crate) use signatures::fit_launch_arguments;
pub use signatures::{Convention, check_index_widths, check_launches};
pub(crate) use streams::sequence_async;
pub(crate) use variables::check_shared_variables;

use crate::lowering::{Lowering, address_arithmetic, structured_code};

/// The operations besides the LLVM dialect's that may remain in host code that translates to LLVM IR.
pub const TRANSLATABLE: &[&str] = &["builtin.module", "gpu.binary", "gpu.launch_func", "omp.*"];

/// Moves all device code in one `builtin.module` into `gpu.module`s.
pub fn outlining() -> Lowering {
    Lowering::new()
        .when(crate::loops::MAPPABLE, "gpu-distribute-loops")
        .when(&["gpu.launch"], "gpu-check-shared-variables,gpu-launch-sink-index-computations,gpu-kernel-outlining")
}

/// Lowers the host code in one `builtin.module` to the LLVM dialect, once its `gpu.module`s are binaries.
/// The switches say whether kernels and whether host functions take a memref as one pointer.
pub fn lowering(bare_kernels: bool, bare_host: bool) -> Lowering {
    let to_llvm =
        format!("gpu-to-llvm{{use-bare-pointers-for-kernels={bare_kernels} use-bare-pointers-for-host={bare_host}}}");
    let asynchronous =
        "async-func-to-async-runtime,async-to-async-runtime,async-runtime-ref-counting,async-runtime-ref-counting-opt";
    Lowering::new()
        .when(&["nvgpu.*"], "convert-nvgpu-to-nvvm")
        .always("nvgpu-erase-descriptor-types,gpu-map-memory-spaces{to=host},gpu-sequence-async")
        .when(&["gpu.memcpy", "gpu.memset"], "gpu-expand-copies")
        .then(structured_code())
        .then(address_arithmetic())
        .when(&["async.*"], format!("{asynchronous},convert-async-to-llvm"))
        .when(&["scf.*"], "convert-scf-to-cf")
        .always(&to_llvm)
        .when(&["math.*"], format!("convert-math-to-libm,{to_llvm}"))
        .when(&["llvm.cmpxchg"], "gpu-expand-atomics")
        .always("reconcile-unrealized-casts,gpu-fit-launch-arguments")
}
