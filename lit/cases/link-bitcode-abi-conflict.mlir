// mlir-opt 22.1.8: exit 1 with an unlocated module-flag conflict
// Right: located error suggesting abi = "500"
// RUN: mkdir -p %t && cd %t && llvm-as %S/Inputs/scale-cov5.ll -o scale-cov5.bc
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: `scale-cov5.bc` was built for code object version 5, but the target's is 6
// CHECK: help: set `abi = "500"`, or rebuild it with `-mcode-object-version=6`
gpu.module @kernels [#rocdl.target<chip = "gfx942", link = ["scale-cov5.bc"]>] {
  llvm.func @scale(f32) -> f32
  llvm.func @apply(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %r = llvm.call @scale(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
