// mlir-opt 22.1.8: exit 1 through a fatal LLVM ERROR; clear text but no location
// Right: the same text as a located, recoverable error
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: gfx11-generic needs code object version 6, not 5
// CHECK: help: set `abi = "600"`, or name one chip
gpu.module @kernels [#rocdl.target<chip = "gfx11-generic", abi = "500">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
