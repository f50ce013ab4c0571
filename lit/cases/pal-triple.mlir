// mlir-opt 22.1.8: exit 0; emits a PAL object with no kernel descriptor
// Right: error or warning: HSA kernels need amdgcn-amd-amdhsa
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+1]]:1: error: kernels for ROCm need the triple `amdgcn-amd-amdhsa`, not `amdgcn-amd-amdpal`
gpu.module @kernels [#rocdl.target<chip = "gfx942", triple = "amdgcn-amd-amdpal">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
