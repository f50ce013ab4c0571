// mlir-opt 22.1.8: exit 0, no message; the object has no kernel and no .kd symbol, yet the kernel table lists "fill"
// Right: error: gfx942 only runs wave64
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: gfx942 runs only wave64, not wave32
// CHECK: help: remove the flag or feature that sets the wave size
gpu.module @kernels [#rocdl.target<chip = "gfx942", features = "+wavefrontsize32">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
