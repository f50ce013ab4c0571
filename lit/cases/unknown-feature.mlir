// mlir-opt 22.1.8: exit 0 with an unlocated note repeated 4 times; the feature is ignored
// Right: one located error suggesting +xnack
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: unknown feature `+xnak`
// CHECK: help: did you mean `+xnack`?
gpu.module @kernels [#rocdl.target<chip = "gfx942", features = "+xnak">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
