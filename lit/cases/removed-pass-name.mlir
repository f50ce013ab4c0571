// mlir-opt 22.1.8: exit 1: the pass is not registered; no replacement is named
// Right: point to gpu-module-to-binary
// RUN: not gpu-opt %s --pass-pipeline='builtin.module(gpu.module(gpu-to-cubin))' 2>&1 | FileCheck %s

// CHECK: error: the pass `gpu-to-cubin` is no longer in MLIR
// CHECK: help: run `gpu-module-to-binary` on the top module, or use `--target=CHIP` for the whole job
gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
