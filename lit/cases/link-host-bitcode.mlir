// mlir-opt 22.1.8: exit 0, no message; links x86-64 bitcode into an AMD GPU object
// Right: error or warning naming both triples
// RUN: mkdir -p %t && cd %t && llvm-as %S/Inputs/scale-x86.ll -o scale-x86.bc
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: `scale-x86.bc` is bitcode for x86_64-unknown-linux-gnu, but the target is amdgcn
// CHECK: help: compile it for amdgcn
gpu.module @kernels [#rocdl.target<chip = "gfx942", link = ["scale-x86.bc"]>] {
  llvm.func @scale(f32) -> f32
  llvm.func @apply(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %r = llvm.call @scale(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
