// mlir-opt 22.1.8: exit 1 and names the file, then dumps the module twice
// Right: the same, without the dumps
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+1]]:1: error: cannot read `inputs/scale-absent.bc`: No such file or directory (os error 2)
gpu.module @kernels [#rocdl.target<chip = "gfx942", link = ["inputs/scale-absent.bc"]>] {
  llvm.func @scale(f32) -> f32
  llvm.func @apply(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %r = llvm.call @scale(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
