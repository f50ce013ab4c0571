// mlir-opt 22.1.8: exit 1: names only the default bitcode directory, not ROCM_PATH or toolkit=; dumps the module twice
// Right: search the usual layouts and say how to set the path
// RUN: env -u ROCM_PATH gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: .kd

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @__ocml_tanh_f32(f32) -> f32
  llvm.func @apply(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %r = llvm.call @__ocml_tanh_f32(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
