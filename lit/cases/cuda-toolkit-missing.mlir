// mlir-opt 22.1.8: prints an error yet exits 0 and emits PTX
// Right: exit non-zero whenever an error is reported
// RUN: not gpu-opt %s --gpu-module-to-binary=format='isa toolkit=no-such-toolkit' 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: the toolkit `no-such-toolkit` is not a folder
// CHECK: help: correct `toolkit=`, or leave it out to search the usual places
gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
