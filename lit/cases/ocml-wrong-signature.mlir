// mlir-opt 22.1.8: exit 0, no message; calls the f64 routine with an f32 argument
// Right: error showing the declared and the real signature
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @__ocml_tanh_f64(f32) -> f32
  llvm.func @apply(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    // CHECK: [[#@LINE+2]]:10: error: `__ocml_tanh_f64` is `float (float)` here, but `double (double)` in `{{.*}}/ocml.bc`
    // CHECK: help: make the declaration match the definition
    %r = llvm.call @__ocml_tanh_f64(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
