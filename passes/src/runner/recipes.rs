//! The order in which the passes run, for the parts of a compile that every vendor shares.

use crate::runner::lowering::Lowering;

/// What is recorded for a rollback grows with the square of the number of branches in a block.
const LOOPS_TO_BRANCHES: &str = "convert-scf-to-cf{allow-pattern-rollback=false}";

/// Moves all device code in one `builtin.module` into `gpu.module`s.
pub fn outlining() -> Lowering {
    Lowering::new()
        .when(crate::loops::MAPPABLE, "gpu-distribute-loops")
        .when(&["gpu.launch"], "gpu-prepare-launches")
        .when(&["gpu.launch"], "gpu-launch-sink-index-computations,gpu-kernel-outlining")
}

/// Lowers the host code in one `builtin.module` to the LLVM dialect, once its `gpu.module`s are binaries.
/// The switches say whether kernels and whether host functions take a memref as one pointer.
pub fn host_lowering(bare_kernels: bool, bare_host: bool) -> Lowering {
    let to_llvm =
        format!("gpu-to-llvm{{use-bare-pointers-for-kernels={bare_kernels} use-bare-pointers-for-host={bare_host}}}");
    let asynchronous =
        "async-func-to-async-runtime,async-to-async-runtime,async-runtime-ref-counting,async-runtime-ref-counting-opt";
    Lowering::new()
        .when(&["nvgpu.*"], "convert-nvgpu-to-nvvm")
        .when(&["memref.copy"], "gpu-copy-by-device")
        .always("nvgpu-erase-descriptor-types,gpu-map-memory-spaces{to=host},gpu-sequence-async")
        .when(&["gpu.memcpy", "gpu.memset"], "gpu-expand-copies")
        .then(structured_code())
        .then(narrow_floats("gpu-expand-narrow-floats"))
        .then(address_arithmetic())
        .when(&["async.*"], format!("{asynchronous},convert-async-to-llvm"))
        .when(&["scf.*"], LOOPS_TO_BRANCHES)
        .always(&to_llvm)
        .when(&["math.*"], format!("convert-math-to-libm,{to_llvm}"))
        .when(&["llvm.cmpxchg"], "gpu-expand-atomics")
        .when(&["llvm.mlir.global"], "llvm-zero-globals")
        .always("reconcile-unrealized-casts,gpu-fit-launch-arguments")
}

/// Keeps the code that a tensor program's kernels have for the target called `name`.
pub fn own_variant(name: &str) -> Lowering {
    Lowering::new().when(&["scf.execute_region"], format!("gpu-keep-variant{{target={name}}}"))
}

/// Brings a `gpu.module` down to what a vendor's own steps take: structured control flow, scalars, 1-D vectors,
/// plain memrefs, 32-bit shuffles, and subgroup reductions, broadcasts and matrix operations.
pub fn device_preparation(subgroup_size: u32) -> Lowering {
    let subgroup_ops = ["gpu.subgroup_*", "gpu.num_subgroups", "gpu.shuffle", "gpu.rotate"];
    Lowering::new()
        .when(crate::loops::MAPPABLE, "gpu-distribute-loops")
        .when(&["memref.*", "gpu.func", "func.func"], "gpu-map-memory-spaces{to=gpu},gpu-lower-buffers")
        .then(structured_code())
        .when(&["memref.*", "vector.*"], "gpu-assume-aligned")
        .when(&["vector.print", "gpu.printf"], "gpu-lower-prints")
        .then(address_arithmetic())
        .when(&["gpu.all_reduce"], format!("gpu-prepare-all-reduce,{LOOPS_TO_BRANCHES},gpu-expand-all-reduce"))
        .when(&subgroup_ops, format!("gpu-prepare-subgroup-ops{{subgroup-size={subgroup_size}}}"))
}

/// Lowers the operations on floats of eight bits and fewer with `pass`.
pub fn narrow_floats(pass: &str) -> Lowering {
    Lowering::new().when(crate::scalars::narrow_floats::USERS, pass)
}

/// Takes what a vendor's own steps leave to the LLVM dialect, with `convert` as the vendor's conversion pass.
pub fn device_conversion(convert: &str) -> Lowering {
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
        .when(&["scf.*"], LOOPS_TO_BRANCHES)
        .when(&["func.func"], "gpu-strip-c-wrappers")
        .when(&unconverted, format!("gpu-raise-math-intrinsics,{convert}"))
        .when(&["math.*"], "convert-math-to-llvm")
        .when(&["llvm.cmpxchg"], "gpu-expand-atomics")
        .when(&["llvm.mlir.global"], "llvm-zero-globals")
        .always("gpu-strip-c-wrappers")
}

/// The steps that bring structured code down to loops, scalars and 1-D vectors, on the host as on a device.
fn structured_code() -> Lowering {
    Lowering::new()
        .when(&["bufferization.*"], "convert-bufferization-to-memref")
        .when(&["memref.alloca"], "gpu-free-loop-allocas")
        .when(crate::scalars::arith::EXPANDED, "gpu-expand-scalars")
        .when(&["complex.*"], "convert-complex-to-standard")
        .when(&["linalg.*"], "convert-linalg-to-loops")
        .when(&["affine.vector_*"], "lower-affine")
        .when(&["vector.*"], "gpu-lower-vectors")
        .when(&["vector.transfer_*", "vector.print"], "convert-vector-to-scf{full-unroll=true},gpu-lower-vectors")
        .when(crate::scalars::math::EXPANDED, "gpu-expand-math")
        .when(&["memref.atomic_rmw"], "gpu-expand-atomics")
        .when(&["memref.realloc"], "expand-realloc")
        .when(&["memref.reshape"], "memref-expand")
}

/// The steps that turn views and affine maps into index arithmetic.
fn address_arithmetic() -> Lowering {
    let views = ["memref.subview", "memref.expand_shape", "memref.collapse_shape"];
    Lowering::new()
        .when(&["affine.delinearize_index", "affine.linearize_index"], "affine-expand-index-ops")
        .when(&["affine.load", "affine.store"], "lower-affine")
        .when(&["memref.load", "memref.store"], "gpu-allow-negative-strides")
        .when(&views, "expand-strided-metadata")
        .when(&["affine.*"], "lower-affine")
}
