// mlir-opt 22.1.8: exit 0, no message; "scale" is left undefined in the code object
// Right: error at the call, naming the symbol
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @scale(f32) -> f32
  llvm.func @apply(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    // CHECK: [[#@LINE+2]]:10: error: `scale` is used in device code, but is not defined there
    // CHECK: help: define it in the `gpu.module`, or link bitcode that does with `--link`
    %r = llvm.call @scale(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
