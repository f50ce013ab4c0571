// mlir-opt 22.1.8: exit 0, no message; __ocml_tanhh_f32 is left undefined
// Right: error at the call, suggesting __ocml_tanh_f32
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @__ocml_tanhh_f32(f32) -> f32
  llvm.func @apply(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    // CHECK: [[#@LINE+2]]:10: error: `__ocml_tanhh_f32` is used in device code, but is not defined there
    // CHECK: help: did you mean `__ocml_tanh_f32`?
    %r = llvm.call @__ocml_tanhh_f32(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
