// mlir-opt 22.1.8: exit 0; wavefront_size is 64
// Right: the same
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: {{wavefront_size: +64}}

gpu.module @kernels [#rocdl.target<chip = "gfx1100", features = "+wavefrontsize64">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
