// mlir-opt 22.1.8: exit 1 through a fatal LLVM ERROR; clear text but no location
// Right: the same text as a located, recoverable error
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: sm_90a needs PTX 8.0 or later, but the features ask for `+ptx60`
// CHECK: help: write `+ptx80`, or leave the version out
gpu.module @kernels [#nvvm.target<chip = "sm_90a", features = "+ptx60">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
