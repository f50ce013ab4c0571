// mlir-opt 22.1.8: SIGABRT (134): "Cannot select: intrinsic"
// Right: error at the op: NVVM op on an AMD target
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    // CHECK: [[#@LINE+2]]:10: error: `nvvm.read.ptx.sreg.tid.x` is for another vendor's GPUs, so gfx942 cannot run it
    // CHECK: help: use the `gpu` dialect's equivalent, or give this module only targets of that vendor
    %v = nvvm.read.ptx.sreg.tid.x : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
