// mlir-opt 22.1.8: exit 1; clear text at <unknown>:0:0
// Right: the same text at the target attribute
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: the flags and features ask for both wave sizes
// CHECK: help: keep either wave32 or wave64
gpu.module @kernels [#rocdl.target<chip = "gfx1100", features = "+wavefrontsize32,+wavefrontsize64">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
