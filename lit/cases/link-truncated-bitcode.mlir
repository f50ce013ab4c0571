// mlir-opt 22.1.8: exit 1: "can't skip to bit 12448 from 320" plus dumps of the module
// Right: say that the file is truncated or not bitcode
// RUN: mkdir -p %t && cd %t && llvm-as %S/Inputs/scale-amdgcn.ll -o whole.bc && head -c 400 whole.bc > scale-truncated.bc
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: `scale-truncated.bc` is truncated or damaged
// CHECK: help: rebuild it
gpu.module @kernels [#rocdl.target<chip = "gfx942", link = ["scale-truncated.bc"]>] {
  llvm.func @scale(f32) -> f32
  llvm.func @apply(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %r = llvm.call @scale(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
