// mlir-opt 22.1.8: exit 1: "Invalid optimization level: 7" plus two dumps of the module
// Right: one line giving the range 0 to 3
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+1]]:1: error: the optimization level must be from 0 to 3, not 7
gpu.module @kernels [#rocdl.target<chip = "gfx942", O = 7>] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
