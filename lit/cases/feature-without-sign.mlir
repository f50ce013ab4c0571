// mlir-opt 22.1.8: exit 0, no message; xnack stays "any" in e_flags
// Right: error: write +xnack or -xnack
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: the feature `xnack` has no sign
// CHECK: help: write `+xnack` or `-xnack`
gpu.module @kernels [#rocdl.target<chip = "gfx942", features = "xnack">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
