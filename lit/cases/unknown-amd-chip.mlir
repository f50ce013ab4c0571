// mlir-opt 22.1.8: SIGABRT (134): "Cannot select" and a stack dump
// Right: located error listing the nearest known chips
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: unknown AMD chip `gfx9999`
// CHECK: help: did you mean `gfx909`?
gpu.module @kernels [#rocdl.target<chip = "gfx9999">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
