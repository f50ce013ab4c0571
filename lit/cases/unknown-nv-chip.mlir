// mlir-opt 22.1.8: exit 1 with repeated notes, a ptxas log and a dump of the module
// Right: one error listing the known chips
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: unknown NVIDIA chip `sm_999`
// CHECK: help: did you mean `sm_90`?
gpu.module @kernels [#nvvm.target<chip = "sm_999">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
